// The rounds of kernels/place.h on a CPU.
//
// The slots are cut into segments, one to a thread, and each phase is one loop over a segment, a group
// of lanes.h at a time. A probe lists its claim, so that later phases pass over the slots that have none.
// Nine claims in ten win, so each takes its column and is written to the board at once. A loser gives the
// column back, and its row is written again when it is placed.
//
// A SMALL board stays in the cache of one thread. A large one prefetches, heeds checkpoints, and may
// have many threads, which share its bits. As the words ascend and the rows lie in a band, a segment
// has a zone of diagonals to itself, and only claims outside it need atomics.
#ifndef GPUQUEENS_PLACER_H
#define GPUQUEENS_PLACER_H

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanes_avx2.h"
#include "machine.h"
#include "team.h"

struct alignas(64) Segment {
  u32 first = 0, end = 0;  // slots; its claims are listed from `first` on
  u32 claims = 0, refilled = 0, filled = 0;
  u32 refilled_before = 0, filled_before = 0;
  std::vector<u32> outside, clashed;  // claims
  std::vector<Queen> lost;
};

// Words of memory for the slots, their spares, and a mask of winners for each group.
inline u64 slot_room(const Descent& plan) { return (u64(plan.words) / LANES + 3) * LANES; }
inline u64 slot_memory(const Descent& plan) { return 6 * slot_room(plan) + slot_room(plan) / LANES / 4 + 1; }

template <class B, bool SMALL, bool VECTORS>
class Placer {
 public:
  // There may be a thread for each of `segments`, if it then has `least_slots`.
  Placer(const B& board, u32* memory, Team& team, std::vector<Segment>& segments, u32 least_slots)
      : board_(board), slots_(memory, slot_room(board.plan)), spare_(memory + 3 * slot_room(board.plan), slot_room(board.plan)),
        winners_(reinterpret_cast<u8*>(memory + 6 * slot_room(board.plan))), state_(first_state(board.plan)), team_(team),
        segments_(segments), least_slots_(greater(least_slots, LANES)) {}

  // Places until that stops paying, and lists the rows left as the board's suspects.
  State place() {
    const Descent& plan = board_.plan;
    cut();
    each([&](Segment& segment) { deal(segment); });
    while (still_placing(plan, state_)) play_round();
    state_ = after_placing(plan, state_);
    if (state_.phase == STUCK) return state_;
    if (plan.idle_rounds) {
      for (u32 index = 0; index < state_.waiting; ++index) board_.suspects[index] = leftover(board_, slots_, state_, index);
    } else {
      shuffle_all_rows();
    }
    return state_;
  }

  Slots slots() const { return slots_; }

 private:
  using Group = std::conditional_t<VECTORS, Vectors, Scalars>;

  static constexpr u32 AHEAD = 64;  // slots between a prefetch and its use
  static constexpr u32 PIECE = 1u << 10;  // slots whose fresh rows are shuffled at once
  static constexpr u32 PIECES = 64;  // between two checkpoints
  static constexpr u32 MARGIN = 512;  // bits at the edge of a zone, so that no two zones share a cache line
  static constexpr u32 CACHED_SLOTS = 1u << 17;

  // They are listed in the room of the spare slots.
  Claims claims_of(const Segment& segment) const { return Claims{spare_.rows, spare_.columns, spare_.firsts} + segment.first; }

  u32 parts() const { return SMALL ? 1 : parts_; }

  void cut() {
    parts_ = SMALL ? 1 : std::clamp(state_.live / least_slots_, 1u, u32(segments_.size()));
    for (u32 part = 0; part < parts(); ++part) {
      Share share((state_.live + LANES - 1) / LANES, part, parts());
      segments_[part].first = u32(share.first) * LANES;
      segments_[part].end = lesser(u32(share.end) * LANES, state_.live);
    }
  }

  template <class Phase> void each(const Phase& phase) {
    if constexpr (SMALL) phase(segments_[0]);
    else team_.run(parts_, [&](u32 part, u32) { built_for<VECTORS>([&] { phase(segments_[part]); }); });
  }

  template <class Loop> void in_pieces(u32 first, u32 end, const Loop& loop) {
    for (u32 pieces = 1; first < end; first += PIECE, ++pieces) {
      if (!SMALL && pieces % PIECES == 0) team_.checkpoint();
      loop(first, lesser(first + PIECE, end));
    }
  }

