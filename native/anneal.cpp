// Runs the annealed restarts of kernels/anneal.h, with one thread for each restart.
#include <algorithm>
#include <array>

#include "calls.h"
#include "machine.h"

namespace {

constexpr u32 RUN = 256, LANES = 8;
constexpr int KNOWN = 4, ANY = 1 << 20;

// Lists, for a run of swaps, the largest rise in conflicts that each would accept. The value is exact up to KNOWN, and
// ANY above that. The compiler vectorises this loop, so the loop over the swaps needs only one comparison for
// Metropolis's rule.
INLINE void list_allowances(const Sweep& sweep, u32 first, u32 count, int* allowances) {
  const u32 one = sweep.odds, two = sweep.harder(one), three = sweep.harder(two), four = sweep.harder(three),
            five = sweep.harder(four);
  for (u32 at = 0, end = (count + LANES - 1) / LANES * LANES; at < end; ++at) {
    u32 luck = sweep.luck(first + at);
    allowances[at] = luck < five ? ANY : (luck < one) + (luck < two) + (luck < three) + (luck < four);
  }
}

template <class C> INLINE void run_sweep(const C chain, u32 free, const Sweep sweep, AnnealState& state) {
  std::array<int, RUN> allowances;
  for (u32 first = 0; first < free; first += RUN) {
    const u64 end = lesser(first + RUN, free);
    list_allowances(sweep, first, u32(end) - first, allowances.data());
    for (u64 index = first; index < end;) {
      u64 partner = wrapped<u64>(index + sweep.shift, free);
      for (const u64 stop = lesser(end, index + free - partner); index < stop; ++index, ++partner) {
        const Seat a = chain.seat(index), b = chain.seat(partner);
        const int least = chain.least_change(a, b), allowance = allowances[index - first];
        if (__builtin_expect(least > allowance, true)) continue;
        const auto swap = chain.swap(a, b, least);
        if (swap.change > allowance || (swap.change > KNOWN && !sweep.accepts(sweep.luck(u32(index)), swap.change))) {
          continue;
        }
        chain.make(swap);
        state.conflicts += swap.change;
        state.swaps += 1;
      }
    }
  }
}

INLINE void run_tight_offers(const Chain<TIGHT> chain, const Sweep sweep, AnnealState& state) {
  for (u32 offer = 0, end = chain.plan.tight_offers; offer < end; ++offer) {
    Cycle move{};
    if (!chain.offer_tight(sweep, offer, move)) continue;
    chain.make(move);
    state.conflicts += move.change;
    state.swaps += 1;
  }
}

// Runs one restart to its end, and calls report(fraction) about once a millisecond.
template <Kind KIND, class Report>
AnnealState run_restart(const Annealing& plan, u64 key, const u32* start, u32* memory, const Report& report) {
  const Chain<KIND> chain(plan, memory);
  for (u32 diagonal = 0, end = 4 * plan.n; diagonal < end; ++diagonal) chain.clear(diagonal);
  if (start) std::copy_n(start, plan.free, chain.columns);
  else chain.deal(key);
  AnnealState state = chain.begin();
  const u32 stride = 1 + (1 << 17) / greater(1u, plan.free + plan.tight_offers);
  for (u32 first = 0; first < plan.sweeps; first += stride) {
    if (first) report(double(first) / plan.sweeps);
    state = tuned([&] {
      AnnealState now = state;
      for (u32 number = first, end = lesser(first + stride, plan.sweeps); number < end; ++number) {
        now.weight_loss += plan.rises[number] * now.conflicts;
        if (plan.free < 2) continue;
        const Sweep sweep(plan, key, number);
        run_sweep(chain, plan.free, sweep, now);
        if constexpr (KIND == TIGHT) run_tight_offers(chain, sweep, now);
      }
      return now;
    });
  }
  return state;
}

}  // namespace

void anneal(const Annealing& plan, const u64* keys, const u32* starts, u32 count, u32* columns, AnnealState* states,
            const Tuning& tuning, const Tick& tick) {
  Team team(threads_for(greater(1u, lesser(tuning.threads, count)), 5.0 * count * plan.sweeps * plan.free), tick);
  team.run(count, [&](u32 at, u32 member) {
    auto report = [&](double fraction) {
      if (member == 0) team.set_progress(lesser(1.0, (at + fraction * team.size()) / count));
      team.checkpoint();
    };
    report(0);
    Buffer<u32> memory(plan.words);  // Each restart has its own, so that no two threads write to one cache line.
    const u32* start = starts ? starts + u64(at) * plan.free : nullptr;
    if (plan.tight_offers) states[at] = run_restart<TIGHT>(plan, keys[at], start, memory.get(), report);
    else if (plan.free_rows) states[at] = run_restart<CONSTRAINED>(plan, keys[at], start, memory.get(), report);
    else states[at] = run_restart<PLAIN>(plan, keys[at], start, memory.get(), report);
    std::copy_n(memory.get(), plan.free, columns + u64(at) * plan.free);
  });
}
