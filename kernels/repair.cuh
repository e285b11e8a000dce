// Lowering the conflicts by swaps, one block to a board: the twin of gpuqueens/backends/numpy/repair.py.
//
// In a step, the block's threads score one partner each and reduce to the best swap, which thread 0
// applies. A swap's rank holds its delta, row and partner, so no two tie and order cannot matter.
// Only thread 0 keeps the state up to date.
#include "board.cuh"
#include "rng.cuh"

enum Focus : u32 { EVERY_ROW, NEXT_ROW, NEXT_SUSPECT };  // as in gpuqueens/method/plans.py

struct Bulletin {  // what thread 0 and the others tell each other
  u64 ranks[32];
  u32 going, row, origin, cursor;
  u32 tally;  // conflicts, attacked rows, or the distance to the next attacked row
};

constexpr int DELTA_BIAS = 1 << 15;

// Adds one to a byte count and returns what it was. CUDA has no atomics on bytes.
template <class Index> DEVICE u32 count_in(u8* counts, Index at) {
  u32 shift = u32(at) % 4 * 8;
  return atomicAdd((u32*)counts + at / 4, 1u << shift) >> shift & 255;
}

// Adds the queens that placement left over to the histograms, and so counts the conflicts.
template <class B> DEVICE State count_leftovers(const B& board, State state, Bulletin& bulletin) {
  if (threadIdx.x == 0) bulletin.tally = 0;
  __syncthreads();
  u32 met = 0;
  ROLLED for (u32 slot = threadIdx.x; slot < state.waiting; slot += blockDim.x) {
    Queen queen = board.queen(board.rows()[slot]);
    met += count_in(board.counts(), board.sum(queen.row, queen.column));
    met += count_in(board.counts(), board.difference(queen.row, queen.column));
    met += board.is_blocked(queen.row, queen.column);
  }
  if (met) atomicAdd(&bulletin.tally, met);
  __syncthreads();
  if (threadIdx.x == 0) state.conflicts = bulletin.tally;
  state.phase = state.conflicts ? REPAIRING : SOLVED;
  state.suspects = state.waiting;
  state.idle = 0;
  return state;
}

// The suspect at the cursor, after dropping those that are no longer attacked.
template <class B> DEVICE u32 next_suspect(const B& board, State& state) {
  auto* suspects = board.rows();
  while (!attacked(board, board.queen(suspects[state.cursor]))) {
    suspects[state.cursor] = suspects[--state.suspects];
    state.cursor = wrapped(state.cursor, state.suspects);
    state.idle = 0;
  }
  return suspects[state.cursor];
}

template <class B> DEVICE u32 partner_row(const B& board, u32 origin, u32 offset) {
  using Index = typename B::Index;
  return board.real_row(wrapped<Index>(Index(origin) + offset, board.plan.free));
}

// The best of this thread's share of a row's swaps, as a rank: delta, then row, then partner.
template <class B> DEVICE u64 best_partner(const B& board, u32 row, u32 origin) {
  Queen a = board.queen(row);
  u32 best = ~0u;
  for (u32 offset = threadIdx.x; offset < board.plan.partners; offset += blockDim.x) {
    int delta = swap_delta(board, a, board.queen(partner_row(board, origin, offset)));
    best = lesser(best, u32(delta + DELTA_BIAS) << 16 | offset);
  }
  return u64(best >> 16) << 48 | u64(row) << 16 | (best & 0xFFFF);
}

template <class B> DEVICE u64 best_swap(const B& board, Bulletin& bulletin) {
  const Batch& plan = board.plan;
  if (plan.focus == NEXT_SUSPECT) return best_partner(board, bulletin.row, bulletin.origin);
  ROLLED for (u32 ahead = threadIdx.x; ahead < plan.free; ahead += blockDim.x) {
    u32 row = partner_row(board, bulletin.cursor, ahead);
    if (!attacked(board, board.queen(row))) continue;
    if (plan.focus == NEXT_ROW) {
      atomicMin(&bulletin.tally, ahead);
      break;
    }
    board.rows()[atomicAdd(&bulletin.tally, 1u)] = row;  // in any order: the ranks decide
  }
  __syncthreads();
  if (plan.focus == NEXT_ROW) {
    return best_partner(board, partner_row(board, bulletin.cursor, bulletin.tally), bulletin.origin);
  }
  u64 best = ~0ull;
  ROLLED for (u32 slot = 0; slot < bulletin.tally; ++slot) {
    best = lesser(best, best_partner(board, board.rows()[slot], bulletin.origin));
  }
  return best;
}

