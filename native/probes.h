// The loops over a wave's slots that only read the diagonals. OneByOne is portable, and InVectors uses AVX2 to take
// eight slots at a time.
#ifndef GPUQUEENS_PROBES_H
#define GPUQUEENS_PROBES_H

#include <array>

#include "avx2.h"
#include "machine.h"
#include "place.h"

constexpr u32 LANES = 8;  // a vector may touch this many entries beyond either end of a queue or a list of words
// the most columns, and rows, whose diagonals can be numbered in a 32-bit lane
constexpr u32 WIDEST_IN_VECTORS = (1u << 31) - 64;

// The diagonals that cross some rows and columns. Columns are counted from `left`, so that Offset can be a narrow type.
template <class Offset> struct Window {
  u32 *sums, *differences;
  Offset first_sum, first_difference;

  template <class B> Window(const B& board, u64 left, u32 height) {
    const u64 sum = board.sum(0, left), difference = board.difference(height - 1, left);
    sums = board.taken + sum / 32, first_sum = sum % 32;
    differences = board.taken + difference / 32, first_difference = difference % 32 + (height - 1);
  }

  Offset sum(u32 row, Offset column) const { return first_sum + row + column; }
  Offset difference(u32 row, Offset column) const { return first_difference - row + column; }
};

// What the probes of a wave find: the claims, and the rows that found no option (`losers`). Both are in slot order.
template <class Offset> struct Wave {
  // The padding also keeps any two lists from lying a multiple of 4 KB apart, where they would alias in the cache.
  template <class T> using List = std::array<T, MOST_WAVE_SLOTS + 2 * LANES>;

  List<Offset> columns, sums, differences;  // as a Window counts them
  List<u32> rows, slots;
  List<u32> losers;
  bool filled;  // whether a claim has taken the last free column of a listed word
};

struct OneByOne {
  using Offset = u64;

  // Probes the slots from `first` to `end`, and returns the number of claims. Each claim's column is removed from its
  // word at once, as if the claim will win.
  template <bool FAR, class B, class Words>
  static u32 probe(const B board, const Window<u64> window, const Words words, const Round<Words> round,
                   const u32* rows, u32 first, u32 end, Wave<u64>& wave) {
    constexpr u32 AHEAD = 24;  // slots between a prefetch and its use
    u32 claims = 0, fewest = 1;
    for (u32 slot = first; slot < end; ++slot) {
      if (FAR && slot + AHEAD < round.slots) {
        const u64 column = words.first(round.word(slot + AHEAD));
        prefetch(board.taken + board.sum(rows[slot + AHEAD], column) / 32);
        prefetch(board.taken + board.difference(rows[slot + AHEAD], column) / 32);
      }
      const u32 row = rows[slot], word = round.word(slot);
      const u32 options = options_of(board, row, words.first(word), words.columns[word]),
                pick = round.pick(row, options);
      fewest = lesser(fewest, words.columns[word] ^= options & 1u << pick);
      const u64 column = wave.columns[claims] = u64(words.offset(word)) + pick;
      wave.sums[claims] = window.sum(row, column), wave.differences[claims] = window.difference(row, column);
      wave.rows[claims] = wave.losers[slot - first - claims] = row;
      wave.slots[claims] = slot;
      claims += options != 0;
    }
    wave.filled |= fewest == 0;
    return claims;
  }

  // Lists the claims that no longer hold both their diagonals, and returns their number.
  static u32 list_lost(const Window<u64> window, const Wave<u64>& wave, u32 count, u32* list) {
    u32 lost = 0;
    for (u32 at = 0; at < count; ++at) {
      list[lost] = at;
      lost += 1 ^ (bit(window.sums, wave.sums[at]) & bit(window.differences, wave.differences[at]));
    }
    return lost;
  }
};

#ifndef __x86_64__
using InVectors = OneByOne;
#else
// The same loops in AVX2. They ignore blocked squares, so a problem that has any must use OneByOne.
class InVectors {
 public:
  using Offset = u32;
  static constexpr u32 FEW_CLASHES = 8;

