// AVX-512 F, BW, DQ and VL, and the later extensions that the unit is compiled with.
// portable.h says what each primitive means.
#pragma once

#include "kernels/api/block.h"
#include "kernels/simd/vec.h"
#include "kernels/simd/x86.h"

namespace act::ACT_ISA {

inline constexpr bool kHasTables = true;

inline Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a.raw, b.raw, c.raw); }
inline Vec64 fma(Vec64 a, Vec64 b, Vec64 c) { return _mm512_fmadd_pd(a.raw, b.raw, c.raw); }

// Given a NaN, these instructions return their second operand.
inline Vec at_least(Vec x, Vec bound) { return _mm512_max_ps(bound.raw, x.raw); }
inline Vec at_most(Vec x, Vec bound) { return _mm512_min_ps(bound.raw, x.raw); }
inline Vec64 at_least(Vec64 x, Vec64 bound) { return _mm512_max_pd(bound.raw, x.raw); }
inline Vec64 at_most(Vec64 x, Vec64 bound) { return _mm512_min_pd(bound.raw, x.raw); }

inline bool any(Mask mask) { return _mm512_movepi32_mask(bit_cast<__m512i>(mask)) != 0; }

inline bool differ(Vec a, Vec b) { return _mm512_cmpneq_ps_mask(a.raw, b.raw) != 0; }
inline bool differ(Vec64 a, Vec64 b) { return _mm512_cmpneq_pd_mask(a.raw, b.raw) != 0; }

inline Vec sqrt(Vec x) { return _mm512_sqrt_ps(x.raw); }
inline Vec64 sqrt(Vec64 x) { return _mm512_sqrt_pd(x.raw); }
inline Vec round_to_even(Vec x) { return _mm512_roundscale_ps(x.raw, kQuietlyToNearest); }
inline Vec64 round_to_even(Vec64 x) { return _mm512_roundscale_pd(x.raw, kQuietlyToNearest); }

inline Vec lookup(const float (&table)[32], Bits index) {
  return _mm512_permutex2var_ps(read<Floats>(table), bit_cast<__m512i>(index), read<Floats>(table + kLanes));
}

inline Vec64 lookup(const double (&table)[16], Bits64 index) {
  return _mm512_permutex2var_pd(read<Doubles>(table), bit_cast<__m512i>(index), read<Doubles>(table + (kLanes / 2)));
}

inline Vec times_exp2(Vec x, Vec n) { return _mm512_scalef_ps(x.raw, n.raw); }
inline Vec64 times_exp2(Vec64 x, Vec64 n) { return _mm512_scalef_pd(x.raw, n.raw); }

inline Vec64 load_as_doubles(const float* from) { return _mm512_cvtps_pd(read<__m256>(from)); }
inline PairOf<Vec64> widened(Vec x) {
  return {_mm512_cvtps_pd(_mm512_castps512_ps256(x.raw)), _mm512_cvtps_pd(_mm512_extractf32x8_ps(x.raw, 1))};
}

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

#ifdef __AVX512BF16__
// The instruction takes a subnormal for zero, so any zero is in doubt.
inline bool try_to_store(SeldomZeroBFloat16* to, Pair x) {
  const auto rounded = bit_cast<__m512i>(_mm512_cvtne2ps_pbh(x.high.raw, x.low.raw));
  write(to, rounded);
  return _mm512_testn_epi16_mask(rounded, _mm512_set1_epi16(0x7fff)) == 0;
}
#endif

#ifdef __AVX512VBMI__
class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries) { __builtin_memcpy(quarters_, entries, sizeof quarters_); }

  Bytes operator()(Bytes x) const {
    const auto index = bit_cast<__m512i>(x);
    const __m512i lower = _mm512_permutex2var_epi8(quarters_[0], index, quarters_[1]);
    const __m512i upper = _mm512_permutex2var_epi8(quarters_[2], index, quarters_[3]);
    return bit_cast<Bytes>(_mm512_mask_blend_epi8(_mm512_movepi8_mask(index), lower, upper));
  }

 private:
  __m512i quarters_[4];
};
#else
inline Bytes broadcast_row(const std::uint8_t* row) {
  return bit_cast<Bytes>(_mm512_broadcast_i32x4(read<__m128i>(row)));
}

inline Bytes shuffle(Bytes row, Bytes index) {
  return bit_cast<Bytes>(_mm512_shuffle_epi8(bit_cast<__m512i>(row), bit_cast<__m512i>(index)));
}

using ByteTable = ShuffleTable<broadcast_row, shuffle>;
#endif

template <Code T>
Pair load(const T* from) {
  const auto widen = [](const T* half) {
    if constexpr (sizeof(T) == 2) {
      return _mm512_cvtepi16_epi32(read<__m256i>(half));
    } else if constexpr (std::is_signed_v<T>) {
      return _mm512_cvtepi8_epi32(read<__m128i>(half));
    } else {
      return _mm512_cvtepu8_epi32(read<__m128i>(half));
    }
  };
  return {to_float(bit_cast<Ints>(widen(from))), to_float(bit_cast<Ints>(widen(from + kLanes)))};
}

template <Code T>
void store(T* to, Pair x) {
  // GCC 12 would narrow to bytes one lane at a time, given __builtin_convertvector.
  const auto narrow = [](Vec half) {
    if constexpr (sizeof(T) == 2) {
      return _mm512_cvtepi32_epi16(bit_cast<__m512i>(half));
    } else {
      return _mm512_cvtepi32_epi8(bit_cast<__m512i>(half));
    }
  };
  write(to, narrow(x.low));
  write(to + kLanes, narrow(x.high));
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
