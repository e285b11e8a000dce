// Runs restarts of the weighted search of kernels/weighted.h, with one thread for each restart.
#include <algorithm>

#include "calls.h"
#include "machine.h"

namespace {

// Returns the rank of the best move of the first few attacked queens. `loads` holds what each line would cost a queen
// that enters it.
i64 best_move(const Restart& restart, const int* loads, WeightedStep step) {
  const Weighted& plan = restart.plan;
  i64 best = 0;
  for (u32 ahead = 0, found = 0; ahead < plan.free && found < plan.rows_per_step; ++ahead) {
    u32 row = wrapped(step.origin + ahead, plan.free);
    Square from = restart.square(restart.choice[row]);
    if (!restart.attacked(from)) continue;
    found += 1;
    int left = restart.load(from, 1);
    for (u32 number = plan.starts[row], end = plan.starts[row + 1]; number < end; ++number) {
      Square to = restart.square(number);
      best = lesser(best, step.rank(loads[to.column] + loads[to.sum] + loads[to.difference] - left, number));
    }
  }
  return best;
}

WeightedState run_restart(const Restart& restart, int* loads, Team& team) {
  const Weighted& plan = restart.plan;
  const u32 lines = plan.line_count;
  std::fill_n(restart.lines, lines, UNIT_WEIGHT);
  u32 met = 0;
  for (u32 row = 0; row < plan.free; ++row) {
    met += restart.enter(restart.square(restart.choice[row] = restart.first_square(row)));
  }
  for (u32 line = 0; line < lines; ++line) loads[line] = restart.load(line, 0);

  WeightedState state = first_state(met);
  while (state.phase == REPAIRING) {
    WeightedStep step(restart, state);
    if (i64 best = best_move(restart, loads, step); best < 0) {
      Square to = restart.square(step.square_of(best)), from = restart.square(restart.choice[to.row]);
      count_move(state, restart.move_to(step.square_of(best)));
      for (u32 line : {from.column, from.sum, from.difference, to.column, to.sum, to.difference}) {
        loads[line] = restart.load(line, 0);
      }
    } else {
      bool decay = count_minimum(plan, state);
      for (u32 line = 0; line < lines; ++line) restart.reweigh(line, decay);
      for (u32 line = 0; line < lines; ++line) loads[line] = restart.load(line, 0);
    }
    count_step(plan, state);
    if (state.steps % 64 == 0) team.checkpoint();
  }
  return state;
}

}  // namespace

void search_weighted(const Weighted& plan, const u64* keys, u32 count, u32* choices, WeightedState* states,
                     const Tuning& tuning, const Tick& tick) {
  Team team(lesser(tuning.threads, count), tick);
  team.run(count, [&](u32 at, u32) {
    // Each restart has its own memory, so that no two threads write to one cache line.
    Buffer<u32> lines(plan.line_count), choice(plan.free);
    Buffer<int> loads(plan.line_count);
    states[at] = tuned([&] { return run_restart({plan, keys[at], lines.get(), choice.get()}, loads.get(), team); });
    std::copy_n(choice.get(), plan.free, choices + u64(at) * plan.free);
  });
}
