// Plays one wave of kernels/place.h on one CPU thread.
//
// A wave is two loops with no branch that depends on the board. The first, in probes.h, probes and lists the claims.
// The second takes each claim as if it had won. Only a wave with a clash looks at its claims again, to undo the losers.
#ifndef GPUQUEENS_WAVES_H
#define GPUQUEENS_WAVES_H

#include <algorithm>
#include <array>
#include <cstring>

#include "probes.h"
#include "queue.h"

// FAR is for a board whose diagonals do not fit the cache of one core. They are then prefetched. VECTORS chooses
// the AVX2 probes.
template <bool FAR, bool VECTORS, class B, class Words> class WavePlayer {
 public:
  // Every row to be placed must be less than `height`.
  WavePlayer(const B& board, Words words, u32 height)
      : board_(board), words_(words), window_(board, words.left, height) {}

  void begin_round() { wave_.filled = false; }

  // Whether a claim of this round has taken the last free column of a listed word.
  bool filled_a_word() const { return wave_.filled; }

  // Plays the slots from `first` to `end`. It appends the rows that were not placed at `kept`, and returns their end.
  u32* play(const Round<Words>& round, const u32* rows, u32 first, u32 end, u32* kept) {
    const u32 count = Probes::template probe<FAR>(board_, window_, words_, round, rows, first, end, wave_);
    u32 lost = end - first - count;
    if (const u32 clashes = take(count)) lost += settle(round, count, clashes, first, lost);
    if (!VECTORS || end < round.slots || lost > QUEUE_PADDING) return std::copy_n(wave_.losers.data(), lost, kept);
    // A copy of fixed size is inlined. It may overrun, because this wave is at the end of the queue.
    std::memcpy(kept, wave_.losers.data(), sizeof(u32) * QUEUE_PADDING);
    return kept + lost;
  }

 private:
  using Probes = std::conditional_t<VECTORS, InVectors, OneByOne>;
  using Offset = typename Probes::Offset;
  using Column = typename B::Column;

  static constexpr u32 AHEAD = 32;  // claims between a prefetch and its use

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
      if (__builtin_expect((sums & mask_of(sum)) | (differences & mask_of(difference)), 0)) {
        listed_[clashes++] = u32(at);
      }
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
      for (; losers > wave_.slots[at] - first_slot - at; --losers) {
        wave_.losers[losers + before - 1] = wave_.losers[losers - 1];
      }
      wave_.losers[losers + before - 1] = wave_.rows[at];
    }
    return lost;
  }

  void clear(u32 claim) const {
    const Offset sum = wave_.sums[claim], difference = wave_.differences[claim];
    window_.sums[sum / 32] &= ~mask_of(sum);
    window_.differences[difference / 32] &= ~mask_of(difference);
  }

  const B& board_;
  const Words words_;
  const Window<Offset> window_;
  Wave<Offset> wave_;
  std::array<u32, MOST_WAVE_SLOTS + LANES> listed_;
};

#endif
