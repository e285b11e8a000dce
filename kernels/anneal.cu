// Runs the annealed restarts of anneal.h on a GPU.
//
// A block is one warp and runs one restart. Its lanes score the next 32 swaps at once. The first swap that is accepted
// is made, and the later ones are scored again, so the result is the same as if the swaps had been tried one after
// another. The moves offered to tight lines are handled in the same way.
//
// During a launch, a restart's memory lives in shared memory if it fits, and in batch.work otherwise.
#include "anneal.h"
#include "common.cuh"

struct SHARED_WITH_HOST AnnealBatch {
  Annealing plan;
  const u64* keys;
  const u32* starts;  // the columns that each restart begins from, or null for a random permutation
  AnnealState* states;
  u32* work;
  u32* columns;  // receives each restart's columns after its last sweep
  u32 in_shared;
};

template <class C> INLINE void run_sweep(const C& chain, Sweep sweep, AnnealState& state) {
  u32 free = chain.plan.free;
  int change = 0;
  for (u32 first = 0; first < free; first += 32) {
    u32 index = first + lane(), luck = sweep.luck(index);
    for (bool waiting = index < free;;) {
      typename C::Swap swap{};
      bool accepted = false;
      if (waiting) {
        Seat a = chain.seat(index), b = chain.seat(wrapped(index + sweep.shift, free));
        swap = chain.swap(a, b, chain.least_change(a, b));
        accepted = sweep.accepts(luck, swap.change);
      }
      u32 ballot = __ballot_sync(ALL_LANES, accepted);
      if (!ballot) break;
      __syncwarp();  // Every lane has finished reading before one lane writes.
      if (lane() == lowest_bit(ballot)) chain.make(swap), change += swap.change;
      __syncwarp();  // Every lane sees the swap before it scores again.
      waiting &= lane() > lowest_bit(ballot);
      state.swaps += 1;
    }
  }
  state.conflicts += warp_sum(change);
}

INLINE void run_tight_offers(const Chain<TIGHT>& chain, Sweep sweep, AnnealState& state) {
  int change = 0;
  for (u32 first = 0; first < chain.plan.tight_offers;) {
    Cycle move{};
    bool accepted = first + lane() < chain.plan.tight_offers && chain.offer_tight(sweep, first + lane(), move);
    u32 ballot = __ballot_sync(ALL_LANES, accepted);
    first += ballot ? lowest_bit(ballot) + 1 : 32;
    if (!ballot) continue;
    __syncwarp();  // Every lane has finished reading before one lane writes.
    if (lane() == lowest_bit(ballot)) chain.make(move), change += move.change;
    __syncwarp();  // Every lane sees the move before it scores again.
    state.swaps += 1;
  }
  state.conflicts += warp_sum(change);
}

INLINE void copy_words(u32* into, const u32* from, u32 count) {
  for (u32 word = lane(); word < count; word += 32) into[word] = from[word];
}

template <Kind KIND> INLINE void run_sweeps(const AnnealBatch& batch, u32* work, u32 first, u32 end) {
  const Annealing& plan = batch.plan;
  const Chain<KIND> chain(plan, work);
  u64 key = batch.keys[blockIdx.x];
  if (first == 0) {
    for (u32 diagonal = lane(); diagonal < 4 * plan.n; diagonal += 32) chain.clear(diagonal);
    if (batch.starts) copy_words(chain.columns, batch.starts + u64(blockIdx.x) * plan.free, plan.free);
    else if (lane() == 0) chain.deal(key);
    __syncwarp();
    if (lane() == 0) batch.states[blockIdx.x] = chain.begin();
  }
  __syncwarp();
  AnnealState state = batch.states[blockIdx.x];
  for (u32 number = first; number < end; ++number) {
    state.weight_loss += plan.rises[number] * state.conflicts;
    if (plan.free < 2) continue;
    const Sweep sweep(plan, key, number);
    run_sweep(chain, sweep, state);
    if constexpr (KIND == TIGHT) run_tight_offers(chain, sweep, state);
  }
  __syncwarp();
  if (lane() == 0) batch.states[blockIdx.x] = state;
}

template <bool IN_SHARED, bool HAS_TIGHT>
INLINE void run_launch(const AnnealBatch& batch, u32* shared, u32 first, u32 end) {
  const Annealing& plan = batch.plan;
  u32* parked = batch.work + u64(blockIdx.x) * plan.words;
  u32* work = IN_SHARED ? shared : parked;
  if (first && IN_SHARED) copy_words(work, parked, plan.words);
  if constexpr (HAS_TIGHT) run_sweeps<TIGHT>(batch, work, first, end);
  else if (plan.free_rows) run_sweeps<CONSTRAINED>(batch, work, first, end);
  else run_sweeps<PLAIN>(batch, work, first, end);
  if (end == plan.sweeps) copy_words(batch.columns + u64(blockIdx.x) * plan.free, work, plan.free);
  else if (IN_SHARED) copy_words(parked, work, plan.words);
}

// Makes the sweeps from `first` to `end`. The code is compiled once for shared and once for global memory, so that the
// compiler knows which kind each address is.
KERNEL(32, 16) anneal(const AnnealBatch batch, u32 first, u32 end) {
  DYNAMIC_SHARED(shared);
  if (batch.in_shared) run_launch<true, false>(batch, (u32*)shared, first, end);
  else run_launch<false, false>(batch, nullptr, first, end);
}

// The same kernel for a problem with tight lines. It is separate because it needs more registers, which would let fewer
// blocks run at once on other problems.
KERNEL(32, 16) anneal_tight(const AnnealBatch batch, u32 first, u32 end) {
  DYNAMIC_SHARED(shared);
  if (batch.in_shared) run_launch<true, true>(batch, (u32*)shared, first, end);
  else run_launch<false, true>(batch, nullptr, first, end);
}
