// A batch of restarts that place queens and then repair, on two schedules with one result.
//
// A board that fits shared memory gets one block of `search_in_block`, from the deal to the last swap.
// A larger one is spread over `blocks` blocks, with a launch for each phase of each wide round; then
// one block plays its narrow last rounds and repairs it. A kernel leaves alone any board that is not
// in its phase, so the host can queue launches without waiting to see where each board stands.
#include "place.cuh"
#include "repair.cuh"

DEVICE void copy_words(u8* to, const u8* from, u32 bytes) {
  for (u32 word = threadIdx.x; word < bytes / 4; word += blockDim.x) ((u32*)to)[word] = ((const u32*)from)[word];
}

// A restart that outlasts its budget parks its shared memory in batch.work, and resumes from there.
KERNEL(1024, 1) search_in_block(const Batch batch, u32 resume, u32 round_budget, u32 step_budget) {
  DYNAMIC_SHARED(work);
  SHARED(Bulletin, bulletin);
  Team team(1);
  SharedBoard board{batch, batch.keys[team.board], (u16*)work, work};
  u8* parked = batch.work + team.board * batch.work_bytes;
  State state = resume ? batch.states[team.board] : first_state(batch);
  if (state.phase >= SOLVED) return;
  if (resume) copy_words(work, parked, batch.work_bytes);
  else deal(board, team);
  __syncthreads();

  state = place(board, state, round_budget);
  if (state.phase == PLACED) expand(board, team);
  bool whole = state.phase == PLACED || state.phase == REPAIRING, going = state.phase == PLACING;
  if (whole) {
    state = repair(board, state, step_budget, bulletin);
    going = bulletin.going;
  }

  if (threadIdx.x == 0) batch.states[team.board] = state;
  if (going) {
    copy_words(parked, work, batch.work_bytes);
  } else if (whole) {
    u32* found = batch.boards + u64(team.board) * batch.n;
    for (u32 row = threadIdx.x; row < batch.n; row += blockDim.x) found[row] = board.column[row];
  }
}

KERNEL(256, 4) deal_boards(const Batch batch, u32 blocks) {
  Team team(blocks);
  deal(global_board(batch, team.board), team);
  if (team.rank == 0) batch.states[team.board] = first_state(batch);
}

// `close_round` rewrites a state while other blocks still need it, so a round works from a copy.
KERNEL(256, 4) probe_round(const Batch batch, u32 blocks) {
  Team team(blocks);
  State state = batch.states[team.board];
  if (team.rank == 0) batch.frozen[team.board] = state;
  if (still_placing(batch, state)) probe(global_board(batch, team.board), team, state);
}

KERNEL(256, 4) claim_round(const Batch batch, u32 blocks) {
  Team team(blocks);
  State state = batch.frozen[team.board];
  if (still_placing(batch, state)) claim(global_board(batch, team.board), team, state);
}

KERNEL(256, 4) settle_round(const Batch batch, u32 blocks) {
  Team team(blocks);
  State state = batch.frozen[team.board];
  if (still_placing(batch, state)) settle(global_board(batch, team.board), team, state);
}

KERNEL(256, 4) close_round(const Batch batch, u32 blocks) {
  Team team(blocks);
  State state = batch.frozen[team.board];
  if (!still_placing(batch, state)) return;
  state = close(global_board(batch, team.board), team, state);
  if (team.rank == 0) batch.states[team.board] = state;
}

// Both one-block kernels pass a barrier between reading the state and writing it.
KERNEL(1024, 1) finish_placing(const Batch batch, u32 budget) {
  State state = batch.states[blockIdx.x];
  if (state.phase != PLACING) return;
  state = place(global_board(batch, blockIdx.x), state, budget);
  if (threadIdx.x == 0) batch.states[blockIdx.x] = state;
}

KERNEL(256, 4) expand_boards(const Batch batch, u32 blocks) {
  Team team(blocks);
  if (batch.states[team.board].phase == PLACED) expand(global_board(batch, team.board), team);
}

KERNEL(1024, 1) repair_boards(const Batch batch, u32 budget) {
  SHARED(Bulletin, bulletin);
  State state = batch.states[blockIdx.x];
  if (state.phase != PLACED && state.phase != REPAIRING) return;
  state = repair(global_board(batch, blockIdx.x), state, budget, bulletin);
  if (threadIdx.x == 0) batch.states[blockIdx.x] = state;
}

// Board slots[i] of `from` becomes board places[i] of `into`.
KERNEL(256, 4) collect_boards(u32* into, const u32* from, const u32* slots, const u32* places, u32 n, u32 blocks) {
  Team team(blocks);
  into += u64(places[team.board]) * n;
  from += u64(slots[team.board]) * n;
  for (u64 row = team.rank; row < n; row += team.size) into[row] = from[row];
}
