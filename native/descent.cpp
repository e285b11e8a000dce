// Runs restarts that place and then repair a board of one band, with one thread for each restart.
#include <numeric>
#include <optional>

#include "calls.h"
#include "classic.h"
#include "placer.h"
#include "queue.h"
#include "repairer.h"

namespace {

// All the memory of a restart except its board. A thread reuses it for one restart after another.
struct Workspace {
  Buffer<u32> taken, columns, offsets, suspects;
  Buffer<u32> queue;  // when placing is over, the byte histograms reuse this memory
  AllSwaps all_swaps;

  explicit Workspace(const Descent& plan)
      : taken(plan.taken_words),
        columns(plan.words + 2 * LANES),
        offsets(plan.words + 2 * LANES),
        suspects(plan.suspect_capacity),
        queue(8 * u64(plan.taken_words) + QUEUE_PADDING) {}

  ByteCounts counts() const { return {reinterpret_cast<u8*>(queue.get())}; }
};

// Calls work(first, end) for consecutive chunks of range(size), with a checkpoint between them.
template <class Work> void in_chunks(u64 size, Team& team, const Work& work) {
  constexpr u64 CHUNK = 1 << 16;
  for (u64 first = 0; first < size; first += CHUNK) {
    if (first) team.checkpoint();
    work(first, lesser(first + CHUNK, size));
  }
}

template <class B> void begin_counts(const B& board, ByteCounts counts, Team& team) {
  const u32* taken = board.taken;
  in_chunks(board.plan.taken_words, team, [&](u64 first, u64 end) {
    for (u64 word = first; word < end; ++word) {
      const u32 bits = taken[word];
      for (u32 quad = 0; quad < 8; ++quad) ByteCounts{counts.bytes + 32 * word}.spread(&bits, quad);
    }
  });
}

// Writes the whole permutation that `shuffled` defines, one stage of the shuffle at a time.
void shuffle_evenly(u64 key, u32 size, u32* rows) {
  const u32 whole = (size + LANES - 1) / LANES * LANES;  // rounded up, so that the loop needs no scalar tail
  std::iota(rows, rows + whole, 0);
  for (u32 stage = 0; stage < SHUFFLE_STAGES; ++stage) {
    const u64 bits = draw(key, stage, SHUFFLE);
    for (u32 index = 0; index < whole; ++index) rows[index] = swapped_or_not(size, bits, rows[index]);
  }
}

void shuffle_stages(const Descent& plan, u64 key, u32* rows, Team& team) {
  const u32 size = plan.free;
  for (u32 number = 0; number < plan.stages; ++number) {
    const Stage stage(plan, key, number);
    fill_queue(stage.order, 0, stage.order.size, rows + stage.first, team,
               [&](u32 place) { return Stage::row(stage.first + place, size); });
  }
}

// Sets up a restart. Only the problem's own diagonals are taken, every word is listed, and every free row is queued.
template <class B> void deal(const B& board, WordList<u64> words, u32* queue, Team& team) {
  const Descent& plan = board.plan;
  in_chunks(plan.taken_words, team, [&](u64 first, u64 end) {
    if (B::constrained) std::copy(plan.preset_taken + first, plan.preset_taken + end, board.taken + first);
    else std::fill(board.taken + first, board.taken + end, 0);
  });
  in_chunks(plan.words, team, [&](u64 first, u64 end) {
    for (u64 word = first; word < end; ++word) first_word(board, words, u32(word));
  });
  if (plan.idle_rounds) shuffle_stages(plan, board.key, queue, team);
  else shuffle_evenly(board.key, plan.free, queue);
  if constexpr (B::constrained) {
    in_chunks(plan.n, team, [&](u64 first, u64 end) {
      std::copy(plan.preset_board + first, plan.preset_board + end, board.column + first);
    });
    in_chunks(plan.free, team, [&](u64 first, u64 end) {
      for (u64 at = first; at < end; ++at) queue[at] = board.real_row(queue[at]);
    });
  }
}

template <bool FAR, bool CONSTRAINED, bool VECTORS>
State run_restart(const Descent& plan, u64 key, u32* column, Workspace& work, Team& team) {
  const Board<u64, ByteCounts, CONSTRAINED> board{
      plan, 0, first_difference_of<u64>(plan), key, column, work.taken.get(), work.suspects.get(), work.counts()};
  const WordList<u64> words{work.columns.get() + LANES, 0, work.offsets.get() + LANES};
  deal(board, words, work.queue.get(), team);
  Placer<FAR, VECTORS, decltype(board), WordList<u64>> placer(board, words, plan.n, team);
  State state =
      after_placing(plan, placer.place(work.queue.get(), first_state(plan.free, plan.words), 0, [&](const State& now) {
        if (FAR && team.size() == 1) team.set_progress(1 - double(now.waiting) / plan.free);
      }));
  if (state.phase == STUCK) return state;
  std::copy_n(work.queue.get(), state.waiting, board.suspects);
  begin_counts(board, board.counts, team);
  return repair(board, words, state, team, [&](Step step) {
    if (plan.classic) return work.all_swaps.best(board, step.origin);
    if constexpr (!CONSTRAINED) return best_plain_partner(board, step);
    else return best_partner(board, step.row, step.origin, 0, 1);
  });
}

template <bool FAR, bool CONSTRAINED>
void search(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning,
            const Tick& tick) {
  double each = plan.classic ? double(plan.n) * (plan.n + 100) : 15.0 * (plan.n + 20);  // nanoseconds, roughly
  u32 group = u32(greater(1.0, 5e4 / each)), items = (count - 1) / group + 1;
  Team team(threads_for(lesser(tuning.threads, items), each * count), tick);
  std::vector<std::optional<Workspace>> works(team.size());
  const bool vectors = plan.n <= WIDEST_IN_VECTORS && !plan.blocked_count;
  team.run(items, [&](u32 item, u32 member) {
    auto& work = works[member] ? *works[member] : works[member].emplace(plan);
    team.set_progress(double(item) / items);
    tuned(vectors, [&](auto built) {
      for (u64 at = u64(item) * group, end = lesser<u64>(at + group, count); at < end; ++at) {
        states[at] = run_restart<FAR, CONSTRAINED, built()>(plan, keys[at], boards + at * plan.n, work, team);
      }
    });
  });
}

}  // namespace

void search_descent(const Descent& plan, const u64* keys, u32 count, u32* boards, State* states, const Tuning& tuning,
                    const Tick& tick) {
  // Only a constrained board can be this large here, because a plain one is made in bands.
  const bool far = !plan.classic && plan.n > tuning.cached_board;
  auto* call = !plan.free_rows ? search<false, false> : far ? search<true, true> : search<false, true>;
  call(plan, keys, count, boards, states, tuning, tick);
}
