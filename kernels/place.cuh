// Placing queens in rounds, the twin of gpuqueens/backends/numpy/place.py.
//
// A round has four phases, and the whole team must finish one before any thread starts the next:
//
//   probe   pair each row of the window with a free column; mark the pairs whose diagonals are empty
//   claim   marked pairs take their diagonals; one that was taken already has clashed
//   settle  pairs on a clashed diagonal all give up; the others are placed, and counted warp by warp
//   close   losing columns return to the ring in slot order; fresh rows take the winners' slots
//
// The result does not depend on thread order: in no phase does a decision read what that phase
// writes, except in `claim`, where any order leaves the same bits.
#include "board.cuh"
#include "rng.cuh"

enum Mark : u8 { LOST, CLAIMS, CLASHED, WON };

template <class Index> DEVICE u32 mask_of(Index at) { return 1u << u32(at) % 32; }
template <class Index> DEVICE u32 bit(const u32* set, Index at) { return set[at / 32] & mask_of(at); }
template <class Index> DEVICE u32 set_bit(u32* set, Index at) { return atomicOr(set + at / 32, mask_of(at)) & mask_of(at); }
template <class Index> DEVICE void clear_bit(u32* set, Index at) { atomicAnd(set + at / 32, ~mask_of(at)); }

DEVICE bool still_placing(const Batch& plan, const State& state) {
  return state.phase == PLACING && state.waiting && state.idle < plan.patience;
}

DEVICE u32 width_of(const Batch& plan, const State& state) { return lesser(plan.window, state.waiting); }

// The consecutive slots that fall to this thread's warp. Both ends are the same in all its lanes.
struct Run {
  u32 first, end;
  DEVICE Run(Team team, u32 width) {
    u32 length = (width + team.size - 1) / team.size * 32;
    first = team.rank / 32 * length;
    end = lesser(first + length, width);
  }
};

DEVICE State first_state(const Batch& plan) { return {PLACING, 0, plan.free, 0, 0, 0, 0, UNKNOWN, 0, 0}; }

// Sets up a restart: no diagonal taken, every column in the ring, and the first rows in the window.
template <class B> DEVICE void deal(const B& board, Team team) {
  using Index = typename B::Index;
  const Batch& plan = board.plan;
  for (u32 word = team.rank; word < plan.words; word += team.size) {
    board.taken()[word] = CONSTRAINED ? plan.preset_taken[word] : 0;
    board.clashed()[word] = 0;
  }
  if (CONSTRAINED) {
    for (Index row = team.rank; row < plan.n; row += team.size) board.column[row] = plan.preset_board[row];
  }
  u32 groups = plan.free / plan.hands, salt = u32(draw(board.key, 0, DEAL));
  for (Index at = team.rank; at < plan.free; at += team.size) {
    u32 hand = u32(at) / groups, group = u32(at) % groups;
    u32 offset = below(u64(mix32(group, salt)) << 32, plan.hands);
    u32 dealt = hand < plan.hands ? group * plan.hands + wrapped(offset + hand, plan.hands) : u32(at);
    board.ring()[at] = board.real_column(dealt);
  }
  u32 width = lesser(plan.window, plan.free);
  for (u32 at = team.rank; at < plan.order_size; at += team.size) {
    bool first = at < width;
    u32 row = shuffled(first ? width : plan.order_size - width, board.key, first ? at : at - width);
    board.order()[at] = row;
    if (first) board.rows()[at] = board.real_row(row);
  }
}

// The row that is number `turn` to join the window, for a turn past the first window.
template <class B> DEVICE u32 joining(const B& board, u32 turn) {
  const Batch& plan = board.plan;
  u32 entry = turn & (plan.window - 1), first = turn - entry;
  return board.real_row(first + board.order()[first == plan.in_windows ? plan.window + entry : entry]);
}

template <class B> DEVICE void probe(const B& board, Team team, const State& state) {
  using Index = typename B::Index;
  const Batch& plan = board.plan;
  u32 width = width_of(plan, state), turn = below(draw(board.key, state.rounds, TURN), width);
  ROLLED for (u32 slot = team.rank; slot < width; slot += team.size) {
    auto row = board.rows()[slot];
    auto column = board.ring()[wrapped<Index>(Index(state.head) + wrapped(slot + turn, width), plan.free)];
    u32 busy = bit(board.taken(), board.sum(row, column)) | bit(board.taken(), board.difference(row, column));
    board.pairs()[slot] = {row, column};
    board.marks()[slot] = busy || board.is_blocked(row, column) ? LOST : CLAIMS;
  }
  if (team.size > 1024 && team.rank * 1024 < team.size) board.wins()[plan.warps + team.rank] = 0;
}

template <class B> DEVICE void claim(const B& board, Team team, const State& state) {
  ROLLED for (u32 slot = team.rank; slot < width_of(board.plan, state); slot += team.size) {
    if (board.marks()[slot] != CLAIMS) continue;
    auto pair = board.pairs()[slot];
    auto sum = board.sum(pair.row, pair.column), difference = board.difference(pair.row, pair.column);
    u32 sum_taken = set_bit(board.taken(), sum), difference_taken = set_bit(board.taken(), difference);
    if (sum_taken) set_bit(board.clashed(), sum);
    if (difference_taken) set_bit(board.clashed(), difference);
  }
}

