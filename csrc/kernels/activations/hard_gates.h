// Straight-line stand-ins for the sigmoid and for SiLU.
#pragma once

#include "kernels/activations/activation.h"

namespace act::ACT_ISA {

// The sum x + 3 is exact near -3, where x/6 + 1/2 would cancel.
// Worst: 1.33 ULP at 1.00025.
struct Hardsigmoid : Activation {
  static constexpr Traits kTraits{.name = "hardsigmoid", .output_range = OutputRange::kZeroToOne};
  static auto exact(auto x, Params /*params*/) { return clamp(x + 3, 0, 6) / 6; }

  auto operator()(auto x) const { return (clamp(x, -3, 3) + 3) * (1.0 / 6); }
  auto backward(auto grad, auto x) const { return select(abs(x) < 3, grad * (1.0 / 6), 0); }
};

// The gate is at most 1 before it meets x, so nothing overflows on the way.
// Worst: 2.48 ULP at 0.00194514.
struct Hardswish : Activation {
  static constexpr Traits kTraits{.name = "hardswish", .follows_norms = true};
  static auto exact(auto x, Params /*params*/) { return x >= 3 ? x : gated(x, clamp(x + 3, 0, 6)) / 6; }

  static constexpr double kMinimum = -0.375;  // which rounding would undercut

  auto operator()(auto x) const {
    const auto floored = at_least(x, -3);
    return at_least(floored * at_most((floored + 3) * (1.0 / 6), 1), kMinimum);
  }
  auto backward(auto grad, auto x) const {
    return select(x <= -3, 0, select(x >= 3, grad, grad * fma(x, 1.0 / 3, 0.5)));
  }
};

using HardGates = List<Hardsigmoid, Hardswish>;

}  // namespace act::ACT_ISA
