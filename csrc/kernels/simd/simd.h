// The SIMD layer: this unit's instruction set, and what follows from its primitives.
#pragma once

#include <utility>

#include ACT_SIMD_HEADER

namespace act::ACT_ISA {

inline Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }
inline Vec64 clamp(Vec64 x, Vec64 low, Vec64 high) { return at_most(at_least(x, low), high); }

// Of two zeros too. On x86 it is one instruction, as at_least() is; on Arm that one prefers +0.
inline Vec first_largest(Vec first, Vec second) {
#ifdef __x86_64__
  return at_least(first, second);
#else
  return select(second > first, second, first);
#endif
}

// Only the vector types of SVE itself are passed in its registers.
#ifdef __ARM_FEATURE_SVE
using PassedFloats = SveFloats;
using PassedDoubles = SveDoubles;
#else
using PassedFloats = Floats;
using PassedDoubles = Doubles;
#endif

// In some lane. A template, so that an instruction set's own form wins over it.
template <class V>
bool differ(V a, V b) {
  return any(bit_cast<Mask>(a != b));
}

// Only float32 formulas are cut into pieces.
template <class V>
inline constexpr bool kUsesPieces = kHasTables && kIsFloat32<V>;

inline PairOf<Vec64> load(const double* from) { return {read<Doubles>(from), read<Doubles>(from + (kLanes / 2))}; }

inline void store(double* to, PairOf<Vec64> x) {
  write(to, x.low.raw);
  write(to + (kLanes / 2), x.high.raw);
}

// The same value, which the compiler no longer knows.
template <class V>
V opaque(V x) {
#ifdef __AVX2__
  asm("" : "+v"(x.raw));
#endif
  return x;
}

// Rounded once where that is as fast as twice.
inline Vec64 multiply_add(Vec64 a, Vec64 b, Vec64 c) {
#ifdef __FP_FAST_FMA
  return fma(a, b, c);
#else
  return (a * b) + c;
#endif
}

// Half a register of floats. These three are templates, so that an instruction set's own forms win.
template <class T>
Vec64 load_as_doubles(const T* from) {
  return __builtin_convertvector(read<Register<T, kLanes / 2>>(from), Doubles);
}

template <class V>
PairOf<Vec64> widened(V x) {
  const auto lanes = bit_cast<PairOf<Register<float, kLanes / 2>>>(x.raw);
  return {__builtin_convertvector(lanes.low, Doubles), __builtin_convertvector(lanes.high, Doubles)};
}

template <class V>
Vec narrowed(V low, V high) {
  using Half = Register<float, kLanes / 2>;
  return [&]<std::size_t... kLane>(std::index_sequence<kLane...>) -> Vec {
    return __builtin_shufflevector(__builtin_convertvector(low.raw, Half), __builtin_convertvector(high.raw, Half),
                                   kLane...);
  }(std::make_index_sequence<kLanes>());
}

inline Pair load(const float* from) { return {read<Floats>(from), read<Floats>(from + kLanes)}; }

inline Pair load(const std::int32_t* from) { return {to_float(read<Ints>(from)), to_float(read<Ints>(from + kLanes))}; }

inline void store(float* to, Pair x) {
  write(to, x.low.raw);
  write(to + kLanes, x.high.raw);
}

// Rounds to nearest, ties to even. A NaN must have zeros in its lower half, as those do that
// come from bfloat16 or from arithmetic.
inline void store(BFloat16* to, Pair x) {
  const auto round = [](Vec value) { return from_bits(bits(value) + 0x7fff + (bits(value) >> 16 & 1)); };
  store_truncated(to, {round(x.low), round(x.high)});
}

inline void store(SeldomZeroBFloat16* to, Pair x) {
  if (!try_to_store(to, x)) [[unlikely]] {
    store(reinterpret_cast<BFloat16*>(to), x);
  }
}

inline void store(ExactBFloat16* to, Pair x) { store_truncated(reinterpret_cast<BFloat16*>(to), x); }

}  // namespace act::ACT_ISA
