// What the verifiers do for one queen. The search uses nothing in this file. gpuqueens/check/validity.py explains the
// check, and is the NumPy twin.
//
// A board is a solution if every queen is on the board, and none finds one of her three lines marked already.
#ifndef GPUQUEENS_VERIFY_H
#define GPUQUEENS_VERIFY_H
#include "base.h"

// The indices of a queen's three marks.
template <class Index> struct Lines {
  Index column, rising, falling;
};

// A small board has marks for all its 5n lines at once: n columns, and then 2n diagonals of each kind.
template <class Index> INLINE Lines<Index> lines_of(Index n, Index row, Index column) {
  return {column, n + row + column, 4 * n - 1 + row - column};
}

constexpr u64 FINGERPRINT_STEP = 0x9E3779B97F4A7C15ull;

// Mixes a u64, or each of a vector of them, in place.
template <class Words> INLINE void mix_for_fingerprint(Words& z) {
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ z >> 27) * 0x94D049BB133111EBull;
  z ^= z >> 31;
}

// Returns a queen's term of the fingerprint. `place` is her index among all the queens of the output.
INLINE u64 fingerprint_of(u64 place, u64 column) {
  u64 z = (place + 1) * FINGERPRINT_STEP + column;
  mix_for_fingerprint(z);
  return z;
}

// A large board is marked one band of rows at a time; see gpuqueens/check/marks.py. Only the diagonals that these or
// later rows can reach have a bit. Each kind of diagonal keeps its bits in a ring buffer.
struct SHARED_WITH_HOST Marks {
  u32* bits;  // those of the columns, and then the two rings
  u64* tallies;  // see Tally
  u64* repeats;  // the indices of the marks that were found set already
  u64 n;
  u64 first_ring;
  u64 ring;
  u32 most_repeats;
  u32 shift;  // a column's bucket is column >> shift
};

enum Tally : u32 { FINGERPRINT, OFF_BOARD, REPEATS };

// `row` is counted from the top of a band. The band's first diagonals lie at `ring_offset` in their rings.
INLINE Lines<u64> lines_of(const Marks& marks, u64 ring_offset, u32 row, u64 column) {
  u64 rising = wrapped(ring_offset + row + column, marks.ring),
      falling = wrapped(ring_offset + row + (marks.n - 1 - column), marks.ring);
  return {column, marks.first_ring + rising, marks.first_ring + marks.ring + falling};
}

// The marks of a large board fit no cache. So a band's queens are first sorted by column into at most this many
// buckets, because the marks of one bucket lie close together.
constexpr u32 MOST_BUCKETS = 256;

struct alignas(8) Sorted {
  u32 row, column;  // counted from the top of the band and from the left of the bucket
};

#endif
