// Helpers for AVX2 vectors of eight 32-bit lanes, and for packing together the lanes that a mask selects.
#ifndef GPUQUEENS_AVX2_H
#define GPUQUEENS_AVX2_H

#ifdef __x86_64__
#include <immintrin.h>

#include <array>

#include "machine.h"

namespace avx2 {

using Lanes [[gnu::vector_size(32)]] = u32;
using Signed [[gnu::vector_size(32)]] = int;

AVX2 inline Lanes load(const u32* from) { return Lanes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))); }
AVX2 inline void store(u32* into, Lanes lanes) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(into), __m256i(lanes));
}
AVX2 inline Lanes from(u32 first) { return first + Lanes{0, 1, 2, 3, 4, 5, 6, 7}; }
AVX2 inline Lanes least(Lanes a, Lanes b) { return Lanes(_mm256_min_epu32(__m256i(a), __m256i(b))); }
AVX2 inline u32 mask_from(Signed truths) { return _mm256_movemask_ps(__m256(truths)); }

// For each mask, the numbers of its set lanes in ascending order, one in each byte.
inline constexpr auto ORDERS = [] {
  std::array<u64, 256> orders{};
  for (u32 mask = 0; mask < 256; ++mask) {
    for (u32 lane = 0, place = 0; lane < 8; ++lane) {
      if (mask >> lane & 1) orders[mask] |= u64(lane) << 8 * place++;
    }
  }
  return orders;
}();

AVX2 inline __m256i order_of(u32 mask) { return _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(i64(ORDERS[mask]))); }
AVX2 inline Lanes permuted(Lanes lanes, __m256i order) {
  return Lanes(_mm256_permutevar8x32_epi32(__m256i(lanes), order));
}

// The two gathers load each lane by itself, because the gather instructions are slower than that on many processors.

AVX2 inline Lanes gather(const u32* values, const u32* places) {
  auto at = [&](u32 lane) AVX2 { return _mm256_set1_epi32(int(values[places[lane]])); };
  auto four = [&](u32 lane) AVX2 {
    return _mm256_blend_epi32(_mm256_blend_epi32(at(lane), at(lane + 1), 0x22),
                              _mm256_blend_epi32(at(lane + 2), at(lane + 3), 0x88), 0xCC);
  };
  return Lanes(_mm256_blend_epi32(four(0), four(4), 0xF0));
}

// For each lane, returns the 32 bits that begin at bit shifts[lane] of word places[lane].
AVX2 inline Lanes gather_bits(const u32* words, const u32* places, Lanes shifts) {
  auto at = [&](u32 lane) AVX2 {
    i64 pair = 0;
    __builtin_memcpy(&pair, words + places[lane], sizeof pair);
    return _mm256_set1_epi64x(pair);
  };
  auto four = [&](u32 lane) AVX2 {
    return __m256(_mm256_blend_epi32(_mm256_blend_epi32(at(lane), at(lane + 1), 0x0C),
                                     _mm256_blend_epi32(at(lane + 4), at(lane + 5), 0xC0), 0xF0));
  };
  const __m256 left = four(0), right = four(2);
  const auto low = __m256i(_mm256_shuffle_ps(left, right, 0x88)), high = __m256i(_mm256_shuffle_ps(left, right, 0xDD));
  return Lanes(_mm256_srlv_epi32(low, __m256i(shifts)) | _mm256_sllv_epi32(high, __m256i(32 - shifts)));
}

}  // namespace avx2
#endif

#endif