template <class B> DEVICE void move_queen(const B& board, Queen from, u32 column) {
  u8* counts = board.counts();
  counts[board.sum(from.row, from.column)] -= 1;
  counts[board.difference(from.row, from.column)] -= 1;
  counts[board.sum(from.row, column)] += 1;
  counts[board.difference(from.row, column)] += 1;
  board.column[from.row] = column;
}

// Thread 0 applies the best swap if it lowers the count, and notes a local minimum if there is none.
template <class B> DEVICE void finish_step(const B& board, State& state, const Bulletin& bulletin, u64 rank) {
  const Batch& plan = board.plan;
  int delta = int(rank >> 48) - DELTA_BIAS;
  if (plan.focus == NEXT_ROW) {
    state.idle += bulletin.tally + 1;
    state.cursor = wrapped(state.cursor + bulletin.tally + 1, plan.free);
  }
  if (delta < 0) {
    Queen a = board.queen(u32(rank >> 16)), b = board.queen(partner_row(board, bulletin.origin, rank & 0xFFFF));
    move_queen(board, a, b.column);
    move_queen(board, b, a.column);
    state.conflicts += delta;
    state.swaps += 1;
    state.idle = 0;
    if (plan.focus == NEXT_SUSPECT && attacked(board, board.queen(b.row))) {
      if (state.suspects == plan.suspect_capacity) state.phase = STUCK;
      else board.rows()[state.suspects++] = b.row;
    }
  } else if (plan.focus == NEXT_SUSPECT) {
    state.idle += 1;
    state.cursor = wrapped(state.cursor + 1, state.suspects);
    if (state.idle >= u64(state.suspects) * plan.laps) state.phase = STUCK;
  } else if (plan.focus == EVERY_ROW || state.idle >= plan.free) {
    state.phase = STUCK;
  }
  if (++state.steps >= plan.step_budget) state.phase = STUCK;
  if (state.conflicts == 0) state.phase = SOLVED;
}

// Up to `budget` steps on a board whose histograms are built. Thread 0 returns the new state.
// It ends in a barrier, after which bulletin.going says whether the restart has more to do.
template <class B> DEVICE State repair(const B& board, State state, u32 budget, Bulletin& bulletin) {
  const Batch& plan = board.plan;
  if (state.phase == PLACED) {
    state = count_leftovers(board, state, bulletin);
    --budget;
  }
  for (;; --budget) {
    if (threadIdx.x == 0) {
      bulletin.going = state.phase == REPAIRING;
      if (bulletin.going && budget) {
        u64 origin = below(draw(board.key, state.swaps, ORIGIN), plan.free);
        if (plan.focus == NEXT_SUSPECT) {
          bulletin.row = next_suspect(board, state);
          if (state.idle >= state.suspects) origin = (origin + u64(state.idle / state.suspects) * plan.lap_stride) % plan.free;
        }
        bulletin.origin = origin;
        bulletin.cursor = state.cursor;
        bulletin.tally = plan.focus == NEXT_ROW ? ~0u : 0;
      }
    }
    __syncthreads();
    if (!bulletin.going || !budget) return state;
    u64 rank = warp_min(best_swap(board, bulletin));
    if (lane() == 0) bulletin.ranks[threadIdx.x / 32] = rank;
    __syncthreads();
    if (threadIdx.x < 32) {
      if (blockDim.x > 32) rank = warp_min(threadIdx.x < blockDim.x / 32 ? bulletin.ranks[threadIdx.x] : ~0ull);
      if (threadIdx.x == 0) finish_step(board, state, bulletin, rank);
    }
  }
}
