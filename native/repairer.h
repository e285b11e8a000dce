// The steps of kernels/repair.h on one CPU thread.
#ifndef GPUQUEENS_REPAIRER_H
#define GPUQUEENS_REPAIRER_H

#include <array>

#include "place.h"
#include "repair.h"
#include "team.h"

// Seats the rows that placing has left, and makes the swap that best_swap(step) finds until the restart ends.
template <class B, class Words, class BestSwap>
State repair(const B& board, Words words, State state, Team& team, const BestSwap& best_swap) {
  state = seat_leftovers(board, words, state);
  while (state.phase == REPAIRING) {
    Step step = begin_step(board, state);
    finish_step(board, state, step.origin, best_swap(step));
    if (state.steps % (board.plan.classic ? 8 : 256) == 0) team.checkpoint();
  }
  return state;
}

constexpr u32 USUAL_PARTNERS = 32;

// `best_partner` for a plain board with byte histograms and a window of the usual size that does not go round. The
// first loop reads the counts that are scattered, and the second, which takes vectors, those that lie side by side.
template <class B> u64 best_of_usual_partners(const B& board, Step step) {
  const u32 row = step.row, column = board.column[row], top = step.origin;
  const u32* columns = board.column + top;
  const u8* counts = board.counts.bytes;
  const u8 *our_sums = counts + board.sum(row, 0), *our_differences = counts + board.difference(row, 0);
  const u8 *their_sums = counts + board.sum(top, 0), *their_differences = counts + board.difference(top, 0);
  std::array<int, USUAL_PARTNERS> deltas;
#pragma GCC unroll 32
  for (i64 at = 0; at < USUAL_PARTNERS; ++at) {
    const i64 other = columns[at];
    deltas[at] = our_sums[other] + our_differences[other] - their_sums[other + at] - their_differences[other - at];
    asm("" : "+m"(deltas[at]));  // or the compiler builds vectors lane by lane, at twice the cost
  }
  const int own = 4 - board.cost(row, column);
  const u8 *entered_sums = their_sums + column, *entered_differences = their_differences + column;
  u32 best = ~0u;
#pragma GCC unroll 1
  for (int at = 0; at < int(USUAL_PARTNERS); ++at) {
    const u32 down = top + at - row, across = columns[at] - column;
    const int shared = int(u32(down == across) | u32(down == -across));
    best = lesser(best, partner_rank(deltas[at] + entered_sums[at] + entered_differences[-at] + own + 2 * shared, at));
  }
  return swap_rank(row, best);
}

#endif
