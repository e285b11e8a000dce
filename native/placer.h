// The rounds of kernels/place.h on a CPU.
//
// The slots are cut into segments, one to a thread, and each phase is one loop over a segment. A probe
// lists its claim, so that later phases pass over the slots that have none. The rows are not moved
// when they turn, and the slots are copied only in a round that fills a word.
//
// A SMALL board stays in the cache of one thread. A large one prefetches, heeds checkpoints, and may
// have many threads, which share its bits. As the words ascend and the rows lie in a band, a segment
// has a zone of diagonals to itself, and only claims outside it need atomics.
#ifndef GPUQUEENS_PLACER_H
#define GPUQUEENS_PLACER_H

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "avx2.h"
#include "machine.h"
#include "place.h"
#include "team.h"

struct alignas(64) Segment {
  u32 first = 0, end = 0;  // slots; its claims, and then its winners, are listed from `first` on
  u32 claims = 0, refilled = 0, filled = 0;
  u32 refilled_before = 0, filled_before = 0;
  std::vector<u32> outside, clashed;  // claims
};

// Words of memory for the slots and their spares.
inline u64 slot_memory(const Descent& plan) { return 6 * u64(plan.words + LANES); }

template <class B, bool SMALL, bool VECTORS>
class Placer {
 public:
  // There may be a thread for each of `segments`, if it then has `least_slots`.
  Placer(const B& board, u32* memory, Team& team, std::vector<Segment>& segments, u32 least_slots)
      : board_(board), slots_(memory, board.plan.words + LANES), spare_(memory + slot_memory(board.plan) / 2, board.plan.words + LANES),
        state_(first_state(board.plan)), team_(team), segments_(segments), least_slots_(greater(least_slots, LANES)) {}

  // Places until that stops paying, and lists the rows left as the board's suspects.
  State place() {
    const Descent& plan = board_.plan;
    cut();
    each([&](Segment& segment) { deal(segment); });
    while (still_placing(plan, state_)) play_round();
    state_ = after_placing(plan, state_);
    if (state_.phase == STUCK) return state_;
    for (u32 index = 0; index < state_.waiting; ++index) board_.suspects[index] = leftover(board_, slots_, state_, turn_, index);
    return state_;
  }

  Slots slots() const { return slots_; }

 private:
  static constexpr u32 AHEAD = 32;  // slots between a prefetch and its use
  static constexpr u32 PIECE = 1 << 15;  // slots between two checkpoints
  static constexpr u32 MARGIN = 512;  // bits at the edge of a zone, so that no two zones share a cache line

  // They are listed in the room of the spare slots.
  Claims claims_of(const Segment& segment) const {
    return {spare_.rows + segment.first, spare_.columns + segment.first, spare_.firsts + segment.first};
  }

  void cut() {
    parts_ = SMALL ? 1 : std::clamp(state_.live / least_slots_, 1u, u32(segments_.size()));
    for (u32 part = 0; part < parts(); ++part) {
      Share share((state_.live + LANES - 1) / LANES, part, parts());
      segments_[part].first = u32(share.first) * LANES;
      segments_[part].end = lesser(u32(share.end) * LANES, state_.live);
    }
  }

  u32 parts() const { return SMALL ? 1 : parts_; }

  template <class Phase> void each(const Phase& phase) {
    if constexpr (SMALL) phase(segments_[0]);
    else team_.run(parts_, [&](u32 part, u32) { built_for<VECTORS>([&] { phase(segments_[part]); }); });
  }

  template <class Loop> void in_pieces(u32 first, u32 end, const Loop& loop) {
    if constexpr (SMALL) {
      loop(first, end);
    } else {
      for (; first < end; first += PIECE) team_.checkpoint(), loop(first, lesser(first + PIECE, end));
    }
  }

  void play_round() {
    Round round(board_, state_);
    turn_ = wrapped(turn_ + round.turn, state_.live);
    if (VECTORS) std::memmove(slots_.rows + state_.live, slots_.rows, sizeof(u32) * LANES);  // for a load across the end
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
    if (refilled) {
      Scatter order = joining(board_, state_.rounds + 1, refilled);
      each([&](Segment& segment) { refill(segment, order); });
    }
    if (filled) each([&](Segment& segment) { close_up(segment); });
    state_ = after_round(state_, refilled, filled);
    if (filled) {
      std::swap(slots_, spare_);
      turn_ = 0;
      cut();
    }
    if (!SMALL) team_.set_progress(1 - double(state_.waiting) / board_.plan.free);
  }

