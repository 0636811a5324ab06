#pragma once

#include "kernels/math/exp.h"

namespace act::ACT_ISA {

// Exactly odd, and never beyond ±1.
inline Vec tanh(Vec x) {
  if constexpr (kHasTables) {
    return times_sign(piecewise(at_most(abs(x), kTanhPieces.limit), kTanhPieces), x);
  } else {
    // x = n·ln(2)/2 + r. With s = 2^n the first term's tanh is (s - 1)/(s + 1), and r's takes a
    // short polynomial. The addition formula joins the two in one division.
    const Vec bounded = clamp(x, -10.0f, 10.0f);
    const Vec shifted = fma(bounded, static_cast<float>(2 * kLog2E), kExponentShift);
    const Vec r = fma(shifted - kExponentShift, static_cast<float>(-kLn2 / 2), bounded);
    const Vec s = power_of_two(shifted);
    const Vec t = r * fma(r * r, polynomial(r * r, kTanhNearZero), 1.0f);
    const Vec less = -(1.0f - s);  // unlike s - 1, it keeps the sign of a zero x
    const Vec more = s + 1.0f;
    return fma(more, t, less) / fma(less, t, more);
  }
}

}  // namespace act::ACT_ISA