  template <bool FAR, class B, class Words>
  AVX2 static u32 probe(const B&, const Window<u32> window, const Words words, const Round<Words> round,
                        const u32* rows, u32 first, u32 end, Wave<u32>& wave) {
    using namespace avx2;
    constexpr u32 AHEAD = FAR ? 8 : 2, RING = 2 * AHEAD;  // groups between finding the diagonals and reading them
    std::array<Group<Words>, RING> groups;
    const u32 count = (end - first + LANES - 1) / LANES;
    u32 claims = 0, filled = 0;
    for (u32 step = 0; step < count + AHEAD; ++step) {
      if (step < count) {
        groups[step % RING].locate(window, words, round, rows, first + LANES * step, end);
        if (FAR) groups[step % RING].squares.fetch(window);
      }
      if (step < AHEAD) continue;
      const Group<Words>& group = groups[(step - AHEAD) % RING];
      const u32 slot = first + LANES * (step - AHEAD);
      const Lanes columns = group.columns(words),
                  options = columns & group.real &
                            ~(group.squares.sums_from(window) | group.squares.differences_from(window));
      const Lanes picks = pick(round, group.rows, options), remaining = columns ^ (options & 1u << picks);
      group.set_columns(words, remaining, end - slot);
      const u32 failed = mask_from(options == 0), found = 255 ^ failed;
      const __m256i order = order_of(found);
      store(&wave.losers[slot - first - claims], permuted(group.rows, order_of(failed)));
      store(&wave.rows[claims], permuted(group.rows, order));
      store(&wave.columns[claims], permuted(group.offsets + picks, order));
      store(&wave.sums[claims], permuted(group.squares.sums + picks, order));
      store(&wave.differences[claims], permuted(group.squares.differences + picks, order));
      store(&wave.slots[claims], slot + Lanes(order));
      claims += count_bits(found);
      if (Words::listed) filled |= found & mask_from(remaining == 0);
    }
    wave.filled |= filled != 0;
    return claims;
  }

  AVX2 static u32 list_lost(const Window<u32> window, const Wave<u32>& wave, u32 count, u32* list) {
    using namespace avx2;
    u32 lost = 0;
    for (u32 at = 0; at < count; at += LANES) {
      const Lanes real = Lanes(Signed(from(at)) < int(count));
      Squares squares;
      squares.locate(load(&wave.sums[at]) & real, load(&wave.differences[at]) & real);
      const u32 mask = mask_from(Signed(~(squares.sums_from(window) & squares.differences_from(window)) << 31 & real));
      store(list + lost, at + Lanes(order_of(mask)));
      lost += count_bits(mask);
    }
    return lost;
  }

  // Makes the same list as list_lost, but before any claim has yielded. It is quicker if only a few claims have
  // clashed. On entry, `list` holds those claims.
  AVX2 static u32 list_sharing(const Wave<u32>& wave, u32 count, u32 clashes, u32* list) {
    using namespace avx2;
    std::array<Lanes, FEW_CLASHES> sums, differences;
    for (u32 at = 0; at < clashes; ++at) {
      sums[at] = Lanes{} + wave.sums[list[at]], differences[at] = Lanes{} + wave.differences[list[at]];
    }
    u32 lost = 0;
    for (u32 at = 0; at < count; at += LANES) {
      const Lanes own_sums = load(&wave.sums[at]), own_differences = load(&wave.differences[at]);
      Signed shares{};
#pragma GCC unroll 1
      for (u32 other = 0; other < clashes; ++other) {
        shares |= (own_sums == sums[other]) | (own_differences == differences[other]);
      }
      const u32 mask = mask_from(shares & (Signed(from(at)) < int(count)));
      store(list + lost, at + Lanes(order_of(mask)));
      lost += count_bits(mask);
    }
    return lost;
  }

 private:
  using Lanes = avx2::Lanes;
  using Places = std::array<u32, LANES>;