  void deal(const Segment& segment) {
    const B board = board_;
    const Descent& plan = board.plan;
    u32 part = u32(&segment - segments_.data());
    Share words(plan.taken_words, part, parts());
    in_pieces(u32(words.first), u32(words.end), [&](u32 first, u32 end) {
      if (B::constrained) std::copy(plan.preset_taken + first, plan.preset_taken + end, board.taken + first);
      else std::fill(board.taken + first, board.taken + end, 0);
    });
    Share rows(B::constrained ? plan.n : 0, part, parts());
    for (u64 row = rows.first; row < rows.end; row += PIECE) {
      team_.checkpoint();
      std::copy_n(plan.preset_board + row, lesser<u64>(PIECE, rows.end - row), board.column + row);
    }
    Scatter order = joining(board, 0, plan.words);
    in_pieces(segment.first, segment.end, [&](u32 first, u32 end) {
      for (u32 slot = first; slot < end; ++slot) first_word(board, slots_, slot);
      scatter(order, first, end - first, slots_.rows + first);
      for (u32 slot = first; B::constrained && slot < end; ++slot) slots_.rows[slot] = board.real_row(slots_.rows[slot]);
    });
  }

  // The first loop has no branch, and so takes vectors.
  static void scatter(Scatter order, u32 first, u32 count, u32* into) {
    u32 largest = 0;
    for (u32 at = 0; at < count; ++at) largest = greater(largest, into[at] = order.step(first + at));
    if (largest < order.size) return;
    for (u32 at = 0; at < count; ++at) into[at] = order.inside(into[at]);
  }

  static void fetch(const B& board, u32 row, u32 column) {
    __builtin_prefetch(board.taken + board.sum(row, column) / 32);
    __builtin_prefetch(board.taken + board.difference(row, column) / 32);
  }

  void probe(Segment& segment, Round round) {
    const B board = board_;
    const Slots slots = slots_;
    const Claims claims = claims_of(segment);
    const u32 live = state_.live, turn = turn_;
    u64 count = 0;
    in_pieces(segment.first, segment.end, [&](u32 first, u32 end) {
#ifdef __x86_64__
      if constexpr (VECTORS && !B::constrained) {
        for (u32 slot = first; slot < end; slot += LANES) {
          if (!SMALL && slot + AHEAD + LANES <= live) {
            const u32* rows = slots.rows + wrapped(slot + AHEAD + turn, live);
            for (u32 lane = 0; lane < LANES; ++lane) fetch(board, rows[lane], slots.firsts[slot + AHEAD + lane]);
          }
          Claims next{claims.rows + count, claims.columns + count, claims.slots + count};
          count += avx2::probe(board, round, slots, slots.rows + wrapped(slot + turn, live), slot, end - slot, next);
        }
        return;
      }
#endif
      for (u32 slot = first; slot < end; ++slot) {
        if (!SMALL && slot + AHEAD < live) fetch(board, slots.rows[wrapped(slot + AHEAD + turn, live)], slots.firsts[slot + AHEAD]);
        u32 row = slots.rows[wrapped(slot + turn, live)], column = slots.firsts[slot];
        u32 options = options_of(board, row, column, slots.columns[slot]);
        claims.rows[count] = row;
        claims.columns[count] = column + round.pick(row, options);
        claims.slots[count] = slot;
        count += options != 0;
      }
    });
    segment.claims = u32(count);
  }

  // Each of these two returns whether the bit was set before.
  template <bool ATOMIC> static bool set(const B& board, typename B::Index at) {
    u32 *word = board.taken + at / 32, mask = mask_of(at);
    if (ATOMIC) return __atomic_fetch_or(word, mask, __ATOMIC_RELAXED) & mask;
    return std::exchange(*word, *word | mask) & mask;
  }

  template <bool ATOMIC> static bool clashes(const B& board, u32 row, u32 column) {
    bool first = set<ATOMIC>(board, board.sum(row, column)), second = set<ATOMIC>(board, board.difference(row, column));
    return first || second;
  }

  void clear(const B& board, u32 row, u32 column) const {
    for (auto at : {board.sum(row, column), board.difference(row, column)}) {
      if (parts() > 1) __atomic_fetch_and(board.taken + at / 32, ~mask_of(at), __ATOMIC_RELAXED);
      else board.taken[at / 32] &= ~mask_of(at);
    }
  }

  // Another thread may be clearing other bits of the word.
  static u32 held(const B& board, typename B::Index at) {
    return SMALL ? bit(board.taken, at) : __atomic_load_n(board.taken + at / 32, __ATOMIC_RELAXED) >> at % 32 & 1;
  }

