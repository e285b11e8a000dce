// A batch of restarts that place queens and then repair, on two schedules with one result.
//
// A restart whose work memory fits shared memory gets one block of `search_in_block`, from the deal to the
// last swap. A larger one is spread over `blocks` blocks, with a launch for each phase of each wide round;
// then one block plays its narrow last rounds and repairs it. A kernel leaves alone any board that is not
// in its phase, so the host can queue launches without waiting to see where each board stands.
#include "place.cuh"
#include "repair.cuh"

// The file is built once for each kind of board; see gpuqueens/backends/cuda/source.py.
#ifndef CONSTRAINED
#define CONSTRAINED false
#define COUNTS BitCounts
#endif

struct SHARED_WITH_HOST Batch {
  Descent plan;
  const u64* keys;
  State* states;
  State* frozen;  // the states as the present round found them
  u32* boards;
  u8* work;
  // Bytes of work for one restart, and where its parts begin; see gpuqueens/backends/cuda/layout.py.
  u64 work_bytes;
  u64 at_counts;
  u64 at_suspects;
  u64 at_slots;
  u64 at_marks;
  u64 at_tallies;
  u64 at_group_tallies;
};

INLINE void attach(ByteCounts& counts, u32*, u8* memory) { counts = {memory}; }
INLINE void attach(BitCounts& counts, u32* taken, u8* memory) { counts = {taken, (u64*)memory}; }

// A restart's memory. Indices take 32 bits in shared memory, and 64 in global memory.
template <class Index> struct Work {
  Board<Index, COUNTS, CONSTRAINED> board;
  Table table;

  INLINE Work(const Batch& batch, u32 number, u8* work)
      : board{batch.plan, batch.plan.n, batch.keys[number], batch.boards + u64(number) * batch.plan.n, (u32*)work, (u32*)(work + Index(batch.at_suspects)), {}},
        table{(u32*)(work + Index(batch.at_slots)), batch.plan.words, work + Index(batch.at_marks), (u64*)(work + Index(batch.at_tallies)),
              (u64*)(work + Index(batch.at_group_tallies))} {
    attach(board.counts, board.taken, work + Index(batch.at_counts));
  }
};

INLINE Work<u64> global_work(const Batch& batch, u32 number) { return {batch, number, batch.work + number * batch.work_bytes}; }

INLINE void copy_words(u8* to, const u8* from, u32 bytes) {
  for (u32 word = threadIdx.x; word < bytes / 4; word += blockDim.x) ((u32*)to)[word] = ((const u32*)from)[word];
}

// A restart that outlasts its budget parks its shared memory in batch.work, and resumes from there.
KERNEL(1024, 1) search_in_block(const Batch batch, u32 resume, u32 round_budget, u32 step_budget) {
  DYNAMIC_SHARED(shared);
  SHARED(SharedStep, common);
  Team team(1);
  Work<u32> work(batch, team.board, shared);
  u8* parked = batch.work + team.board * batch.work_bytes;
  State state = resume ? batch.states[team.board] : first_state(batch.plan);
  if (state.phase >= SOLVED) return;
  if (resume) copy_words(shared, parked, batch.work_bytes);
  else deal(work.board, work.table, team);
  __syncthreads();

  state = place(work.board, work.table, state, round_budget);
  if (state.phase == PLACED) begin_counts(work.board, work.board.counts, team);
  bool going = state.phase == PLACING;
  if (state.phase == PLACED || state.phase == REPAIRING) {
    state = repair(work.board, work.table.slots(state.rounds), state, step_budget, common);
    going = common.going;
  }
  if (threadIdx.x == 0) batch.states[team.board] = state;
  if (going) copy_words(parked, shared, batch.work_bytes);
}

KERNEL(256, 4) deal_boards(const Batch batch, u32 blocks) {
  Team team(blocks);
  Work<u64> work = global_work(batch, team.board);
  deal(work.board, work.table, team);
  if (team.rank == 0) batch.states[team.board] = first_state(batch.plan);
}

// Calls phase(play) in the warps that have slots, if this block's board still places.
template <class Phase> INLINE void in_round(const Batch& batch, const State* states, u32 blocks, const Phase& phase) {
  Team team(blocks);
  State state = states[team.board];
  if (!still_placing(batch.plan, state)) return;
  Work<u64> work = global_work(batch, team.board);
  Play<decltype(work.board)> play(work.board, work.table, team, state);
  if (play.run.warp < play.run.warps) phase(play, state, team);
}

