// Makes the steps of the complete search, which gpuqueens/method/branching.py defines. Each stack is worked on by one
// thread. gpuqueens/backends/numpy/branch.py is the NumPy twin.
#include <algorithm>
#include <cstring>

#include "calls.h"
#include "machine.h"
#include "rng.h"

namespace {

constexpr u16 FILLED = 0xFFFF, ONE_SQUARE = 256;
constexpr u32 AT_ONCE = 4;

// One stack of frames. WIDTH equals round.width, and is a constant so that the loops over lines unroll.
template <u32 WIDTH> class Stack {
 public:
  Stack(const BranchRound& round, u32 place) : round_(round), place_(place), slot_(round.running[place]) {}

  void run() {
    const u32 bottom = round_.bottom[slot_];
    u32 top = round_.top[slot_], found = 0;
    for (u32 step = 0; step < round_.steps && top > bottom; ++step) {
      const u64 frame = u64(slot_) * (round_.rows + 1) + top - 1;
      u64* bitset = round_.bitsets + frame * round_.words;
      u16* entries = round_.entries + frame * WIDTH;
      const u32 least = least_of(entries);
      if (least < ONE_SQUARE) {
        ++round_.dead_ends[u64(place_) * WIDTH + least];
        --top;
      } else if (least < 2 * ONE_SQUARE) {
        place(bitset, entries, square_of(bitset, least & 255, 0));
      } else if (least != FILLED) {
        branch(bitset, entries);
        ++top;
      } else {
        if (round_.room) {
          std::copy_n(bitset, round_.words, round_.solutions + (u64(place_) * round_.room + found) * round_.words);
        }
        --top;
        if (++found == round_.room) break;
      }
    }
    round_.top[slot_] = top;
    round_.found[place_] = found;
  }

 private:
  const u64* mask(u32 line) const { return round_.masks + u64(line) * round_.words; }

  u32 least_of(const u16* entries) const {
    u16 least = FILLED;
    for (u32 line = 0; line < WIDTH; ++line) least = lesser(least, entries[line]);
    return least;
  }

  // Returns the line with the highest weight / squares^2. Positive floats order as their bits do, so the scores are
  // compared as integers, with the low byte replaced by the line's number.
  u32 heaviest(const u16* entries) const {
    const float* weights = round_.weights + u64(round_.search[slot_]) * WIDTH;
    int best = 0;  // signed, because vectors convert and compare signed numbers directly
    for (u32 line = 0; line < WIDTH; ++line) {
      const u32 entry = entries[line], left = entry >> 8;
      const float score = weights[line] / float(int(left * left));
      u32 key = 0;
      std::memcpy(&key, &score, sizeof key);
      best = greater(best, int(((key | 255u) ^ (entry & 255u)) & -u32(left != 255)));
    }
    return 255 - u32(best) % 256;
  }

  u32 square_of(const u64* bitset, u32 line, u32 skipped) const {
    for (u32 word = 0;; ++word) {
      for (u64 bits = bitset[word] & mask(line)[word]; bits; bits &= bits - 1) {
        if (skipped-- == 0) return 64 * word + __builtin_ctzll(bits);
      }
    }
  }

  void strike(u16* entries, u32 square) const {
    entries[round_.lines[4 * u64(square)]] -= ONE_SQUARE;
    entries[round_.lines[4 * u64(square) + 1]] -= ONE_SQUARE;
  }

  void branch(u64* bitset, u16* entries) {
    const u32 line = heaviest(entries);
    const u64 bits = round_.bits[slot_] = mix64(round_.bits[slot_] + 1);
    const u32 square = square_of(bitset, line, below(bits, entries[line] >> 8));
    std::copy_n(bitset, round_.words, bitset + round_.words);
    std::copy_n(entries, WIDTH, entries + WIDTH);
    bitset[square / 64] ^= 1ull << square % 64;
    strike(entries, square);
    place(bitset + round_.words, entries + WIDTH, square);
  }

  void place(u64* bitset, u16* entries, u32 square) {
    const u32* own = round_.lines + 4 * u64(square);
    const u64 *row = mask(own[0]), *column = mask(own[1]), *rising = mask(own[2]), *falling = mask(own[3]);
    bitset[square / 64] ^= 1ull << square % 64;
    // Most words lose one square or none, unpredictably. So the first few of each word are listed without a branch.
    u16* end = lost_;
    for (u32 word = 0, words = round_.words; word < words; ++word) {
      u64 lost = bitset[word] & (row[word] | column[word] | rising[word] | falling[word]);
      bitset[word] ^= lost;
      u16* at = end;
      end += __builtin_popcountll(lost);
      do {
        for (u32 more = 0; more < AT_ONCE; ++more, lost &= lost - 1) {
          *at++ = u16(64 * word + __builtin_ctzll(lost | 1ull << 63));
        }
      } while (lost);
    }
    for (const u16* at = lost_; at < end; ++at) strike(entries, *at);
    bitset[square / 64] ^= 1ull << square % 64;
    entries[own[0]] = entries[own[1]] = FILLED;
  }

  const BranchRound round_;
  u32 place_, slot_;
  u16 lost_[2 * WIDTH + AT_ONCE];  // a queen attacks fewer squares than four lines hold
};

template <u32 WIDTH> void run_stack(const BranchRound& round, u32 place) {
  tuned([&] { Stack<WIDTH>(round, place).run(); });
}

}  // namespace

void play_round(const BranchRound& round, const Tuning& tuning, const Tick& tick) {
  const u32 group = 8, items = (round.count + group - 1) / group;
  const auto run = round.width == 32    ? run_stack<32>
                   : round.width == 64  ? run_stack<64>
                   : round.width == 128 ? run_stack<128>
                                        : run_stack<256>;
  Team team(threads_for(lesser(tuning.threads, items), 20.0 * round.count * round.steps), tick);
  team.run(items, [&](u32 item, u32) {
    team.checkpoint();
    for (u32 place = item * group; place < lesser((item + 1) * group, round.count); ++place) run(round, place);
  });
}
