// Restarts that place and then repair. Small boards get a thread each, and large ones all threads in turn.
#include <optional>
#include <type_traits>

#include "calls.h"
#include "classic.h"
#include "placer.h"
#include "repair.h"

namespace {

// All the memory of a restart but its board. One serves many restarts in turn.
template <class Counts> struct Workspace {
  static constexpr bool BYTES = std::is_same_v<Counts, ByteCounts>;

  Buffer<u32> taken, slots, suspects, bytes;
  Buffer<u64> crowded;
  std::vector<Segment> segments;
  AllSwaps all_swaps;

  Workspace(const Descent& plan, u32 threads)
      : taken(plan.taken_words), slots(slot_memory(plan)), suspects(plan.suspect_capacity),
        bytes(BYTES ? 8 * u64(plan.taken_words) : 0), crowded(BYTES ? 0 : 2 * u64(plan.suspect_capacity) + 8), segments(threads) {}

  Counts counts() const {
    if constexpr (BYTES) return {reinterpret_cast<u8*>(bytes.get())};
    else return {taken.get(), crowded.get()};
  }
};

template <class B> void begin_counts(const B& board, ByteCounts counts, Team& team) {
  constexpr u64 PIECE = 1 << 16;
  const u32* taken = board.taken;
  for (u64 first = 0, words = board.plan.taken_words; first < words; first += PIECE) {
    if (first) team.checkpoint();
    for (u64 word = first, end = lesser(first + PIECE, words); word < end; ++word) {
      const u32 bits = taken[word];
      for (u32 quad = 0; quad < 8; ++quad) ByteCounts{counts.bytes + 32 * word}.spread(&bits, quad);
    }
  }
}

template <class B> void begin_counts(const B&, BitCounts counts, Team&) { counts.crowded[0] = 0; }

template <bool SMALL, bool CONSTRAINED, bool VECTORS, class Counts>
State run_restart(const Descent& plan, u64 key, u32* column, Workspace<Counts>& work, Team& team, const Tuning& tuning) {
  using B = Board<u64, Counts, CONSTRAINED>;
  const B board{plan, plan.n, key, column, work.taken.get(), work.suspects.get(), work.counts()};
  Placer<B, SMALL, VECTORS> placer(board, work.slots.get(), team, work.segments, tuning.segment_slots);
  State state = placer.place();
  if (state.phase == STUCK) return state;
  begin_counts(board, board.counts, team);
  state = seat_leftovers(board, placer.slots(), state);
  while (state.phase == REPAIRING) {
    Step step = begin_step(board, state);
    u64 rank = plan.classic ? work.all_swaps.best(board, step.origin) : best_partner(board, step.row, step.origin, 0, 1);
    finish_step(board, state, step.origin, rank);
    if (state.steps % (plan.classic ? 8 : 256) == 0) team.checkpoint();
  }
  return state;
}

template <bool CONSTRAINED, bool VECTORS>
void search_small(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning, const Tick& tick) {
  double each = plan.classic ? double(plan.n) * (plan.n + 100) : 20.0 * (plan.n + 20);  // nanoseconds, roughly
  u32 group = u32(greater(1.0, 5e4 / each)), tasks = (count - 1) / group + 1;
  Team team(threads_for(lesser(tuning.threads, tasks), each * count), tick);
  std::vector<std::optional<Workspace<ByteCounts>>> works(team.size());
  team.run(tasks, [&](u32 task, u32 member) {
    auto& work = works[member] ? *works[member] : works[member].emplace(plan, 1);
    team.set_progress(double(task) / tasks);
    built_for<VECTORS>([&] {
      for (u64 at = u64(task) * group, end = lesser<u64>(at + group, count); at < end; ++at) {
        states[at] = run_restart<true, CONSTRAINED, VECTORS>(plan, keys[at], boards + at * plan.n, work, team, tuning);
      }
    });
  });
}

// A constrained board may leave many rows to repair, too many for a list of crowded diagonals.
template <bool CONSTRAINED, bool VECTORS>
void search_large(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning, const Tick& tick) {
  Team team(std::clamp(plan.words / tuning.segment_slots, 1u, tuning.threads), tick);
  Workspace<std::conditional_t<CONSTRAINED, ByteCounts, BitCounts>> work(plan, team.size());
  for (u64 at = 0; at < count; ++at) {
    states[at] = run_restart<false, CONSTRAINED, VECTORS>(plan, keys[at], boards + at * plan.n, work, team, tuning);
  }
}

template <bool CONSTRAINED> auto* search_for(bool small) {
  if (use_avx2) return small ? search_small<CONSTRAINED, true> : search_large<CONSTRAINED, true>;
  return small ? search_small<CONSTRAINED, false> : search_large<CONSTRAINED, false>;
}

}  // namespace

void search_descent(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning, const Tick& tick) {
  bool small = plan.classic || plan.n <= u64(tuning.small_board) * (count > 1 && count >= tuning.threads ? 4 : 1);
  (plan.free_rows ? search_for<true>(small) : search_for<false>(small))(plan, keys, count, boards, states, tuning, tick);
}
