// The functions of lanes.h in AVX2, with the same results.
#ifndef GPUQUEENS_LANES_AVX2_H
#define GPUQUEENS_LANES_AVX2_H

#include "lanes.h"

#ifndef __x86_64__
using Vectors = Scalars;
#else
#include <immintrin.h>

#include <array>
#include <cstring>

#include "machine.h"

namespace avx2 {

using Lanes [[gnu::vector_size(32)]] = u32;
using Signed [[gnu::vector_size(32)]] = int;

AVX2 inline Lanes load(const u32* from) { return Lanes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))); }
AVX2 inline void store(u32* into, Lanes lanes) { _mm256_storeu_si256(reinterpret_cast<__m256i*>(into), __m256i(lanes)); }
AVX2 inline Lanes from(u32 first) { return first + Lanes{0, 1, 2, 3, 4, 5, 6, 7}; }
AVX2 inline Lanes first_lanes(u32 count) { return Lanes(Signed(from(0)) < int(count)); }
AVX2 inline u32 mask_from(Signed truths) { return _mm256_movemask_ps(__m256(truths)); }

// For each mask, a byte a lane. The first table lists the mask's lanes. The second has each of those
// lanes' place in that list, and a negative number for the others.
inline constexpr auto ORDERS = [] {
  std::array<std::array<u64, 256>, 2> orders{};
  for (u32 mask = 0; mask < 256; ++mask) {
    for (u32 lane = 0, place = 0; lane < LANES; ++lane) {
      bool in = mask >> lane & 1;
      orders[1][mask] |= u64(in ? place : 255u) << 8 * lane;
      if (in) orders[0][mask] |= u64(lane) << 8 * place++;
    }
  }
  return orders;
}();

AVX2 inline __m256i order_of(u32 table, u32 mask) { return _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(i64(ORDERS[table][mask]))); }
AVX2 inline Lanes permuted(Lanes lanes, __m256i order) { return Lanes(_mm256_permutevar8x32_epi32(__m256i(lanes), order)); }

// The 32 bits from bit `base + a + b` on, a sum that no lane could hold. It loads each lane by itself,
// since the gather instructions are slower than that on many processors.
AVX2 inline Lanes bits_from(const u32* set, u64 base, Lanes a, Lanes b) {
  const u8* bytes = reinterpret_cast<const u8*>(set + base / 32);
  Lanes low = (a & 31) + (b & 31) + u32(base % 32);
  alignas(32) std::array<u32, LANES> words;
  store(words.data(), (a >> 5) + (b >> 5) + (low >> 5));
  asm("" : "+m"(words));  // or the compiler extracts each lane, at twice the cost
  auto at = [&](u32 lane) AVX2 {
    i64 pair = 0;
    std::memcpy(&pair, bytes + 4 * u64(words[lane]), 8);
    return _mm256_set1_epi64x(pair);
  };
  auto four = [&](u32 lane) AVX2 {
    return __m256(_mm256_blend_epi32(_mm256_blend_epi32(at(lane), at(lane + 1), 0x0C), _mm256_blend_epi32(at(lane + 4), at(lane + 5), 0xC0), 0xF0));
  };
  __m256 left = four(0), right = four(2);
  auto first = __m256i(_mm256_shuffle_ps(left, right, 0x88)), second = __m256i(_mm256_shuffle_ps(left, right, 0xDD));
  low &= 31;
  return Lanes(_mm256_srlv_epi32(first, __m256i(low)) | _mm256_sllv_epi32(second, __m256i(32 - low)));
}

template <class B> AVX2 inline Lanes sums_from(const B& board, Lanes rows, Lanes columns) { return bits_from(board.taken, 0, rows, columns); }

template <class B> AVX2 inline Lanes differences_from(const B& board, Lanes rows, Lanes columns) {
  return bits_from(board.taken, 2 * board.n, u32(board.n - 1) - rows, columns);
}

AVX2 inline Lanes pick(Round round, Lanes rows, Lanes options) {
  Lanes hash = (rows ^ round.salt) * MIX_FIRST;
  Lanes start = ((hash ^ hash >> 15) * MIX_SECOND >> 16) * round.word_width >> 16;
  Lanes turned = options >> start | options << (-start & 31);
  Lanes exponent = Lanes(_mm256_cvtepi32_ps(__m256i(turned & -turned))) >> 23;  // 127 more than the lowest bit
  return (exponent + start + 1) & 31;
}

}  // namespace avx2

struct Vectors {
  using Lanes = avx2::Lanes;

  template <class B> AVX2 static u32 probe(const B& board, Round round, Slots slots, const u32* turned, u32 slot, u32 count, Claims into) {
    using namespace avx2;
    if (B::constrained && board.plan.blocked_count) return Scalars::probe(board, round, slots, turned, slot, count, into);
    Lanes real = first_lanes(count), rows = load(turned) & real, firsts = load(slots.firsts + slot) & real;
    Lanes columns = load(slots.columns + slot) & real;
    Lanes options = columns & ~(sums_from(board, rows, firsts) | differences_from(board, rows, firsts)), picks = pick(round, rows, options);
    u32 mask = 255 ^ mask_from(options == 0);
    __m256i order = order_of(0, mask);
    store(slots.columns + slot, columns ^ (options & 1u << picks));
    store(into.rows, permuted(rows, order));
    store(into.columns, permuted(firsts + picks, order));
    store(into.slots, slot + Lanes(order));
    return mask;
  }

  AVX2 static u32 outside(Zone zone, Claims claims, u32 count) {
    using namespace avx2;
    Lanes rows = load(claims.rows), columns = load(claims.columns);
    Lanes reach = rows > zone.middle ? rows - zone.middle : zone.middle - rows, before = columns - zone.left, after = zone.right - columns;
    return mask_from(((columns < zone.left) | (columns >= zone.right) | (reach >= before) | (reach >= after)) & Signed(first_lanes(count)));
  }

  template <class B> AVX2 static u32 losers(const B& board, Claims claims, u32 count) {
    using namespace avx2;
    Lanes real = first_lanes(count), rows = load(claims.rows) & real, columns = load(claims.columns) & real;
    return mask_from(Signed(~(sums_from(board, rows, columns) & differences_from(board, rows, columns)) << 31 & real));
  }

  AVX2 static u32 nonzero(const u32* values, u32 count) {
    using namespace avx2;
    return mask_from((load(values) & first_lanes(count)) != 0);
  }

  AVX2 static void refill(u32* into, const u32* rows, u32 mask, const u32* values, u32) {
    using namespace avx2;
    __m256i order = order_of(1, mask);
    store(into, Signed(order) < 0 ? load(rows) : permuted(load(values), order));
  }

  AVX2 static void list(u32* into, u32 first, u32 mask) { avx2::store(into, first + Lanes(avx2::order_of(0, mask))); }
  AVX2 static void pack(u32* into, const u32* from, u32 mask) { avx2::store(into, avx2::permuted(avx2::load(from), avx2::order_of(0, mask))); }
};
#endif

#endif
