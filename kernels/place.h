// Placing queens by words: what is done for one slot. Twin of gpuqueens/backends/numpy/place.py.
//
// A word is a run of up to 32 columns. Each word with a free column has a slot, which also holds one
// waiting row. A round has five phases, and one must end for all slots before the next begins:
//
//   probe    the rows turn round the slots, and each picks a usable square in the word that it meets
//   claim    it sets the bits of that square's diagonals; if one was set meanwhile, it has clashed
//   yield    those that clashed clear both bits again
//   settle   whoever still finds both bits set was alone on them, and is placed; the others clear them
//   close    fresh rows, shuffled, take the winners' slots, and the slots of full words go
//
// So all who claim one diagonal lose, in whatever order they come.
#ifndef GPUQUEENS_PLACE_H
#define GPUQUEENS_PLACE_H
#include "board.h"
#include "rng.h"

struct Slots {
  u32* firsts;  // the word's first column; they ascend
  u32* columns;  // its free ones, a bit each
  u32* rows;

  INLINE Slots(u32* memory, u32 words) : firsts(memory), columns(firsts + words), rows(columns + words) {}
};

INLINE State first_state(const Descent& plan) { return {PLACING, 0, plan.free, plan.words, 0, 0, 0, UNKNOWN, 0, 0}; }

// A round with no gain turns the rows by one, so after `live` of them every pairing has been tried.
INLINE bool still_placing(const Descent& plan, const State& state) {
  return state.phase == PLACING && state.idle < lesser(plan.idle_rounds, state.live);
}

// The rows that have had a slot are the first so many free ones.
INLINE u32 joined(const Descent& plan, const State& state) { return plan.free - state.waiting + state.live; }

// The next `count` rows to join, shuffled. Those that join before round r draw on r.
template <class B> INLINE Scatter joining(const B& board, u32 round, u32 count) {
  return Scatter(greater(count, 1u), draw(board.key, round, JOIN));
}

// The words of a plain board differ in width by one at most, or a short last one would fill at once.
template <class B> INLINE void first_word(const B& board, Slots slots, u32 slot) {
  const Descent& plan = board.plan;
  if (B::constrained) {
    slots.firsts[slot] = plan.word_firsts[slot];
    slots.columns[slot] = plan.word_columns[slot];
  } else {
    u32 narrow = plan.word_width - 1, wide_words = plan.n - narrow * plan.words;
    slots.firsts[slot] = slot * narrow + lesser(slot, wide_words);
    slots.columns[slot] = ~0u >> (32 - narrow - (slot < wide_words));
  }
}

struct Round {
  u32 turn;  // slot s plays the row of slot s + turn
  u32 salt, word_width;

  template <class B> INLINE Round(const B& board, const State& state) : word_width(board.plan.word_width) {
    u64 bits = draw(board.key, state.rounds, TURN);
    turn = state.idle ? 1 : below(bits, state.live);
    salt = u32(bits);
  }

  // The first option at or after a random column of the word, going round. With none, any number.
  INLINE u32 pick(u32 row, u32 options) const {
    u32 from = hash_below(row, salt, word_width);
    return (lowest_bit(options >> from | options << (32 - from) % 32 | 1u << 31) + from) % 32;
  }
};

template <class Index> INLINE u32 bits_from(const u32* set, Index at) {
  const u32* pair = set + at / 32;
  return u32((u64(pair[1]) << 32 | pair[0]) >> u32(at) % 32);
}

// Those of a word's free columns where this row's queen would be safe: 32 squares in one probe.
template <class B> INLINE u32 options_of(const B& board, u32 row, u32 first, u32 columns) {
  u32 options = columns & ~(bits_from(board.taken, board.sum(row, first)) | bits_from(board.taken, board.difference(row, first)));
  return B::constrained && options ? options & ~board.blocked(row, first, lesser(32u, board.plan.n - first)) : options;
}

// Of a round's winners, `refilled` leave a free column in their word and `filled` do not.
INLINE State after_round(State state, u32 refilled, u32 filled) {
  state.rounds += 1;
  state.waiting -= refilled + filled;
  state.live -= filled;
  state.idle = refilled + filled ? 0 : state.idle + 1;
  return state;
}

// Placing is over. The rows left are the suspects of the repair, if they are not too many.
INLINE State after_placing(const Descent& plan, State state) {
  state.phase = state.waiting <= plan.most_left ? PLACED : STUCK;
  state.suspects = state.waiting;
  state.idle = 0;
  return state;
}

// Number `index` of the rows left: those in the slots, then those that never joined.
template <class B> INLINE u32 leftover(const B& board, Slots slots, const State& state, u32 index) {
  if (!board.plan.idle_rounds) return board.real_row(shuffled(state.waiting, board.key, index));
  if (index < state.live) return slots.rows[index];
  Scatter order = joining(board, state.rounds + 1, state.waiting - state.live);
  return board.real_row(joined(board.plan, state) + order(index - state.live));
}

// The suspects take the free columns in order, and the histograms tell the conflicts that this makes.
template <class B> INLINE State seat_leftovers(const B& board, Slots slots, State state) {
  state.conflicts = 0;
  ROLLED for (u32 slot = 0, seated = 0; slot < state.live; ++slot) {
    ROLLED for (u32 columns = slots.columns[slot]; columns; columns &= columns - 1) {
      Queen queen{board.suspects[seated++], slots.firsts[slot] + lowest_bit(columns)};
      state.conflicts += board.cost(queen.row, queen.column);
      board.put(queen);
    }
  }
  state.phase = state.conflicts ? REPAIRING : SOLVED;
  return state;
}

#endif
