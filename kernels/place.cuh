// Plays the rounds of place.h on a GPU. One block plays one queue, with a thread for each slot of a wave.
//
// A slot's row and word stay in registers for the whole wave, and barriers separate the phases. The result does not
// depend on the order of the threads: no decision reads what its own phase writes, except in the claims, where every
// order ends with the same winners. No other block may touch these diagonals meanwhile.
//
// The rounds of a queue have fewer and fewer slots. Once there are 32 or fewer, the first warp plays on alone.
#ifndef GPUQUEENS_PLACE_CUH
#define GPUQUEENS_PLACE_CUH
#include "common.cuh"
#include "place.h"

struct PlacingMemory {  // in shared memory
  u32 counts[32];
  State state;
};

struct Rank {
  u32 before, total;
};

// WholeBlock and FirstWarp are the two sets of threads that can play. Each of `sync`, `any` and `rank` is a barrier
// among them. `rank` counts the threads whose flag is set, and tells each of those how many come before it. There must
// be another barrier between two calls of `rank`.
struct WholeBlock {
  static constexpr u32 FEWEST_SLOTS = 33;

  u32* counts;

  static INLINE u32 size() { return blockDim.x; }
  static INLINE void sync() { __syncthreads(); }
  static INLINE bool any(bool flag) { return __syncthreads_or(flag); }

  INLINE Rank rank(bool flag) const {
    const u32 ballot = __ballot_sync(ALL_LANES, flag), warp = threadIdx.x / 32;
    if (lane() == 0) counts[warp] = count_bits(ballot);
    Rank rank{0, u32(__syncthreads_count(flag))};
    if (ballot) rank.before = lanes_before(ballot) + warp_sum(lane() < warp ? counts[lane()] : 0);
    return rank;
  }
};

struct FirstWarp {
  static constexpr u32 FEWEST_SLOTS = 1;

  static INLINE u32 size() { return 32; }
  static INLINE void sync() { __syncwarp(); }
  static INLINE bool any(bool flag) { return rank(flag).total; }

  static INLINE Rank rank(bool flag) {
    __syncwarp();
    const u32 ballot = __ballot_sync(ALL_LANES, flag);
    return {lanes_before(ballot), count_bits(ballot)};
  }
};

// The two bits of a claim.
struct Claim {
  u32 *sums, *differences;
  u32 sum_mask, difference_mask;

  template <class B> static INLINE Claim of(const B& board, Queen<B> queen) {
    const auto sum = board.sum(queen.row, queen.column), difference = board.difference(queen.row, queen.column);
    return {board.taken + sum / 32, board.taken + difference / 32, mask_of(sum), mask_of(difference)};
  }

  INLINE bool set_and_clash() const {
    return (atomicOr(sums, sum_mask) & sum_mask) | (atomicOr(differences, difference_mask) & difference_mask);
  }
  INLINE bool held() const { return (*sums & sum_mask) && (*differences & difference_mask); }
  INLINE void clear() const { atomicAnd(sums, ~sum_mask), atomicAnd(differences, ~difference_mask); }
};

// Runs the phases claim, yield and settle. Returns whether this thread has a queen that has won both her diagonals.
template <class Players, class B>
INLINE bool take_diagonals(Players players, const B& board, bool claims, Queen<B> queen) {
  Claim claim{};
  bool clashed = false;
  if (claims) claim = Claim::of(board, queen), clashed = claim.set_and_clash();
  if (!players.any(clashed)) return claims;
  if (clashed) claim.clear();
  players.sync();
  const bool holds = claims && claim.held();
  players.sync();
  if (claims && !holds && !clashed) claim.clear();
  return holds;
}

// Copies to `list`, in order, those of `count` words that have a free column, and returns their number. `from` may be
// the list itself.
template <class Players, class Words, class List>
INLINE u32 list_live_words(Players players, Words from, u32 count, List list) {
  u32 live = 0;
  ROLLED for (u32 word = threadIdx.x; word - threadIdx.x < count; word += players.size()) {
    u32 columns = word < count ? from.columns[word] : 0;
    auto offset = columns ? from.offset(word) : 0;
    players.sync();
    Rank rank = players.rank(columns);
    if (columns) list.columns[live + rank.before] = columns, list.offsets[live + rank.before] = offset;
    live += rank.total;
  }
  players.sync();
  return live;
}

// Plays rounds up to number `end`, for as long as they have enough slots for these players.
template <class Players, class B, class Words>
INLINE State play_rounds(Players players, const B& board, Words words, u32* queue, State state, u32 spared, u32 end) {
  const u32 wave = board.plan.wave_slots;
  ROLLED while (state.rounds < end && still_placing<Words>(board.plan, state, spared)) {
    Round<Words> round(board.plan, state);
    if (round.slots < Players::FEWEST_SLOTS) break;
    if (threadIdx.x < round.slots) round.draw_from(board.key, state);
    u32 *rows = queue + (state.waiting - round.slots), kept = 0, filled = 0;
    ROLLED for (u32 first = 0; first < round.slots; first += wave) {
      const u32 slot = first + threadIdx.x;
      const bool playing = threadIdx.x < wave && slot < round.slots;
      Queen<B> queen{0, 0};
      u32 word = 0, columns = 0, options = 0;
      if (playing) {
        word = round.word(slot);
        queen = {rows[slot], words.first(word)};
        columns = words.columns[word];
        options = options_of(board, queen.row, queen.column, columns);
        u32 pick = round.pick(queen.row, options);
        queen.column += pick;
        columns ^= 1u << pick;
      }
      players.sync();
      const bool placed = take_diagonals(players, board, options != 0, queen);
      if (placed) {
        board.column[queen.row] = typename B::Column(queen.column);
        words.columns[word] = columns;
        if (Words::listed && !columns) filled = 1;
      }
      const Rank rank = players.rank(playing && !placed);
      if (playing && !placed) rows[kept + rank.before] = queen.row;
      kept += rank.total;
    }
    u32 live = state.live;
    if constexpr (Words::listed) live = players.any(filled) ? list_live_words(players, words, live, words) : live;
    else players.sync();
    state = after_round(state, round.slots - kept, live);
  }
  return state;
}

// Plays rounds up to number `end`. Afterwards every thread has the same state, and sees all that the block wrote.
template <class B, class Words>
INLINE State place(const B& board, Words words, u32* queue, State state, u32 spared, u32 end, PlacingMemory& common) {
  state = play_rounds(WholeBlock{common.counts}, board, words, queue, state, spared, end);
  if (threadIdx.x < 32) state = play_rounds(FirstWarp{}, board, words, queue, state, spared, end);
  if (threadIdx.x == 0) common.state = state;
  __syncthreads();
  return common.state;
}

// Once placing is over, makes the rows that are left the suspects of the repair. It ends in a barrier.
template <class B> INLINE State hand_to_repair(const B& board, const u32* queue, State state) {
  state = after_placing(board.plan, state);
  ROLLED for (u32 at = threadIdx.x; state.phase == PLACED && at < state.waiting; at += blockDim.x) {
    board.suspects[at] = queue[at];
  }
  __syncthreads();
  return state;
}

#endif
