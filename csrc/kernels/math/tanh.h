#pragma once

#include "kernels/math/exp.h"

namespace act::ACT_ISA {

// tanh(a) for a >= 0. It never exceeds 1.
inline Vec tanh_of_magnitude(Vec a) {
  if constexpr (kHasTables) {
    return piecewise(at_most(a, kTanhPieces.limit), kTanhPieces);
  } else {
    // The ratio damps the error of t, the more the larger t is.
    const Vec t = expm1(at_most(a + a, 20.0f));
    return t / (t + 2.0f);
  }
}

}  // namespace act::ACT_ISA
