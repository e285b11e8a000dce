// Fills a queue with shuffled rows, ready for the rounds of placer.h.
#ifndef GPUQUEENS_QUEUE_H
#define GPUQUEENS_QUEUE_H

#include "probes.h"
#include "rng.h"
#include "team.h"

constexpr u32 QUEUE_PADDING = 4 * LANES;  // how many entries past the end of a queue may be overwritten

// Writes row(x) to the queue for `count` elements x of a shuffle, from index `first` on. The inner loops are written so
// that the compiler vectorises them.
template <class Row>
void fill_queue(const Scatter order, u32 first, u32 count, u32* queue, Team& team, const Row& row) {
  constexpr u32 CHUNK = 1 << 10;
  const bool exact = order.grid_rows << order.shift == order.size;
  for (u32 done = 0; done < count; done += lesser(CHUNK, count - done)) {
    if (done / CHUNK % 256 == 255) team.checkpoint();
    const u32 size = lesser(CHUNK, count - done), whole = (size + LANES - 1) / LANES * LANES;
    u32* places = queue + done;
    for (u32 at = 0; at < whole; ++at) places[at] = order.step(first + done + at);
    for (u32 at = 0; !exact && at < size; at += LANES) {
      u32 largest = 0;
#pragma GCC unroll 1
      for (u64 lane = 0; lane < LANES; ++lane) largest = greater(largest, places[at + lane]);
      for (u32 lane = 0; largest >= order.size && lane < lesser(LANES, size - at); ++lane) {
        places[at + lane] = order.inside(places[at + lane]);
      }
    }
    for (u32 at = 0; at < whole; ++at) places[at] = row(places[at]);
  }
}

#endif
