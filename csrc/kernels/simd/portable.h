// The instruction set that every CPU has. It also states what each primitive means.
#pragma once

#include "kernels/api/block.h"
#include "kernels/simd/vec.h"

namespace act::ACT_ISA {

// Whether lookup() and times_exp2() are defined, each about as cheap as a multiplication.
inline constexpr bool kHasTables = false;

// a·b + c, rounded once.
inline Vec fma(Vec a, Vec b, Vec c) {
#ifdef __FP_FAST_FMAF
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    c.raw[lane] = __builtin_fmaf(a.raw[lane], b.raw[lane], c.raw[lane]);
  }
  return c;
#else
  // The product is exact in float64, which is all that the formulas rely on.
  using Wide = Register<double, kLanes>;
  const Wide sum = __builtin_convertvector(a.raw, Wide) * __builtin_convertvector(b.raw, Wide) +
                   __builtin_convertvector(c.raw, Wide);
  return __builtin_convertvector(sum, Floats);
#endif
}

#ifdef __FP_FAST_FMA
inline Vec64 fma(Vec64 a, Vec64 b, Vec64 c) {
  return Doubles{__builtin_fma(a.raw[0], b.raw[0], c.raw[0]), __builtin_fma(a.raw[1], b.raw[1], c.raw[1])};
}
#else
// Dekker's product and Knuth's sum recover what plain arithmetic rounds off. The C library's fma
// is some ten times as slow without the instruction, so it serves only where they overflow or vanish.
[[gnu::noinline]] inline Vec64 fma(Vec64 a, Vec64 b, Vec64 c) {
  const auto upper_half = [](Vec64 x) { return from_bits(bits(x) >> 27 << 27); };
  const PairOf<Vec64> p = {a - upper_half(a), upper_half(a)};
  const PairOf<Vec64> q = {b - upper_half(b), upper_half(b)};
  const Vec64 product = a * b;
  const Vec64 sum = product + c;
  const Vec64 from_c = sum - product;
  const Vec64 lost = (p.high * q.high - product + p.high * q.low + p.low * q.high + p.low * q.low) +
                     ((product - (sum - from_c)) + (c - from_c));
  Vec64 result = select(lost == 0, sum, sum + lost);
  for (std::size_t lane = 0; lane < kLanes / 2; ++lane) {
    if (__builtin_isfinite(result.raw[lane]) == 0 || (sum.raw[lane] == 0 && a.raw[lane] != 0)) {
      result.raw[lane] = __builtin_fma(a.raw[lane], b.raw[lane], c.raw[lane]);
    }
  }
  return result;
}
#endif

// A NaN in x comes through both of these. A NaN bound gives x or NaN.
inline Vec at_least(Vec x, Vec bound) { return select(x < bound, bound, x); }
inline Vec at_most(Vec x, Vec bound) { return select(x > bound, bound, x); }
inline Vec64 at_least(Vec64 x, Vec64 bound) { return select(x < bound, bound, x); }
inline Vec64 at_most(Vec64 x, Vec64 bound) { return select(x > bound, bound, x); }

// Whether a comparison holds in some lane.
inline bool any(Mask mask) {
  const auto words = bit_cast<Bits64>(mask);
  return (words[0] | words[1]) != 0;
}

inline Vec sqrt(Vec x) {
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    x.raw[lane] = __builtin_sqrtf(x.raw[lane]);
  }
  return x;
}

inline Vec64 sqrt(Vec64 x) { return Doubles{__builtin_sqrt(x.raw[0]), __builtin_sqrt(x.raw[1])}; }

template <class V>
V round_to_even(V x) {
  return select(abs(x) < V::kNoFraction, times_sign(abs(x) + V::kNoFraction - V::kNoFraction, x), x);
}

// kLanes integers of a narrow type, to and from 32-bit lanes.
template <class Wide, class T>
Wide load_converted(const T* from) {
  return __builtin_convertvector(read<Register<T, kLanes>>(from), Wide);
}

template <class T>
void store_converted(T* to, Bits x) {
  write(to, __builtin_convertvector(x, Register<T, kLanes>));
}

namespace detail {

inline constexpr std::uint32_t kFloat16Rebias = (Vec::kExponentBias - 15) << Vec::kMantissaBits;

inline Bits load_widened(const void* from) { return load_converted<Bits>(static_cast<const std::uint16_t*>(from)); }
inline void store_narrowed(void* to, Bits x) { store_converted(static_cast<std::uint16_t*>(to), x); }

inline Vec from_float16(Bits half) {
  const Bits magnitude = half & 0x7fff;
  const Bits normal = (magnitude << 13) + kFloat16Rebias;
  const Bits subnormal = bits(to_float(bit_cast<Ints>(magnitude)) * 0x1p-24f);
  const Bits finite = magnitude < 0x400 ? subnormal : normal;
  return from_bits((magnitude < 0x7c00 ? finite : normal + kFloat16Rebias) | (half >> 15 << 31));
}

inline Bits to_float16(Vec x) {
  const Vec magnitude = at_most(abs(x), 0x1p16f);
  const Bits normal = (bits(magnitude) - kFloat16Rebias + 0xfff + (bits(magnitude) >> 13 & 1)) >> 13;
  // float32 steps by 2^-24 from 0.5 on, as float16 does from 0.
  const Bits subnormal = bits(magnitude + 0.5f) - bits(Vec(0.5f));
  const Bits number = magnitude < 0x1p-14f ? subnormal : normal;
  return (x == x ? number : Bits{} + 0x7e00) | (bits(x) >> 31 << 15);
}

}  // namespace detail

// These two are too long to repeat in every loop.
[[gnu::noinline]] inline Pair load(const Float16* from) {
  return {detail::from_float16(detail::load_widened(from)), detail::from_float16(detail::load_widened(from + kLanes))};
}

[[gnu::noinline]] inline void store(Float16* to, Pair x) {
  detail::store_narrowed(to, detail::to_float16(x.low));
  detail::store_narrowed(to + kLanes, detail::to_float16(x.high));
}

inline Pair load(const BFloat16* from) {
  return {from_bits(detail::load_widened(from) << 16), from_bits(detail::load_widened(from + kLanes) << 16)};
}

inline void store_truncated(BFloat16* to, Pair x) {
  detail::store_narrowed(to, bits(x.low) >> 16);
  detail::store_narrowed(to + kLanes, bits(x.high) >> 16);
}

// Maps every byte of a register through a table of 256.
class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries) : entries_(entries) {}

  Bytes operator()(Bytes x) const {
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < sizeof x; ++lane) {
      x[lane] = entries_[x[lane]];
    }
    return x;
  }

 private:
  const std::uint8_t* entries_;
};

// Integer codes load as the floats that they count. They are stored from the low bits of each lane.
template <Code T>
Pair load(const T* from) {
  return {to_float(load_converted<Ints>(from)), to_float(load_converted<Ints>(from + kLanes))};
}

template <Code T>
void store(T* to, Pair x) {
  store_converted(to, bits(x.low));
  store_converted(to + kLanes, bits(x.high));
}

// Copies less than two registers' worth, and touches no byte beyond it.
inline void copy_short(void* to, const void* from, std::size_t size) {
  copy_overlapping<sizeof(Floats)>(to, from, size);
}

}  // namespace act::ACT_ISA
