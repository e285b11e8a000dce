// The verifier in native code: the check that every board passes before it leaves. It shares no logic with the search.
//
// A small board is checked by one thread. A large one comes a band at a time, and all threads sort and mark the band as
// kernels/verify.h describes.
#include "verify.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "calls.h"
#include "machine.h"

namespace {

constexpr u32 READ_ROWS = 1 << 12;  // rows read at a time
// Up to this n, a mark is a whole byte. That is quicker to set, and all the marks still fit the L1 cache.
constexpr u32 BYTE_MARKS = 1 << 12;

// Calls visit(index) for each of these queens, and returns the sum of their terms of the fingerprint. The terms are
// computed in vectors, while the visits keep the scalar units busy, so they take almost no time.
template <class Column, class Visit>
u64 fingerprint_while(u64 place, const Column* columns, u64 count, const Visit& visit) {
  using Four [[gnu::vector_size(32)]] = u64;
  using Columns [[gnu::vector_size(4 * sizeof(Column))]] = Column;
  Four sums{}, steps = (place + Four{1, 2, 3, 4}) * FINGERPRINT_STEP;
  u64 at = 0;
  for (; at + 4 <= count; at += 4, steps += 4 * FINGERPRINT_STEP) {
    Columns own;
    std::memcpy(&own, columns + at, sizeof own);
    Four terms = steps + __builtin_convertvector(own, Four);
    mix_for_fingerprint(terms);
    sums += terms;
    visit(at), visit(at + 1), visit(at + 2), visit(at + 3);
  }
  u64 sum = sums[0] + sums[1] + sums[2] + sums[3];
  for (; at < count; ++at) sum += fingerprint_of(place + at, columns[at]), visit(at);
  return sum;
}

// Calls mark(lines) for every queen and adds up the fingerprint. Returns whether all are on the board.
template <class Mark> bool each_queen(const Boards& boards, u64 board, u64& fingerprint, const Mark& mark) {
  std::array<u32, READ_ROWS> buffer;
  const u32 n = boards.n;
  const u64 place = (boards.first + board) * n;
  u64 sum = 0;
  for (u32 top = 0; top < n; top += READ_ROWS) {
    const u32 count = lesser(READ_ROWS, n - top);
    const u8* from = boards.data + i64(board) * boards.board_stride + i64(top) * boards.row_stride;
    if (boards.convert) boards.convert(from, boards.row_stride, count, buffer.data());
    const u32* columns = boards.convert ? buffer.data() : reinterpret_cast<const u32*>(from);
    u32 largest = 0;
    // The columns are copied, because a memory-mapped file may change between the check and the use.
    for (u32 at = 0; at < count; ++at) largest = greater(largest, buffer[at] = columns[at]);
    if (largest >= n) return false;
    sum += fingerprint_while(place + top, buffer.data(), count,
                             [&](u64 at) { mark(lines_of<u64>(n, top + at, buffer[at])); });
  }
  fingerprint = sum;
  return true;
}

u32 words_for(u32 n) { return n <= BYTE_MARKS ? (5 * n / 32 + 1) * 4 : 5 * n / 64 + 1; }

// Counts the marks at the end: n queens set 3n of them only if no line is marked twice.
bool is_valid(const Boards& boards, u64 board, u64* marks, u64& fingerprint) {
  const u32 n = boards.n, words = words_for(n);
  std::fill_n(marks, words, 0);
  auto in_bytes = [bytes = reinterpret_cast<u8*>(marks)](Lines<u64> lines) {
    bytes[lines.column] = bytes[lines.rising] = bytes[lines.falling] = 1;
  };
  auto in_bits = [marks](Lines<u64> lines) {
    for (u64 line : {lines.column, lines.rising, lines.falling}) marks[line / 64] |= 1ull << line % 64;
  };
  if (!(n <= BYTE_MARKS ? each_queen(boards, board, fingerprint, in_bytes)
                        : each_queen(boards, board, fingerprint, in_bits)))
    return false;
  u32 marked = 0;
  if (n > BYTE_MARKS) {
    for (u32 word = 0; word < words; ++word) marked += __builtin_popcountll(marks[word]);
  } else {
    for (u64 word = 0; word < words; word += 4) {
      marked += __builtin_popcountll(marks[word] + 2 * marks[word + 1] + 4 * marks[word + 2] + 8 * marks[word + 3]);
    }
  }
  return marked == 3 * n;
}

template <class Column> class BandMarker {
 public:
  BandMarker(const Marks& marks, const MarkedBand<Column>& band, Team& team)
      : marks_(marks),
        band_(band),
        team_(team),
        width_(1ull << marks.shift),
        buckets_(u32((marks.n - 1) >> marks.shift) + 1),
        chunks_((band.height - 1) / CHUNK + 1),
        starts_(chunks_) {}

  // Marks without sorting, which suits a board whose marks of one kind fit the cache of one core. A thread takes one
  // kind of line.
  void mark_unsorted() {
    team_.run(3, [&](u32 item, u32) {
      tuned([&] {
        if (item == 0) mark_kind<&Lines<u64>::column>();
        else if (item == 1) mark_kind<&Lines<u64>::falling>();
        else mark_kind<&Lines<u64>::rising>();
      });
    });
  }

  void mark() {
    team_.run(chunks_, [&](u32 chunk, u32) { tuned([&] { sort(chunk); }); });
    // The threads take the even runs of buckets, and then the odd ones. A run is wider than the band is high, so two
    // runs with another between them share no word of marks.
    const u32 each = greater(u32((u64(band_.height) + 64) >> marks_.shift) + 1, buckets_ / (4 * team_.size()));
    const u32 runs = (buckets_ - 1) / each + 1;
    for (u32 odd = 0; odd < 2; ++odd) {
      team_.run((runs + 1 - odd) / 2, [&](u32 item, u32) {
        const u32 first = (2 * item + odd) * each;
        for (u32 bucket = first; bucket < lesser(first + each, buckets_); ++bucket) tuned([&] { mark(bucket); });
      });
    }
  }

 private:
  static constexpr u32 CHUNK = 1 << 15;  // rows sorted at a time, within the cache of one core
  // Queens between the prefetch of their marks and the marking. Prefetching a whole chunk first is slower.
  static constexpr u32 AHEAD = 32;

  using Starts = std::array<u32, MOST_BUCKETS + 2>;

  u64 tally(Tally kind, u64 amount) const {
    return __atomic_fetch_add(marks_.tallies + kind, amount, __ATOMIC_RELAXED);
  }

  // Marks one kind of line. With the columns, it also tallies the fingerprint and the queens that are off the board.
  template <u64 Lines<u64>::* KIND> void mark_kind() const {
    const Marks marks = marks_;
    const MarkedBand<Column> band = band_;
    u64 off_board = 0;
    auto mark_row = [&](u64 row) {
      const u64 column = band.columns[row];
      if (__builtin_expect(column >= marks.n, 0)) ++off_board;
      else set(marks.bits, lines_of(marks, band.ring_offset, u32(row), column).*KIND);
    };
    if constexpr (KIND == &Lines<u64>::column) {
      tally(FINGERPRINT, fingerprint_while(band.place, band.columns, band.height, mark_row));
      tally(OFF_BOARD, off_board);
    } else {
      for (u64 row = 0; row < band.height; ++row) mark_row(row);
    }
  }

  // A counting sort of one chunk of rows. Queens off the board go to an extra last bucket, which is never marked.
  void sort(u32 chunk) {
    const u32 first = chunk * CHUNK, count = lesser(CHUNK, band_.height - first), shift = marks_.shift,
              beyond = buckets_;
    const Column* columns = band_.columns + first;
    const u64 n = marks_.n, place = band_.place + first, mask = (1ull << shift) - 1;
    // Each bucket is computed only once, because a memory-mapped file may change meanwhile.
    std::array<unsigned short, CHUNK> buckets, ranks;
    for (u32 at = 0; at < count; ++at) buckets[at] = columns[at] < n ? u32(u64(columns[at]) >> shift) : beyond;
    // The ranks have a loop of their own. Once a processor has seen increments of one count collide, it makes them wait
    // for every earlier store, so no other stores should be among them.
    Starts starts{};
    Sorted* queens = band_.sorted + first;
    for (u32 at = 0; at < count; at += 8) {
      prefetch_to_write(queens + at);
      for (u32 row = at; row < lesser(at + 8, count); ++row) ranks[row] = starts[buckets[row] + 1]++;
    }
    tally(OFF_BOARD, starts[beyond + 1]);
    for (u32 bucket = 0; bucket < beyond; ++bucket) starts[bucket + 1] += starts[bucket];
    auto move = [&](u64 at) { queens[starts[buckets[at]] + ranks[at]] = {first + u32(at), u32(columns[at] & mask)}; };
    tally(FINGERPRINT, fingerprint_while(place, columns, count, move));
    starts_[chunk] = starts;
  }

  // Returns a bucket's first column, and its first diagonal of each kind, as indices not yet wrapped into the ring.
  Lines<u64> first_lines(u64 bucket) const {
    const u64 left = bucket << marks_.shift, right = lesser(left + width_, marks_.n);
    return {left, band_.ring_offset + left, band_.ring_offset + marks_.n - right};
  }

  // A bucket shares most of its diagonals with the one before. This prefetches the others, in `chunks_` steps.
  void fetch(u32 bucket, u32 step) const {
    const Lines<u64> first = first_lines(bucket);
    for (u64 at = (step * width_ / chunks_ + 511) / 512 * 512; at < (step + 1) * width_ / chunks_; at += 512) {
      prefetch(marks_.bits + lesser(first.column + at, marks_.n) / 32);
      prefetch(marks_.bits +
               (marks_.first_ring + wrapped(wrapped(first.rising + band_.height + at, marks_.ring), marks_.ring)) / 32);
      prefetch(marks_.bits + (marks_.first_ring + marks_.ring + wrapped(first.falling + at, marks_.ring)) / 32);
    }
  }

  void mark(u32 bucket) {
    team_.checkpoint();
    const Marks marks = marks_;
    const u64 left = u64(bucket) << marks.shift, ring_offset = band_.ring_offset, reach = width_ + band_.height;
    const Lines<u64> first = first_lines(bucket);
    if (wrapped(first.rising, marks.ring) + reach > marks.ring ||
        wrapped(first.falling, marks.ring) + reach > marks.ring || left + width_ > marks.n) {
      return mark(bucket, [&](Sorted queen) {
        return lines_of(marks, ring_offset, queen.row, lesser(left + queen.column, marks.n - 1));
      });
    }
    // No ring wraps within this bucket, so a queen's lines follow from those of the bucket's first square.
    const Lines<u64> corner = lines_of(marks, ring_offset, 0, left);
    mark(bucket, [&](Sorted queen) {
      return Lines<u64>{left + queen.column, corner.rising + queen.row + queen.column,
                        corner.falling + queen.row - queen.column};
    });
  }

  template <class LinesOf> void mark(u32 bucket, const LinesOf& lines_of_queen) {
    u32* bits = marks_.bits;
    for (u32 chunk = 0; chunk < chunks_; ++chunk) {
      if (bucket + 1 < buckets_) fetch(bucket + 1, chunk);
      if (chunk + 2 < chunks_) {
        for (u32 at = starts_[chunk + 2][bucket]; at < starts_[chunk + 2][bucket + 1]; at += 8) {
          prefetch(band_.sorted + u64(chunk + 2) * CHUNK + at);
        }
      }
      const Sorted* queens = band_.sorted + u64(chunk) * CHUNK;
      const u32 first = starts_[chunk][bucket], end = starts_[chunk][bucket + 1];
      auto fetch_queen = [&](u32 at) {
        const Lines<u64> lines = lines_of_queen(queens[at]);
        prefetch(bits + lines.column / 32), prefetch(bits + lines.rising / 32), prefetch(bits + lines.falling / 32);
      };
      u32 at = first;
      for (u32 early = first; early < lesser(first + AHEAD, end); ++early) fetch_queen(early);
      for (; at + AHEAD < end; ++at) fetch_queen(at + AHEAD), set(bits, lines_of_queen(queens[at]));
      for (; at < end; ++at) set(bits, lines_of_queen(queens[at]));
    }
  }

  void set(u32* bits, Lines<u64> lines) const {
    set(bits, lines.column), set(bits, lines.rising), set(bits, lines.falling);
  }

  void set(u32* bits, u64 line) const {
    const u32 before = bits[line / 32], after = before | 1u << line % 32;
    bits[line / 32] = after;
    if (__builtin_expect(before == after, 0)) {
      if (const u64 earlier = tally(REPEATS, 1); earlier < marks_.most_repeats) marks_.repeats[earlier] = line;
    }
  }

  const Marks& marks_;
  const MarkedBand<Column>& band_;
  Team& team_;
  const u64 width_;  // of a bucket
  const u32 buckets_, chunks_;
  std::vector<Starts> starts_;  // for each chunk, where each of its buckets begins
};

}  // namespace

