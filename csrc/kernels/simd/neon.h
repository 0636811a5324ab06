// Advanced SIMD, which every 64-bit Arm CPU has. portable.h says what each primitive means.
#pragma once

#include "kernels/simd/arm.h"

namespace act::ACT_ISA {

inline float32x4_t native(Vec x) { return bit_cast<float32x4_t>(x.raw); }
inline Vec vec(float32x4_t x) { return bit_cast<Floats>(x); }

inline bool any(Mask mask) { return vmaxvq_u32(bit_cast<uint32x4_t>(mask)) != 0; }

inline Vec fma(Vec a, Vec b, Vec c) { return vec(vfmaq_f32(native(c), native(a), native(b))); }
inline Vec at_least(Vec x, Vec bound) { return vec(vmaxq_f32(native(x), native(bound))); }
inline Vec at_most(Vec x, Vec bound) { return vec(vminq_f32(native(x), native(bound))); }
inline Vec sqrt(Vec x) { return vec(vsqrtq_f32(native(x))); }
inline Vec round_to_even(Vec x) { return vec(vrndnq_f32(native(x))); }

inline float64x2_t native(Vec64 x) { return bit_cast<float64x2_t>(x.raw); }
inline Vec64 vec(float64x2_t x) { return bit_cast<Doubles>(x); }

inline Vec64 fma(Vec64 a, Vec64 b, Vec64 c) { return vec(vfmaq_f64(native(c), native(a), native(b))); }
inline Vec64 at_least(Vec64 x, Vec64 bound) { return vec(vmaxq_f64(native(x), native(bound))); }
inline Vec64 at_most(Vec64 x, Vec64 bound) { return vec(vminq_f64(native(x), native(bound))); }
inline Vec64 sqrt(Vec64 x) { return vec(vsqrtq_f64(native(x))); }
inline Vec64 round_to_even(Vec64 x) { return vec(vrndnq_f64(native(x))); }

// GCC 12 would convert these a lane at a time.
inline Vec64 load_as_doubles(const float* from) { return vec(vcvt_f64_f32(vld1_f32(from))); }
inline PairOf<Vec64> widened(Vec x) {
  return {vec(vcvt_f64_f32(vget_low_f32(native(x)))), vec(vcvt_high_f64_f32(native(x)))};
}
inline Vec narrowed(Vec64 low, Vec64 high) { return vec(vcvt_high_f32_f64(vcvt_f32_f64(native(low)), native(high))); }

inline Pair load(const Float16* from) {
  const auto halves = read<float16x8_t>(from);
  return {vec(vcvt_f32_f16(vget_low_f16(halves))), vec(vcvt_high_f32_f16(halves))};
}

inline void store(Float16* to, Pair x) { write(to, vcvt_high_f16_f32(vcvt_f16_f32(native(x.low)), native(x.high))); }

inline Pair load(const BFloat16* from) {
  const auto halves = read<uint16x8_t>(from);
  return {bit_cast<Floats>(vzip1q_u16(uint16x8_t{}, halves)), bit_cast<Floats>(vzip2q_u16(uint16x8_t{}, halves))};
}

inline void store_truncated(BFloat16* to, Pair x) {
  write(to, vuzp2q_u16(bit_cast<uint16x8_t>(x.low), bit_cast<uint16x8_t>(x.high)));
}

template <Code T>
Pair load(const T* from) {
  int16x8_t codes;
  if constexpr (sizeof(T) == 2) {
    codes = read<int16x8_t>(from);
  } else if constexpr (std::is_signed_v<T>) {
    codes = vmovl_s8(read<int8x8_t>(from));
  } else {
    codes = vreinterpretq_s16_u16(vmovl_u8(read<uint8x8_t>(from)));
  }
  return {vec(vcvtq_f32_s32(vmovl_s16(vget_low_s16(codes)))), vec(vcvtq_f32_s32(vmovl_high_s16(codes)))};
}

template <Code T>
void store(T* to, Pair x) {
  const uint16x8_t codes = vuzp1q_u16(bit_cast<uint16x8_t>(x.low), bit_cast<uint16x8_t>(x.high));
  if constexpr (sizeof(T) == 2) {
    write(to, codes);
  } else {
    write(to, vmovn_u16(codes));
  }
}

inline void copy_short(void* to, const void* from, std::size_t size) {
  copy_overlapping<sizeof(Floats)>(to, from, size);
}

}  // namespace act::ACT_ISA
