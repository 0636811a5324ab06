#pragma once

#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

// c[0] + c[1]·x + c[2]·x² + ...
template <std::size_t kCount>
Vec polynomial(Vec x, const float (&c)[kCount]) {
  Vec sum = c[kCount - 1];
#pragma GCC unroll 16
  for (std::size_t power = kCount - 1; power > 0; --power) {
    sum = fma(sum, x, c[power - 1]);
  }
  return sum;
}

// A function on [0, limit] as 32 polynomials, for instruction sets that have tables. Each is
// expanded about a center where the function's value is a float32, so its constant term is exact.
template <std::size_t kDegree>
struct Pieces {
  float limit;
  // The piece that holds a is bits(a·scale + offset) >> shift, modulo 32.
  float scale;
  float offset;
  int shift;
  float centers[32];
  float coefficients[kDegree + 1][32];
};

template <std::size_t kDegree>
Vec piecewise(Vec a, const Pieces<kDegree>& pieces) {
  const Bits piece = bits(fma(a, pieces.scale, pieces.offset)) >> pieces.shift;
  const Vec t = a - lookup(pieces.centers, piece);
  Vec sum = lookup(pieces.coefficients[kDegree], piece);
#pragma GCC unroll 16
  for (std::size_t power = kDegree; power > 0; --power) {
    sum = fma(sum, t, lookup(pieces.coefficients[power - 1], piece));
  }
  return sum;
}

}  // namespace act::ACT_ISA
