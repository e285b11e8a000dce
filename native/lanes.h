// The parts of a round, for a group of up to eight slots or claims. A mask has a bit for each of them.
//
// These call the functions of kernels/place.h one by one. lanes_avx2.h has their twins in vectors.
#ifndef GPUQUEENS_LANES_H
#define GPUQUEENS_LANES_H

#include "place.h"

constexpr u32 LANES = 8;  // every array that a group reads or writes has room for this many more

struct Claims {
  u32 *rows, *columns, *slots;

  Claims operator+(u64 count) const { return {rows + count, columns + count, slots + count}; }
};

// The diagonals that cross row `middle` from column `left` to before column `right`.
struct Zone {
  u32 middle, left, right;
};

struct Scalars {
  // Lists the claims of `count` slots from `slot` on, and takes their columns as if all will win.
  template <class B> static u32 probe(const B& board, Round round, Slots slots, const u32* rows, u32 slot, u32 count, Claims into) {
    u32 mask = 0;
    for (u32 lane = 0; lane < count; ++lane, ++slot) {
      u32 options = options_of(board, rows[lane], slots.firsts[slot], slots.columns[slot]);
      u32 pick = round.pick(rows[lane], options), found = options != 0;
      *into.rows = rows[lane];
      *into.columns = slots.firsts[slot] + pick;
      *into.slots = slot;
      into = into + found;
      slots.columns[slot] ^= found << pick;
      mask |= found << lane;
    }
    return mask;
  }

  // The claims with a diagonal that is not in the zone.
  static u32 outside(Zone zone, Claims claims, u32 count) {
    u32 mask = 0;
    for (u32 lane = 0; lane < count; ++lane) {
      u32 row = claims.rows[lane], column = claims.columns[lane], reach = greater(row, zone.middle) - lesser(row, zone.middle);
      mask |= u32(column < zone.left || column >= zone.right || reach >= lesser(column - zone.left, zone.right - column)) << lane;
    }
    return mask;
  }

  // The claims that no longer hold both their diagonals.
  template <class B> static u32 losers(const B& board, Claims claims, u32 count) {
    u32 mask = 0;
    for (u32 lane = 0; lane < count; ++lane) {
      u32 row = claims.rows[lane], column = claims.columns[lane];
      mask |= (1 ^ (bit(board.taken, board.sum(row, column)) & bit(board.taken, board.difference(row, column)))) << lane;
    }
    return mask;
  }

  static u32 nonzero(const u32* values, u32 count) {
    u32 mask = 0;
    for (u32 lane = 0; lane < count; ++lane) mask |= u32(values[lane] != 0) << lane;
    return mask;
  }

  // The lanes of the mask get values[0], values[1] and so on, and the others their `rows`.
  static void refill(u32* into, const u32* rows, u32 mask, const u32* values, u32 count) {
    for (u32 lane = 0; lane < count; ++lane) {
      into[lane] = mask >> lane & 1 ? *values : rows[lane];
      values += mask >> lane & 1;
    }
  }

  // These two write something for each lane of the mask, side by side, and perhaps anything after that.
  static void list(u32* into, u32 first, u32 mask) {
    for (; mask; mask &= mask - 1) *into++ = first + lowest_bit(mask);
  }

  static void pack(u32* into, const u32* from, u32 mask) {
    for (; mask; mask &= mask - 1) *into++ = from[lowest_bit(mask)];
  }
};

#endif
