// The calls that the native code offers. Each works on arrays that its caller owns, and none touches Python. module.cpp
// binds them.
#ifndef GPUQUEENS_CALLS_H
#define GPUQUEENS_CALLS_H

#include "anneal.h"
#include "bands.h"
#include "colours.h"
#include "count.h"
#include "team.h"
#include "verify.h"
#include "weighted.h"

// How the work is divided; see gpuqueens/backends/native/tuning.py. None of these values changes a result.
struct Tuning {
  u32 threads;
  u32 cached_board;
  u32 unsorted_board;
};

// Each runs `count` restarts to their end. Restart i has keys[i]. It leaves its state in states[i], and its result at
// index i of `boards` or `choices`.
void search_descent(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning,
                    const Tick& tick);
void search_weighted(const Weighted& plan, const u64* keys, u32 count, u32* choices, WeightedState* states,
                     const Tuning& tuning, const Tick& tick);

// Places one band, and repairs it if it is the last. The phase of the state is then SOLVED or STUCK.
template <class Column>
void search_band(const Band<Column>& band, State* state, const Tuning& tuning, const Tick& tick);

// Flips the bits of a band's queens and of the crowded diagonals; see Band::flip_queen.
template <class Column> void flip_band(const Band<Column>& band, const Tuning& tuning, const Tick& tick);

// Runs `count` annealed restarts to their end. Restart i has keys[i], and begins from the columns at index i of
// `starts`, unless that is null. It leaves its state in states[i], and its columns at index i of `columns`.
void anneal(const Annealing& plan, const u64* keys, const u32* starts, u32 count, u32* columns, AnnealState* states,
            const Tuning& tuning, const Tick& tick);

using u16 = unsigned short;

// One round of the complete search. gpuqueens/method/branching.py describes the members.
struct BranchRound {
  // Tables
  u32 rows, words, width;
  const u32* lines;
  const u64* masks;
  // Stacks
  u64* bitsets;
  u16* entries;
  const u32* bottom;
  u32* top;
  const u32* search;
  u64* bits;
  const float* weights;
  // Each of `count` running stacks makes up to `steps` steps, and stops early at `room` solutions.
  const u32* running;
  u32 count, steps, room;
  u16* dead_ends;
  u32* found;
  u64* solutions;
};

void play_round(const BranchRound& round, const Tuning& tuning, const Tick& tick);

// An array of small boards as NumPy may hold it: of any integer type, with any strides.
struct Boards {
  const u8* data;
  u64 count;
  u64 first;  // the index of the first board in the output
  u32 n;
  i64 board_stride, row_stride;
  void (*convert)(const u8* from, i64 stride, u32 count, u32* into);  // null if the boards are contiguous, aligned u32
};

void verify_boards(const Boards& boards, bool* valid, u64* fingerprints, const Tuning& tuning, const Tick& tick);

// One or more rows of a large board. `place` is the index of the first queen in the output. For `ring_offset`, see
// `lines_of` in kernels/verify.h.
template <class Column> struct MarkedBand {
  const Column* columns;
  Sorted* sorted;  // scratch memory with room for the band's queens
  u64 place, ring_offset;
  u32 height;
};

template <class Column>
void mark_band(const Marks& marks, const MarkedBand<Column>& band, const Tuning& tuning, const Tick& tick);

// Writes the number of solutions of each split to `totals`. There must be at least one split.
void join_splits(const Splits& splits, u64* totals, const Tuning& tuning, const Tick& tick);

// Writes the number of leaves below each prefix to `leaves`, without the weights of their trees.
void count_leaves(const Forest& forest, u64* leaves, const Tuning& tuning, const Tick& tick);

// Writes the leaves below prefix i to `tails`, from index firsts[i] on.
void list_leaves(const Forest& forest, const u64* firsts, u8* tails, const Tuning& tuning, const Tick& tick);

#endif
