// Exponentials. Each splits its exponent into an integer n and a small rest r, takes a polynomial
// in r, and scales that by 2^n. None clamps its argument: a caller often needs one bound less.
#pragma once

#include "kernels/math/coefficients.h"
#include "kernels/math/tiny.h"

namespace act::ACT_ISA {

inline constexpr double kLog2E = 1.4426950408889634;
inline constexpr double kLog2ERest = 2.0355273740931033e-17;  // what float64 rounds off it
inline constexpr double kLn2 = 0.6931471805599453;

// The range of exp's argument. The result is at most a subnormal at one end, and infinity at the other.
template <class V>
inline constexpr auto kExpZero = by_width<V>(-88, -709);
template <class V>
inline constexpr auto kExpInfinite = by_width<V>(88.9, 709.9);

// Down to here, even half of e^x is a normal number.
template <class V>
inline constexpr auto kExpTiny = by_width<V>(-85, -705);
// From here down, e^x rounds to 0.
template <class V>
inline constexpr auto kExpVanishing = by_width<V>(-105, -746);
// What a factor of 2^kTinyBias adds to exp's range.
template <class V>
inline constexpr auto kTinyReach = static_cast<V::Real>(kTinyBias<V> * kLn2);

// Relative errors, in halves of the step at 1: about 3 for kQuick, and under 1.7 for kPrecise.
enum class Precision : std::uint8_t { kQuick, kPrecise };

// The factor k of e^(k·x), as k·log2(e) in two floats. One would cost tens of ULP in the tails.
template <class V>
struct Rate {
  using Real = V::Real;
  Real high;
  Real low;

  constexpr explicit Rate(double k) : high(static_cast<Real>(k * kLog2E)), low(static_cast<Real>(rest(k, high))) {}

 private:
  static constexpr double rest(double k, double high) {
    if constexpr (kIsFloat32<V>) {
      return (k * kLog2E) - high;
    } else {
      return __builtin_fma(k, kLog2E, -high) + (k * kLog2ERest);
    }
  }
};

// Adding this rounds to an integer n, and leaves the exponent field of 2^n in the sum's low bits.
template <class V>
inline constexpr auto kExponentShift = V::kRoundingShift + V::kExponentBias;

template <class V>
V power_of_two(V shifted) {
  return from_bits(bits(shifted) << V::kMantissaBits);
}

// 2^r for |r| <= 1/2.
template <Precision kPrecision, class V>
V exp2_near_zero(V r) {
  if constexpr (kPrecision == Precision::kQuick && kIsFloat32<V>) {
    return fma(r, polynomial(r, kExp2Quick), 1);
  } else {
    return fma(r, polynomial(r, kExp2Precise), 1);
  }
}

namespace detail {

template <class V>
V exp2_of_fraction(V shifted) {
  if constexpr (kIsFloat32<V>) {
    return lookup(kExp2Table, bits(shifted));
  } else {
    return lookup(kExp2Table64, bits(shifted));
  }
}

template <class V>
constexpr V::Real two_to(int exponent) {
  return bit_cast<typename V::Real>(static_cast<V::Word>(V::kExponentBias + exponent) << V::kMantissaBits);
}

// 2^(a·b + bias) is the product of these. `refine` may add to the rest r what the product a·b leaves out.
template <Precision kPrecision, class V>
struct Exp2Factors {
  V mantissa;
  V power;

  Exp2Factors(V a, V b, V bias, auto refine) {
    const V shift = kExponentShift<V> + bias;
    const V shifted = fma(a, b, shift);
    mantissa = exp2_near_zero<kPrecision>(refine(fma(a, b, shift - shifted)));
    power = power_of_two(shifted);
  }
};

// (2^(a·b) + kAddend)·2^kBias
template <Precision kPrecision, int kBias, int kAddend, class V, class Refine>
V exp2_of_product(V a, V b, Refine refine) {
  constexpr auto kScaledAddend = kAddend * two_to<V>(kBias);
  if constexpr (kHasTables && kPrecision == Precision::kQuick) {
    // n is a multiple of 1/32, or of 1/16 in float64: its fraction picks a table entry.
    constexpr auto kShift = V::kRoundingShift / by_width<V>(32, 16);
    const V shifted = fma(a, b, kShift);
    const V n = shifted - kShift;
    const V r = refine(fma(a, b, -n));
    const V step = exp2_of_fraction(shifted);
    const V mantissa = fma(step * r, polynomial(r, kExp2Step), step);
    const V power = times_exp2(mantissa, kBias == 0 ? n : n + kBias);
    return kAddend == 0 ? power : power + kScaledAddend;
  } else {
    const auto [mantissa, power] = Exp2Factors<kPrecision, V>(a, b, kBias, refine);
    return kAddend == 0 ? mantissa * power : fma(mantissa, power, kScaledAddend);
  }
}

}  // namespace detail

// 2^(a·b + kBias), for an exponent from minus the bias to one more than it. The product is not rounded.
template <Precision kPrecision = Precision::kQuick, int kBias = 0, class V>
V exp2(V a, std::type_identity_t<V> b) {
  return detail::exp2_of_product<kPrecision, kBias, 0>(a, b, [](V r) { return r; });
}

// e^(rate·x)·2^kBias, for rate·x + kBias·ln(2) in [kExpZero, kExpInfinite]. Results within a factor
// of two of either end of the normal range may come out as zero or infinity.
template <Precision kPrecision = Precision::kQuick, int kBias = 0, class V>
V exp(V x, Rate<V> rate) {
  return detail::exp2_of_product<kPrecision, kBias, 0>(x, V(rate.high), [&](V r) { return fma(x, rate.low, r); });
}

// The same with a bias for each lane.
template <class V>
V precise_exp(V x, Rate<V> rate, std::type_identity_t<V> bias) {
  const auto refine = [&](V r) { return fma(x, rate.low, r); };
  const auto [mantissa, power] = detail::Exp2Factors<Precision::kPrecise, V>(x, V(rate.high), bias, refine);
  return mantissa * power;
}

// 1 + 2^(a·b). The addition rides on the last multiplication.
template <class V>
V one_plus_exp2(V a, V b) {
  return detail::exp2_of_product<Precision::kQuick, 0, 1>(a, b, [](V r) { return r; });
}

// (1 + e^(rate·x))·2^kBias
template <int kBias = 0, Precision kPrecision = Precision::kQuick, class V>
V one_plus_exp(V x, Rate<V> rate) {
  return detail::exp2_of_product<kPrecision, kBias, 1>(x, V(rate.high), [&](V r) { return fma(x, rate.low, r); });
}

// Below this, e^x - 1 rounds to -1.
template <class V>
inline constexpr auto kExpm1Floor = by_width<V>(-18, -38);

// e^x - 1 for x in [kExpm1Floor, 1], within 1.5 ULP. One float of ln(2) is enough there.
template <class V>
V expm1(V x) {
  const V shifted = fma(x, kLog2E, kExponentShift<V>);
  const V r = fma(shifted - kExponentShift<V>, -kLn2, x);
  const V scale = power_of_two(shifted);
  return fma(fma(r, r * polynomial(r, kExpm1), r), scale, scale - 1);
}

}  // namespace act::ACT_ISA
