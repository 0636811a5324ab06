#pragma once

#include "kernels/math/exp.h"

namespace act::ACT_ISA {

// log(1 + f) for f in [0, 1].
inline Vec log1p(Vec f) { return fma(f, f * polynomial(f, kLog1p), f); }

// And for f down to √½ - 1. A polynomial in f would take over twenty terms, so this is 2·atanh(s) with
// s = f / (2 + f). Since 2s = f - s·f, the rounding of s reaches only a correction to f.
inline Vec64 log1p(Vec64 f) {
  const Vec64 s = f / (2 + f);
  const Vec64 square = normal_square(s);
  return fma(s, fma(square, polynomial(square, kTwiceAtanh), -f), f);
}

// A positive, finite x as 2^k·(1 + f), with 1 + f in [√½, √2). It may be subnormal.
template <class V>
struct Octave {
  V k;
  V f;

  explicit Octave(V x) {
    constexpr auto kMantissa = (typename V::Word{1} << V::kMantissaBits) - 1;
    const auto sqrt_half = bits(V(0.7071067811865476));
    const auto subnormal = x < V::kSmallestNormal;
    const auto raised = bits(x * select(subnormal, V::kNoFraction, 1)) + (bits(V(1)) - sqrt_half);
    k = from_bits(bits(V(V::kRoundingShift)) + (raised >> V::kMantissaBits)) -
        select(subnormal, kExponentShift<V> + V::kMantissaBits, kExponentShift<V>);
    f = from_bits((raised & kMantissa) + sqrt_half) - 1;
  }
};

// For every x. join(k, log(1 + f)) gives the result for an Octave.
template <class V>
V logarithm(V x, const auto& join) {
  const auto [k, f] = Octave(x);
  V usual;
  if constexpr (kIsFloat32<V>) {
    usual = join(k, fma(f * f, polynomial(f, kLogNearOne), f));
  } else {
    usual = join(k, log1p(f));
  }
  return select(x <= 0, select(x == 0, -kInfinity, kNaN), select(x < kInfinity, usual, x));
}

template <class V>
V log(V x) {
  return logarithm(x, [](V k, V rest) { return fma(k, kLn2, rest); });
}

}  // namespace act::ACT_ISA
