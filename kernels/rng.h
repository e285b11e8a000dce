// Counter-based randomness, the twin of gpuqueens/method/rng.py. Nothing here depends on a thread's index.
#ifndef GPUQUEENS_RNG_H
#define GPUQUEENS_RNG_H
#include "base.h"

enum Purpose : u32 { JOIN, SHUFFLE, SHIFT, ORIGIN, PICK, TIE, BAND, ZONE };

INLINE u64 mix64(u64 x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
  x = (x ^ x >> 27) * 0x94D049BB133111EBull;
  return x ^ x >> 31;
}

constexpr u32 MIX_FIRST = 0x9E3779B1u, MIX_SECOND = 0x85EBCA6Bu;

INLINE u32 mix32(u32 x, u32 salt) {
  x = (x ^ salt) * MIX_FIRST;
  return (x ^ x >> 15) * MIX_SECOND;
}

INLINE u64 draw(u64 key, u64 step, Purpose purpose) {
  return mix64(key + (step * 8 + purpose) * 0x9E3779B97F4A7C15ull);
}

INLINE u32 below(u64 bits, u32 limit) { return (bits >> 32) * limit >> 32; }

// Hashes x to a number below `limit`, which is at most 2^16.
INLINE u32 hash_below(u32 x, u32 salt, u32 limit) { return (mix32(x, salt) >> 16) * limit >> 16; }

constexpr u32 SHUFFLE_STAGES = 16;

INLINE u32 swapped_or_not(u32 size, u64 bits, u32 x) {
  u32 partner = wrapped(below(bits, size) + size - x, size);
  return mix32(greater(x, partner), u32(bits)) >> 31 ? partner : x;
}

// Returns element x of the key's permutation of range(size). This is the swap-or-not shuffle of Hoang, Morris and
// Rogaway. It is slower than Scatter, but unbiased even for a small size.
INLINE u32 shuffled(u32 size, u64 key, u32 x) {
  ROLLED for (u32 stage = 0; stage < SHUFFLE_STAGES; ++stage) x = swapped_or_not(size, draw(key, stage, SHUFFLE), x);
  return x;
}

// A cheap permutation of range(size), for a size from 1 to 2^32 - 1. The numbers stand in a nearly square grid that is
// 2^shift wide. Three Feistel rounds move each number vertically, horizontally, and vertically again.
struct Scatter {
  u32 size, shift, grid_rows, first_salt, last_salt;

  static INLINE u32 shift_for(u32 size) { return highest_bit(size) / 2 + (size >> 31); }

  INLINE Scatter(u32 size, u64 bits)
      : size(size),
        shift(shift_for(size)),
        grid_rows(((size - 1) >> shift) + 1),
        first_salt(u32(bits)),
        last_salt(bits >> 32) {}

  // Permutes the grid, whose last row may reach past `size`.
  INLINE u32 step(u32 x) const {
    u32 mask = (1u << shift) - 1, place = x & mask;
    u32 grid_row = wrapped((x >> shift) + hash_below(place, first_salt, grid_rows), grid_rows);
    place ^= mix32(grid_row, first_salt + last_salt) >> 16 & mask;
    return wrapped(grid_row + hash_below(place, last_salt, grid_rows), grid_rows) << shift | place;
  }

  // Applies `step` again until the number is below `size`. This is known as cycle walking.
  INLINE u32 inside(u32 x) const {
    ROLLED while (x >= size) x = step(x);
    return x;
  }

  INLINE u32 operator()(u32 x) const { return inside(step(x)); }
};

#endif
