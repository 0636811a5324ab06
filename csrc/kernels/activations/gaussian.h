// GELU, x·Φ(x), its tanh form, and the error function.
#pragma once

#include "kernels/activations/logistic.h"

namespace act::ACT_ISA {

// max(x, 0) - a·Φ(-a) with a = |x|. Unlike x·(1 + erf(x/√2))/2, it does not cancel for x < 0.
// Where the tail has ended, the result is -0.
auto gelu_from_tail(auto x, auto a, auto tail) { return fma(-a, tail, at_least(x, -0.0)); }

// Tables need neither exp nor a division. Their last piece is zero.
template <std::size_t kDegree>
Vec gelu_from_pieces(Vec x, const Pieces<kDegree>& tail) {
  const auto a = at_most(abs(x), tail.limit);
  return gelu_from_tail(x, a, piecewise(a, tail));
}

// Worst: 3.50 ULP at -0.329589; 1.30 ULP at -0.311511.
struct GeluErf {
  // Φ(-a) for a in [0, kNormalTailLimit].
  template <class V>
  static V tail(V a) {
    if constexpr (kUsesPieces<V>) {
      return piecewise(a, kNormalTailPieces);
    } else {
      return exp2<Precision::kQuick, -1>(a, polynomial(a, kNormalTail));
    }
  }

  template <class V>
  V operator()(V x) const {
    if constexpr (kUsesPieces<V>) {
      return gelu_from_pieces(x, kNormalTailPieces);
    } else {
      const V a = select(abs(x) < kNormalTailLimit<V>, abs(x), 0);
      return gelu_from_tail(x, a, tail(a));
    }
  }

  // Φ(x) + x·φ(x), which at a and at -a adds up to 1.
  template <class V>
  V backward(V grad, V x) const {
    constexpr double kDensityAtZero = 0.3989422804014327;
    const V a = at_most(abs(x), kNormalTailLimit<V>);
    const V near = fma(a * -kDensityAtZero, exp2(a, a * (-kLog2E / 2)), tail(a));
    const V left = select(a == kNormalTailLimit<V>, 0, near);
    return grad * select(x > 0, 1 - left, left);
  }
};

// (1 + tanh(u)) / 2 is σ(2u), and here 2u = x·(kLinear + kCubic·x²).
// Worst: 2.91 ULP at -0.33732; 1.32 ULP at -0.339559.
struct GeluTanh {
  template <class T>
  static constexpr auto kLinear = static_cast<T>(1.5957691216057307117597842397375L);  // 2·√(2/π)
  template <class T>
  static constexpr T kCubic = kLinear<T> * static_cast<T>(0.044715L);

  template <class V>
  V operator()(V x) const {
    if constexpr (kUsesPieces<V>) {
      return gelu_from_pieces(x, kTanhTailPieces);
    } else {
      constexpr long double kToExponent = -static_cast<long double>(kLog2E) - kLog2ERest;
      constexpr auto kFirst = static_cast<double>(kLinear<long double> * kToExponent);
      constexpr auto kThird = static_cast<double>(kCubic<long double> * kToExponent);
      // At the floor, 2u = -kExpInfinite.
      const V floored = at_least(x, by_width<V>(-10.066, -21.16));
      const V t = at_most(floored, 8);
      return floored / one_plus_exp2(t, fma(normal_square(t), kThird, kFirst));
    }
  }

  template <class V>
  V backward(V grad, V x) const {
    constexpr auto kReach = by_width<V>(9.5, 21);
    const V t = clamp(x, -kReach, kReach);
    const V cubic = t * t * kCubic<double>;
    const V linear = kLinear<double>;
    return grad * slope_of_gated(t * (linear + cubic), t * fma(cubic, 3, linear));
  }
};

struct Gelu : Activation {
  static constexpr Traits kTraits{.name = "gelu",
                                  .parameters = {{"approximate", "\"none\"", {"none", "tanh"}}},
                                  .cost = Cost::kModerate,
                                  .gate = "geglu",
                                  .follows_norms = true};
  template <class T>
  static T exact(T x, Params p) {
    if (p.first == 0) {
      return gated(x, std::erfc(-x * static_cast<T>(0.70710678118654752440084436210485L)) / 2);
    }
    return gated(x, sigmoid(x * (GeluTanh::kLinear<T> + GeluTanh::kCubic<T> * x * x)));
  }

  template <class V, class Run>
  static void choose(Params p, Run run) {
    p.first == 0 ? run(GeluErf()) : run(GeluTanh());
  }
};

// 1 - erfc(a) as -expm1(log(erfc(a))), so that one polynomial serves both near zero and in the tail.
// Worst: 1.92 ULP at -0.222689.
struct Erf : Activation {
  static constexpr Traits kTraits{.name = "erf", .cost = Cost::kModerate, .output_range = OutputRange::kMinusOneToOne};
  static auto exact(auto x, Params /*params*/) { return std::erf(x); }

  template <class V>
  V operator()(V x) const {
    const V a = at_most(abs(x), kErfLimit<V>);
    return times_sign(abs(expm1(fma(a, polynomial(a, kLogErfc), -a))), x);
  }

  template <class V>
  V backward(V grad, V x) const {
    constexpr double kSlopeAtZero = 1.1283791670955126;
    const V a = at_most(abs(x), by_width<V>(9, 26));
    return grad * select(a < abs(x), 0, kSlopeAtZero * exp(a * a, Rate<V>(-1)));
  }
};

using Gaussian = List<Gelu, Erf>;

}  // namespace act::ACT_ISA
