// Greedy placement: gives nearly every row a queen that attacks no other, and leaves the last few rows to repair.h. The
// idea of placing greedily at random and then repairing by swaps is Sosic and Gu's. It works because most rows still
// have many safe squares until the board is almost full. It is fast because one probe tests 32 squares with a few bit
// operations. gpuqueens/backends/numpy/place.py is the NumPy twin.
//
// A word is a run of up to 32 columns. The rows that have no queen yet wait in a shuffled queue. In a round, each of
// the last rows of the queue is paired with a different word, and such a pair is a slot. The slots play in waves of up
// to `wave_slots`, one wave after another. Within a wave, each phase ends for all slots before the next begins:
//
//   probe    Each row picks a safe square in its word.
//   claim    It sets the bits of that square's diagonals. If another row has set one meanwhile, it has clashed.
//   yield    The rows that clashed clear both their bits again.
//   settle   A row that still finds both its bits set was alone on them, and is placed. The others clear theirs.
//
// So all rows that claim the same diagonal lose, in whatever order they come. The rows that were not placed stay at the
// end of the queue, in their order.
#ifndef GPUQUEENS_PLACE_H
#define GPUQUEENS_PLACE_H
#include "board.h"
#include "rng.h"

enum : u32 { MOST_WAVE_SLOTS = 1024 };  // the threads of a GPU's largest block

// Consecutive words of a plain board. They differ in width by one at most, because a short last word would be filled by
// the first few rows.
template <class Index> struct WordRun {
  static constexpr bool listed = false;

  u32* columns;  // for each word, a bit for each free column
  Index left;  // the first column of the first word
  u32 narrow, wide_words;  // the first `wide_words` words have narrow + 1 columns, and the others have `narrow`

  INLINE u32 offset(u32 word) const { return word * narrow + lesser(word, wide_words); }
  INLINE Index first(u32 word) const { return left + offset(word); }
};

// Words that have a free column, in ascending order. A word leaves the list after the round that fills it.
template <class Index, class Offset = u32> struct WordList {
  static constexpr bool listed = true;

  u32* columns;
  Index left;
  Offset* offsets;  // from `left` to the first column of each word

  INLINE Offset offset(u32 word) const { return offsets[word]; }
  INLINE Index first(u32 word) const { return left + Index(offsets[word]); }
};

// Writes one entry of the list of words that a whole board begins with.
template <class B> INLINE void first_word(const B& board, WordList<typename B::Index> words, u32 word) {
  const Descent& plan = board.plan;
  if (B::constrained) {
    words.offsets[word] = plan.word_firsts[word];
    words.columns[word] = plan.word_columns[word];
  } else {
    u32 narrow = plan.word_width - 1, wide_words = plan.n - narrow * plan.words;
    words.offsets[word] = WordRun<u32>{nullptr, 0, narrow, wide_words}.offset(word);
    words.columns[word] = ~0u >> (32 - narrow - (word < wide_words));
  }
}

// A whole board is placed from its middle rows outwards, so that the long diagonals are not all taken when the corners
// still need them. Its queue is made of a few stages, and each stage is shuffled.
struct Stage {
  u32 first;  // where the stage begins in the queue
  Scatter order;

  // All stages but the last fill the grid of a Scatter exactly, which makes their shuffles quicker.
  static INLINE u32 usual_size(const Descent& plan) {
    u32 share = plan.free >> highest_bit(plan.stages), shift = Scatter::shift_for(share);
    return share >> shift << shift;
  }

  INLINE Stage(const Descent& plan, u64 key, u32 stage)
      : first(stage * usual_size(plan)),
        order(stage + 1 < plan.stages ? usual_size(plan) : plan.free - first, draw(key, stage, JOIN)) {}

  // Maps an index in the queue to a row. The front of the queue plays last, and alternates between the top rows and the
  // bottom rows.
  static INLINE u32 row(u32 place, u32 rows) { return place % 2 ? rows - 1 - place / 2 : place / 2; }
};