  // A zone is the diagonals that cross the band's middle row between two columns.
  void claim(Segment& segment) {
    const B board = board_;
    const Claims claims = claims_of(segment);
    const bool zoned = parts() > 1;
    const u32 count = segment.claims;
    i64 middle = 0, left = 0, right = 0;
    if (zoned) {
      middle = board.real_row(joined(board.plan, state_) - 1 - state_.live / 2);
      left = i64(slots_.firsts[segment.first]) + MARGIN;
      right = slots_.firsts[segment.end - 1];
    }
    segment.clashed.clear();
    segment.outside.clear();
    in_pieces(0, count, [&](u32 first, u32 end) {
      for (u32 at = first; at < end; ++at) {
        if (!SMALL && at + AHEAD < count) fetch(board, claims.rows[at + AHEAD], claims.columns[at + AHEAD]);
        u32 row = claims.rows[at], column = claims.columns[at];
        i64 reach = std::abs(row - middle);
        if (zoned && (column - reach < left || column + reach >= right)) note(segment.outside, at);
        else if (clashes<false>(board, row, column)) note(segment.clashed, at);
      }
    });
  }

  __attribute__((noinline)) static void note(std::vector<u32>& list, u32 at) { list.push_back(at); }

  template <class Visit> void visit(const Segment& segment, const std::vector<u32>& list, const Visit& visit) {
    const B board = board_;
    const Claims claims = claims_of(segment);
    const u32 count = u32(list.size());
    in_pieces(0, count, [&](u32 first, u32 end) {
      for (u32 at = first; at < end; ++at) {
        if (!SMALL && at + AHEAD < count) fetch(board, claims.rows[list[at + AHEAD]], claims.columns[list[at + AHEAD]]);
        visit(board, list[at], claims.rows[list[at]], claims.columns[list[at]]);
      }
    });
  }

  void claim_outside(Segment& segment) {
    visit(segment, segment.outside, [&](const B& board, u32 at, u32 row, u32 column) {
      if (clashes<true>(board, row, column)) note(segment.clashed, at);
    });
  }

  void yield(const Segment& segment) {
    visit(segment, segment.clashed, [&](const B& board, u32, u32 row, u32 column) { clear(board, row, column); });
  }

  void settle(Segment& segment) {
    const B board = board_;
    const Slots slots = slots_;
    const Claims claims = claims_of(segment);
    const u32 count = segment.claims;
    const bool unopposed = SMALL && segment.clashed.empty();
    u32 won = 0;
    u64 refilled = 0;
    in_pieces(0, count, [&](u32 first, u32 end) {
      for (u32 at = first; at < end; ++at) {
        if (!SMALL && at + AHEAD < count) {
          fetch(board, claims.rows[at + AHEAD], claims.columns[at + AHEAD]);
          __builtin_prefetch(board.column + claims.rows[at + AHEAD], 1);
        }
        u32 row = claims.rows[at], column = claims.columns[at], slot = claims.slots[at];
        if (!unopposed && !(held(board, board.sum(row, column)) & held(board, board.difference(row, column)))) {
          clear(board, row, column);
          continue;
        }
        board.column[row] = column;
        u32 others = slots.columns[slot] ^= 1u << (column - slots.firsts[slot]);
        claims.slots[refilled] = slot;
        refilled += others != 0;
        won += 1;
      }
    });
    segment.refilled = u32(refilled);
    segment.filled = won - segment.refilled;
  }

  void refill(const Segment& segment, Scatter order) {
    const B board = board_;
    const Claims claims = claims_of(segment);
    const u32 live = state_.live, turn = turn_, fresh = joined(board.plan, state_);
    u32* rows = slots_.rows;
    in_pieces(0, segment.refilled, [&](u32 first, u32 end) {
      scatter(order, segment.refilled_before + first, end - first, claims.rows);
      for (u32 at = first; at < end; ++at) rows[wrapped(claims.slots[at] + turn, live)] = board.real_row(fresh + claims.rows[at - first]);
    });
  }

  void close_up(const Segment& segment) {
    const Slots from = slots_, to = spare_;
    const u32 live = state_.live, turn = turn_;
    // Every slot is copied, and a full one is then overwritten. The last ones would land in the next segment.
    u32 last = segment.end;
    while (last > segment.first && !from.columns[last - 1]) --last;
    u64 at = segment.first - segment.filled_before;
    in_pieces(segment.first, last, [&](u32 first, u32 end) {
      for (u32 slot = first; slot < end; ++slot) {
        u32 columns = from.columns[slot];
        to.firsts[at] = from.firsts[slot];
        to.columns[at] = columns;
        to.rows[at] = from.rows[wrapped(slot + turn, live)];
        at += columns != 0;
      }
    });
  }

  const B board_;
  Slots slots_, spare_;
  State state_;
  u32 turn_ = 0;  // slot s holds the row at s + turn_
  Team& team_;
  std::vector<Segment>& segments_;
  u32 least_slots_, parts_ = 1;
};

#endif
