// Makes the steps of kernels/repair.h on one CPU thread.
#ifndef GPUQUEENS_REPAIRER_H
#define GPUQUEENS_REPAIRER_H

#include <array>

#include "place.h"
#include "probes.h"
#include "repair.h"
#include "team.h"

// Seats the rows that placing has left. Then it makes the swap that best_swap(step) finds, until the restart ends.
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

// A faster `best_partner` for a plain board with byte histograms. The window has the usual size or, if ALL is set,
// covers every row of a smaller board. The first loop reads the counts that are scattered. The second is vectorised,
// and reads those that lie side by side. On a small board its WIDTH lanes may read past the counts of one kind of
// diagonal, into those of the other kind; such lanes are ignored.
template <int WIDTH, bool ALL, class B> u64 best_of_few_partners(const B& board, Step step) {
  const u32 row = step.row, column = board.column[row], top = ALL ? 0 : step.origin, size = ALL ? board.plan.n : WIDTH;
  const u8* counts = board.counts.bytes;
  const u8 *our_sums = counts + board.sum(row, 0), *our_differences = counts + board.difference(row, 0);
  const u8 *their_sums = counts + board.sum(top, 0), *their_differences = counts + board.difference(top, 0);
  const u32* columns = board.column + top;
  std::array<int, WIDTH> deltas;
  std::array<u32, WIDTH> padded;
#pragma GCC unroll 32
  for (i64 at = 0; at < WIDTH; ++at) {
    const i64 place = ALL && at > WIDTH - int(LANES) ? lesser<i64>(at, size - 1) : at, other = columns[place];
    deltas[at] =
        our_sums[other] + our_differences[other] - their_sums[other + place] - their_differences[other - place];
    // Otherwise the compiler builds vectors lane by lane, which is quicker only for a few partners.
    if (WIDTH > 16) asm("" : "+m"(deltas[at]));
    if (ALL) padded[at] = u32(other);
  }
  if (ALL) columns = padded.data();
  const int own = 4 - board.cost(row, column);
  const u8 *entered_sums = their_sums + column, *entered_differences = their_differences + column;
  u32 best = ~0u;
#pragma GCC unroll 1
  for (int at = 0; at < WIDTH; ++at) {
    const u32 down = top + at - row, across = columns[at] - column;
    const int shared = int(u32(down == across) | u32(down == -across));
    const u32 offset = ALL ? lesser(at - step.origin, at - step.origin + size) : at;
    const u32 rank = partner_rank(deltas[at] + entered_sums[at] + entered_differences[-at] + own + 2 * shared, offset);
    best = lesser(best, rank | -u32(u32(at) >= size));
  }
  return swap_rank(row, best);
}

template <class B> u64 best_plain_partner(const B& board, Step step) {
  const u32 n = board.plan.n;
  if (n < 4 || board.plan.partners != lesser(n, USUAL_PARTNERS)) {
    return best_partner(board, step.row, step.origin, 0, 1);
  }
  if (n > USUAL_PARTNERS) return best_of_few_partners<USUAL_PARTNERS, false>(board, step);
  if (n > 24) return best_of_few_partners<32, true>(board, step);
  if (n > 16) return best_of_few_partners<24, true>(board, step);
  return n > 8 ? best_of_few_partners<16, true>(board, step) : best_of_few_partners<8, true>(board, step);
}

#endif
