// Note [Subnormals]
// No kernel flushes them. Intel's cores take over a hundred cycles for a multiplication that meets one, so formulas are
// arranged to make none on the way from a normal input to a normal result. The kernel test checks that.
//
// Note [Tiny results]
// A formula whose results decay to 0 comes twice. operator() is right everywhere: it computes a tiny result times
// 2^kTinyBias, and builds the subnormal from that with integers, which no core is slow on. usual() leaves those steps
// out, and has the same bits outside the formula's tail(). The loop looks which of the two it needs.
#pragma once

#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

// Even, so that it changes no tie when an exponent is rounded.
template <class V>
inline constexpr int kTinyBias = kIsFloat32<V> ? 48 : 96;
template <class V>
inline constexpr auto kTinyScale = by_width<V>(0x1p-48, 0x1p-96);

// x·kTinyScale, for an x that is not negative.
template <class V>
V scaled_down(V x) {
  // From here on, floats are as far apart as subnormals are before the scaling.
  constexpr auto kLeastNormal = V::kSmallestNormal / kTinyScale<V>;
  const V subnormal = from_bits(bits(x + kLeastNormal) - bits(V(kLeastNormal)));
  return select(x < kLeastNormal, subnormal, at_least(x, kLeastNormal) * kTinyScale<V>);
}

// x², where it only corrects a term near 1. The addend is lost in that sum, and keeps the square normal.
template <class V>
V normal_square(V x) {
  return fma(x, x, by_width<V>(0x1p-100, 0x1p-200));
}

enum class Side : std::uint8_t { kLeft, kRight, kBoth };

// Brings that side to the left.
template <Side kSide>
constexpr auto mirrored(auto x) {
  return kSide == Side::kLeft ? x : -x;
}

// The inputs beyond an edge.
template <class V, Side kSide>
struct Tail {
  V::Real edge;

  static V outward(V x) { return kSide == Side::kBoth ? abs(x) : x; }
  auto contains(V x) const { return kSide == Side::kLeft ? x < edge : outward(x) > edge; }

  // A NaN may count as being inside, but hides no other input.
  bool contains_any(auto... x) const {
    V farthest = edge;
    ((farthest = kSide == Side::kLeft ? at_most(farthest, x) : at_least(farthest, outward(x))), ...);
    return differ(farthest, V(edge));
  }
};

}  // namespace act::ACT_ISA
