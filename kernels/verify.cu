// The verifier on a GPU: the check that every board passes before it leaves the device. It shares no logic with the
// search.
//
// Every line has one bit, its mark. If two queens share a line, the second finds its bit set. The marks live in shared
// memory if they fit, and otherwise in the L2 cache. For a large board, only those of a few buckets are in the cache at
// a time; see verify.h.
#include "common.cuh"
#include "verify.h"

// The file is built once for each type of column; see gpuqueens/backends/cuda/source.py.
#ifndef COLUMN
#define COLUMN u32
#endif
using Column = COLUMN;

// Sets a mark, and returns non-zero if it was set before.
template <class Index> INLINE u32 mark_line(u32* marks, Index line) {
  return atomicOr(marks + line / 32, 1u << line % 32) >> line % 32 & 1;
}

// Adds the terms of a warp to a total. Every lane of the warp must call it.
INLINE void add_up(u64* total, u64 term) {
  term = warp_sum(term);
  if (lane() == 0) atomicAdd(total, term);
}

// Marks one board. It has two results, which must begin as zero: its fingerprint, and a count that is not zero if the
// board has a fault.
INLINE void mark_board(const u32* boards, u32 n, u64 first, Team team, u32* marks, u64* results) {
  boards += u64(team.board) * n;
  u64 fingerprint = 0;
  u32 fault = 0;
  ROLLED for (u32 row = team.rank; row < n; row += team.size) {
    const u32 column = __ldcs(boards + row);  // A streaming load leaves the cache to the marks.
    const Lines<u32> lines = lines_of(n, row, column);
    fault |= column >= n
                 ? 1
                 : mark_line(marks, lines.column) | mark_line(marks, lines.rising) | mark_line(marks, lines.falling);
    fingerprint += fingerprint_of((first + team.board) * n + row, column);
  }
  add_up(results + 2 * u64(team.board), fingerprint);
  if (fault) atomicAdd(results + 2 * u64(team.board) + 1, 1ull);
}

KERNEL(1024, 1) mark_in_block(const u32* boards, u32 n, u64 first, u32 words, u64* results) {
  DYNAMIC_SHARED(shared);
  for (u32 word = threadIdx.x; word < words; word += blockDim.x) ((u32*)shared)[word] = 0;
  __syncthreads();
  mark_board(boards, n, first, Team(1), (u32*)shared, results);
}

KERNEL(256, 4) mark_lines(const u32* boards, u32 n, u64 first, u32 blocks, u32 words, u32* marks, u64* results) {
  Team team(blocks);
  mark_board(boards, n, first, team, marks + u64(team.board) * words, results);
}

struct SHARED_WITH_HOST Buckets {
  Marks marks;
  u32* sizes;  // zero before each band
  u64* queens;  // `room` of type Sorted for each bucket
  u32 room;
};

INLINE void mark_queen(const Marks& marks, u64 ring_offset, u32 row, u64 column) {
  auto list = [&](u64 line) {
    if (const u64 earlier = atomicAdd(marks.tallies + REPEATS, 1ull); earlier < marks.most_repeats) {
      marks.repeats[earlier] = line;
    }
  };
  const Lines<u64> lines = lines_of(marks, ring_offset, row, column);
  const u32 in_column = mark_line(marks.bits, lines.column), rising = mark_line(marks.bits, lines.rising),
            falling = mark_line(marks.bits, lines.falling);
  if (in_column) list(lines.column);
  if (rising) list(lines.rising);
  if (falling) list(lines.falling);
}

constexpr u32 SORTED_ROWS = 8;  // for each thread

struct BucketSizes {
  u32 of[MOST_BUCKETS];
};

// Sorts a band's queens into buckets. A block counts its queens by bucket, reserves room for them, and then writes
// them. A queen whose bucket is full is marked at once; so many queens in one bucket have their marks in the cache
// anyway.
KERNEL(256, 4) sort_band(const Buckets buckets, const Column* columns, u32 height, u64 place, u64 ring_offset) {
  SHARED(BucketSizes, sizes);
  const Marks& marks = buckets.marks;
  for (u32 bucket = threadIdx.x; bucket < MOST_BUCKETS; bucket += blockDim.x) sizes.of[bucket] = 0;
  __syncthreads();
  u32 first = blockIdx.x * SORTED_ROWS * blockDim.x + threadIdx.x, ranks[SORTED_ROWS];
  Column own[SORTED_ROWS];
  u64 fingerprint = 0;
#pragma unroll
  for (u32 k = 0; k < SORTED_ROWS; ++k) {
    own[k] = first + k * blockDim.x < height ? __ldcs(columns + first + k * blockDim.x) : Column(marks.n);
  }
#pragma unroll
  for (u32 k = 0; k < SORTED_ROWS; ++k) {
    const u32 row = first + k * blockDim.x;
    ranks[k] = 0;
    if (own[k] < Column(marks.n)) {
      ranks[k] = atomicAdd(sizes.of + (own[k] >> marks.shift), 1u);
      fingerprint += fingerprint_of(place + row, own[k]);
    } else if (row < height) {
      atomicAdd(marks.tallies + OFF_BOARD, 1ull);
    }
  }
  add_up(marks.tallies + FINGERPRINT, fingerprint);
  __syncthreads();
  for (u32 bucket = threadIdx.x; bucket < MOST_BUCKETS; bucket += blockDim.x) {
    if (sizes.of[bucket]) sizes.of[bucket] = atomicAdd(buckets.sizes + bucket, sizes.of[bucket]);
  }
  __syncthreads();
#pragma unroll
  for (u32 k = 0; k < SORTED_ROWS; ++k) {
    if (own[k] >= Column(marks.n)) continue;
    const u32 row = first + k * blockDim.x, bucket = u32(own[k] >> marks.shift), at = sizes.of[bucket] + ranks[k];
    if (at < buckets.room)
      ((Sorted*)buckets.queens)[u64(bucket) * buckets.room + at] = {row, u32(own[k] - (Column(bucket) << marks.shift))};
    else mark_queen(marks, ring_offset, row, own[k]);
  }
}

// Marks the sorted queens. Each bucket has `blocks` blocks. Blocks start in order, so only a few buckets are being
// marked at any time.
KERNEL(256, 4) mark_band(const Buckets buckets, u64 ring_offset, u32 blocks) {
  Team team(blocks);
  const Sorted* queens = (const Sorted*)buckets.queens + u64(team.board) * buckets.room;
  const u32 size = lesser(buckets.sizes[team.board], buckets.room);
  ROLLED for (u32 at = team.rank; at < size; at += team.size) {
    const Sorted queen = queens[at];
    mark_queen(buckets.marks, ring_offset, queen.row, (u64(team.board) << buckets.marks.shift) + queen.column);
  }
}