  // Calls visit(first, count) for each group. A large board's whole groups get a loop of their own.
  template <class Visit> void in_groups(u32 first, u32 end, const Visit& visit) {
    if constexpr (SMALL) {
      for (; first < end; first += LANES) visit(first, lesser(LANES, end - first));
    } else {
      in_pieces(first, end, [&](u32 at, u32 stop) {
        for (; at + LANES <= stop; at += LANES) visit(at, LANES);
        if (at < stop) visit(at, stop - at);
      });
    }
  }

  void play_round() {
    const Round round(board_, state_);
    std::memmove(slots_.rows + state_.live, slots_.rows, sizeof(u32) * LANES);  // for the group that turns past the end
    each([&](Segment& segment) { probe(segment, round); });
    each([&](Segment& segment) { claim(segment); });
    if (parts() > 1) each([&](Segment& segment) { claim_outside(segment); });
    each([&](Segment& segment) { yield(segment); });
    each([&](Segment& segment) { settle(segment); });

    u32 refilled = 0, filled = 0;
    for (u32 part = 0; part < parts(); ++part) {
      Segment& segment = segments_[part];
      segment.refilled_before = std::exchange(refilled, refilled + segment.refilled);
      segment.filled_before = std::exchange(filled, filled + segment.filled);
    }
    const Scatter order = joining(board_, state_.rounds + 1, refilled);
    each([&](Segment& segment) { close(segment, round.turn, order, filled != 0); });
    state_ = after_round(state_, refilled, filled);
    if (filled) {
      std::swap(slots_, spare_);
      cut();
    } else {
      std::swap(slots_.rows, spare_.rows);
    }
    if (!SMALL) team_.set_progress(1 - double(state_.waiting) / board_.plan.free);
  }

  void deal(const Segment& segment) {
    const B board = board_;
    const Descent& plan = board.plan;
    const u32 part = u32(&segment - segments_.data());
    const Share words(plan.taken_words, part, parts()), rows(B::constrained ? plan.n : 0, part, parts());
    in_pieces(u32(words.first), u32(words.end), [&](u32 first, u32 end) {
      if (B::constrained) std::copy(plan.preset_taken + first, plan.preset_taken + end, board.taken + first);
      else std::fill(board.taken + first, board.taken + end, 0);
    });
    for (u64 row = rows.first, step = u64(PIECE) * PIECES; row < rows.end; row += step) {
      team_.checkpoint();
      std::copy_n(plan.preset_board + row, lesser(step, rows.end - row), board.column + row);
    }
    const Scatter order = joining(board, 0, plan.words);
    in_pieces(segment.first, segment.end, [&](u32 first, u32 end) {
      Fresh fresh;
      join(order, first, end - first, 0, fresh);
      for (u32 slot = first; slot < end; ++slot) first_word(board, slots_, slot), slots_.rows[slot] = fresh[slot - first];
    });
  }

  // What `leftover` gives where nothing is placed, a stage at a time.
  void shuffle_all_rows() {
    const u32 size = state_.waiting;
    u32* rows = board_.suspects;
    std::iota(rows, rows + size, 0);
    for (u32 stage = 0; stage < SHUFFLE_STAGES; ++stage) {
      const u64 bits = draw(board_.key, stage, SHUFFLE);
      for (u32 index = 0; index < size; ++index) rows[index] = swapped_or_not(size, bits, rows[index]);
    }
    for (u32 index = 0; index < size; ++index) rows[index] = board_.real_row(rows[index]);
  }

  using Fresh = std::array<u32, PIECE + LANES>;

  // The rows that join at places `first` on. The inner loop has no branch, and so takes vectors.
  void join(Scatter order, u32 first, u32 count, u32 joined, Fresh& rows) const {
    for (u32 at = 0; at < count; at += LANES) {
      std::array<u32, LANES> past;
#pragma GCC unroll 1
      for (u32 lane = 0; lane < LANES; ++lane) {
        u32 place = order.step(first + at + lane);
        past[lane] = place >= order.size;
        rows[u64(at) + lane] = joined + place;
      }
      for (u32 mask = Group::nonzero(past.data(), lesser(LANES, count - at)); mask; mask &= mask - 1) {
        u32& row = rows[at + lowest_bit(mask)];
        row = joined + order.inside(row - joined);
      }
    }
    for (u32 at = 0; B::constrained && at < count; ++at) rows[at] = board_.real_row(rows[at]);
  }

  static void fetch(const B& board, u32 row, u32 column) {
    prefetch(board.taken + board.sum(row, column) / 32);
    prefetch(board.taken + board.difference(row, column) / 32);
  }

