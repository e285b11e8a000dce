// Makes the steps of repair.h on a GPU, with one block for each board.
//
// Each thread scores some of the partners, the block reduces the scores to the best swap, and thread 0 makes it. Only
// thread 0 keeps the state up to date.
#ifndef GPUQUEENS_REPAIR_CUH
#define GPUQUEENS_REPAIR_CUH
#include "common.cuh"
#include "place.cuh"
#include "repair.h"

// The shared memory through which a block's threads communicate, while they place and while they repair.
struct BlockMemory {
  PlacingMemory placing;
  u64 ranks[32];
  Step step;
  u32 going;
  u32 attacked;  // rows that the classic method has listed
};

template <class B> INLINE u64 best_swap(const B& board, BlockMemory& common) {
  Step step = common.step;
  if (!board.plan.classic) return best_partner(board, step.row, step.origin, threadIdx.x, blockDim.x);
  ROLLED for (u32 index = threadIdx.x; index < board.plan.free; index += blockDim.x) {
    u32 row = board.real_row(index);
    // The order of this list does not matter, because the ranks decide.
    if (attacked(board, board.queen(row))) board.suspects[atomicAdd(&common.attacked, 1u)] = row;
  }
  __syncthreads();
  u64 best = NO_SWAP;
  ROLLED for (u32 at = 0; at < common.attacked; ++at) {
    best = lesser(best, best_partner(board, board.suspects[at], step.origin, threadIdx.x, blockDim.x));
  }
  return best;
}

// Makes up to `budget` steps. Seating the rows that were left over counts as one. Only thread 0 returns the new state.
// It ends in a barrier, after which common.going says whether the restart has more to do.
template <class B, class Words>
INLINE State repair(const B& board, Words words, State state, u32 budget, BlockMemory& common) {
  if (state.phase == PLACED) {
    __syncthreads();  // The histograms are complete, and every thread has read the state.
    if (threadIdx.x == 0) state = seat_leftovers(board, words, state);
    --budget;
  }
  for (;; --budget) {
    if (threadIdx.x == 0) {
      common.going = state.phase == REPAIRING;
      if (common.going && budget) common.step = begin_step(board, state);
      common.attacked = 0;
    }
    __syncthreads();
    if (!common.going || !budget) return state;
    u64 rank = warp_min(best_swap(board, common));
    if (lane() == 0) common.ranks[threadIdx.x / 32] = rank;
    __syncthreads();
    if (threadIdx.x < 32) {
      if (blockDim.x > 32) rank = warp_min(threadIdx.x < blockDim.x / 32 ? common.ranks[threadIdx.x] : NO_SWAP);
      if (threadIdx.x == 0) finish_step(board, state, common.step.origin, rank);
    }
  }
}

#endif
