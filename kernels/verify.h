// What the verifiers do for one queen. The search uses nothing in this file. Twin of gpuqueens/check/validity.py.
//
// A board is a solution if every queen is on the board, and none finds one of her three lines marked already.
#ifndef GPUQUEENS_VERIFY_H
#define GPUQUEENS_VERIFY_H
#include "base.h"

// The places of a queen's three marks.
template <class Index> struct Lines {
  Index column, rising, falling;
};

// A small board has all its 5n lines marked at once: n columns, then 2n diagonals of each kind.
template <class Index> INLINE Lines<Index> lines_of(Index n, Index row, Index column) { return {column, n + row + column, 4 * n - 1 + row - column}; }

// A queen's term of the fingerprint. `place` counts all the queens of the output, from 0.
INLINE u64 fingerprint_of(u64 place, u64 column) {
  u64 z = (place + 1) * 0x9E3779B97F4A7C15ull + column;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ z >> 27) * 0x94D049BB133111EBull;
  return z ^ z >> 31;
}

// A large board is marked a band of rows at a time; see gpuqueens/check/marks.py. Only diagonals that these rows
// or later ones can reach have a bit, in a ring for each kind.
struct SHARED_WITH_HOST Marks {
  u32* bits;  // those of the columns, and then the two rings
  u64* tallies;  // see Tally
  u64* repeats;  // the places of the marks that were found set
  u64 n;
  u64 first_ring;
  u64 ring;
  u32 most_repeats;
  u32 shift;  // from a column to its bucket
};

enum Tally : u32 { FINGERPRINT, OFF_BOARD, REPEATS };

// `row` counts from the top of a band, whose first diagonals lie at `turn` in their rings.
INLINE Lines<u64> lines_of(const Marks& marks, u64 turn, u32 row, u64 column) {
  u64 rising = wrapped(turn + row + column, marks.ring), falling = wrapped(turn + row + (marks.n - 1 - column), marks.ring);
  return {column, marks.first_ring + rising, marks.first_ring + marks.ring + falling};
}

// These marks fit no cache. So a band's queens are first sorted into at most this many buckets of columns: the lines
// of one bucket lie close together.
constexpr u32 MOST_BUCKETS = 256;

struct alignas(8) Sorted {
  u32 row, column;  // within the band and the bucket
};

#endif
