// AVX2 with FMA and F16C. portable.h says what each primitive means.
#pragma once

#include "kernels/block.h"
#include "kernels/simd/vec.h"
#include "kernels/simd/x86.h"

namespace act::ACT_ISA {

inline constexpr bool kHasTables = false;

inline Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a.raw, b.raw, c.raw); }

// Given a NaN, these instructions return their second operand.
inline Vec at_least(Vec x, Vec bound) { return _mm256_max_ps(bound.raw, x.raw); }
inline Vec at_most(Vec x, Vec bound) { return _mm256_min_ps(bound.raw, x.raw); }

inline Vec sqrt(Vec x) { return _mm256_sqrt_ps(x.raw); }
inline Vec round_to_even(Vec x) { return _mm256_round_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

inline Pair load(const Float16* from) {
  return {_mm256_cvtph_ps(read<__m128i>(from)), _mm256_cvtph_ps(read<__m128i>(from + kLanes))};
}

inline void store(Float16* to, Pair x) {
  write(to, _mm256_cvtps_ph(x.low.raw, _MM_FROUND_TO_NEAREST_INT));
  write(to + kLanes, _mm256_cvtps_ph(x.high.raw, _MM_FROUND_TO_NEAREST_INT));
}

inline Pair load(const BFloat16* from) {
  // A broadcast is a plain load, so each half costs one shuffle and no shift.
  const auto widen = [](const BFloat16* half) -> Vec {
    const __m256i spread = _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7,  //
                                            -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
    return bit_cast<Floats>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(read<__m128i>(half)), spread));
  };
  return {widen(from), widen(from + kLanes)};
}

inline void store_truncated(BFloat16* to, Pair x) {
  const __m256i packed =
      _mm256_packus_epi32(bit_cast<__m256i>(bits(x.low) >> 16), bit_cast<__m256i>(bits(x.high) >> 16));
  write(to, _mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0)));
}

inline void copy_short(void* to, const void* from, std::size_t size) {
  copy_overlapping<sizeof(Floats)>(to, from, size);
}

}  // namespace act::ACT_ISA
