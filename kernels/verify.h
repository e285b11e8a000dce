// What the verifiers do for one queen. The search uses nothing in this file.
//
// A board has 5n lines: n columns, then 2n diagonals of each kind. It is a solution if every queen is on
// the board, and none finds one of her three lines marked already.
#ifndef GPUQUEENS_VERIFY_H
#define GPUQUEENS_VERIFY_H
#include "base.h"

struct Lines {
  u64 column, rising, falling;
};

INLINE Lines lines_of(u64 n, u64 row, u64 column) { return {column, n + column + row, 4 * n - 1 + column - row}; }

// The marks of a huge board fit no cache. So it is taken a band of rows at a time, and a band's queens
// are first sorted into at most this many buckets of columns: the lines of one bucket lie close together.
constexpr u32 MOST_BUCKETS = 256;

struct alignas(8) Sorted {
  u32 row, column;
};

#endif
