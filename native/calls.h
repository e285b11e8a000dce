// The native calls. Each works on arrays that its caller owns, and none touches Python.
#ifndef GPUQUEENS_CALLS_H
#define GPUQUEENS_CALLS_H

#include "bands.h"
#include "colours.h"
#include "count.h"
#include "team.h"
#include "verify.h"
#include "weighted.h"

// How work is cut; see gpuqueens/backends/native/tuning.py. None of it changes a result.
struct Tuning {
  u32 threads;
  u32 cached_board;
  u32 unsorted_board;
};

// Restart i has keys[i]. It runs to its end, and leaves states[i] and line i of `boards` or `choices`.
void search_descent(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning, const Tick& tick);
void search_weighted(const Weighted& plan, const u64* keys, u32 count, u32* choices, WeightedState* states, const Tuning& tuning, const Tick& tick);

// Places one band, and repairs it if it is the last. The phase of the state is then SOLVED or STUCK.
template <class Column> void search_band(const Band<Column>& band, State* state, const Tuning& tuning, const Tick& tick);

// Flips the bits of a band's queens and of the crowded diagonals; see Band::flip_queen.
template <class Column> void flip_band(const Band<Column>& band, const Tuning& tuning, const Tick& tick);

// An array of small boards as NumPy may hold it: of any integer type, with any strides.
struct Boards {
  const u8* data;
  u64 count;
  u64 first;  // the place of the first board in the output
  u32 n;
  i64 board_stride, row_stride;
  void (*convert)(const u8* from, i64 stride, u32 count, u32* into);  // null for a run of aligned u32
};

void verify_boards(const Boards& boards, bool* valid, u64* fingerprints, const Tuning& tuning, const Tick& tick);

// At least one row of a large board. `place` is that of its first queen in the output; for `turn`, see `lines_of`.
template <class Column> struct MarkedBand {
  const Column* columns;
  Sorted* sorted;  // room for its queens
  u64 place, turn;
  u32 height;
};

template <class Column> void mark_band(const Marks& marks, const MarkedBand<Column>& band, const Tuning& tuning, const Tick& tick);

// The solutions of each split, of which there is at least one.
void join_splits(const Splits& splits, u64* totals, const Tuning& tuning, const Tick& tick);

// The leaves below each prefix, unweighted.
void count_leaves(const Forest& forest, u64* leaves, const Tuning& tuning, const Tick& tick);

// Writes the leaves below prefix i from line firsts[i] of `tails` on.
void list_leaves(const Forest& forest, const u64* firsts, u8* tails, const Tuning& tuning, const Tick& tick);

#endif