// wins() holds a count for each warp. A team of over 32 warps also keeps the sum of every 32.
template <class B> DEVICE void settle(const B& board, Team team, const State& state) {
  Run run(team, width_of(board.plan, state));
  u32 wins = 0;
  ROLLED for (u32 first = run.first; first < run.end; first += 32) {
    u32 slot = first + lane();
    bool won = false;
    if (slot < run.end && board.marks()[slot] == CLAIMS) {
      auto pair = board.pairs()[slot];
      auto sum = board.sum(pair.row, pair.column), difference = board.difference(pair.row, pair.column);
      won = !(bit(board.clashed(), sum) | bit(board.clashed(), difference));
      board.marks()[slot] = won ? WON : CLASHED;
      if (won) {
        board.column[pair.row] = pair.column;
      } else {
        clear_bit(board.taken(), sum);
        clear_bit(board.taken(), difference);
      }
    }
    wins += __popc(__ballot_sync(ALL_LANES, won));
  }
  if (lane() == 0) {
    board.wins()[team.rank / 32] = wins;
    if (team.size > 1024) atomicAdd(board.wins() + board.plan.warps + team.rank / 1024, wins);
  }
}

// Returns the state after the round, the same in every thread.
template <class B> DEVICE State close(const B& board, Team team, State state) {
  using Index = typename B::Index;
  const Batch& plan = board.plan;
  // Winners in earlier warps and in all, as the two halves of one sum.
  u32 warp = team.rank / 32, peer = warp / 32 * 32 + lane();
  u64 sums = 0;
  if (team.size > 1024) {
    if (peer < warp) sums = board.wins()[peer];
    ROLLED for (u32 group = lane(); group * 1024 < team.size; group += 32) {
      sums += board.wins()[plan.warps + group] * ((1ull << 32) + (group < warp / 32));
    }
  } else if (peer < team.size / 32) {
    sums = board.wins()[peer] * ((1ull << 32) + (peer < warp));
  }
  sums = team.size == 32 ? u64(board.wins()[0]) << 32 : warp_sum(sums);
  u32 before = u32(sums), placed = sums >> 32;

  u32 width = width_of(plan, state), fresh = state.waiting - width;
  Index tail = wrapped<Index>(Index(state.head) + state.waiting, plan.free);
  Run run(team, width);
  ROLLED for (u32 first = run.first; first < run.end; first += 32) {
    u32 slot = first + lane(), mark = slot < run.end ? board.marks()[slot] : u8(LOST);
    u32 winners = __ballot_sync(ALL_LANES, mark == WON), rank = before + lanes_before(winners);
    before += __popc(winners);
    if (mark == WON) {
      if (rank < fresh) board.rows()[slot] = joining(board, plan.free - fresh + rank);
    } else if (slot < run.end) {
      auto pair = board.pairs()[slot];
      board.ring()[wrapped<Index>(tail + (slot - rank), plan.free)] = pair.column;
      if (rank > fresh) board.rows()[slot - (rank - fresh)] = pair.row;  // the slots close up
      if (mark == CLASHED) {
        clear_bit(board.clashed(), board.sum(pair.row, pair.column));
        clear_bit(board.clashed(), board.difference(pair.row, pair.column));
      }
    }
  }
  state.head = wrapped<Index>(Index(state.head) + width, plan.free);
  state.waiting -= placed;
  state.idle = placed ? 0 : state.idle + 1;
  state.rounds += 1;
  return state;
}

// One block plays up to `budget` rounds. Once placing is over, the rows left take the columns left.
template <class B> DEVICE State place(const B& board, State state, u32 budget) {
  using Index = typename B::Index;
  const Batch& plan = board.plan;
  Team team(1);
  for (; budget && still_placing(plan, state); --budget) {
    probe(board, team, state);
    __syncthreads();
    claim(board, team, state);
    __syncthreads();
    settle(board, team, state);
    __syncthreads();
    state = close(board, team, state);
    __syncthreads();
  }
  if (state.phase != PLACING || still_placing(plan, state)) return state;
  state.phase = state.waiting <= plan.window ? PLACED : STUCK;  // stuck: some rows never joined
  ROLLED for (u32 slot = team.rank; slot < width_of(plan, state); slot += team.size) {
    board.column[board.rows()[slot]] = board.ring()[wrapped<Index>(Index(state.head) + slot, plan.free)];
  }
  __syncthreads();
  return state;
}

// Spreads the bits of the placed queens into byte counts, 16 to a thread.
template <class B> DEVICE void expand(const B& board, Team team) {
  struct alignas(16) Counts {
    u32 words[4];
  };
  for (u32 at = team.rank; at < 2 * board.plan.words; at += team.size) {
    u32 bits = board.taken()[at / 2] >> at % 2 * 16;
    Counts counts;
#pragma unroll
    for (u32 word = 0; word < 4; ++word) counts.words[word] = (bits >> 4 * word & 15) * 0x00204081u & 0x01010101u;
    ((Counts*)board.counts())[at] = counts;
  }
}
