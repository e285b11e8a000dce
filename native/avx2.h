// Probing and settling eight slots at a time. These give what the functions of kernels/place.h give.
#ifndef GPUQUEENS_AVX2_H
#define GPUQUEENS_AVX2_H

#include "place.h"

constexpr u32 LANES = 8;  // arrays of slots and of claims have room for this many more

struct Claims {
  u32 *rows, *columns, *slots;
};

#ifdef __x86_64__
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
AVX2 inline u32 nonzero(Lanes lanes) { return 255 ^ _mm256_movemask_ps(__m256(lanes == 0)); }

// For each mask, the numbers of its lanes, a byte each.
inline constexpr auto PACKINGS = [] {
  std::array<u64, 256> packings{};
  for (u32 mask = 0; mask < 256; ++mask) {
    for (u32 lane = LANES; lane--;) packings[mask] = mask >> lane & 1 ? packings[mask] << 8 | lane : packings[mask];
  }
  return packings;
}();

// Stores the lanes of a mask side by side, and anything after them.
AVX2 inline void pack(u32* into, Lanes lanes, u32 mask) {
  __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64(PACKINGS[mask])));
  store(into, Lanes(_mm256_permutevar8x32_epi32(__m256i(lanes), order)));
}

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

// Bit i tells whether either diagonal through the square i columns on is taken.
template <bool BOTH, class B> AVX2 inline Lanes taken_from(const B& board, Lanes rows, Lanes columns) {
  Lanes sums = bits_from(board.taken, 0, rows, columns), differences = bits_from(board.taken, 2 * board.n, u32(board.n - 1) - rows, columns);
  return BOTH ? sums & differences : sums | differences;
}

AVX2 inline Lanes pick(Round round, Lanes rows, Lanes options) {
  Lanes hash = (rows ^ round.salt) * MIX_FIRST;
  Lanes start = ((hash ^ hash >> 15) * MIX_SECOND >> 16) * round.word_width >> 16;
  Lanes turned = options >> start | options << (-start & 31);
  Lanes exponent = Lanes(_mm256_cvtepi32_ps(__m256i(turned & -turned))) >> 23;  // 127 more than the lowest bit
  return (exponent + start + 1) & 31;
}

// Lists the claims of the slots from `slot` on, of which at most `left` exist, and returns how many.
template <class B> AVX2 inline u32 probe(const B& board, Round round, Slots slots, const u32* turned_rows, u32 slot, u32 left, Claims into) {
  auto real = Lanes(Signed(from(0)) < int(left));
  Lanes rows = load(turned_rows) & real, firsts = load(slots.firsts + slot) & real;
  Lanes options = load(slots.columns + slot) & real & ~taken_from<false>(board, rows, firsts);
  u32 mask = nonzero(options);
  pack(into.rows, rows, mask);
  pack(into.columns, firsts + pick(round, rows, options), mask);
  pack(into.slots, from(slot), mask);
  return count_bits(mask);
}

// Which of these claims, of which at most `left` exist, still hold both their diagonals.
template <class B> AVX2 inline u32 winners(const B& board, const u32* rows, const u32* columns, u32 left) {
  auto real = Lanes(Signed(from(0)) < int(left));
  return nonzero(taken_from<true>(board, load(rows) & real, load(columns) & real) & real & 1);
}

}  // namespace avx2
#endif

#endif
