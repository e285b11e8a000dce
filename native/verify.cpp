// The check that every board passes before it leaves. It shares no logic with the search.
//
// Marks are one bit a line. Small boards get a thread each. One whose marks outgrow the cache is sorted
// band by band, as kernels/verify.h describes, on all threads.
#include "verify.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "calls.h"
#include "machine.h"

namespace {

constexpr u32 PIECE = 1 << 12;  // rows read at a time

const u32* read(const Boards& boards, u64 board, u64 top, u32 count, u32* buffer) {
  const u8* from = boards.data + i64(board) * boards.board_stride + i64(top) * boards.row_stride;
  if (!boards.convert) return reinterpret_cast<const u32*>(from);
  boards.convert(from, boards.row_stride, count, buffer);
  return buffer;
}

// Calls mark(row, column) for every queen, and returns whether all are on the board.
template <class Mark> bool each_queen(const Boards& boards, u64 board, Team& team, const Mark& mark) {
  std::array<u32, PIECE> buffer;
  const u64 n = boards.n;
  for (u64 top = 0; top < n; top += PIECE) {
    if (top) team.checkpoint();
    const u32 count = u32(lesser<u64>(PIECE, n - top));
    const u32* columns = read(boards, board, top, count, buffer.data());
    for (u32 at = 0; at < count; ++at) {
      u32 column = columns[at];
      if (column >= n) return false;
      mark(top + at, column);
    }
  }
  return true;
}

u64 words_for(u64 n) { return 5 * n / 64 + 1; }

void mark_bits(u64* marks, u64 n, u64 row, u64 column) {
  Lines lines = lines_of(n, row, column);
  for (u64 line : {lines.column, lines.rising, lines.falling}) marks[line / 64] |= 1ull << line % 64;
}

u64 count_marks(const u64* marks, u64 first, u64 end) {
  u64 count = 0;
  for (u64 word = first; word < end; ++word) count += __builtin_popcountll(marks[word]);
  return count;
}

// n queens mark 3n lines only if no line is marked twice.
bool is_valid(const Boards& boards, u64 board, u64* marks, Team& team) {
  const u64 n = boards.n;
  std::fill_n(marks, words_for(n), 0);
  bool inside = each_queen(boards, board, team, [=](u64 row, u64 column) { mark_bits(marks, n, row, column); });
  return inside && count_marks(marks, 0, words_for(n)) == 3 * n;
}

void verify_apart(const Boards& boards, bool* valid, const Tuning& tuning, const Tick& tick) {
  const u64 group = greater<u64>((1 << 15) / boards.n, boards.count >> 30) + 1;
  const u32 tasks = u32((boards.count - 1) / group + 1);
  Team team(threads_for(lesser(tuning.threads, tasks), 2.0 * double(boards.count) * double(boards.n)), tick);
  std::vector<std::optional<Buffer<u64>>> buffers(team.size());
  team.run(tasks, [&](u32 task, u32 member) {
    auto& buffer = buffers[member];
    u64* marks = (buffer ? *buffer : buffer.emplace(words_for(boards.n))).get();
    team.set_progress(double(task) / tasks);
    tuned([&] {
      for (u64 board = task * group, end = lesser(board + group, boards.count); board < end; ++board) {
        valid[board] = is_valid(boards, board, marks, team);
      }
    });
  });
}

class Bands {
 public:
  Bands(const Boards& boards, const Tuning& tuning, Team& team)
      : boards_(boards), team_(team), shift_(bucket_shift(boards.n, tuning.sorted_rows, team.size())), buckets_(u32((boards.n - 1) >> shift_) + 1),
        height_(lesser<u64>(1ull << shift_, boards.n)), block_(u32(lesser<u64>(height_, BLOCK))), marks_(words_for(boards.n)),
        queens_(height_), starts_((height_ - 1) / block_ + 1), copies_(u64(team.size()) * block_) {}

  bool valid(u64 board) {
    const u64 n = boards_.n;
    each_run_of_marks([&](u64 first, u64 end) { std::fill(marks_.get() + first, marks_.get() + end, 0); });
    // The threads take every other run of buckets, and then the rest. Runs with two buckets between them share
    // no word of marks, unless they are the first and the last, whose marks meet where one kind of line ends.
    const u32 runs = team_.size() == 1 ? 1 : greater(1u, 2 * lesser(buckets_ / 4, 2 * team_.size()));
    std::atomic<bool> inside{true};
    for (u64 top = 0; top < n; top += height_) {
      team_.set_progress((double(board) + double(top) / double(n)) / double(boards_.count));
      const u64 end = lesser(top + height_, n);
      const u32 blocks = u32((end - top - 1) / block_ + 1);
      team_.run(blocks, [&](u32 block, u32 member) {
        if (!tuned([&] { return sort(board, top, end, block, member); })) inside = false;
      });
      if (!inside) return false;
      for (u32 odd = 0; odd < 2; ++odd) {
        team_.run((runs + 1 - odd) / 2, [&](u32 task, u32) { tuned([&] { mark(Share(buckets_, 2 * task + odd, runs), top, blocks); }); });
      }
    }
    std::atomic<u64> marked{0};
    each_run_of_marks([&](u64 first, u64 end) { marked += tuned([&] { return count_marks(marks_.get(), first, end); }); });
    return marked == 3 * n;
  }

