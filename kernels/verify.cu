// The check that every board passes before it leaves the device. It shares no logic with the search.
//
// Marks are one bit a line, and of two queens on one line, whichever comes second finds the bit set.
// They live in shared memory if they fit, and else in the L2 cache: all of them, or for a huge board
// those of a few buckets at a time, as verify.h describes.
#include "common.cuh"
#include "verify.h"

// Returns non-zero for a fault.
INLINE u32 mark_queen(u32* marks, u32 n, u32 row, u32 column) {
  if (column >= n) return 1;
  Lines lines = lines_of(n, row, column);
  u32 a = 1u << lines.column % 32, b = 1u << lines.rising % 32, c = 1u << lines.falling % 32;
  return (atomicOr(marks + lines.column / 32, a) & a) | (atomicOr(marks + lines.rising / 32, b) & b) |
         (atomicOr(marks + lines.falling / 32, c) & c);
}

INLINE void mark_board(const u32* boards, u32 n, Team team, u32* marks, u32* faults) {
  boards += u64(team.board) * n;
  u32 fault = 0;
  EACH(row, team, n) fault |= mark_queen(marks, n, row, __ldcs(boards + row));  // this load leaves the cache to the marks
  if (fault) atomicOr(faults + team.board, 1u);
}

KERNEL(1024, 1) mark_in_block(const u32* boards, u32 n, u32 words, u32* faults) {
  DYNAMIC_SHARED(shared);
  for (u32 word = threadIdx.x; word < words; word += blockDim.x) ((u32*)shared)[word] = 0;
  __syncthreads();
  mark_board(boards, n, Team(1), (u32*)shared, faults);
}

KERNEL(256, 4) mark_lines(const u32* boards, u32 n, u32 blocks, u32 words, u32* marks, u32* faults) {
  Team team(blocks);
  mark_board(boards, n, team, marks + u64(team.board) * words, faults);
}

struct SHARED_WITH_HOST Band {
  const u32* board;
  u32* marks;
  u32* fault;
  u32* sizes;  // of the buckets; zero at first
  u32* queens;  // `room` pairs for each bucket
  u32 n;
  u32 top;
  u32 height;
  u32 shift;  // from a column to its bucket
  u32 room;
};

constexpr u32 SORTED_ROWS = 8;  // for each thread

struct BucketSizes {
  u32 of[MOST_BUCKETS];
};

// A block counts its queens by bucket, reserves room for them, and then writes them. Those that find a
// bucket full are marked at once: they lie close together as they are.
KERNEL(256, 4) sort_band(const Band band) {
  SHARED(BucketSizes, sizes);
  for (u32 bucket = threadIdx.x; bucket < MOST_BUCKETS; bucket += blockDim.x) sizes.of[bucket] = 0;
  __syncthreads();
  u32 first = blockIdx.x * SORTED_ROWS * blockDim.x + threadIdx.x, columns[SORTED_ROWS], places[SORTED_ROWS], fault = 0;
#pragma unroll
  for (u32 k = 0; k < SORTED_ROWS; ++k) {
    u32 offset = first + k * blockDim.x;
    columns[k] = offset < band.height ? __ldcs(band.board + band.top + offset) : band.n;
  }
#pragma unroll
  for (u32 k = 0; k < SORTED_ROWS; ++k) places[k] = columns[k] < band.n ? atomicAdd(sizes.of + (columns[k] >> band.shift), 1u) : 0;
  __syncthreads();
  for (u32 bucket = threadIdx.x; bucket < MOST_BUCKETS; bucket += blockDim.x) {
    if (sizes.of[bucket]) sizes.of[bucket] = atomicAdd(band.sizes + bucket, sizes.of[bucket]);
  }
  __syncthreads();
#pragma unroll
  for (u32 k = 0; k < SORTED_ROWS; ++k) {
    u32 offset = first + k * blockDim.x, bucket = columns[k] >> band.shift;
    u32 place = columns[k] < band.n ? sizes.of[bucket] + places[k] : band.room;
    if (place < band.room) ((Sorted*)band.queens)[u64(bucket) * band.room + place] = {band.top + offset, columns[k]};
    else if (offset < band.height) fault |= mark_queen(band.marks, band.n, band.top + offset, columns[k]);
  }
  if (fault) atomicOr(band.fault, 1u);
}

// Each bucket has `blocks` blocks. Blocks start in order, so only a few buckets are in hand at once.
KERNEL(256, 4) mark_band(const Band band, u32 blocks) {
  Team team(blocks);
  const Sorted* queens = (const Sorted*)band.queens + u64(team.board) * band.room;
  u32 fault = 0, size = lesser(band.sizes[team.board], band.room);
  EACH(at, team, size) {
    Sorted queen = queens[at];
    fault |= mark_queen(band.marks, band.n, queen.row, queen.column);
  }
  if (fault) atomicOr(band.fault, 1u);
}
