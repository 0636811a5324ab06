// AVX2 with FMA and F16C. portable.h says what each primitive means.
#pragma once

#include "kernels/api/block.h"
#include "kernels/simd/vec.h"
#include "kernels/simd/x86.h"

namespace act::ACT_ISA {

inline constexpr bool kHasTables = false;

inline Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a.raw, b.raw, c.raw); }
inline Vec64 fma(Vec64 a, Vec64 b, Vec64 c) { return _mm256_fmadd_pd(a.raw, b.raw, c.raw); }

// Given a NaN, these instructions return their second operand.
inline Vec at_least(Vec x, Vec bound) { return _mm256_max_ps(bound.raw, x.raw); }
inline Vec at_most(Vec x, Vec bound) { return _mm256_min_ps(bound.raw, x.raw); }
inline Vec64 at_least(Vec64 x, Vec64 bound) { return _mm256_max_pd(bound.raw, x.raw); }
inline Vec64 at_most(Vec64 x, Vec64 bound) { return _mm256_min_pd(bound.raw, x.raw); }

inline bool any(Mask mask) { return _mm256_movemask_ps(bit_cast<Floats>(mask)) != 0; }

inline Vec sqrt(Vec x) { return _mm256_sqrt_ps(x.raw); }
inline Vec64 sqrt(Vec64 x) { return _mm256_sqrt_pd(x.raw); }
inline Vec round_to_even(Vec x) { return _mm256_round_ps(x.raw, kQuietlyToNearest); }
inline Vec64 round_to_even(Vec64 x) { return _mm256_round_pd(x.raw, kQuietlyToNearest); }

// GCC 12 would convert each half of these by itself.
inline Vec64 load_as_doubles(const float* from) { return _mm256_cvtps_pd(read<__m128>(from)); }
inline PairOf<Vec64> widened(Vec x) {
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(x.raw)), _mm256_cvtps_pd(_mm256_extractf128_ps(x.raw, 1))};
}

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

// For lanes below 2^16.
inline __m256i pack_words(Bits low, Bits high) {
  const __m256i interleaved = _mm256_packus_epi32(bit_cast<__m256i>(low), bit_cast<__m256i>(high));
  return _mm256_permute4x64_epi64(interleaved, _MM_SHUFFLE(3, 1, 2, 0));
}

inline void store_truncated(BFloat16* to, Pair x) { write(to, pack_words(bits(x.low) >> 16, bits(x.high) >> 16)); }

inline Bytes broadcast_row(const std::uint8_t* row) {
  return bit_cast<Bytes>(_mm256_broadcastsi128_si256(read<__m128i>(row)));
}

inline Bytes shuffle(Bytes row, Bytes index) {
  return bit_cast<Bytes>(_mm256_shuffle_epi8(bit_cast<__m256i>(row), bit_cast<__m256i>(index)));
}

using ByteTable = ShuffleTable<broadcast_row, shuffle>;

template <Code T>
Pair load(const T* from) {
  const auto widen = [](const T* half) {
    if constexpr (sizeof(T) == 2) {
      return _mm256_cvtepi16_epi32(read<__m128i>(half));
    } else if constexpr (std::is_signed_v<T>) {
      return _mm256_cvtepi8_epi32(_mm_loadu_si64(half));
    } else {
      return _mm256_cvtepu8_epi32(_mm_loadu_si64(half));
    }
  };
  return {to_float(bit_cast<Ints>(widen(from))), to_float(bit_cast<Ints>(widen(from + kLanes)))};
}

template <Code T>
void store(T* to, Pair x) {
  if constexpr (sizeof(T) == 2) {
    write(to, pack_words(bits(x.low) & 0xffff, bits(x.high) & 0xffff));
  } else {
    // Each half of a register gathers its own four bytes.
    const auto gather = [](Vec y) { return _mm256_shuffle_epi8(bit_cast<__m256i>(y), _mm256_set1_epi32(0x0c080400)); };
    const __m256i both = _mm256_unpacklo_epi32(gather(x.low), gather(x.high));
    write(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1)));
  }
}

inline void copy_short(void* to, const void* from, std::size_t size) {
  copy_overlapping<sizeof(Floats)>(to, from, size);
}

}  // namespace act::ACT_ISA
