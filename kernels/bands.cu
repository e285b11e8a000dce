// Places one band of a large board on a GPU; see bands.h. One block places one zone, from its first round to its last.
//
// A band takes two launches, one for the even zones and one for the odd ones. The last band takes a third, for the rows
// that the zones leave. The blocks of one launch share no word of memory: in `columns`, each writes only its own rows.
#include "bands.h"
#include "place.cuh"
#include "repair.cuh"

// This file is compiled once for each pair of integer types that hold a column and the number of a diagonal. See
// gpuqueens/backends/cuda/source.py.
#ifndef COLUMN
#define COLUMN u32
#define INDEX u32
#endif
using Column = COLUMN;
using Index = INDEX;

// A zone's slice of `queues`, `word_columns` and `word_offsets` begins at index Zone::first.
struct SHARED_WITH_HOST BandWork {
  Bands bands;
  State* states;  // one for each zone, and then one for the last band's repair
  u32* queues;
  u32* word_columns;
  u32* word_offsets;
  // The rows and words that the zones of the last band leave over, one zone after another.
  u32* left_rows;
  u32* left_columns;
  u64* left_firsts;
  u32* suspects;
};

INLINE WordList<Index> list_of(const BandWork& work, const Zone<Index>& zone) {
  return {work.word_columns + zone.first, zone.run.left, work.word_offsets + zone.first};
}

// Fills the queue of this block's zone, calls place(board, zone, queue), and stores the state that it returns.
template <class Place>
INLINE void in_zone(const BandWork& work, const Band<Column, Index>& band, u32 odd, const Place& place) {
  const u32 index = 2 * blockIdx.x + odd;
  const auto zone = band.zone(index);
  const Scatter order = band.shuffle();
  u32* queue = work.queues + zone.first;
  ROLLED for (u32 at = threadIdx.x; at < zone.rows; at += blockDim.x) queue[at] = order(zone.first + at);
  __syncthreads();
  const State state = place(band.board(zone.key, nullptr), zone, queue);
  if (threadIdx.x == 0) work.states[index] = state;
}

KERNEL(1024, 1) place_zones(const BandWork work, Column* columns, u32 number, u64 offset, u64 key, u32 odd) {
  SHARED(PlacingMemory, common);
  in_zone(work, {work.bands, number, offset, key, columns}, odd,
          [&](const auto& board, const Zone<Index>& zone, u32* queue) {
            return place(board, zone.run, queue, first_state(zone.rows, zone.words), 0, ~0u, common);
          });
}

KERNEL(1024, 1) place_last_zones(const BandWork work, Column* columns, u32 number, u64 offset, u64 key, u32 odd) {
  SHARED(PlacingMemory, common);
  const Band<Column, Index> band{work.bands, number, offset, key, columns};
  in_zone(work, band, odd, [&](const auto& board, const Zone<Index>& zone, u32* queue) {
    const u32 live = list_live_words(WholeBlock{common.counts}, zone.run, zone.words, list_of(work, zone));
    return place(board, list_of(work, zone), queue, first_state(zone.rows, live), band.spared(), ~0u, common);
  });
}

// One block gathers the rows that the zones have left, places them, and repairs the band. The plan's limits keep this
// launch short.
KERNEL(1024, 1) finish_band(const BandWork work, Column* columns, u32 number, u64 offset, u64 key) {
  SHARED(BlockMemory, common);
  const Band<Column, Index> band{work.bands, number, offset, key, columns};
  const WordList<Index, u64> words{work.left_columns, 0, work.left_firsts};
  State state = first_state(0, 0);
  ROLLED for (u32 index = 0; index < work.bands.zones && state.phase == PLACING; ++index) {
    const auto zone = band.zone(index);
    const u32 waiting = work.states[index].waiting, live = work.states[index].live;
    if (waiting > band.spared()) state.phase = STUCK;
    ROLLED for (u32 at = threadIdx.x; at < waiting && state.phase == PLACING; at += blockDim.x) {
      work.left_rows[state.waiting + at] = work.queues[zone.first + at];
      if (at < live)
        words.columns[state.live + at] = list_of(work, zone).columns[at],
                                   words.offsets[state.live + at] = list_of(work, zone).first(at);
    }
    state.waiting += waiting, state.live += live;
  }
  __syncthreads();
  const auto board = band.board(key, work.suspects);
  if (state.phase == PLACING) {
    state = hand_to_repair(board, work.left_rows, place(board, words, work.left_rows, state, 0, ~0u, common.placing));
  }
  if (state.phase == PLACED) state = repair(board, words, state, ~0u, common);
  if (threadIdx.x == 0) work.states[work.bands.zones] = state;
}

// Marks a stored band, or takes a stuck one back. See Band::flip_queen.
KERNEL(256, 4) flip_band(const BandWork work, Column* columns, u32 number, u64 offset) {
  const Band<Column, Index> band{work.bands, number, offset, 0, columns};
  const Team team(gridDim.x);
  auto flip = [](u32* set, u64 at) { atomicXor(set + at / 32, mask_of(at)); };
  EACH(row, team, band.height()) band.flip_queen(u32(row), flip);
  EACH(entry, team, work.bands.crowded[0]) flip(work.bands.taken, work.bands.crowded[1 + entry]);
}