  static void fetch_group(const B& board, const u32* rows, const u32* columns) {
    for (u32 lane = 0; lane < LANES; ++lane) fetch(board, rows[lane], columns[lane]);
  }

  // Whether the diagonals in use are too many, or too far apart, to be in a core's own cache.
  bool far() const { return !SMALL && (state_.live > CACHED_SLOTS || state_.live < board_.n / 64); }

  void probe(Segment& segment, Round round) {
    const B board = board_;
    const Slots slots = slots_;
    const Claims claims = claims_of(segment);
    const bool fetching = far();
    const u32 live = state_.live, end = segment.end;
    u8* winners = winners_;
    u64 listed = 0;
    in_groups(segment.first, end, [&](u32 slot, u32 count) {
      if (fetching && slot + AHEAD + LANES <= end) fetch_group(board, slots.rows + wrapped(slot + AHEAD + round.turn, live), slots.firsts + slot + AHEAD);
      u32 mask = Group::probe(board, round, slots, slots.rows + wrapped(slot + round.turn, live), slot, count, claims + listed);
      winners[slot / LANES] = u8(mask);
      listed += count_bits(mask);
    });
    segment.claims = u32(listed);
  }

  // Returns non-zero if the bit was set before.
  template <bool ATOMIC> static u32 set(const B& board, u64 at) {
    u32 *word = board.taken + at / 32, mask = mask_of(at);
    return (ATOMIC ? __atomic_fetch_or(word, mask, __ATOMIC_RELAXED) : std::exchange(*word, *word | mask)) & mask;
  }

  template <bool ATOMIC> static void take(const B& board, Segment& segment, Claims claims, u32 at) {
    const u32 row = claims.rows[at], column = claims.columns[at];
    if (SMALL) board.column[row] = column;
    if (__builtin_expect(set<ATOMIC>(board, board.sum(row, column)) | set<ATOMIC>(board, board.difference(row, column)), 0)) {
      segment.clashed.push_back(at);
    }
  }

  void clear(const B& board, u32 row, u32 column) const {
    for (u64 at : {board.sum(row, column), board.difference(row, column)}) {
      if (parts() > 1) __atomic_fetch_and(board.taken + at / 32, ~mask_of(at), __ATOMIC_RELAXED);
      else board.taken[at / 32] &= ~mask_of(at);
    }
  }

  void claim(Segment& segment) {
    const B board = board_;
    const Claims claims = claims_of(segment);
    const u32 end = segment.claims;
    segment.clashed.clear();
    if constexpr (SMALL) {
      for (u32 at = 0; at < end; ++at) take<false>(board, segment, claims, at);
    } else {
      const bool zoned = parts() > 1, fetching = far();
      const u32 left = slots_.firsts[segment.first], right = slots_.firsts[segment.end - 1];
      const Zone zone{board.real_row(joined(board.plan, state_) - 1 - state_.live / 2), left + lesser(MARGIN, right - left), right};
      segment.outside.clear();
      in_groups(0, end, [&](u32 at, u32 count) {
        if (fetching && at + AHEAD + LANES <= end) fetch_group(board, claims.rows + at + AHEAD, claims.columns + at + AHEAD);
        if (u32 outside = zoned ? Group::outside(zone, claims + at, count) : 0) {
          for (u32 lane = 0; lane < count; ++lane) {
            if (outside >> lane & 1) segment.outside.push_back(at + lane);
            else take<false>(board, segment, claims, at + lane);
          }
        } else {
          for (u32 lane = 0; lane < count; ++lane) take<false>(board, segment, claims, at + lane);
        }
      });
      in_pieces(0, end, [&](u32 first, u32 stop) {  // apart, or the board would crowd the diagonals out of the cache
        for (u32 at = first; at < stop; ++at) {
          if (at + AHEAD < end) prefetch(board.column + claims.rows[at + AHEAD]);
          board.column[claims.rows[at]] = claims.columns[at];
        }
      });
    }
  }

  // Calls visit(i) for each of `count` scattered queens, which queen(i) gives.
  template <class Find, class Visit> void each_scattered(const B& board, u64 count, const Find& queen, const Visit& visit) {
    in_pieces(0, u32(count), [&](u32 first, u32 end) {
      for (u32 at = first; at < end; ++at) {
        if (!SMALL && at + AHEAD / 4 < count) {
          const Queen coming = queen(at + AHEAD / 4);
          fetch(board, coming.row, coming.column);
        }
        visit(at);
      }
    });
  }

