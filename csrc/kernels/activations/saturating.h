// Odd functions that level off, and what tanh leaves of x.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/math/tanh.h"

namespace act::ACT_ISA {

// Worst: 2.59 ULP at 0.520089; 1.37 ULP at 0.0311781.
struct Tanh : Activation {
  static constexpr Traits kTraits{
      .name = "tanh", .cost = Cost::kModerate, .output_range = OutputRange::kMinusOneToOne, .saves = Saves::kOutput};
  static auto exact(auto x, Params /*params*/) { return std::tanh(x); }

  auto operator()(auto x) const { return tanh(x); }
  auto backward_from_output(auto grad, auto y) const { return grad * fma(-y, y, 1); }
};

// x - tanh(x) cancels below |x| = 2. There x³ / (x - tanh(x)) is nearly 3 + 1.2·x², and takes few terms.
// Worst: 2.78 ULP at 0.000700845.
struct Tanhshrink : Activation {
  static constexpr Traits kTraits{.name = "tanhshrink", .cost = Cost::kHeavy};
  template <class T>
  static T exact(T x, Params /*params*/) {
    if (!(std::fabs(x) < 1)) {
      return x - std::tanh(x);
    }
    // Lambert's continued fraction: tanh(x) = x / (1 + x² / (3 + x² / (5 + ...))).
    T tail = 0;
    for (int odd = 21; odd >= 3; odd -= 2) {
      tail = x * x / (odd + tail);
    }
    return (x * tail / (1 + tail)) + 0;
  }

  auto operator()(auto x) const {
    const auto square = x * x;
    const auto near = x * (square / fma(square, polynomial(square, kTanhshrink), 3));
    // Adding 0 gives a zero the sign of the difference.
    return select(square < 4, near + 0, x - tanh(x));
  }

  auto backward(auto grad, auto x) const {
    const auto t = tanh(x);
    return grad * (t * t);
  }
};

// Past 2^60 the quotient rounds to 1; the bound is there for infinity.
// Worst: 1.50 ULP at 2047.37.
struct Softsign : Activation {
  static constexpr Traits kTraits{.name = "softsign"};
  static auto exact(auto x, Params /*params*/) { return std::isinf(x) ? std::copysign(1, x) : x / (1 + std::fabs(x)); }

  auto operator()(auto x) const {
    const auto bounded = clamp(x, -0x1p60, 0x1p60);
    return bounded / (1 + abs(bounded));
  }

  auto backward(auto grad, auto x) const {
    const auto denominator = 1 + abs(x);
    return grad / (denominator * denominator);
  }
};

using Saturating = List<Tanh, Tanhshrink, Softsign>;

}  // namespace act::ACT_ISA