  // Where the diagonals of eight squares lie.
  struct Squares {
    Lanes sums, differences;
    alignas(32) Places sum_words, difference_words;

    AVX2 void locate(Lanes their_sums, Lanes their_differences) {
      sums = their_sums, differences = their_differences;
      avx2::store(sum_words.data(), sums >> 5), avx2::store(difference_words.data(), differences >> 5);
      // This forces the values into memory. Otherwise the compiler extracts each lane, at twice the cost.
      asm("" : "+m"(sum_words), "+m"(difference_words));
    }

    void fetch(const Window<u32>& window) const {
      for (u32 lane = 0; lane < LANES; ++lane) {
        prefetch(window.sums + sum_words[lane]), prefetch(window.differences + difference_words[lane]);
      }
    }

    AVX2 Lanes sums_from(const Window<u32>& window) const {
      return avx2::gather_bits(window.sums, sum_words.data(), sums & 31);
    }
    AVX2 Lanes differences_from(const Window<u32>& window) const {
      return avx2::gather_bits(window.differences, difference_words.data(), differences & 31);
    }
  };

  // Eight slots and their words. The words of a run are scattered. Those of a list lie side by side, unless they wrap
  // at its end. The lanes that are `past_end` are then read from a second vector, which begins before the list.
  template <class Words> struct Group {
    Lanes real, past_end, rows, offsets;
    Squares squares;
    alignas(32) Places words;
    int before_end, after_end;

    AVX2 void locate(const Window<u32>& window, const Words& list, const Round<Words>& round, const u32* queue,
                     u32 slot, u32 end) {
      using namespace avx2;
      real = Lanes(Signed(from(slot)) < int(end));
      rows = load(queue + slot) & real;
      if constexpr (Words::listed) {
        before_end = int(round.word(slot)), after_end = greater(before_end - int(round.live), -int(LANES));
        past_end = Lanes(Signed(from(before_end)) >= int(round.live));
        offsets = from_list(list.offsets) & real;
      } else {
        const Lanes unwrapped = round.start + ((from(slot) & real) * round.stride >> round.FRACTION),
                    word = least(unwrapped, unwrapped - round.live);
        store(words.data(), word);
        asm("" : "+m"(words));
        prefetch(list.columns + words[0]), prefetch(list.columns + words[LANES / 2]);
        offsets = word * list.narrow + least(word, Lanes{} + list.wide_words);
      }
      squares.locate(window.first_sum + rows + offsets, window.first_difference - rows + offsets);
    }

    AVX2 Lanes from_list(const u32* list) const {
      return avx2::Signed(past_end) < 0 ? avx2::load(list + after_end) : avx2::load(list + before_end);
    }

    AVX2 Lanes columns(const Words& list) const {
      return Words::listed ? from_list(list.columns) : avx2::gather(list.columns, words.data());
    }

    AVX2 void set_columns(const Words& list, Lanes values, u32 count) const {
      if constexpr (Words::listed) {
        avx2::store(list.columns + after_end, values);
        avx2::store(list.columns + before_end, values);
      } else {
        alignas(32) Places each;
        avx2::store(each.data(), values);
        asm("" : "+m"(each));
        auto set = [&](u32 lane) { list.columns[words[lane]] = each[lane]; };
        if (count >= LANES) {
          for (u32 lane = 0; lane < LANES; ++lane) set(lane);
        } else {
          for (u32 lane = 0; lane < count; ++lane) set(lane);
        }
      }
    }
  };

  template <class Words> AVX2 static Lanes pick(const Round<Words>& round, Lanes rows, Lanes options) {
    const Lanes start = ((rows ^ round.salt) * MIX_FIRST >> 16) * round.word_width >> 16;
    const Lanes shifted = options >> start | options << (-start & 31);
    // The float's exponent is 127 more than the index of the lowest set bit.
    const Lanes exponent = Lanes(_mm256_cvtepi32_ps(__m256i(shifted & -shifted))) >> 23;
    return (exponent + start + 1) & 31;
  }
};
#endif

#endif
