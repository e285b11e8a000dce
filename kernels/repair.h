// The repair: swaps the columns of two queens, again and again, until none is attacked. This is the min-conflicts
// heuristic of Minton, Johnston, Philips and Laird, with Sosic and Gu's swaps as its moves. A swap keeps the board a
// permutation, so only diagonals can clash, and their histograms score a swap in constant time. After placement only a
// few rows are attacked, so few steps are needed. gpuqueens/backends/numpy/repair.py is the NumPy twin.
//
// A suspect is a row that placement left over, or that a swap has moved since. Every conflict involves a suspect. A
// step scores one suspect against a window of partners. The classic method scores every attacked row against all rows.
// A swap's rank holds its delta, row and partner, so no two swaps tie, and the order of scoring cannot matter.
#ifndef GPUQUEENS_REPAIR_H
#define GPUQUEENS_REPAIR_H
#include "board.h"
#include "rng.h"

constexpr int DELTA_BIAS = 1 << 15;
constexpr u64 NO_SWAP = ~0ull;

// The lowest rank is the best. partner_rank orders the swaps of one row, and swap_rank those of all rows.
INLINE u32 partner_rank(int delta, u32 offset) { return u32(delta + DELTA_BIAS) << 16 | offset; }
INLINE u64 swap_rank(u32 row, u32 partner) { return u64(partner >> 16) << 48 | u64(row) << 16 | (partner & 0xFFFF); }
INLINE int delta_of(u64 rank) { return int(rank >> 48) - DELTA_BIAS; }

struct Step {
  u32 row;  // the suspect
  u32 origin;  // where the window of partners begins, among the free rows
};

// Chooses a step's window and suspect. Suspects that are no longer attacked are dropped on the way.
template <class B> INLINE Step begin_step(const B& board, State& state) {
  const Descent& plan = board.plan;
  u32 origin = below(draw(board.key, state.steps, ORIGIN), plan.free);
  // A window of only some rows is centred on that row, as far as it fits. A window of all rows wraps at the end.
  if (plan.partners < plan.free) origin = lesser(origin - lesser(origin, plan.partners / 2), plan.free - plan.partners);
  if (plan.classic) return {0, origin};
  while (!attacked(board, board.queen(board.suspects[state.cursor]))) {
    board.suspects[state.cursor] = board.suspects[--state.suspects];
    state.cursor = wrapped(state.cursor, state.suspects);
  }
  return {board.suspects[state.cursor], origin};
}

template <class B> INLINE Queen<B> partner(const B& board, u32 origin, u32 offset) {
  using Index = typename B::Index;
  return board.queen(board.real_row(u32(wrapped<Index>(Index(origin) + offset, board.plan.free))));
}

// Returns the rank of the best swap of a row with the partners at offsets first, first + stride, and so on.
template <class B> INLINE u64 best_partner(const B& board, u32 row, u32 origin, u32 first, u32 stride) {
  Queen<B> a = board.queen(row);
  u32 best = ~0u;
  for (u32 offset = first; offset < board.plan.partners; offset += stride) {
    best = lesser(best, partner_rank(swap_delta(board, a, partner(board, origin, offset)), offset));
  }
  return swap_rank(row, best);
}

// Makes the best swap if it lowers the conflicts. Except in the classic method, it also makes a swap that leaves them
// unchanged, because that moves the conflict to where other partners may end it.
template <class B> INLINE void finish_step(const B& board, State& state, u32 origin, u64 rank) {
  const Descent& plan = board.plan;
  int delta = delta_of(rank);
  if (delta < (plan.classic ? 0 : 1)) {
    Queen<B> a = board.queen(u32(rank >> 16)), b = partner(board, origin, rank & 0xFFFF);
    board.lift(a);
    board.lift(b);
    board.put({a.row, b.column});
    board.put({b.row, a.column});
    state.conflicts += delta;
    state.swaps += 1;
    if (!plan.classic && attacked(board, board.queen(b.row))) {
      if (state.suspects == plan.suspect_capacity) state.phase = STUCK;
      else board.suspects[state.suspects++] = b.row;
    }
  }
  state.idle = delta < 0 ? 0 : state.idle + 1;
  if (delta >= 0) state.cursor = wrapped(state.cursor + 1, state.suspects);
  if (state.idle >= plan.idle_steps) state.phase = STUCK;
  if (++state.steps >= plan.step_budget) state.phase = STUCK;
  if (state.conflicts == 0) state.phase = SOLVED;
}

#endif
