#pragma once

#include "kernels/math/exp.h"

namespace act::ACT_ISA {

// Exactly odd, and never beyond ±1.
template <class V>
V tanh(V x) {
  if constexpr (kUsesPieces<V>) {
    return times_sign(piecewise(at_most(abs(x), kTanhPieces.limit), kTanhPieces), x);
  } else {
    // x = n·ln(2)/2 + r. With s = 2^n the first term's tanh is (s - 1)/(s + 1), and r's takes a
    // short polynomial. The addition formula joins the two in one division.
    constexpr auto kLevel = by_width<V>(10, 20);
    const V bounded = clamp(x, -kLevel, kLevel);
    const V shifted = fma(bounded, 2 * kLog2E, kExponentShift<V>);
    const V r = fma(shifted - kExponentShift<V>, -kLn2 / 2, bounded);
    const V s = power_of_two(shifted);
    const V square = normal_square(r);
    const V t = r * fma(square, polynomial(square, kTanhNearZero), 1);
    const V less = -(1 - s);  // unlike s - 1, it keeps the sign of a zero x
    const V more = s + 1;
    return fma(more, t, less) / fma(less, t, more);
  }
}

}  // namespace act::ACT_ISA