void verify_boards(const Boards& boards, bool* valid, u64* fingerprints, const Tuning& tuning, const Tick& tick) {
  const u64 group = greater<u64>((1 << 15) / boards.n, boards.count >> 30) + 1;
  const u32 items = u32((boards.count - 1) / group + 1);
  Team team(threads_for(lesser(tuning.threads, items), 2.0 * double(boards.count) * double(boards.n)), tick);
  std::vector<std::optional<Buffer<u64>>> buffers(team.size());
  team.run(items, [&](u32 item, u32 member) {
    auto& buffer = buffers[member];
    u64* marks = (buffer ? *buffer : buffer.emplace(words_for(boards.n))).get();
    team.set_progress(double(item) / items);
    tuned([&] {
      for (u64 board = item * group, end = lesser(board + group, boards.count); board < end; ++board) {
        valid[board] = is_valid(boards, board, marks, fingerprints[board] = 0);
      }
    });
  });
}

template <class Column>
void mark_band(const Marks& marks, const MarkedBand<Column>& band, const Tuning& tuning, const Tick& tick) {
  const bool unsorted = marks.n <= tuning.unsorted_board;
  Team team(threads_for(lesser(tuning.threads, unsorted ? 3 : MOST_BUCKETS / 4), 5.0 * band.height), tick);
  BandMarker<Column> marker(marks, band, team);
  if (unsorted) marker.mark_unsorted();
  else marker.mark();
}

template void mark_band(const Marks&, const MarkedBand<u32>&, const Tuning&, const Tick&);
template void mark_band(const Marks&, const MarkedBand<u64>&, const Tuning&, const Tick&);
