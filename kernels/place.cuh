// The rounds of place.h on a GPU. The whole team must finish a phase before any thread starts the next.
//
// Each warp has a run of consecutive slots, and blocks start in order, so a launch sweeps the diagonals
// with a window that stays in the L2 cache. The result does not depend on thread order: in no phase does a
// decision read what that phase writes, except in `claim`, where any order ends with the same winners.
#ifndef GPUQUEENS_PLACE_CUH
#define GPUQUEENS_PLACE_CUH
#include "common.cuh"
#include "place.h"

// A slot's mark holds the column that it picked within its word, and one of these above that.
enum Mark : u32 { PICKED = 31, CLAIMS = 32, CLASHED = 64, REFILLED = 96, FILLED = 128, KIND = ~PICKED };

// One restart's memory for rounds.
struct Table {
  u32* slot_memory;  // two sets of slots: a round reads one and writes the other
  u32 words;
  u8* marks;
  // Winners as two sums in one: refilled, and filled above that. `tallies` has those of each warp.
  // A team of over 32 warps also keeps those of every 32, and then turns them into running sums.
  u64* tallies;
  u64* group_tallies;

  INLINE Slots slots(u32 round) const { return Slots(slot_memory + round % 2 * 3 * u64(words), words); }
};

// The consecutive slots that fall to this thread's warp. All members are the same in all its lanes.
struct Run {
  u32 warp, warps;  // those that have any slots
  u32 first, end;

  INLINE Run(Team team, u32 live) : warp(team.rank / 32) {
    u32 length = (live + team.size - 1) / team.size * 32;
    warps = (live + length - 1) / length;
    first = lesser(warp * length, live);
    end = lesser(first + length, live);
  }
};

#define EACH_SLOT(slot, run) ROLLED for (u32 slot = (run).first + lane(); slot < (run).end; slot += 32)

// What the phases of one round share.
template <class B> struct Play {
  const B& board;
  Table table;
  Slots slots;
  Round round;
  Run run;
  u32 live;

  INLINE Play(const B& board, Table table, Team team, const State& state)
      : board(board), table(table), slots(table.slots(state.rounds)), round(board, state), run(team, state.live), live(state.live) {}

  INLINE u32 row(u32 slot) const { return slots.rows[wrapped(slot + round.turn, live)]; }
  INLINE Queen queen(u32 slot, u32 mark) const { return {row(slot), slots.firsts[slot] + (mark & PICKED)}; }

  INLINE void clear(Queen queen) const {
    auto sum = board.sum(queen.row, queen.column), difference = board.difference(queen.row, queen.column);
    atomicAnd(board.taken + sum / 32, ~mask_of(sum));
    atomicAnd(board.taken + difference / 32, ~mask_of(difference));
  }

  INLINE void probe() const {
    EACH_SLOT(slot, run) {
      u32 playing = row(slot), options = options_of(board, playing, slots.firsts[slot], slots.columns[slot]);
      table.marks[slot] = options ? CLAIMS | round.pick(playing, options) : 0;
    }
  }

  INLINE void claim() const {
    EACH_SLOT(slot, run) {
      u32 mark = table.marks[slot];
      if (!mark) continue;
      Queen q = queen(slot, mark);
      auto sum = board.sum(q.row, q.column), difference = board.difference(q.row, q.column);
      u32 sums = atomicOr(board.taken + sum / 32, mask_of(sum)), differences = atomicOr(board.taken + difference / 32, mask_of(difference));
      if ((sums & mask_of(sum)) | (differences & mask_of(difference))) table.marks[slot] = CLASHED | (mark & PICKED);
    }
  }

  INLINE void yield() const {
    EACH_SLOT(slot, run) {
      u32 mark = table.marks[slot];
      if ((mark & KIND) == CLASHED) clear(queen(slot, mark));
    }
  }

  // Returns the warp's tally. Losers clear their bits in `close`, when nobody reads any.
  INLINE u64 settle() const {
    u32 refilled = 0, filled = 0;
    ROLLED for (u32 slot = run.first + lane(); slot - lane() < run.end; slot += 32) {
      u32 mark = slot < run.end ? table.marks[slot] : 0;
      if ((mark & KIND) == CLAIMS) {
        Queen q = queen(slot, mark);
        if (bit(board.taken, board.sum(q.row, q.column)) & bit(board.taken, board.difference(q.row, q.column))) {
          board.column[q.row] = q.column;
          table.marks[slot] = mark = (count_bits(slots.columns[slot]) > 1 ? REFILLED : FILLED) | (mark & PICKED);
        }
      }
      refilled += count_bits(__ballot_sync(ALL_LANES, (mark & KIND) == REFILLED));
      filled += count_bits(__ballot_sync(ALL_LANES, (mark & KIND) == FILLED));
    }
    return u64(filled) << 32 | refilled;
  }

  // `before` is the tally of all earlier warps, and `total` the number of slots refilled by all.
  INLINE void close(const State& state, u64 before, u32 total) const {
    Slots next = table.slots(state.rounds + 1);
    Scatter order = joining(board, state.rounds + 1, total);
    u32 refilled = u32(before), filled = before >> 32, fresh = joined(board.plan, state);
    ROLLED for (u32 slot = run.first + lane(); slot - lane() < run.end; slot += 32) {
      u32 mark = slot < run.end ? table.marks[slot] : 0, kind = mark & KIND;
      u32 refills = __ballot_sync(ALL_LANES, kind == REFILLED), fills = __ballot_sync(ALL_LANES, kind == FILLED);
      if (slot < run.end && kind != FILLED) {
        u32 place = slot - filled - lanes_before(fills);
        next.firsts[place] = slots.firsts[slot];
        next.columns[place] = slots.columns[slot] ^ u32(kind == REFILLED) << (mark & PICKED);
        next.rows[place] = kind == REFILLED ? board.real_row(fresh + order(refilled + lanes_before(refills))) : row(slot);
        if (kind == CLAIMS) clear(queen(slot, mark));
      }
      refilled += count_bits(refills);
      filled += count_bits(fills);
    }
  }
};

