// x^p = 2^(p·log2|x|). The exponential magnifies every error of its exponent, which may be in the
// hundreds. So the exponent is carried in two floats until its integer part has come off.
#pragma once

#include "kernels/math/log.h"

namespace act::ACT_ISA {

// Past this, the error of the logarithm's small terms would show.
inline constexpr double kLargestExponent = 64;

// For a finite a > 0. The exponent p and the rate, 2p·log2(e), each come as a sum of two floats.
template <class V>
V power_of_positive(V a, PairOf<V> p, PairOf<V> rate) {
  // log(1 + f) / 2 = atanh(s + ds) = s + t, where s + ds = f / (2 + f).
  const auto [k, f] = Octave(a);
  const V divisor = 2 + f;
  const V inverse = 1 / divisor;
  const V s = f * inverse;
  const V ds = fma(s, (divisor - 2) - f, fma(-s, divisor, f)) * inverse;
  const V t = fma(s * s, fma(s, polynomial(s * s, kAtanhNearZero), ds), ds);

  // The exponent is p·k + rate·(s + t).
  const V octaves = k * p.high;
  const V small = fma(t, rate.high, fma(s, rate.low, fma(k, p.low, fma(k, p.high, -octaves))));
  const V n = round_to_even(fma(s, rate.high, octaves) + small);
  const V mantissa = exp2_near_zero<Precision::kPrecise>(fma(s, rate.high, octaves - n) + small);
  // The power of two comes in two parts, so that results next to overflow and subnormal ones are rounded just once.
  const auto is_small = n < 0;
  const V bounded = clamp(n, -V::kExponentBias - V::kMantissaBits - 2, V::kExponentBias + 2);
  const V shift = select(is_small, kExponentShift<V> + kTinyBias<V>, kExponentShift<V> - 1);
  return mantissa * power_of_two(bounded + shift) * select(is_small, kTinyScale<V>, 2);
}

// For every x, as in C. With an exponent of zero, the result is 1 for all but NaN.
template <class V>
class Power {
 public:
  // The exponent is the sum of these, which is not rounded.
  explicit Power(double exponent, double addend = 0) : Power(Sum(exponent, addend)) {}

  V operator()(V x) const {
    const V a = abs(x);
    const V usual = power_of_positive<V>(a, {low_, high_}, {rate_.low, rate_.high}) * select(x < 0, if_negative_, 1);
    const V magnitude = select(a == 0, at_zero_, select(a < kInfinity, usual, select(a == a, at_infinity_, a)));
    return from_bits(bits(magnitude) | (bits(x) & bits(V(sign_if_odd_))));
  }

 private:
  using Real = V::Real;

  // Knuth's two-sum.
  struct Sum {
    double rounded;
    double lost;
    Sum(double a, double b) : rounded(a + b), lost((a - (rounded - (rounded - a))) + (b - (rounded - a))) {}
  };

  explicit Power(Sum p)
      : high_(static_cast<Real>(p.rounded)), low_(static_cast<Real>(p.rounded - high_ + p.lost)), rate_(2 * p.rounded) {
    rate_.low += static_cast<Real>(2 * kLog2E * p.lost);
    const auto whole = static_cast<int>(p.rounded);
    const bool is_whole = whole == p.rounded && p.lost == 0;
    if_negative_ = is_whole ? 1 : kNaN;
    sign_if_odd_ = is_whole && whole % 2 != 0 ? -0.0f : 0.0f;
    if (p.rounded != 0) {
      at_zero_ = p.rounded > 0 ? 0 : kInfinity;
      at_infinity_ = p.rounded > 0 ? kInfinity : 0;
    }
  }

  Real high_;
  Real low_;
  Rate<V> rate_;
  Real if_negative_;
  Real sign_if_odd_;
  Real at_zero_ = 1;
  Real at_infinity_ = 1;
};

// For a finite x, and an exponent of at most kLargestExponent in each lane.
template <class V>
V power(V x, V p) {
  const Rate<V> twice(2);
  const V rate = p * twice.high;
  const V usual = power_of_positive<V>(abs(x), {0, p}, {fma(p, twice.low, fma(p, twice.high, -rate)), rate});
  const V at_zero = select(p > 0, 0, select(p < 0, kInfinity, V(1)));
  const auto is_whole = round_to_even(p) == p;
  const V magnitude = select(x == 0, at_zero, select((x > 0) | is_whole, usual, kNaN));
  return select(is_whole & (round_to_even(p * 0.5) != p * 0.5), times_sign(magnitude, x), magnitude);
}

}  // namespace act::ACT_ISA
