// Runs a batch of restarts that place and then repair a board of one band. One block runs one restart, from its shuffle
// to its last swap.
//
// A restart works in shared memory if it fits, and otherwise in global memory. If it outlasts its budget, it goes on in
// the next launch. A finished restart returns at once, so the host need not know where each one stands.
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
  u32* boards;
  u32* queues;  // only for bit histograms; with byte histograms, the queue borrows their memory
  u8* work;
  // The size of one restart's work memory, and the offsets of its arrays, in bytes. See `layout` in
  // gpuqueens/backends/cuda/descent.py.
  u64 work_bytes;
  u64 at_counts;
  u64 at_suspects;
  u64 at_words;
};

// Each `attach` gives the histograms their memory, and returns where the restart's queue lies.
INLINE u32* attach(ByteCounts& counts, u32*, u8* memory, const Batch&) {
  counts = {memory};
  return (u32*)memory;
}

INLINE u32* attach(BitCounts& counts, u32* taken, u8* memory, const Batch& batch) {
  counts = {taken, (u64*)memory};
  return batch.queues + u64(blockIdx.x) * batch.plan.free;
}

// A restart's memory. Indices take 32 bits in shared memory, and 64 in global memory.
template <class Index> struct Work {
  Board<Index, COUNTS, CONSTRAINED> board;
  WordList<Index> words;
  u32* queue;

  INLINE Work(const Batch& batch, u8* work)
      : board{batch.plan,
              0,
              first_difference_of<Index>(batch.plan),
              batch.keys[blockIdx.x],
              batch.boards + u64(blockIdx.x) * batch.plan.n,
              (u32*)work,
              (u32*)(work + Index(batch.at_suspects)),
              {}},
        words{(u32*)(work + Index(batch.at_words)), 0, (u32*)(work + Index(batch.at_words)) + batch.plan.words},
        queue(attach(board.counts, board.taken, work + Index(batch.at_counts), batch)) {}
};

// Loops a block's threads over `count` items. Where Index has 64 bits, the last stride may pass 2^32.
#define EACH_IN_BLOCK(index, count) ROLLED for (Index index = threadIdx.x; index < (count); index += blockDim.x)

// Sets up a restart. Only the problem's own diagonals are taken, every word is listed, and every free row is queued.
template <class Index> INLINE void deal(const Work<Index>& work) {
  const auto& board = work.board;
  const Descent& plan = board.plan;
  EACH_IN_BLOCK(word, plan.taken_words) board.taken[word] = CONSTRAINED ? plan.preset_taken[word] : 0;
  EACH_IN_BLOCK(word, plan.words) first_word(board, work.words, u32(word));
  if (CONSTRAINED) {
    EACH_IN_BLOCK(row, plan.n) board.column[row] = plan.preset_board[row];
  }
  if (!plan.idle_rounds) {
    EACH_IN_BLOCK(at, plan.free) work.queue[at] = board.real_row(shuffled(plan.free, board.key, u32(at)));
    return;
  }
  ROLLED for (u32 number = 0; number < plan.stages; ++number) {
    const Stage stage(plan, board.key, number);
    EACH_IN_BLOCK(at, stage.order.size) {
      work.queue[stage.first + at] = board.real_row(Stage::row(stage.first + stage.order(u32(at)), plan.free));
    }
  }
}

// Makes the histograms of the placed queens.
template <class Index> INLINE void begin_counts(const Work<Index>& work, ByteCounts counts) {
  EACH_IN_BLOCK(quad, 8 * Index(work.board.plan.taken_words)) counts.spread(work.board.taken, quad);
}

template <class Index> INLINE void begin_counts(const Work<Index>&, BitCounts counts) {
  if (threadIdx.x == 0) counts.crowded[0] = 0;
}

// Places and repairs within the budgets, and returns whether the restart has more to do. The first barrier makes sure
// that every thread has read the state before thread 0 writes it.
template <class Index>
INLINE bool search(const Batch& batch, const Work<Index>& work, State state, u32 round_budget, u32 step_budget,
                   BlockMemory& common) {
  __syncthreads();
  if (state.phase == PLACING) {
    state = place(work.board, work.words, work.queue, state, 0, state.rounds + round_budget, common.placing);
    if (!still_placing<WordList<Index>>(batch.plan, state, 0)) state = hand_to_repair(work.board, work.queue, state);
  }
  if (state.phase == PLACED) begin_counts(work, work.board.counts);
  bool going = state.phase == PLACING;
  if (state.phase == PLACED || state.phase == REPAIRING) {
    state = repair(work.board, work.words, state, step_budget, common);
    going = common.going;
  }
  if (threadIdx.x == 0) batch.states[blockIdx.x] = state;
  return going;
}

INLINE State state_of(const Batch& batch, u32 resume) {
  return resume ? batch.states[blockIdx.x] : first_state(batch.plan.free, batch.plan.words);
}

INLINE void copy_words(u8* to, const u8* from, u32 bytes) {
  for (u32 word = threadIdx.x; word < bytes / 4; word += blockDim.x) ((u32*)to)[word] = ((const u32*)from)[word];
}

// A restart that outlasts its budget saves its shared memory in batch.work, for the next launch.
KERNEL(1024, 1) search_in_shared(const Batch batch, u32 resume, u32 round_budget, u32 step_budget) {
  DYNAMIC_SHARED(shared);
  SHARED(BlockMemory, common);
  const Work<u32> work(batch, shared);
  u8* parked = batch.work + blockIdx.x * batch.work_bytes;
  const State state = state_of(batch, resume);
  if (state.phase >= SOLVED) return;
  if (resume) copy_words(shared, parked, batch.work_bytes);
  else deal(work);
  if (search(batch, work, state, round_budget, step_budget, common)) copy_words(parked, shared, batch.work_bytes);
}

KERNEL(1024, 1) search_in_global(const Batch batch, u32 resume, u32 round_budget, u32 step_budget) {
  SHARED(BlockMemory, common);
  const Work<u64> work(batch, batch.work + blockIdx.x * batch.work_bytes);
  const State state = state_of(batch, resume);
  if (state.phase >= SOLVED) return;
  if (!resume) deal(work);
  search(batch, work, state, round_budget, step_budget, common);
}

// Copies board slots[i] of `from` to board places[i] of `into`.
KERNEL(256, 4) collect_boards(u32* into, const u32* from, const u32* slots, const u32* places, u32 n, u32 blocks) {
  Team team(blocks);
  into += u64(places[team.board]) * n;
  from += u64(slots[team.board]) * n;
  EACH(row, team, n) into[row] = from[row];
}
