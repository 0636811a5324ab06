// Linear to the right of zero, and a scaled e^x - 1 to the left.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/math/exp.h"

namespace act::ACT_ISA {

// The lanes with x > 0 compute garbage, and -0 loses its sign. The callers' select drops both.
template <class V>
V expm1_of_negative(V x) {
  return expm1(at_least(x, kExpm1Floor<V>));
}

template <class V>
V exp_of_negative(V x) {
  return exp(at_least(x, kExpZero<V>), Rate<V>(1));
}

// A larger alpha would magnify what exp_of_negative() leaves at its floor.
inline constexpr double kLargestAlpha = 0x1p60;

// Worst for alpha = 1: 0.95 ULP at -0.395896.
struct Elu : Activation {
  static constexpr Traits kTraits{.name = "elu", .parameters = {{"alpha", "1"}}, .cost = Cost::kModerate};
  static auto exact(auto x, Params p) { return x < 0 ? gated(p.first, std::expm1(x)) : x; }
  static bool vectorizes(Params p) { return magnitude_within(p.first, 0, kLargestAlpha); }
  static double steepest(Params p, double /*reach*/) { return std::fmax(1, std::fabs(p.first)); }

  struct Usual {
    auto operator()(auto x) const { return select(x < 0, expm1_of_negative(x), x); }
    auto backward(auto grad, auto x) const { return select(x > 0, grad, grad * exp_of_negative(x)); }
    auto backward_from_output(auto grad, auto y) const { return select(y > 0, grad, grad * (y + 1)); }
  };

  template <class V, class Run>
  static void choose(Params p, Run run) {
    p.first == 1 ? run(Usual()) : run(Elu(p));
  }

  double alpha;
  explicit Elu(Params p) : alpha(p.first) {}
  auto operator()(auto x) const { return select(x < 0, alpha * expm1_of_negative(x), x); }
  auto backward(auto grad, auto x) const { return select(x > 0, grad, grad * (alpha * exp_of_negative(x))); }
  auto backward_from_output(auto grad, auto y) const { return select(y > 0, grad, grad * (y + alpha)); }
  // The sum carries the output's rounding error, which grows with alpha.
  static bool output_suffices(Params p) { return p.first >= 0 && p.first <= 8; }
};

// For x/alpha <= 0, e^y - 1 does not magnify the quotient's rounding error.
// Worst for alpha = 0.7: 2.10 ULP at -0.258481.
struct Celu : Activation {
  static constexpr Traits kTraits{.name = "celu", .parameters = {{"alpha", "1"}}, .cost = Cost::kModerate};
  static auto exact(auto x, Params p) { return x > 0 || std::isinf(p.first) ? x : p.first * std::expm1(x / p.first); }
  static const char* objection(Params p) { return p.first == 0 ? "alpha must not be zero" : nullptr; }
  static bool vectorizes(Params p) { return p.first >= 0x1p-100 && p.first <= kLargestAlpha; }
  static double steepest(Params p, double /*reach*/) { return p.first > 0 ? 1 : kInfinity; }

  template <class V, class Run>
  static void choose(Params p, Run run) {
    p.first == 1 ? run(Elu::Usual()) : run(Celu(p));
  }

  double alpha;
  explicit Celu(Params p) : alpha(p.first) {}
  // Nearer to 0 the result rounds to x, whose digits the quotient might lose.
  auto operator()(auto x) const { return select(x < alpha * -0x1p-60, alpha * expm1_of_negative(x / alpha), x); }
  auto backward(auto grad, auto x) const { return select(x > 0, grad, grad * exp_of_negative(x / alpha)); }
  auto backward_from_output(auto grad, auto y) const { return select(y > 0, grad, grad * (y / alpha + 1)); }
};

// Worst: 1.86 ULP at -0.149049.
struct Selu : Activation {
  static constexpr Traits kTraits{.name = "selu", .cost = Cost::kModerate};
  static constexpr long double kScale = 1.0507009873554804934193349852946L;
  static constexpr long double kAlpha = 1.6732632423543772848170429916717L;
  template <class T>
  static T exact(T x, Params /*params*/) {
    return static_cast<T>(kScale) * (x > 0 ? x : static_cast<T>(kAlpha) * std::expm1(x));
  }

  static constexpr auto kRightSlope = static_cast<double>(kScale);
  static constexpr auto kRightExcess = static_cast<double>(kScale - 1);
  static constexpr auto kDepth = static_cast<double>(kScale * kAlpha);

  // The scale's first digit is kept apart, so that its rounding cannot tip a result into overflow.
  auto operator()(auto x) const { return select(x < 0, kDepth * expm1_of_negative(x), fma(x, kRightExcess, x)); }
  auto backward(auto grad, auto x) const { return grad * select(x > 0, kRightSlope, kDepth * exp_of_negative(x)); }
  auto backward_from_output(auto grad, auto y) const { return grad * select(y > 0, kRightSlope, y + kDepth); }
};

using Exponential = List<Elu, Celu, Selu>;

}  // namespace act::ACT_ISA
