// SVE at one fixed width, so that formulas keep their operators. On a CPU of another width this
// code gives wrong numbers without a crash. portable.h says what each primitive means.
#pragma once

#include <arm_sve.h>

#include "kernels/simd/arm.h"

namespace act::ACT_ISA {

static_assert(__ARM_FEATURE_SVE_BITS == 8 * ACT_VECTOR_BYTES);

using SveFloats = svfloat32_t __attribute__((arm_sve_vector_bits(__ARM_FEATURE_SVE_BITS)));
using SveDoubles = svfloat64_t __attribute__((arm_sve_vector_bits(__ARM_FEATURE_SVE_BITS)));
using SveBits = svuint32_t __attribute__((arm_sve_vector_bits(__ARM_FEATURE_SVE_BITS)));
using SveBytes = svuint8_t __attribute__((arm_sve_vector_bits(__ARM_FEATURE_SVE_BITS)));

inline svbool_t all() { return svptrue_b8(); }
inline svfloat32_t native(Vec x) { return bit_cast<SveFloats>(x.raw); }
inline svuint32_t native(Bits x) { return bit_cast<SveBits>(x); }
inline Vec vec(SveFloats x) { return bit_cast<Floats>(x); }

inline bool any(Mask mask) { return svptest_any(all(), svcmpne_n_u32(all(), native(bit_cast<Bits>(mask)), 0)); }

inline Vec fma(Vec a, Vec b, Vec c) { return vec(svmad_f32_x(all(), native(a), native(b), native(c))); }
inline Vec at_least(Vec x, Vec bound) { return vec(svmax_f32_x(all(), native(x), native(bound))); }
inline Vec at_most(Vec x, Vec bound) { return vec(svmin_f32_x(all(), native(x), native(bound))); }
inline Vec sqrt(Vec x) { return vec(svsqrt_f32_x(all(), native(x))); }
inline Vec round_to_even(Vec x) { return vec(svrintn_f32_x(all(), native(x))); }

inline svfloat64_t native(Vec64 x) { return bit_cast<SveDoubles>(x.raw); }
inline Vec64 vec(SveDoubles x) { return bit_cast<Doubles>(x); }

inline Vec64 fma(Vec64 a, Vec64 b, Vec64 c) { return vec(svmad_f64_x(all(), native(a), native(b), native(c))); }
inline Vec64 at_least(Vec64 x, Vec64 bound) { return vec(svmax_f64_x(all(), native(x), native(bound))); }
inline Vec64 at_most(Vec64 x, Vec64 bound) { return vec(svmin_f64_x(all(), native(x), native(bound))); }
inline Vec64 sqrt(Vec64 x) { return vec(svsqrt_f64_x(all(), native(x))); }
inline Vec64 round_to_even(Vec64 x) { return vec(svrintn_f64_x(all(), native(x))); }

// A conversion has its floats in the lower half of each 64-bit lane.
inline Vec64 from_lower_halves(svuint64_t x) { return vec(svcvt_f64_f32_x(all(), svreinterpret_f32_u64(x))); }
inline Vec64 load_as_doubles(const float* from) {
  return from_lower_halves(svld1uw_u64(all(), reinterpret_cast<const std::uint32_t*>(from)));
}
inline PairOf<Vec64> widened(Vec x) {
  const svuint32_t words = svreinterpret_u32_f32(native(x));
  return {from_lower_halves(svunpklo_u64(words)), from_lower_halves(svunpkhi_u64(words))};
}
inline Vec narrowed(Vec64 low, Vec64 high) {
  return vec(svuzp1_f32(svcvt_f32_f64_x(all(), native(low)), svcvt_f32_f64_x(all(), native(high))));
}

// Loads and stores can widen and narrow, so no type needs a shuffle.
inline svuint32_t load_halves(const void* from) { return svld1uh_u32(all(), static_cast<const std::uint16_t*>(from)); }
inline void store_halves(void* to, svuint32_t x) { svst1h_u32(all(), static_cast<std::uint16_t*>(to), x); }

inline Pair load(const Float16* from) {
  const auto widen = [](const Float16* half) {
    return vec(svcvt_f32_f16_x(all(), svreinterpret_f16_u32(load_halves(half))));
  };
  return {widen(from), widen(from + kLanes)};
}

inline void store(Float16* to, Pair x) {
  store_halves(to, svreinterpret_u32_f16(svcvt_f16_f32_x(all(), native(x.low))));
  store_halves(to + kLanes, svreinterpret_u32_f16(svcvt_f16_f32_x(all(), native(x.high))));
}

inline Pair load(const BFloat16* from) {
  const auto widen = [](const BFloat16* half) {
    return vec(svreinterpret_f32_u32(svlsl_n_u32_x(all(), load_halves(half), 16)));
  };
  return {widen(from), widen(from + kLanes)};
}

inline void store_truncated(BFloat16* to, Pair x) {
  store_halves(to, native(bits(x.low) >> 16));
  store_halves(to + kLanes, native(bits(x.high) >> 16));
}

template <Code T>
Pair load(const T* from) {
  const auto widen = [](const T* half) {
    if constexpr (sizeof(T) == 2) {
      return vec(svcvt_f32_s32_x(all(), svld1sh_s32(all(), half)));
    } else if constexpr (std::is_signed_v<T>) {
      return vec(svcvt_f32_s32_x(all(), svld1sb_s32(all(), half)));
    } else {
      return vec(svcvt_f32_s32_x(all(), svld1ub_s32(all(), half)));
    }
  };
  return {widen(from), widen(from + kLanes)};
}

template <Code T>
void store(T* to, Pair x) {
  if constexpr (sizeof(T) == 2) {
    store_halves(to, native(bits(x.low)));
    store_halves(to + kLanes, native(bits(x.high)));
  } else {
    svst1b_u32(all(), reinterpret_cast<std::uint8_t*>(to), native(bits(x.low)));
    svst1b_u32(all(), reinterpret_cast<std::uint8_t*>(to) + kLanes, native(bits(x.high)));
  }
}

#if ACT_VECTOR_BYTES > 16
// A lookup knows one register of entries, and gives zero for an index past them.
class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries) { __builtin_memcpy(parts_, entries, sizeof parts_); }

  Bytes operator()(Bytes x) const {
    Bytes result = {};
#pragma GCC unroll 8
    for (const SveBytes part : parts_) {
      result |= bit_cast<Bytes, SveBytes>(svtbl_u8(part, bit_cast<SveBytes>(x)));
      x -= std::uint8_t{sizeof x};
    }
    return result;
  }

 private:
  SveBytes parts_[256 / sizeof(Bytes)];
};
#endif

inline void copy_short(void* to, const void* from, std::size_t size) {
  if (size >= sizeof(Bytes)) {
    copy_overlapping<sizeof(Bytes)>(to, from, size);
  } else {
    const svbool_t live = svwhilelt_b8_u64(0, size);
    svst1_u8(live, static_cast<std::uint8_t*>(to), svld1_u8(live, static_cast<const std::uint8_t*>(from)));
  }
}

}  // namespace act::ACT_ISA