INLINE State first_state(u32 rows, u32 words) { return {PLACING, 0, rows, words, 0, 0, 0, UNKNOWN, 0, 0}; }

// How many consecutive rounds may place nothing on a run of words. A run has columns to spare, so this limit only
// guards against a hang.
enum : u32 { RUN_PATIENCE = 1 << 16 };

// Returns whether another round is to be played. Up to `spared` rows may be left for a later placement.
template <class Words> INLINE bool still_placing(const Descent& plan, const State& state, u32 spared) {
  return state.waiting > spared && state.idle < (Words::listed ? lesser(plan.idle_rounds, state.live) : RUN_PATIENCE);
}

// One round. Its slots are spread evenly over the words, starting at a random word and wrapping at the end.
template <class Words> struct Round {
  static constexpr u32 FRACTION = 6;  // the fractional bits of `stride`; a run has under 2^26 words

  u32 live, slots, word_width;
  u32 stride = 0, start = 0, salt = 0;

  INLINE Round(const Descent& plan, const State& state)
      : live(state.live), slots(Words::listed ? live : lesser(state.waiting, live)), word_width(plan.word_width) {}

  // Draws the round's random numbers. It must be called before `word` or `pick`.
  INLINE void draw_from(u64 key, const State& state) {
    const u64 bits = draw(key, state.rounds, SHIFT);
    stride = Words::listed ? 0 : (live << FRACTION) / slots;
    start = below(bits, live);
    salt = u32(bits);
  }

  INLINE u32 word(u32 slot) const { return wrapped(start + (Words::listed ? slot : slot * stride >> FRACTION), live); }

  // Returns the first option at or after a random column of the word, wrapping at its end. If there is no option, the
  // result is arbitrary.
  INLINE u32 pick(u32 row, u32 options) const {
    u32 from = ((row ^ salt) * MIX_FIRST >> 16) * word_width >> 16;
    return (lowest_bit(options >> from | options << (32 - from) % 32 | 1u << 31) + from) % 32;
  }
};

template <class Index> INLINE u32 bits_from(const u32* set, Index at) {
#ifdef __CUDACC__
  return __funnelshift_r(set[at / 32], set[at / 32 + 1], u32(at));
#else
  u64 pair = 0;
  __builtin_memcpy(&pair, set + at / 32, sizeof pair);
  return u32(pair >> at % 32);
#endif
}

// The probe: returns those of a word's free columns where this row's queen would be safe.
template <class B> INLINE u32 options_of(const B& board, u32 row, typename B::Index first, u32 columns) {
  u32 options =
      columns & ~(bits_from(board.taken, board.sum(row, first)) | bits_from(board.taken, board.difference(row, first)));
  return B::constrained && options ? options & ~board.blocked(row, first, lesser(32u, board.plan.n - u32(first)))
                                   : options;
}

INLINE State after_round(State state, u32 placed, u32 live) {
  state.rounds += 1;
  state.waiting -= placed;
  state.live = live;
  state.idle = placed ? 0 : state.idle + 1;
  return state;
}

// Ends the placing. The rows left in the queue become the suspects of the repair, unless they are too many.
INLINE State after_placing(const Descent& plan, State state) {
  state.phase = state.waiting <= plan.most_left ? PLACED : STUCK;
  state.suspects = state.waiting;
  state.idle = 0;
  return state;
}

// Gives the suspects the free columns, in order, and counts the conflicts that this makes.
template <class B, class Words> INLINE State seat_leftovers(const B& board, Words words, State state) {
  state.conflicts = 0;
  ROLLED for (u32 word = 0, seated = 0; word < state.live; ++word) {
    ROLLED for (u32 columns = words.columns[word]; columns; columns &= columns - 1) {
      Queen<B> queen{board.suspects[seated++], words.first(word) + lowest_bit(columns)};
      state.conflicts += board.cost(queen.row, queen.column);
      board.put(queen);
    }
  }
  state.phase = state.conflicts ? REPAIRING : SOLVED;
  return state;
}

#endif
