// Exponentials. Each splits its exponent into an integer n and a small rest r, takes a polynomial
// in r, and scales that by 2^n. None clamps its argument: a caller often needs one bound less.
#pragma once

#include "kernels/math/coefficients.h"

namespace act::ACT_ISA {

inline constexpr double kLog2E = 1.4426950408889634;
inline constexpr double kLn2 = 0.6931471805599453;

// The range of exp's argument. The result is exactly zero at one end and infinity at the other.
inline constexpr float kExpZero = -88.0f;
inline constexpr float kExpInfinite = 88.9f;

// Relative errors, in units of 2^-24: about 3 for kQuick, and under 1.7 for kPrecise.
enum class Precision : std::uint8_t { kQuick, kPrecise };

// The factor k of e^(k·x), as k·log2(e) in two floats. One would cost tens of ULP in the tails.
struct Rate {
  float high;
  float low;

  constexpr explicit Rate(double k)
      : high(static_cast<float>(k * kLog2E)), low(static_cast<float>(k * kLog2E - high)) {}
};

// Adding this rounds to an integer n, and leaves the exponent field of 2^n in the sum's low bits.
inline constexpr float kExponentShift = kRoundingShift + kExponentBias;

inline Vec power_of_two(Vec shifted) { return from_bits(bits(shifted) << kMantissaBits); }

namespace detail {

// 2^(a·b + kBias) + kAddend. `refine` may add to the rest r what the product a·b leaves out.
template <Precision kPrecision, int kBias, int kAddend, class Refine>
Vec exp2_of_product(Vec a, Vec b, Refine refine) {
  if constexpr (kHasTables && kPrecision == Precision::kQuick) {
    // n is a multiple of 1/32: its fraction picks a table entry.
    constexpr float kShift = kRoundingShift / 32;
    const Vec shifted = fma(a, b, kShift);
    const Vec n = shifted - kShift;
    const Vec r = refine(fma(a, b, -n));
    const Vec step = lookup(kExp2Table, bits(shifted));
    const Vec mantissa = fma(step * r, polynomial(r, kExp2Step), step);
    const Vec power = times_exp2(mantissa, kBias == 0 ? n : n + float{kBias});
    return kAddend == 0 ? power : power + float{kAddend};
  } else {
    constexpr float kShift = kExponentShift + kBias;
    const Vec shifted = fma(a, b, kShift);
    const Vec r = refine(fma(a, b, kShift - shifted));
    const Vec slope = kPrecision == Precision::kQuick ? polynomial(r, kExp2Quick) : polynomial(r, kExp2Precise);
    const Vec mantissa = fma(r, slope, 1.0f);
    return kAddend == 0 ? mantissa * power_of_two(shifted) : fma(mantissa, power_of_two(shifted), float{kAddend});
  }
}

}  // namespace detail

// 2^(a·b + kBias), for an exponent in [-127, 128]. The product is not rounded.
template <Precision kPrecision = Precision::kQuick, int kBias = 0>
Vec exp2(Vec a, Vec b) {
  return detail::exp2_of_product<kPrecision, kBias, 0>(a, b, [](Vec r) { return r; });
}

// e^(rate·x)·2^kBias, for rate·x + kBias·ln(2) in [kExpZero, kExpInfinite]. Results under 2e-38
// may come out as zero, and those over 2.4e38 as infinity.
template <Precision kPrecision = Precision::kQuick, int kBias = 0>
Vec exp(Vec x, Rate rate) {
  return detail::exp2_of_product<kPrecision, kBias, 0>(x, rate.high, [&](Vec r) { return fma(x, rate.low, r); });
}

// The same plus one, an addition that rides on the last multiplication.
inline Vec one_plus_exp2(Vec a, Vec b) {
  return detail::exp2_of_product<Precision::kQuick, 0, 1>(a, b, [](Vec r) { return r; });
}

inline Vec one_plus_exp(Vec x, Rate rate) {
  return detail::exp2_of_product<Precision::kQuick, 0, 1>(x, rate.high, [&](Vec r) { return fma(x, rate.low, r); });
}

// Below this, e^x - 1 rounds to -1.
inline constexpr float kExpm1Floor = -18.0f;

// e^x - 1 for x in [kExpm1Floor, 1], within 1.5 ULP. One float of ln(2) is enough there.
inline Vec expm1(Vec x) {
  const Vec shifted = fma(x, static_cast<float>(kLog2E), kExponentShift);
  const Vec r = fma(shifted - kExponentShift, static_cast<float>(-kLn2), x);
  const Vec scale = power_of_two(shifted);
  return fma(fma(r * r, polynomial(r, kExpm1), r), scale, scale - 1.0f);
}

}  // namespace act::ACT_ISA
