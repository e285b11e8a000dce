// The weighted search, for problems that are too tight for placing and swapping. gpuqueens/backends/numpy/weighted.py
// is the NumPy twin.
//
// Each free row keeps its queen on a usable square, so the only faults are columns and diagonals with several queens.
// Each such line has a weight. A step moves an attacked queen to where the weighted conflicts fall most, as in
// min-conflicts. If no move helps, the crowded lines gain weight, which in time makes some move help again. This
// constraint weighting is Morris's breakout method. The weights also decay, so that old minima are forgotten.
//
// A restart's memory holds a word for each line, with its weight in the high half and its number of queens in the low
// half, and then the square of each row. A move's rank includes its square, so no two moves tie.
#ifndef GPUQUEENS_WEIGHTED_H
#define GPUQUEENS_WEIGHTED_H
#include "rng.h"

struct SHARED_WITH_HOST Weighted {
  // See UsableSquares in gpuqueens/method/free_space.py.
  const u32* starts;
  const u32* squares;  // four words for each square: its column, its two diagonals and its row
  u32 line_count;
  // See Weighted in gpuqueens/method/plans.py.
  u32 free;
  u32 step_budget;
  u32 decay_period;
  u32 rows_per_step;
};

struct SHARED_WITH_HOST WeightedState {
  u32 phase;
  u32 steps;
  u32 moves;
  u32 minima;  // local minima since the last decay
  u32 conflicts;
  u32 fewest;
};

constexpr u32 SQUARE_BITS = 22, SQUARE_MASK = (1u << SQUARE_BITS) - 1, UNIT_WEIGHT = 1 << 16;
constexpr u32 MOST_ROWS_PER_STEP = 32;

struct Square {
  u32 column, sum, difference, row;
};

struct Restart {
  const Weighted& plan;
  u64 key;
  u32* lines;
  u32* choice;

  INLINE Square square(u32 number) const {
#ifdef __CUDACC__
    uint4 words = ((const uint4*)plan.squares)[number];
    return {words.x, words.y, words.z, words.w};
#else
    const u32* words = plan.squares + 4 * u64(number);
    return {words[0], words[1], words[2], words[3]};
#endif
  }

  INLINE int queens(u32 line) const { return int(lines[line] & 0xFFFF); }
  INLINE int load(u32 line, int own) const { return int(lines[line] >> 16) * (queens(line) - own); }
  INLINE int load(Square s, int own) const { return load(s.column, own) + load(s.sum, own) + load(s.difference, own); }
  INLINE bool attacked(Square s) const { return ((lines[s.column] | lines[s.sum] | lines[s.difference]) & 0xFFFF) > 1; }

  INLINE u32 first_square(u32 row) const {
    return plan.starts[row] + below(draw(key, row, PICK), plan.starts[row + 1] - plan.starts[row]);
  }

  // `enter` returns how many queens the new one meets, and `leave` how many the old one leaves behind.
  INLINE u32 enter(Square s) const {
    return (lines[s.column]++ & 0xFFFF) + (lines[s.sum]++ & 0xFFFF) + (lines[s.difference]++ & 0xFFFF);
  }
  INLINE u32 leave(Square s) const {
    return (--lines[s.column] & 0xFFFF) + (--lines[s.sum] & 0xFFFF) + (--lines[s.difference] & 0xFFFF);
  }

  // Moves a queen, and returns the change in conflicts.
  INLINE int move_to(u32 number) const {
    Square to = square(number);
    u32 left = leave(square(choice[to.row]));
    choice[to.row] = number;
    return int(enter(to) - left);
  }

  INLINE void reweigh(u32 line, bool decay) const {
    u32 word = lines[line] + (queens(line) > 1 ? UNIT_WEIGHT : 0);
    lines[line] = decay && word >= 2 * UNIT_WEIGHT ? word - UNIT_WEIGHT : word;
  }
};

struct WeightedStep {
  u32 origin;  // the row where the search for attacked queens begins
  u32 ties;

  INLINE WeightedStep(const Restart& restart, const WeightedState& state) {
    u64 bits = draw(restart.key, state.steps, TIE);
    origin = below(bits, restart.plan.free);
    ties = u32(bits) & SQUARE_MASK;
  }

  // Returns a move's rank, which is negative if the move helps. The lowest rank is the best.
  INLINE i64 rank(int change, u32 square) const { return i64(change) * (1 << SQUARE_BITS) + (square ^ ties); }
  INLINE u32 square_of(i64 rank) const { return (u32(rank) ^ ties) & SQUARE_MASK; }
};

INLINE WeightedState first_state(u32 conflicts) {
  return {conflicts ? REPAIRING : SOLVED, 0, 0, 0, conflicts, conflicts};
}

INLINE void count_move(WeightedState& state, int change) {
  state.conflicts += change;
  state.fewest = lesser(state.fewest, state.conflicts);
  state.moves += 1;
}

// Returns whether the weights decay at this local minimum.
INLINE bool count_minimum(const Weighted& plan, WeightedState& state) {
  state.minima = wrapped(state.minima + 1, plan.decay_period);
  return state.minima == 0;
}

INLINE void count_step(const Weighted& plan, WeightedState& state) {
  if (++state.steps >= plan.step_budget) state.phase = STUCK;
  if (state.conflicts == 0) state.phase = SOLVED;
}

#endif
