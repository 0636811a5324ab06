// Powers of x.
#pragma once

#include "kernels/activations/plain.h"
#include "kernels/math/pow.h"

namespace act::ACT_ISA {

struct Square : Activation {
  static constexpr Traits kTraits{.name = "square"};
  static auto exact(auto x, Params /*params*/) { return x * x; }
  static double steepest(Params /*params*/, double reach) { return 2 * reach; }

  auto operator()(auto x) const { return x * x; }
  auto backward(auto grad, auto x) const { return grad * (x + x); }
};

struct SquaredRelu : Activation {
  static constexpr Traits kTraits{.name = "squared_relu"};
  static auto exact(auto x, Params /*params*/) { return x < 0 ? 0 : x * x; }
  static double steepest(Params /*params*/, double reach) { return 2 * reach; }

  auto operator()(auto x) const { return Square()(at_least(x, 0)); }
  auto backward(auto grad, auto x) const { return select(x <= 0, 0, grad * (x + x)); }
};

struct Sqrt : Activation {
  static constexpr Traits kTraits{.name = "sqrt", .cost = Cost::kModerate, .saves = Saves::kOutput};
  static auto exact(auto x, Params /*params*/) { return std::sqrt(x); }
  static double steepest(Params /*params*/, double /*reach*/) { return kInfinity; }

  auto operator()(auto x) const { return sqrt(x); }
  auto backward(auto grad, auto x) const { return backward_from_output(grad, sqrt(x)); }
  auto backward_from_output(auto grad, auto y) const { return grad / (y + y); }
};

// Worst: 1.49 ULP at 1.18277e-38.
struct Rsqrt : Activation {
  static constexpr Traits kTraits{.name = "rsqrt", .cost = Cost::kModerate, .saves = Saves::kOutput};
  static auto exact(auto x, Params /*params*/) { return 1 / std::sqrt(x); }
  static double steepest(Params /*params*/, double /*reach*/) { return kInfinity; }

  auto operator()(auto x) const { return 1 / sqrt(x); }
  auto backward(auto grad, auto x) const { return grad * (-0.5 / x / sqrt(x)); }
  auto backward_from_output(auto grad, auto y) const { return grad * (-0.5 * y * y * y); }
};

// As in PyTorch, the exponents ±1/2 mean square roots, which differ from C's pow at -0 and -inf.
// Worst for exponent = 0.7: 1.14 ULP at 7.13082e-23.
struct Pow : Activation {
  static constexpr Traits kTraits{.name = "pow", .parameters = {{"exponent"}}, .cost = Cost::kHeavy};
  template <class T>
  static T exact(T x, Params p) {
    if (std::fabs(p.first) == 0.5) {
      return p.first > 0 ? Sqrt::exact(x, p) : Rsqrt::exact(x, p);
    }
    return std::pow(x, static_cast<T>(p.first));
  }
  static bool vectorizes(Params p) { return p.first != 0 && magnitude_within(p.first, 0, kLargestExponent); }
  static double steepest(Params p, double reach) {
    return p.first >= 1 && p.first == std::nearbyint(p.first) ? p.first * std::pow(reach, p.first - 1) : kInfinity;
  }

  struct Cube {
    // The square's rounding is carried, or it could tip a result into overflow. Past the bound all overflow.
    template <class V>
    V operator()(V x) const {
      const V square = x * x;
      return fma(square, x, select(square < by_width<V>(0x1p90, 0x1p690), fma(x, x, -square) * x, 0));
    }
    auto backward(auto grad, auto x) const { return grad * (3 * x * x); }
  };

  struct Inverse {
    auto operator()(auto x) const { return 1 / x; }
    auto backward(auto grad, auto x) const { return grad * -Square()(1 / x); }
  };

  struct InverseSquare {
    auto operator()(auto x) const { return Square()(1 / x); }
    auto backward(auto grad, auto x) const { return grad * (Square()(1 / x) * -2 / x); }
  };

  template <class V>
  struct General {
    double exponent;
    Power<V> power, one_less;
    explicit General(Params p) : exponent(p.first), power(exponent), one_less(exponent, -1) {}

    V operator()(V x) const { return power(x); }
    V backward(V grad, V x) const { return grad * (exponent * one_less(x)); }
  };

  template <class V, class Run>
  static void choose(Params p, Run run) {
    if (p.first == 1) {
      run(Identity());
    } else if (p.first == 2) {
      run(Square());
    } else if (p.first == 3) {
      run(Cube());
    } else if (p.first == 0.5) {
      run(Sqrt());
    } else if (p.first == -0.5) {
      run(Rsqrt());
    } else if (p.first == -1) {
      run(Inverse());
    } else if (p.first == -2) {
      run(InverseSquare());
    } else {
      run(General<V>(p));
    }
  }
};

using Powers = List<Square, SquaredRelu, Sqrt, Rsqrt, Pow>;

}  // namespace act::ACT_ISA
