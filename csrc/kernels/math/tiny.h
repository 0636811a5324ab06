// Note [Tiny results]
// Programs divide by a sigmoid or a softplus, and take its logarithm, so such a result must not be flushed to 0.
// Its formula therefore comes twice. operator() is right everywhere: it computes a tiny result times 2^kTinyBias,
// and builds the subnormal from that with integers, which no mode flushes and no core is slow on. usual() leaves
// those steps out, and has the same bits outside the formula's tail(). The loop looks which of the two it needs.
#pragma once

#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

// Even, so that it changes no tie when an exponent is rounded.
template <class V>
inline constexpr int kTinyBias = kIsFloat32<V> ? 32 : 64;
template <class V>
inline constexpr auto kTinyScale = by_width<V>(0x1p-32, 0x1p-64);

// x·kTinyScale, for an x that is not negative.
template <class V>
V scaled_down(V x) {
  // From here on, floats are as far apart as subnormals are before the scaling.
  constexpr auto kLeastNormal = V::kSmallestNormal / kTinyScale<V>;
  return select(x < kLeastNormal, from_bits(bits(x + kLeastNormal) - bits(V(kLeastNormal))), x * kTinyScale<V>);
}

enum class Side : std::uint8_t { kLeft, kRight, kBoth };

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
    return any(bit_cast<Mask>(farthest != edge));
  }
};

}  // namespace act::ACT_ISA
