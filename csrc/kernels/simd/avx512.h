// AVX-512 F, BW, DQ and VL, and the later extensions that the unit is compiled with.
// portable.h says what each primitive means.
#pragma once

#include "kernels/block.h"
#include "kernels/simd/vec.h"
#include "kernels/simd/x86.h"

namespace act::ACT_ISA {

inline constexpr bool kHasTables = true;

inline Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a.raw, b.raw, c.raw); }

// Given a NaN, these instructions return their second operand.
inline Vec at_least(Vec x, Vec bound) { return _mm512_max_ps(bound.raw, x.raw); }
inline Vec at_most(Vec x, Vec bound) { return _mm512_min_ps(bound.raw, x.raw); }

inline Vec sqrt(Vec x) { return _mm512_sqrt_ps(x.raw); }
inline Vec round_to_even(Vec x) { return _mm512_roundscale_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

inline Vec lookup(const float (&table)[32], Bits index) {
  return _mm512_permutex2var_ps(read<Floats>(table), bit_cast<__m512i>(index), read<Floats>(table + kLanes));
}

inline Vec times_exp2(Vec x, Vec n) { return _mm512_scalef_ps(x.raw, n.raw); }

inline Pair load(const Float16* from) {
  return {_mm512_cvtph_ps(read<__m256i>(from)), _mm512_cvtph_ps(read<__m256i>(from + kLanes))};
}

inline void store(Float16* to, Pair x) {
  write(to, _mm512_cvtps_ph(x.low.raw, _MM_FROUND_TO_NEAREST_INT));
  write(to + kLanes, _mm512_cvtps_ph(x.high.raw, _MM_FROUND_TO_NEAREST_INT));
}

inline constexpr Bits kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

inline Pair load(const BFloat16* from) {
  const auto widen = [words = read<__m512i>(from)](Bits source) -> Vec {
    constexpr __mmask32 kUpperHalves = 0xaaaa'aaaa;
    return bit_cast<Floats>(_mm512_maskz_permutexvar_epi16(kUpperHalves, bit_cast<__m512i>(source << 16), words));
  };
  return {widen(kLaneNumbers), widen(kLaneNumbers + 16)};
}

inline void store_truncated(BFloat16* to, Pair x) {
  constexpr Bits kOddWords = (4 * kLaneNumbers + 1) | (4 * kLaneNumbers + 3) << 16;
  write(to,
        _mm512_permutex2var_epi16(bit_cast<__m512i>(x.low), bit_cast<__m512i>(kOddWords), bit_cast<__m512i>(x.high)));
}

inline void copy_short(void* to, const void* from, std::size_t size) {
  constexpr std::size_t kWhole = sizeof(Floats);
  if (size >= kWhole) {
    copy_overlapping<kWhole>(to, from, size);
  } else {
    const __mmask64 live = (__mmask64{1} << size) - 1;
    _mm512_mask_storeu_epi8(to, live, _mm512_maskz_loadu_epi8(live, from));
  }
}

}  // namespace act::ACT_ISA
