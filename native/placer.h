// Plays the rounds of kernels/place.h on one CPU thread. queue.h fills the queue, and waves.h plays each wave.
#ifndef GPUQUEENS_PLACER_H
#define GPUQUEENS_PLACER_H

#include "team.h"
#include "waves.h"

// FAR and VECTORS are passed on to WavePlayer. A FAR board is large enough to need checkpoints.
template <bool FAR, bool VECTORS, class B, class Words> class Placer {
 public:
  // Every row to be placed must be less than `height`.
  Placer(const B& board, Words words, u32 height, Team& team)
      : board_(board), words_(words), team_(team), player_(board, words, height) {}

  State place(u32* queue, State state, u32 spared) {
    return place(queue, state, spared, [](const State&) {});
  }

  // Plays rounds until at most `spared` rows wait, or until they stop placing any. Calls report(state) after each.
  template <class Report> State place(u32* queue, State state, u32 spared, const Report& report) {
    while (still_placing<Words>(board_.plan, state, spared)) {
      Round<Words> round(board_.plan, state);
      round.draw_from(board_.key, state);
      u32 *rows = queue + (state.waiting - round.slots), *kept = rows;
      player_.begin_round();
      for (u32 first = 0, wave = board_.plan.wave_slots; first < round.slots; first += wave) {
        if (FAR && ++waves_ % 64 == 0) team_.checkpoint();
        kept = player_.play(round, rows, first, lesser(first + wave, round.slots), kept);
      }
      state = after_round(state, round.slots - u32(kept - rows), drop_full_words(state.live));
      report(state);
    }
    return state;
  }

 private:
  // Removes the words with no free column from a list of `live` words, and returns how many remain.
  u32 drop_full_words(u32 live) const {
    if constexpr (Words::listed) {
      if (!player_.filled_a_word()) return live;
      u32 kept = 0;
      for (u32 word = 0; word < live; ++word) {
        const u32 columns = words_.columns[word];
        words_.columns[kept] = columns;
        words_.offsets[kept] = words_.offsets[word];
        kept += columns != 0;
      }
      return kept;
    }
    return live;
  }

  const B& board_;
  const Words words_;
  Team& team_;
  u32 waves_ = 0;
  WavePlayer<FAR, VECTORS, B, Words> player_;
};

#endif