// Sets up a restart: no diagonal taken but those of the problem, and a row in the slot of each word.
template <class B> INLINE void deal(const B& board, Table table, Team team) {
  const Descent& plan = board.plan;
  EACH(word, team, plan.taken_words) board.taken[word] = B::constrained ? plan.preset_taken[word] : 0;
  if (B::constrained) {
    EACH(row, team, plan.n) board.column[row] = plan.preset_board[row];
  }
  Slots slots = table.slots(0);
  Scatter order = joining(board, 0, plan.words);
  EACH(slot, team, plan.words) {
    first_word(board, slots, slot);
    slots.rows[slot] = board.real_row(order(slot));
  }
}

// One block plays up to `budget` rounds. Once placing is over, it lists the rows left as suspects.
template <class B> INLINE State place(const B& board, Table table, State state, u32 budget) {
  const Descent& plan = board.plan;
  Team team(1);
  for (; budget && still_placing(plan, state); --budget) {
    Play<B> play(board, table, team, state);
    play.probe();
    __syncthreads();
    play.claim();
    __syncthreads();
    play.yield();
    __syncthreads();
    u64 total = play.settle(), before = 0;
    if (blockDim.x > 32 && lane() == 0) table.tallies[play.run.warp] = total;
    __syncthreads();
    if (blockDim.x > 32) {
      u64 tally = lane() < play.run.warps ? table.tallies[lane()] : 0;
      before = warp_sum(lane() < play.run.warp ? tally : 0);
      total = warp_sum(tally);
    }
    play.close(state, before, u32(total));
    state = after_round(state, u32(total), total >> 32);
    __syncthreads();
  }
  if (state.phase != PLACING || still_placing(plan, state)) return state;
  state = after_placing(plan, state);
  if (state.phase == PLACED) {
    ROLLED EACH(index, team, state.waiting) board.suspects[index] = leftover(board, table.slots(state.rounds), state, index);
  }
  __syncthreads();
  return state;
}

// Makes the histograms of the placed queens.
template <class B> INLINE void begin_counts(const B& board, ByteCounts counts, Team team) {
  EACH(quad, team, 8 * u64(board.plan.taken_words)) counts.spread(board.taken, quad);
}

template <class B> INLINE void begin_counts(const B&, BitCounts counts, Team team) {
  if (team.rank == 0) counts.crowded[0] = 0;
}

#endif