KERNEL(256, 4) probe_round(const Batch batch, u32 blocks) {
  in_round(batch, batch.states, blocks, [](const auto& play, const State&, Team team) {
    play.probe();
    if (team.rank % 1024 == 0) play.table.group_tallies[team.rank / 1024] = 0;
  });
}

KERNEL(256, 4) claim_round(const Batch batch, u32 blocks) {
  in_round(batch, batch.states, blocks, [](const auto& play, const State&, Team) { play.claim(); });
}

KERNEL(256, 4) yield_round(const Batch batch, u32 blocks) {
  in_round(batch, batch.states, blocks, [](const auto& play, const State&, Team) { play.yield(); });
}

KERNEL(256, 4) settle_round(const Batch batch, u32 blocks) {
  in_round(batch, batch.states, blocks, [](const auto& play, const State&, Team) {
    u64 tally = play.settle();
    if (lane() != 0) return;
    play.table.tallies[play.run.warp] = tally;
    atomicAdd(play.table.group_tallies + play.run.warp / 32, tally);
  });
}

struct WarpSums {
  u64 of[32];
};

// One block a board turns the tallies of `threads` threads into running sums, and moves the state on.
KERNEL(1024, 1) tally_round(const Batch batch, u32 threads) {
  SHARED(WarpSums, sums);
  State state = batch.states[blockIdx.x];
  if (threadIdx.x == 0) batch.frozen[blockIdx.x] = state;
  if (!still_placing(batch.plan, state)) return;
  Team team(1);
  team.size = threads;
  u64* tallies = global_work(batch, blockIdx.x).table.group_tallies;
  u32 groups = (Run(team, state.live).warps + 31) / 32, each = (groups + blockDim.x - 1) / blockDim.x;
  u32 first = threadIdx.x * each, end = lesser(first + each, groups);
  u64 own = 0;
  for (u32 group = first; group < end; ++group) own += tallies[group];
  u64 before = warp_sum_before(own);
  if (lane() == 31) sums.of[threadIdx.x / 32] = before + own;
  __syncthreads();
  before += warp_sum(lane() < threadIdx.x / 32 ? sums.of[lane()] : 0);
  for (u32 group = first; group < end; ++group) {
    u64 tally = tallies[group];
    tallies[group] = before;
    before += tally;
  }
  if (threadIdx.x == blockDim.x - 1) batch.states[blockIdx.x] = after_round(state, u32(before), before >> 32);
}

KERNEL(256, 4) close_round(const Batch batch, u32 blocks) {
  in_round(batch, batch.frozen, blocks, [&](const auto& play, const State& state, Team team) {
    u32 warp = play.run.warp, peer = warp / 32 * 32 + lane();
    u64 before = play.table.group_tallies[warp / 32] + warp_sum(peer < warp ? play.table.tallies[peer] : 0);
    play.close(state, before, joined(batch.plan, batch.states[team.board]) - joined(batch.plan, state));
  });
}

// Both one-block kernels pass a barrier between reading the state and writing it.
KERNEL(1024, 1) finish_placing(const Batch batch, u32 budget) {
  State state = batch.states[blockIdx.x];
  if (state.phase != PLACING) return;
  Work<u64> work = global_work(batch, blockIdx.x);
  state = place(work.board, work.table, state, budget);
  if (threadIdx.x == 0) batch.states[blockIdx.x] = state;
}

KERNEL(256, 4) count_diagonals(const Batch batch, u32 blocks) {
  Team team(blocks);
  Work<u64> work = global_work(batch, team.board);
  if (batch.states[team.board].phase == PLACED) begin_counts(work.board, work.board.counts, team);
}

KERNEL(256, 1) repair_boards(const Batch batch, u32 budget) {
  SHARED(SharedStep, common);
  State state = batch.states[blockIdx.x];
  if (state.phase != PLACED && state.phase != REPAIRING) return;
  Work<u64> work = global_work(batch, blockIdx.x);
  state = repair(work.board, work.table.slots(state.rounds), state, budget, common);
  if (threadIdx.x == 0) batch.states[blockIdx.x] = state;
}

// Board slots[i] of `from` becomes board places[i] of `into`.
KERNEL(256, 4) collect_boards(u32* into, const u32* from, const u32* slots, const u32* places, u32 n, u32 blocks) {
  Team team(blocks);
  into += u64(places[team.board]) * n;
  from += u64(slots[team.board]) * n;
  EACH(row, team, n) into[row] = from[row];
}
