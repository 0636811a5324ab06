#pragma once

#include "kernels/math/exp.h"

namespace act::ACT_ISA {

// log(1 + f) for f in [0, 1].
inline Vec log1p(Vec f) { return fma(f * f, polynomial(f, kLog1p), f); }

// log(x) for every x, subnormals too: x = 2^k·(1 + f) with 1 + f in [√½, √2).
inline Vec log(Vec x) {
  constexpr auto kSqrtHalf = bit_cast<std::uint32_t>(0.70710678f);
  const Mask subnormal = x < kSmallestNormal;
  const Bits normal = bits(x * select(subnormal, 0x1p23f, 1.0f));
  const Ints exponent = bit_cast<Ints>(normal - kSqrtHalf) >> kMantissaBits;
  const Vec f = from_bits(normal - (bit_cast<Bits>(exponent) << kMantissaBits)) - 1.0f;
  const Vec k = to_float(exponent) - select(subnormal, 23.0f, 0.0f);
  const Vec usual = fma(k, static_cast<float>(kLn2), fma(f * f, polynomial(f, kLogNearOne), f));
  return select(x <= 0.0f, select(x == 0.0f, -kInfinity, kNaN), select(x < kInfinity, usual, x));
}

}  // namespace act::ACT_ISA
