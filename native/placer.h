// The rounds of kernels/place.h on one CPU thread.
//
// A wave is two loops with no branch that depends on the board. The first probes, and lists the claims and the rows
// that found none; native/probes.h has it. The second takes each claim as if it had won. Only a wave with a clash
// looks at its claims again.
#ifndef GPUQUEENS_PLACER_H
#define GPUQUEENS_PLACER_H

#include <array>
#include <cstring>
#include <algorithm>

#include "probes.h"
#include "team.h"

constexpr u32 QUEUE_PADDING = 4 * LANES;  // how many entries past the end of a queue may be overwritten

// Writes row(x) to the queue for `count` elements x of a shuffle, from index `first` on. The inner loops are written so
// that the compiler vectorises them.
template <class Row> void fill_queue(const Scatter order, u32 first, u32 count, u32* queue, Team& team, const Row& row) {
  constexpr u32 CHUNK = 1 << 10;
  const bool exact = order.grid_rows << order.shift == order.size;
  for (u32 done = 0; done < count; done += lesser(CHUNK, count - done)) {
    if (done / CHUNK % 256 == 255) team.checkpoint();
    const u32 size = lesser(CHUNK, count - done), whole = (size + LANES - 1) / LANES * LANES;
    u32* places = queue + done;
    for (u32 at = 0; at < whole; ++at) places[at] = order.step(first + done + at);
    for (u32 at = 0; !exact && at < size; at += LANES) {
      u32 largest = 0;
#pragma GCC unroll 1
      for (u64 lane = 0; lane < LANES; ++lane) largest = greater(largest, places[at + lane]);
      for (u32 lane = 0; largest >= order.size && lane < lesser(LANES, size - at); ++lane) places[at + lane] = order.inside(places[at + lane]);
    }
    for (u32 at = 0; at < whole; ++at) places[at] = row(places[at]);
  }
}

// FAR is for a board whose diagonals do not fit the cache of one core. They are then prefetched.
template <bool FAR, bool VECTORS, class B, class Words> class Placer {
 public:
  // Every row to be placed must be less than `height`.
  Placer(const B& board, Words words, u32 height, Team& team) : board_(board), words_(words), window_(board, words.left, height), team_(team) {}

  State place(u32* queue, State state, u32 spared) {
    return place(queue, state, spared, [](const State&) {});
  }

  // Plays rounds until at most `spared` rows wait, or until they stop placing any. Calls report(state) after each.
  template <class Report> State place(u32* queue, State state, u32 spared, const Report& report) {
    while (still_placing<Words>(board_.plan, state, spared)) {
      Round<Words> round(board_.plan, state);
      round.draw_from(board_.key, state);
      u32 *rows = queue + (state.waiting - round.slots), *kept = rows;
      wave_.filled = false;
      for (u32 first = 0, wave = board_.plan.wave_slots; first < round.slots; first += wave) {
        if (FAR && ++waves_ % 64 == 0) team_.checkpoint();
        kept = play_wave(round, rows, first, lesser(first + wave, round.slots), kept);
      }
      state = after_round(state, round.slots - u32(kept - rows), drop_full_words(state.live));
      report(state);
    }
    return state;
  }

 private:
  using Probes = std::conditional_t<VECTORS, InVectors, OneByOne>;
  using Offset = typename Probes::Offset;
  using Column = typename B::Column;

  static constexpr u32 AHEAD = 32;  // claims between a prefetch and its use

  // Plays the slots from `first` to `end`. It appends the rows that were not placed at `kept`, and returns their end.
  u32* play_wave(const Round<Words>& round, const u32* rows, u32 first, u32 end, u32* kept) {
    const u32 count = Probes::template probe<FAR>(board_, window_, words_, round, rows, first, end, wave_);
    u32 lost = end - first - count;
    if (const u32 clashes = take(count)) lost += settle(round, count, clashes, first, lost);
    if (!VECTORS || end < round.slots || lost > QUEUE_PADDING) return std::copy_n(wave_.losers.data(), lost, kept);
    // A copy of fixed size is inlined. It may overrun, because this wave is at the end of the queue.
    std::memcpy(kept, wave_.losers.data(), sizeof(u32) * QUEUE_PADDING);
    return kept + lost;
  }

  // Takes every claim as if it had won. Returns the number of claims that clashed, and lists them in `listed_`.
  u32 take(u32 count) {
    const Window<Offset> window = window_;
    Column* board = board_.column;
    const u64 left = words_.left;
    u32 clashes = 0;
    for (u64 at = 0; at < count; ++at) {
      if (FAR && at + AHEAD < count) prefetch_to_write(board + wave_.rows[at + AHEAD]);
      const Offset sum = wave_.sums[at], difference = wave_.differences[at];
      const u32 sums = window.sums[sum / 32], differences = window.differences[difference / 32];
      window.sums[sum / 32] = sums | mask_of(sum);
      // The word is read again, because on a tiny board it may be the one that was just written.
      window.differences[difference / 32] |= mask_of(difference);
      if (__builtin_expect((sums & mask_of(sum)) | (differences & mask_of(difference)), 0)) listed_[clashes++] = u32(at);
      board[wave_.rows[at]] = Column(left + wave_.columns[at]);
    }
    return clashes;
  }

  // Undoes the claims that lost, and merges their rows, in order, into the wave's `losers`. Returns their number.
  u32 settle(const Round<Words>& round, u32 count, u32 clashes, u32 first_slot, u32 losers) {
    u32 lost = 0;
    if constexpr (VECTORS) {
      if (clashes <= Probes::FEW_CLASHES) lost = Probes::list_sharing(wave_, count, clashes, listed_.data());
    }
    if (!lost) {
      for (u32 at = 0; at < clashes; ++at) clear(listed_[at]);
      lost = Probes::list_lost(window_, wave_, count, listed_.data());
    }
    for (u32 before = lost; before; --before) {
      const u32 at = listed_[before - 1];
      clear(at);
      const u32 word = round.word(wave_.slots[at]);
      words_.columns[word] ^= 1u << (wave_.columns[at] - words_.offset(word));
      board_.column[wave_.rows[at]] = ~Column(0);
      for (; losers > wave_.slots[at] - first_slot - at; --losers) wave_.losers[losers + before - 1] = wave_.losers[losers - 1];
      wave_.losers[losers + before - 1] = wave_.rows[at];
    }
    return lost;
  }

  void clear(u32 claim) const {
    const Offset sum = wave_.sums[claim], difference = wave_.differences[claim];
    window_.sums[sum / 32] &= ~mask_of(sum);
    window_.differences[difference / 32] &= ~mask_of(difference);
  }

  u32 drop_full_words(u32 live) const {
    if constexpr (Words::listed) {
      if (!wave_.filled) return live;
      u32 kept = 0;
      for (u32 word = 0; word < live; ++word) {
        const u32 columns = words_.columns[word];
        words_.columns[kept] = columns;
        words_.offsets[kept] = words_.offsets[word];
        kept += columns != 0;
      }
      return kept;
    }
    return live;
  }

  const B& board_;
  const Words words_;
  const Window<Offset> window_;
  Team& team_;
  u32 waves_ = 0;
  Wave<Offset> wave_;
  std::array<u32, MOST_WAVE_SLOTS + LANES> listed_;
};

#endif
