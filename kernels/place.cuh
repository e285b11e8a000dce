// The rounds of place.h on a GPU: one block plays a queue, with a thread for each slot of a wave.
//
// A slot's row and word stay in registers from its probe to its end, and barriers part the phases. The result does not
// depend on thread order: in no phase does a decision read what that phase writes, except in the claims, where any
// order ends with the same winners. No other block may touch these diagonals meanwhile.
#ifndef GPUQUEENS_PLACE_CUH
#define GPUQUEENS_PLACE_CUH
#include "common.cuh"
#include "place.h"

struct WarpCounts {
  u32 of[32];
};

struct Rank {
  u32 before, total;
};

// Counts the threads with the flag. A barrier must part two calls.
INLINE Rank rank_in_block(bool flag, WarpCounts& counts) {
  u32 ballot = __ballot_sync(ALL_LANES, flag), warp = threadIdx.x / 32;
  if (blockDim.x == 32) return {lanes_before(ballot), count_bits(ballot)};
  if (lane() == 0) counts.of[warp] = count_bits(ballot);
  __syncthreads();
  u32 count = lane() < blockDim.x / 32 ? counts.of[lane()] : 0;
  u32 both = warp_sum(count << 16 | (lane() < warp ? count : 0));
  return {(both & 0xFFFF) + lanes_before(ballot), both >> 16};
}

// Claims, yields and settles. Returns whether this thread's queen, if it has one, holds her diagonals.
template <class B> INLINE bool take_diagonals(const B& board, bool claims, Queen<B> queen) {
  auto sum = board.sum(queen.row, queen.column), difference = board.difference(queen.row, queen.column);
  u32 *sums = board.taken + sum / 32, *differences = board.taken + difference / 32;
  u32 sum_mask = mask_of(sum), difference_mask = mask_of(difference);
  auto clear = [&] { atomicAnd(sums, ~sum_mask), atomicAnd(differences, ~difference_mask); };
  bool clashed = claims && ((atomicOr(sums, sum_mask) & sum_mask) | (atomicOr(differences, difference_mask) & difference_mask));
  if (!__syncthreads_or(clashed)) return claims;
  if (clashed) clear();
  __syncthreads();
  bool holds = claims && (*sums & sum_mask) && (*differences & difference_mask);
  __syncthreads();
  if (claims && !holds && !clashed) clear();
  return holds;
}

// Lists, in order, those of `count` words that have a free column, and returns their number. `from` may be the list.
template <class Words, class List> INLINE u32 list_live_words(Words from, u32 count, List list, WarpCounts& counts) {
  u32 live = 0;
  ROLLED for (u32 word = threadIdx.x; word - threadIdx.x < count; word += blockDim.x) {
    u32 columns = word < count ? from.columns[word] : 0;
    auto offset = columns ? from.offset(word) : 0;
    __syncthreads();
    Rank rank = rank_in_block(columns, counts);
    if (columns) list.columns[live + rank.before] = columns, list.offsets[live + rank.before] = offset;
    live += rank.total;
  }
  __syncthreads();
  return live;
}

// Plays up to `budget` rounds. Every thread has the same state, and all that the block wrote is visible at the end.
template <class B, class Words> INLINE State place(const B& board, Words words, u32* queue, State state, u32 spared, u32 budget, WarpCounts& counts) {
  const u32 wave = board.plan.wave_slots;
  ROLLED for (; budget && still_placing<Words>(board.plan, state, spared); --budget) {
    const Round<Words> round(board, state);
    u32 *rows = queue + (state.waiting - round.slots), kept = 0;
    bool filled = false;
    ROLLED for (u32 first = 0; first < round.slots; first += wave) {
      const u32 slot = first + threadIdx.x;
      const bool playing = threadIdx.x < wave && slot < round.slots;
      Queen<B> queen{0, 0};
      u32 word = 0, columns = 0, options = 0;
      if (playing) {
        word = round.word(slot);
        queen = {rows[slot], words.first(word)};
        columns = words.columns[word];
        options = options_of(board, queen.row, queen.column, columns);
        u32 pick = round.pick(queen.row, options);
        queen.column += pick;
        columns ^= 1u << pick;
      }
      __syncthreads();
      const bool placed = take_diagonals(board, options != 0, queen);
      if (placed) {
        board.column[queen.row] = typename B::Column(queen.column);
        words.columns[word] = columns;
        filled |= !columns;
      }
      const Rank rank = rank_in_block(playing && !placed, counts);
      if (playing && !placed) rows[kept + rank.before] = queen.row;
      kept += rank.total;
      if (blockDim.x == 32) __syncwarp();  // for the bits that losers have cleared; a larger block has met in its ranks
    }
    u32 live = state.live;
    if (__syncthreads_or(filled)) {
      if constexpr (Words::listed) live = list_live_words(words, live, words, counts);
    }
    state = after_round(state, round.slots - kept, live);
  }
  return state;
}

// Once placing is over, lists the rows left as suspects. It ends in a barrier.
template <class B> INLINE State hand_to_repair(const B& board, const u32* queue, State state) {
  state = after_placing(board.plan, state);
  ROLLED for (u32 at = threadIdx.x; state.phase == PLACED && at < state.waiting; at += blockDim.x) board.suspects[at] = queue[at];
  __syncthreads();
  return state;
}

#endif
