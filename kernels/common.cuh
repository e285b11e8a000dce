// Warp and block helpers that every kernel shares. Blocks are one-dimensional and a whole number of warps.
#ifndef GPUQUEENS_COMMON_CUH
#define GPUQUEENS_COMMON_CUH
#include "base.h"

#define KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)

#ifndef SHARED  // the tests' emulator has its own
#define SHARED(Type, name) __shared__ Type name
#define DYNAMIC_SHARED(name) extern __shared__ __align__(16) u8 name[]
#endif

enum : u32 { ALL_LANES = 0xFFFFFFFFu };

INLINE u32 lane() { return threadIdx.x % 32; }
INLINE u32 lanes_before(u32 ballot) { return count_bits(ballot & ((1u << lane()) - 1)); }

template <class T> INLINE T warp_min(T value) {
  for (u32 gap = 16; gap; gap /= 2) value = lesser(value, __shfl_xor_sync(ALL_LANES, value, gap));
  return value;
}

template <class T> INLINE T warp_sum(T value) {
  for (u32 gap = 16; gap; gap /= 2) value += __shfl_xor_sync(ALL_LANES, value, gap);
  return value;
}

// Returns the sum of the values in the lanes before this one.
template <class T> INLINE T warp_sum_before(T value) {
  T before = 0;
  for (u32 gap = 1; gap < 32; gap *= 2) {
    T other = __shfl_xor_sync(ALL_LANES, value, gap);
    if (lane() & gap) before += other;
    value += other;
  }
  return before;
}

// The threads that serve one board: `blocks` consecutive blocks of the grid.
struct Team {
  u32 board, rank, size;
  INLINE explicit Team(u32 blocks)
      : board(blockIdx.x / blocks), rank(blockIdx.x % blocks * blockDim.x + threadIdx.x), size(blocks * blockDim.x) {}
};

// Loops a team's threads over `count` items. The index has 64 bits, because the last stride may pass 2^32.
#define EACH(index, team, count) for (u64 index = (team).rank; index < (count); index += (team).size)

#endif
