// Places one band of a large board; see kernels/bands.h. A thread takes one zone at a time.
#include "bands.h"

#include <vector>

#include "calls.h"
#include "placer.h"
#include "queue.h"
#include "repairer.h"

namespace {

// Rows that have no queen yet, and the words that still have a free column.
template <class Offset> struct Unplaced {
  std::vector<u32> rows, columns;
  std::vector<Offset> offsets;

  WordList<u64, Offset> words() { return {columns.data(), 0, offsets.data()}; }
  State state() const { return first_state(u32(rows.size()), u32(columns.size())); }

  // Adds the rows and words that a placement has left over.
  template <class Words> void add(const u32* queue, const Words& words, const State& state) {
    rows.insert(rows.end(), queue, queue + state.waiting);
    columns.insert(columns.end(), words.columns, words.columns + state.live);
    for (u32 word = 0; word < state.live; ++word) offsets.push_back(words.first(word));
  }
};

// Places a zone's rows, and adds those left over to `left`. Returns false if the zone is stuck. `work` is scratch
// memory, which is reused from zone to zone.
template <bool VECTORS, class Column>
bool place_zone(const Band<Column>& band, u32 index, Unplaced<u32>& work, Unplaced<u64>& left, Team& team) {
  const Zone zone = band.zone(index);
  const auto board = band.board(zone.key, nullptr);
  work.rows.resize(zone.rows + QUEUE_PADDING);
  fill_queue(band.shuffle(), zone.first, zone.rows, work.rows.data(), team, [](u32 row) { return row; });
  auto place = [&](auto words, u32 live) {
    Placer<true, VECTORS, decltype(board), decltype(words)> placer(board, words, band.height(), team);
    return placer.place(work.rows.data(), first_state(zone.rows, live), band.spared());
  };
  if (!band.last()) return !place(zone.run, zone.words).waiting;

  const u32 room = lesser(zone.rows, zone.words) + 2 * LANES;  // the zone has as many free columns as rows
  work.columns.resize(room), work.offsets.resize(room);
  const WordList<u64> words{work.columns.data() + LANES, zone.run.left, work.offsets.data() + LANES};
  u32 live = 0;
  for (u32 word = 0; word < zone.words; ++word) {
    words.columns[live] = zone.run.columns[word], words.offsets[live] = zone.run.offset(word);
    live += zone.run.columns[word] != 0;
  }
  const State state = place(words, live);
  left.add(work.rows.data(), words, state);
  return state.waiting <= band.spared();
}

// Places the rows that the zones of the last band have left, and repairs the band.
template <class Column> State finish(const Band<Column>& band, std::vector<Unplaced<u64>>& zones, Team& team) {
  Unplaced<u64> all;
  for (Unplaced<u64>& zone : zones) all.add(zone.rows.data(), zone.words(), zone.state());
  const Descent& plan = band.bands.plan;
  std::vector<u32> suspects(plan.suspect_capacity);
  const auto board = band.board(band.key, suspects.data());
  Placer<true, false, decltype(board), WordList<u64, u64>> placer(board, all.words(), band.height(), team);
  const State state = after_placing(plan, placer.place(all.rows.data(), all.state(), 0));
  if (state.phase == STUCK) return state;
  std::copy_n(all.rows.begin(), state.waiting, suspects.begin());
  return repair(board, all.words(), state, team,
                [&](Step step) { return best_partner(board, step.row, step.origin, 0, 1); });
}

}  // namespace

template <class Column>
void search_band(const Band<Column>& band, State* state, const Tuning& tuning, const Tick& tick) {
  const u32 zones = band.bands.zones;
  Team team(threads_for(lesser(tuning.threads, zones / 2), 15.0 * band.height()), tick);
  std::vector<Unplaced<u32>> works(team.size());
  std::vector<Unplaced<u64>> left(zones);
  std::atomic<bool> stuck{false};
  std::vector<std::atomic<bool>> done(zones);
  // Threads take the even zones and then the odd ones, in order. An odd zone waits only for its two neighbours.
  team.run(zones, [&](u32 item, u32 member) {
    team.set_progress(double(item) / zones);
    const u32 zone = 2 * item < zones ? 2 * item : 2 * item - zones + 1;
    while (zone % 2 && !(done[zone - 1] && (zone + 1 == zones || done[zone + 1]))) {
      team.checkpoint(), std::this_thread::yield();
    }
    const bool vectors = band.zone(zone).words <= WIDEST_IN_VECTORS / 32;
    if (!tuned(vectors, [&](auto built) { return place_zone<built()>(band, zone, works[member], left[zone], team); })) {
      stuck = true;
    }
    done[zone] = true;
  });
  *state = first_state(0, 0);
  if (band.last() && !stuck) *state = tuned([&] { return finish(band, left, team); });
  else state->phase = stuck ? STUCK : SOLVED;
}

// One thread does this. The queens are not sorted by column, so threads would write to the same words, and the time
// goes into cache misses anyway.
template <class Column> void flip_band(const Band<Column>& band, const Tuning&, const Tick& tick) {
  constexpr u32 AHEAD = 16;
  Team team(1, tick);
  auto fetch = [](u32* set, u64 at) { prefetch(set + at / 32); };
  auto flip = [](u32* set, u64 at) { set[at / 32] ^= mask_of(at); };
  for (u32 row = 0, height = band.height(); row < height; ++row) {
    if (row % (1 << 16) == 0) team.checkpoint();
    if (row + AHEAD < height) band.flip_queen(row + AHEAD, fetch);
    band.flip_queen(row, flip);
  }
  for (u64 entry = band.bands.crowded[0]; entry; --entry) flip(band.bands.taken, band.bands.crowded[entry]);
}

template void search_band(const Band<u32>&, State*, const Tuning&, const Tick&);
template void search_band(const Band<u64>&, State*, const Tuning&, const Tick&);
template void flip_band(const Band<u32>&, const Tuning&, const Tick&);
template void flip_band(const Band<u64>&, const Tuning&, const Tick&);
