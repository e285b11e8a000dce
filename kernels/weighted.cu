// Runs the weighted search of weighted.h on a GPU.
//
// A block is one warp and runs one restart. Its lanes list the attacked rows, score their moves, and reduce the scores
// to the best. During a launch, a restart's memory lives in shared memory if it fits, and in batch.work otherwise.
#include "common.cuh"
#include "weighted.h"

struct SHARED_WITH_HOST WeightedBatch {
  Weighted plan;
  const u64* keys;
  WeightedState* states;
  u32* work;
  u32 lanes_per_row;  // a power of two near the number of usable squares in a row
  u32 in_shared;
};

struct AttackedRows {
  u32 squares[MOST_ROWS_PER_STEP];
};

INLINE WeightedState pick_squares(const Restart& restart) {
  const Weighted& plan = restart.plan;
  for (u32 line = lane(); line < plan.line_count; line += 32) restart.lines[line] = UNIT_WEIGHT;
  __syncwarp();
  u32 met = 0;
  for (u32 row = lane(); row < plan.free; row += 32) {
    Square s = restart.square(restart.choice[row] = restart.first_square(row));
    met += atomicAdd(restart.lines + s.column, 1u) & 0xFFFF;
    met += atomicAdd(restart.lines + s.sum, 1u) & 0xFFFF;
    met += atomicAdd(restart.lines + s.difference, 1u) & 0xFFFF;
  }
  return first_state(warp_sum(met));
}

// Lists the squares of the first few attacked queens from row `origin` on, and returns how many.
INLINE u32 list_attacked(const Restart& restart, u32 origin, AttackedRows& list) {
  const Weighted& plan = restart.plan;
  u32 count = 0;
  for (u32 first = 0; first < plan.free && count < plan.rows_per_step; first += 32) {
    u32 number = 0;
    bool attacked = false;
    if (first + lane() < plan.free) {
      number = restart.choice[wrapped(origin + first + lane(), plan.free)];
      attacked = restart.attacked(restart.square(number));
    }
    u32 ballot = __ballot_sync(ALL_LANES, attacked), slot = count + lanes_before(ballot);
    if (attacked && slot < plan.rows_per_step) list.squares[slot] = number;
    count += count_bits(ballot);
  }
  return lesser(count, plan.rows_per_step);
}

INLINE i64 best_move(const Restart& restart, const AttackedRows& list, u32 count, WeightedStep step,
                     u32 lanes_per_row) {
  const Weighted& plan = restart.plan;
  i64 best = 0;
  for (u32 slot = lane() / lanes_per_row; slot < count; slot += 32 / lanes_per_row) {
    Square from = restart.square(list.squares[slot]);
    int left = restart.load(from, 1);
    u32 end = plan.starts[from.row + 1];
    for (u32 to = plan.starts[from.row] + lane() % lanes_per_row; to < end; to += lanes_per_row) {
      best = lesser(best, step.rank(restart.load(restart.square(to), 0) - left, to));
    }
  }
  return warp_min(best);
}

template <bool IN_SHARED>
INLINE void run_steps(const WeightedBatch& batch, u32* shared, AttackedRows& list, u32 resume, u32 budget) {
  const Weighted& plan = batch.plan;
  u32 words = plan.line_count + plan.free;
  u32* parked = batch.work + u64(blockIdx.x) * words;
  u32* work = IN_SHARED ? shared : parked;
  Restart restart{plan, batch.keys[blockIdx.x], work, work + plan.line_count};
  WeightedState state = resume ? batch.states[blockIdx.x] : pick_squares(restart);
  if (resume && state.phase != REPAIRING) return;
  if (resume && IN_SHARED) {
    for (u32 word = lane(); word < words; word += 32) work[word] = parked[word];
  }
  __syncwarp();

  for (; budget && state.phase == REPAIRING; --budget) {
    WeightedStep step(restart, state);
    u32 count = list_attacked(restart, step.origin, list);
    __syncwarp();
    i64 best = best_move(restart, list, count, step, batch.lanes_per_row);
    __syncwarp();
    if (best < 0) {
      count_move(state, __shfl_sync(ALL_LANES, lane() == 0 ? restart.move_to(step.square_of(best)) : 0, 0));
    } else {
      bool decay = count_minimum(plan, state);
      for (u32 line = lane(); line < plan.line_count; line += 32) restart.reweigh(line, decay);
    }
    __syncwarp();
    count_step(plan, state);
  }

  if (IN_SHARED) {
    for (u32 word = lane(); word < words; word += 32) parked[word] = work[word];
  }
  if (lane() == 0) batch.states[blockIdx.x] = state;
}

// The code is compiled once for shared and once for global memory, so that the compiler knows which kind each address
// is.
KERNEL(32, 16) search_weighted(const WeightedBatch batch, u32 resume, u32 budget) {
  DYNAMIC_SHARED(shared);
  SHARED(AttackedRows, list);
  if (batch.in_shared) run_steps<true>(batch, (u32*)shared, list, resume, budget);
  else run_steps<false>(batch, nullptr, list, resume, budget);
}

// The first step of collecting boards: copies the preset board to each board places[i] of `into`.
KERNEL(256, 4) preset_boards(u32* into, const u32* preset, const u32* places, u32 n, u32 blocks) {
  Team team(blocks);
  into += u64(places[team.board]) * n;
  EACH(row, team, n) into[row] = preset[row];
}

// The second step: gives the free rows of board places[i] the queens of restart slots[i]. A block serves one board.
KERNEL(256, 4) collect_queens(const WeightedBatch batch, u32* into, const u32* slots, const u32* places, u32 n,
                              const u32* free_rows, const u32* free_columns) {
  const Weighted& plan = batch.plan;
  const u32* choice = batch.work + u64(slots[blockIdx.x]) * (plan.line_count + plan.free) + plan.line_count;
  into += u64(places[blockIdx.x]) * n;
  for (u32 row = threadIdx.x; row < plan.free; row += blockDim.x) {
    into[free_rows[row]] = free_columns[plan.squares[4 * choice[row]]];
  }
}