 private:
  static constexpr u32 BLOCK = 1 << 15;  // rows sorted at a time, within the cache of one core
  static constexpr u32 AHEAD = 24;  // queens between a prefetch and its use
  static constexpr u32 CACHED = 1u << 24;  // up to this n, a bucket's lines fit the cache of one core, and are fetched in order

  // A bucket is as wide as a band is high. Each band sweeps all the marks, so once those outgrow every
  // cache, bands are as high as leaves a few buckets for each thread, and their lines in the last cache.
  static u32 bucket_shift(u64 n, u32 rows, u32 threads) {
    u64 highest = n <= 128ull * rows ? rows : lesser<u64>(n / greater(16u, 4 * threads), 1u << 24);
    u32 shift = highest_bit(u32(greater<u64>(highest, 64)));
    while ((n - 1) >> shift >= MOST_BUCKETS) ++shift;
    return shift;
  }

  template <class Work> void each_run_of_marks(const Work& work) {
    const u64 words = words_for(boards_.n), run = 1 << 18;
    team_.run(u32((words - 1) / run + 1), [&](u32 task, u32) { work(task * run, lesser((task + 1) * run, words)); });
  }

  // A counting sort of one block of a band. It works from a copy, since a mapped file may change under it.
  bool sort(u64 board, u64 top, u64 end, u32 block, u32 member) {
    const u64 first = top + u64(block) * block_;
    const u32 count = u32(lesser<u64>(block_, end - first)), shift = shift_;
    u32* columns = copies_.get() + u64(member) * block_;
    const u32* source = read(boards_, board, first, count, columns);
    if (source != columns) std::copy_n(source, count, columns);
    u32 largest = 0;
    for (u32 at = 0; at < count; ++at) largest = greater(largest, columns[at]);
    if (largest >= boards_.n) return false;
    Starts next{};
    for (u32 at = 0; at < count; ++at) next[(columns[at] >> shift) + 1] += 1;
    for (u32 bucket = 0; bucket < buckets_; ++bucket) next[bucket + 1] += next[bucket];
    starts_[block] = next;
    Sorted* queens = queens_.get() + u64(block) * block_;
    for (u32 at = 0; at < count; ++at) queens[next[columns[at] >> shift]++] = {u32(first + at), columns[at]};
    return true;
  }

  // A bucket's diagonals span twice its width, and it shares the first half with the bucket before.
  void fetch_lines(u64 top, u64 bucket, bool follows) const {
    const u64 n = boards_.n, width = 1ull << shift_, left = bucket << shift_, bottom = lesser(top + height_, n) - 1;
    auto fetch = [&](u64 first, u64 end) {
      for (u64 line = first; line < lesser(end, 5 * n); line += 512) prefetch(marks_.get() + line / 64);
    };
    fetch(left, left + width);
    for (u64 first : {lines_of(n, top, left).rising, lines_of(n, bottom, left).falling}) fetch(first + (follows ? width : 0), first + 2 * width);
  }

  void mark(Share buckets, u64 top, u32 blocks) {
    const u64 n = boards_.n;
    u64* marks = marks_.get();
    const u32 ahead = n > CACHED ? AHEAD : 0;
    for (u64 bucket = buckets.first; bucket < buckets.end; ++bucket) {
      team_.checkpoint();
      if (!ahead) fetch_lines(top, bucket, bucket > buckets.first);
      for (u32 block = 0; block < blocks; ++block) {
        const Sorted* queens = queens_.get() + u64(block) * block_;
        const u32 first = starts_[block][bucket], end = starts_[block][bucket + 1];
        for (u32 at = first; at < end + ahead; ++at) {
          if (ahead && at < end) {
            const Lines lines = lines_of(n, queens[at].row, queens[at].column);
            for (u64 line : {lines.column, lines.rising, lines.falling}) prefetch(marks + line / 64);
          }
          if (at >= first + ahead) mark_bits(marks, n, queens[at - ahead].row, queens[at - ahead].column);
        }
      }
    }
  }

  using Starts = std::array<u32, MOST_BUCKETS + 1>;

  const Boards& boards_;
  Team& team_;
  const u32 shift_, buckets_;
  const u64 height_;
  const u32 block_;
  Buffer<u64> marks_;
  Buffer<Sorted> queens_;
  std::vector<Starts> starts_;  // of each block's buckets
  Buffer<u32> copies_;
};

}  // namespace

void verify_boards(const Boards& boards, bool* valid, const Tuning& tuning, const Tick& tick) {
  if (boards.n <= tuning.unsorted_board) return verify_apart(boards, valid, tuning, tick);
  Team team(u32(std::clamp<u64>(boards.n / tuning.segment_slots / 128, 1, lesser(tuning.threads, MOST_BUCKETS / 4))), tick);
  Bands bands(boards, tuning, team);
  for (u64 board = 0; board < boards.count; ++board) valid[board] = bands.valid(board);
}
