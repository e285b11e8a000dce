// The weighted search for constrained boards, the twin of gpuqueens/backends/numpy/weighted.py.
//
// A block is one warp and runs one restart. Its lanes list the attacked rows, score their moves and
// reduce to the best; a move's rank holds its square, so no two tie. A restart's memory is a word for
// each line (its weight above its number of queens), then the square of each row. That lives in
// shared memory during a launch if it fits, and in batch.work otherwise.
#include "rng.cuh"

struct SHARED_WITH_HOST WeightedState {
  u32 phase;
  u32 steps;
  u32 moves;
  u32 minima;  // since the last decay
  u32 conflicts;
  u32 fewest;
};

struct SHARED_WITH_HOST WeightedBatch {
  const u64* keys;
  WeightedState* states;
  u32* work;
  // See Squares in gpuqueens/method/openings.py.
  const u32* starts;
  const u32* lines;  // four words a square: its three lines and its row
  u32 line_count;
  // See Weighted in gpuqueens/method/plans.py.
  u32 free;
  u32 step_budget;
  u32 decay_period;
  u32 rows_per_step;
  u32 lanes_per_row;  // a power of two near the squares in a row
  u32 in_shared;
};

constexpr u32 SQUARE_BITS = 22, SQUARE_MASK = (1u << SQUARE_BITS) - 1, UNIT_WEIGHT = 1 << 16;

struct alignas(16) Square {
  u32 column, sum, difference, row;
};

struct AttackedRows {
  u32 squares[32];
};

struct Restart {
  const WeightedBatch& plan;
  u32* lines;
  u32* choice;

  DEVICE Square square(u32 number) const { return ((const Square*)plan.lines)[number]; }
  DEVICE u32 queens(u32 line) const { return lines[line] & 0xFFFF; }
  DEVICE int weight(u32 line) const { return lines[line] >> 16; }
  DEVICE int load(Square s, int own) const {
    return weight(s.column) * (int(queens(s.column)) - own) + weight(s.sum) * (int(queens(s.sum)) - own) +
           weight(s.difference) * (int(queens(s.difference)) - own);
  }
};

DEVICE WeightedState pick_squares(const Restart& restart, u64 key) {
  const WeightedBatch& plan = restart.plan;
  for (u32 line = lane(); line < plan.line_count; line += 32) restart.lines[line] = UNIT_WEIGHT;
  __syncwarp();
  u32 met = 0;
  for (u32 row = lane(); row < plan.free; row += 32) {
    restart.choice[row] = plan.starts[row] + below(draw(key, row, PICK), plan.starts[row + 1] - plan.starts[row]);
    Square s = restart.square(restart.choice[row]);
    met += atomicAdd(restart.lines + s.column, 1u) & 0xFFFF;
    met += atomicAdd(restart.lines + s.sum, 1u) & 0xFFFF;
    met += atomicAdd(restart.lines + s.difference, 1u) & 0xFFFF;
  }
  met = warp_sum(met);
  return {met ? REPAIRING : SOLVED, 0, 0, 0, met, met};
}

// Lists the squares of the first few attacked queens from row `origin` on, and returns how many.
DEVICE u32 list_attacked(const Restart& restart, u32 origin, AttackedRows& list) {
  const WeightedBatch& plan = restart.plan;
  u32 count = 0;
  for (u32 first = 0; first < plan.free && count < plan.rows_per_step; first += 32) {
    u32 number = 0;
    bool attacked = false;
    if (first + lane() < plan.free) {
      number = restart.choice[wrapped(origin + first + lane(), plan.free)];
      Square s = restart.square(number);
      attacked = (restart.queens(s.column) | restart.queens(s.sum) | restart.queens(s.difference)) > 1;
    }
    u32 ballot = __ballot_sync(ALL_LANES, attacked), slot = count + lanes_before(ballot);
    if (attacked && slot < plan.rows_per_step) list.squares[slot] = number;
    count += __popc(ballot);
  }
  return lesser(count, plan.rows_per_step);
}

