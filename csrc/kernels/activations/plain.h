// Elementary functions that other libraries list among their activations.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/math/log.h"

namespace act::ACT_ISA {

struct Identity : Activation {
  static constexpr Traits kTraits{.name = "identity", .never_rounds = true};
  static double exact(double x, Params /*params*/) { return x; }

  Vec operator()(Vec x) const { return x; }
};

struct Affine : Activation {
  static constexpr Traits kTraits{.name = "affine", .parameters = {{"scale", "1"}, {"shift", "0"}}};
  static double exact(double x, Params p) { return gated(x, p.first) + p.second; }
  static bool vectorizes(Params p) { return p.first != 0; }

  float scale, shift;
  explicit Affine(Params p) : scale(p.first), shift(p.second) {}
  Vec operator()(Vec x) const { return fma(x, scale, shift); }
};

struct Abs : Activation {
  static constexpr Traits kTraits{.name = "abs", .never_rounds = true};
  static double exact(double x, Params /*params*/) { return std::fabs(x); }

  Vec operator()(Vec x) const { return abs(x); }
};

struct Square : Activation {
  static constexpr Traits kTraits{.name = "square"};
  static double exact(double x, Params /*params*/) { return x * x; }

  Vec operator()(Vec x) const { return x * x; }
};

struct SquaredRelu : Activation {
  static constexpr Traits kTraits{.name = "squared_relu"};
  static double exact(double x, Params /*params*/) { return x < 0 ? 0 : x * x; }

  Vec operator()(Vec x) const { return Square()(at_least(x, 0.0f)); }
};

struct Sqrt : Activation {
  static constexpr Traits kTraits{.name = "sqrt", .cost = Cost::kModerate};
  static double exact(double x, Params /*params*/) { return std::sqrt(x); }

  Vec operator()(Vec x) const { return sqrt(x); }
};

// Half the result is computed, so that the values just under overflow stay finite.
struct Exp : Activation {
  static constexpr Traits kTraits{.name = "exp", .cost = Cost::kModerate, .flushes_subnormals = true};
  static double exact(double x, Params /*params*/) { return std::exp(x); }

  Vec operator()(Vec x) const {
    const Vec half = exp<Precision::kPrecise, -1>(clamp(x, kExpZero + static_cast<float>(kLn2), kExpInfinite), Rate(1));
    return half + half;
  }
};

struct Log : Activation {
  static constexpr Traits kTraits{.name = "log", .cost = Cost::kHeavy};
  static double exact(double x, Params /*params*/) { return std::log(x); }

  Vec operator()(Vec x) const { return log(x); }
};

struct Round : Activation {
  static constexpr Traits kTraits{.name = "round", .never_rounds = true, .jumps = true};
  static double exact(double x, Params /*params*/) { return std::nearbyint(x); }

  Vec operator()(Vec x) const { return round_to_even(x); }
};

}  // namespace act::ACT_ISA
