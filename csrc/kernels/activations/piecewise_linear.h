// Functions made of straight lines. On finite inputs they equal PyTorch's.
#pragma once

#include "kernels/activations/activation.h"

namespace act::ACT_ISA {

struct Relu : Activation {
  static constexpr Traits kTraits{
      .name = "relu", .never_rounds = true, .gate = "reglu", .saves = Saves::kOutput, .follows_norms = true};
  static auto exact(auto x, Params /*params*/) { return x < 0 ? 0 : x; }

  auto operator()(auto x) const { return at_least(x, 0); }
  auto backward(auto grad, auto x) const { return select(x <= 0, 0, grad); }
  auto backward_from_output(auto grad, auto y) const { return backward(grad, y); }
};

struct Relu6 : Activation {
  static constexpr Traits kTraits{.name = "relu6", .never_rounds = true, .follows_norms = true};
  static auto exact(auto x, Params /*params*/) { return clamp(x, 0, 6); }

  auto operator()(auto x) const { return clamp(x, 0, 6); }
  auto backward(auto grad, auto x) const { return select(x <= 0, 0, select(x >= 6, 0, grad)); }
  auto backward_from_output(auto grad, auto y) const { return backward(grad, y); }
};

struct Hardtanh : Activation {
  static constexpr Traits kTraits{
      .name = "hardtanh", .parameters = {{"min_val", "-1"}, {"max_val", "1"}}, .follows_norms = true};
  static auto exact(auto x, Params p) { return clamp(x, p.first, p.second); }
  static const char* objection(Params p) { return p.first > p.second ? "min_val must not exceed max_val" : nullptr; }

  double min_val, max_val;
  explicit Hardtanh(Params p) : min_val(p.first), max_val(p.second) {}
  auto operator()(auto x) const { return clamp(x, min_val, max_val); }
  auto backward(auto grad, auto x) const { return select(x <= min_val, 0, select(x >= max_val, 0, grad)); }
};

// With a slope of zero the limit at -inf is 0, so x must be made finite before the product.
template <class V>
V leak(V x, std::type_identity_t<V> slope) {
  return select(x > 0, x, at_least(x, select(slope == 0, -V::kLargest, -kInfinity)) * slope);
}

struct LeakDerivative {
  double slope;
  auto backward(auto grad, auto x) const { return select(x > 0, grad, grad * slope); }
  auto backward_from_output(auto grad, auto y) const { return backward(grad, y); }
};

struct LeakyRelu : Activation, LeakDerivative {
  static constexpr Traits kTraits{
      .name = "leaky_relu", .parameters = {{"negative_slope", "0.01"}}, .follows_norms = true};
  static auto exact(auto x, Params p) { return x > 0 ? x : gated(x, p.first); }
  static bool vectorizes(Params p) { return magnitude_within(p.first, 0, Vec::kLargest); }
  static bool output_suffices(Params p) { return p.first >= 0; }
  static double steepest(Params p, double /*reach*/) { return std::fmax(1, std::fabs(p.first)); }

  // With a slope in (0, 1], the result is the higher of the two lines.
  struct Usual : LeakDerivative {
    auto operator()(auto x) const { return at_least(x * slope, x); }
  };

  template <class V, class Run>
  static void choose(Params p, Run run) {
    p.first > 0 && p.first <= 1 ? run(Usual{{p.first}}) : run(LeakyRelu(p));
  }

  explicit LeakyRelu(Params p) : LeakDerivative{p.first} {}
  auto operator()(auto x) const { return leak(x, slope); }
};

// What it computes outside training. PyTorch rounds the mean slope, and not the two bounds.
struct Rrelu : Activation, LeakDerivative {
  static constexpr Traits kTraits{
      .name = "rrelu", .parameters = {{"lower", "0.125"}, {"upper", "0.3333333333333333"}}, .rounds_parameters = false};
  static double slope_of(Params p) { return (p.first + p.second) / 2; }
  static auto exact(auto x, Params p) { return x > 0 ? x : gated(x, as_held(x, slope_of(p))); }
  static const char* objection(Params p) {
    const bool is_finite = p.first > -kInfinity && p.second < kInfinity;
    return is_finite && p.first <= p.second ? nullptr
                                            : "lower and upper must be finite, and lower must not exceed upper";
  }
  static bool vectorizes(Params p) { return LeakyRelu::vectorizes({slope_of(p), 0}); }
  static bool output_suffices(Params p) { return slope_of(p) >= 0; }
  static double steepest(Params p, double /*reach*/) { return std::fmax(1, std::fabs(slope_of(p))); }

  template <class V, class Run>
  static void choose(Params p, Run run) {
    LeakyRelu::choose<V>({static_cast<V::Real>(slope_of(p)), 0}, run);
  }
};

struct Threshold : Activation {
  static constexpr Traits kTraits{.name = "threshold", .parameters = {{"threshold"}, {"value"}}};
  static bool jumps(Params /*params*/) { return true; }
  static auto exact(auto x, Params p) { return x <= p.first ? p.second : x; }

  double threshold, value;
  explicit Threshold(Params p) : threshold(p.first), value(p.second) {}
  auto operator()(auto x) const { return select(x <= threshold, value, x); }
  auto backward(auto grad, auto x) const { return select(x <= threshold, 0, grad); }
};

struct Hardshrink : Activation {
  static constexpr Traits kTraits{
      .name = "hardshrink", .parameters = {{"lambd", "0.5"}}, .never_rounds = true, .jumps_in_own_type = true};
  static bool jumps(Params /*params*/) { return true; }
  static auto exact(auto x, Params p) { return std::fabs(x) <= p.first ? 0 : x; }

  double lambd;
  explicit Hardshrink(Params p) : lambd(p.first) {}
  auto operator()(auto x) const { return select(abs(x) <= lambd, 0, x); }
  auto backward(auto grad, auto x) const { return select(abs(x) <= lambd, 0, grad); }
};

struct Softshrink : Activation {
  static constexpr Traits kTraits{.name = "softshrink", .parameters = {{"lambd", "0.5"}}};
  static auto exact(auto x, Params p) { return x - clamp(x, -p.first, p.first); }
  static const char* objection(Params p) {
    return p.first < 0 || p.first == kInfinity ? "lambd must be finite and not negative" : nullptr;
  }

  double lambd;
  explicit Softshrink(Params p) : lambd(p.first) {}
  auto operator()(auto x) const { return x - clamp(x, -lambd, lambd); }
  auto backward(auto grad, auto x) const { return select(abs(x) <= lambd, 0, grad); }
};

using PiecewiseLinear = List<Relu, Relu6, Hardtanh, LeakyRelu, Rrelu, Threshold, Hardshrink, Softshrink>;

}  // namespace act::ACT_ISA