  static auto queens_of(Claims claims, const std::vector<u32>& list) {
    return [claims, &list](u32 at) { return Queen{claims.rows[list[at]], claims.columns[list[at]]}; };
  }

  void claim_outside(Segment& segment) {
    const B board = board_;
    const Claims claims = claims_of(segment);
    const auto& list = segment.outside;
    each_scattered(board, list.size(), queens_of(claims, list), [&](u32 at) { take<true>(board, segment, claims, list[at]); });
  }

  template <class Find> void clear_all(u64 count, const Find& queen) {
    const B board = board_;
    each_scattered(board, count, queen, [&](u32 at) { clear(board, queen(at).row, queen(at).column); });
  }

  void yield(const Segment& segment) { clear_all(segment.clashed.size(), queens_of(claims_of(segment), segment.clashed)); }

  // While other threads read the bits, a loser's wait until `close`.
  void settle(Segment& segment) {
    const B board = board_;
    const Slots slots = slots_;
    const Claims claims = claims_of(segment);
    const bool fetching = far();
    const u32 end = parts() == 1 && segment.clashed.empty() ? 0 : segment.claims;
    u8* winners = winners_;
    u32 won = segment.claims;
    segment.lost.clear();
    in_pieces(0, end, [&](u32 first, u32 stop) {
      std::array<u32, PIECE + LANES> losers;
      u32 lost = 0;
      for (u32 at = first; at < stop; at += LANES) {
        if (fetching && at + AHEAD + LANES <= end) fetch_group(board, claims.rows + at + AHEAD, claims.columns + at + AHEAD);
        const u32 mask = Group::losers(board, claims + at, lesser(LANES, stop - at));
        Group::list(losers.data() + lost, at, mask);
        lost += count_bits(mask);
      }
      for (u32 at = 0; at < lost; ++at) {
        const u32 row = claims.rows[losers[at]], column = claims.columns[losers[at]], slot = claims.slots[losers[at]];
        slots.columns[slot] ^= 1u << (column - slots.firsts[slot]);
        winners[slot / LANES] ^= u8(1u << slot % LANES);
        if (parts() > 1) segment.lost.push_back({row, column});
        else clear(board, row, column);
      }
      won -= lost;
    });
    // From here on, the masks hold the winners whose word is not full.
    u32 refilled = 0;
    in_groups(segment.first, segment.end, [&](u32 slot, u32 count) {
      refilled += count_bits(winners[slot / LANES] &= u8(Group::nonzero(slots.columns + slot, count)));
    });
    segment.refilled = refilled;
    segment.filled = won - refilled;
  }

  // Writes the rows in their turned order to the spare slots, and the words too if any goes.
  void close(const Segment& segment, u32 turn, Scatter order, bool closing_up) {
    if (!SMALL) clear_all(segment.lost.size(), [&](u32 at) { return segment.lost[at]; });
    const Slots from = slots_, to = spare_;
    const u32 live = state_.live, base = joined(board_.plan, state_), limit = segment.end - segment.filled_before - segment.filled;
    const u8* winners = winners_;
    u32 refilled = segment.refilled_before, place = segment.first - segment.filled_before;
    in_pieces(segment.first, segment.end, [&](u32 first, u32 end) {
      u32 count = 0;
      for (u32 slot = first; slot < end; slot += LANES) count += count_bits(winners[slot / LANES]);
      Fresh fresh;
      join(order, std::exchange(refilled, refilled + count), count, base, fresh);
      const u32* next = fresh.data();
      for (u32 slot = first; slot < end; slot += LANES) {
        const u32 mask = winners[slot / LANES], lanes = lesser(LANES, end - slot);
        std::array<u32, LANES> rows;
        Group::refill(closing_up ? rows.data() : to.rows + slot, from.rows + wrapped(slot + turn, live), mask, next, lanes);
        next += count_bits(mask);
        if (!closing_up) continue;
        const u32 kept = Group::nonzero(from.columns + slot, lanes);
        auto pack = [&](auto group) {
          group.pack(to.firsts + place, from.firsts + slot, kept);
          group.pack(to.columns + place, from.columns + slot, kept);
          group.pack(to.rows + place, rows.data(), kept);
        };
        if (SMALL || place + LANES <= limit) pack(Group());
        else pack(Scalars());  // a vector would reach into the next segment
        place += count_bits(kept);
      }
    });
  }

  const B board_;
  Slots slots_, spare_;
  u8* winners_;
  State state_;
  Team& team_;
  std::vector<Segment>& segments_;
  u32 least_slots_, parts_ = 1;
};

#endif