DEVICE i64 best_move(const Restart& restart, const AttackedRows& list, u32 count, u32 ties) {
  const WeightedBatch& plan = restart.plan;
  i64 best = 0;
  for (u32 slot = lane() / plan.lanes_per_row; slot < count; slot += 32 / plan.lanes_per_row) {
    Square from = restart.square(list.squares[slot]);
    int left = restart.load(from, 1);
    u32 end = plan.starts[from.row + 1];
    for (u32 to = plan.starts[from.row] + lane() % plan.lanes_per_row; to < end; to += plan.lanes_per_row) {
      best = lesser(best, i64(restart.load(restart.square(to), 0) - left) * (1 << SQUARE_BITS) + (to ^ ties));
    }
  }
  return warp_min(best);
}

// Moves a queen, and returns the change in conflicts.
DEVICE int move_queen(const Restart& restart, u32 number) {
  Square to = restart.square(number), from = restart.square(restart.choice[to.row]);
  restart.choice[to.row] = number;
  u32* lines = restart.lines;
  int stay = (--lines[from.column] & 0xFFFF) + (--lines[from.sum] & 0xFFFF) + (--lines[from.difference] & 0xFFFF);
  int meet = (lines[to.column]++ & 0xFFFF) + (lines[to.sum]++ & 0xFFFF) + (lines[to.difference]++ & 0xFFFF);
  return meet - stay;
}

DEVICE void reweigh(const Restart& restart, bool decay) {
  for (u32 line = lane(); line < restart.plan.line_count; line += 32) {
    u32 word = restart.lines[line] + (restart.queens(line) > 1 ? UNIT_WEIGHT : 0);
    restart.lines[line] = decay && word >= 2 * UNIT_WEIGHT ? word - UNIT_WEIGHT : word;
  }
}

KERNEL(32, 16) search_weighted(const WeightedBatch batch, u32 resume, u32 budget) {
  DYNAMIC_SHARED(shared);
  SHARED(AttackedRows, list);
  u32 words = batch.line_count + batch.free;
  u32* parked = batch.work + u64(blockIdx.x) * words;
  u32* work = batch.in_shared ? (u32*)shared : parked;
  Restart restart{batch, work, work + batch.line_count};
  u64 key = batch.keys[blockIdx.x];
  WeightedState state = resume ? batch.states[blockIdx.x] : pick_squares(restart, key);
  if (resume && state.phase != REPAIRING) return;
  if (resume && batch.in_shared) {
    for (u32 word = lane(); word < words; word += 32) work[word] = parked[word];
  }
  __syncwarp();

  for (; budget && state.phase == REPAIRING; --budget) {
    u64 bits = draw(key, state.steps, TIE);
    u32 ties = u32(bits) & SQUARE_MASK, count = list_attacked(restart, below(bits, batch.free), list);
    __syncwarp();
    i64 best = best_move(restart, list, count, ties);
    __syncwarp();
    if (best < 0) {
      int change = lane() == 0 ? move_queen(restart, (u32(best) ^ ties) & SQUARE_MASK) : 0;
      state.conflicts += __shfl_sync(ALL_LANES, change, 0);
      state.fewest = lesser(state.fewest, state.conflicts);
      state.moves += 1;
    } else {
      state.minima = wrapped(state.minima + 1, batch.decay_period);
      reweigh(restart, state.minima == 0);
    }
    __syncwarp();
    if (++state.steps >= batch.step_budget) state.phase = STUCK;
    if (state.conflicts == 0) state.phase = SOLVED;
  }

  if (batch.in_shared) {
    for (u32 word = lane(); word < words; word += 32) parked[word] = work[word];
  }
  if (lane() == 0) batch.states[blockIdx.x] = state;
}

// Every board places[i] of `into` becomes the preset board.
KERNEL(256, 4) preset_boards(u32* into, const u32* preset, const u32* places, u32 n, u32 blocks) {
  Team team(blocks);
  into += u64(places[team.board]) * n;
  for (u64 row = team.rank; row < n; row += team.size) into[row] = preset[row];
}

// Then its free rows get the queens of restart slots[i]. A block serves one board.
KERNEL(256, 4) collect_queens(const WeightedBatch batch, u32* into, const u32* slots, const u32* places, u32 n,
                              const u32* free_rows, const u32* free_columns) {
  const u32* choice = batch.work + u64(slots[blockIdx.x]) * (batch.line_count + batch.free) + batch.line_count;
  into += u64(places[blockIdx.x]) * n;
  for (u32 row = threadIdx.x; row < batch.free; row += blockDim.x) {
    into[free_rows[row]] = free_columns[batch.lines[4 * choice[row]]];
  }
}
