// Elementary functions that other libraries list among their activations.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/math/log.h"

namespace act::ACT_ISA {

struct Identity : Activation {
  static constexpr Traits kTraits{
      .name = "identity", .never_rounds = true, .saves = Saves::kNothing, .follows_norms = true};
  static auto exact(auto x, Params /*params*/) { return x; }

  auto operator()(auto x) const { return x; }
  auto backward(auto grad, auto /*x*/) const { return grad; }
};

struct Affine : Activation {
  static constexpr Traits kTraits{
      .name = "affine", .parameters = {{"scale", "1"}, {"shift", "0"}}, .saves = Saves::kNothing};
  static auto exact(auto x, Params p) { return gated(x, p.first) + p.second; }
  static bool vectorizes(Params p) { return p.first != 0 && magnitude_within(p.first, 0, Vec::kLargest); }
  static double steepest(Params p, double /*reach*/) { return std::fabs(p.first); }

  double scale, shift;
  explicit Affine(Params p) : scale(p.first), shift(p.second) {}
  auto operator()(auto x) const { return fma(x, scale, shift); }
  auto backward(auto grad, auto /*x*/) const { return grad * scale; }
};

struct Abs : Activation {
  static constexpr Traits kTraits{.name = "abs", .never_rounds = true};
  static auto exact(auto x, Params /*params*/) { return std::fabs(x); }

  auto operator()(auto x) const { return abs(x); }
  auto backward(auto grad, auto x) const { return grad * select(abs(x) > 0, times_sign(1, x), 0); }
};

// Half the result is computed, so that the values just under overflow stay finite.
// Worst: 1.01 ULP at 23.9594.
struct Exp : Activation {
  static constexpr Traits kTraits{.name = "exp", .cost = Cost::kModerate, .saves = Saves::kOutput};
  static auto exact(auto x, Params /*params*/) { return std::exp(x); }
  static double steepest(Params /*params*/, double reach) { return std::exp(reach); }

  template <class V>
  static Tail<V, Side::kLeft> tail() {
    return {kExpTiny<V>};
  }
  template <class V>
  V usual(V x) const {
    const V half = precise_exp(at_most(x, kExpInfinite<V>), Rate<V>(1), -1);
    return half + half;
  }
  template <class V>
  V operator()(V x) const {
    const auto is_tiny = tail<V>().contains(x);
    const V bounded = clamp(x, kExpVanishing<V>, kExpInfinite<V>);
    const V scaled = precise_exp(bounded, Rate<V>(1), select(is_tiny, V(kTinyBias<V>), V(-1)));
    return select(is_tiny, scaled_down(scaled), scaled + scaled);
  }
  auto backward_from_output(auto grad, auto y) const { return grad * y; }
};

// Worst: 1.14 ULP at 0.788786.
struct Log : Activation {
  static constexpr Traits kTraits{.name = "log", .cost = Cost::kHeavy};
  static auto exact(auto x, Params /*params*/) { return std::log(x); }
  static double steepest(Params /*params*/, double /*reach*/) { return kInfinity; }

  auto operator()(auto x) const { return log(x); }
  auto backward(auto grad, auto x) const { return grad / x; }
};

// Exact at each power of two.
// Worst: 2.12 ULP at 1.39657.
struct Log2 : Log {
  static constexpr Traits kTraits{.name = "log2", .cost = Cost::kHeavy};
  static auto exact(auto x, Params /*params*/) { return std::log2(x); }

  template <class V>
  V operator()(V x) const {
    return logarithm(x, [](V k, V rest) { return fma(rest, kLog2E, k); });
  }
  auto backward(auto grad, auto x) const { return grad / (x * kLn2); }
};

// log10(2) is in two floats, so that it is exact at each power of ten.
// Worst: 2.38 ULP at 1.32885.
struct Log10 : Log {
  static constexpr Traits kTraits{.name = "log10", .cost = Cost::kHeavy};
  static auto exact(auto x, Params /*params*/) { return std::log10(x); }

  template <class V>
  V operator()(V x) const {
    constexpr long double kOctave = 0.30102999566398119521373889472449L;
    constexpr auto kHigh = static_cast<V::Real>(kOctave);
    constexpr auto kLow = static_cast<V::Real>(kOctave - kHigh);
    return logarithm(x, [](V k, V rest) { return fma(k, kHigh, fma(rest, 0.4342944819032518, k * kLow)); });
  }
  auto backward(auto grad, auto x) const { return grad / (x * 2.302585092994046); }
};

// As e^x - 1 = 2·(h·(e^r - 1) + h - ½), where h is half of the power of two, so that nothing overflows early.
// Worst: 1.53 ULP at 0.391852.
struct Expm1 : Activation {
  static constexpr Traits kTraits{.name = "expm1", .cost = Cost::kModerate, .saves = Saves::kOutput};
  static auto exact(auto x, Params /*params*/) { return std::expm1(x); }
  static double steepest(Params /*params*/, double reach) { return std::exp(reach); }

  template <class V>
  V operator()(V x) const {
    constexpr auto kLn2Rest = by_width<V>(kLn2 - static_cast<float>(kLn2), 2.3190468138462996e-17);
    const V bounded = clamp(x, kExpm1Floor<V>, kExpInfinite<V>);
    const V shifted = fma(bounded, kLog2E, kExponentShift<V> - 1);
    const V n = shifted - (kExponentShift<V> - 1);
    const V r = fma(n, -kLn2Rest, fma(n, -kLn2, bounded));
    const V power = power_of_two(shifted);
    const V half = fma(fma(r * r, polynomial(r, kExpm1), r), power, power - 0.5);
    // Halving would cost a subnormal its last bit, and zero its sign.
    return select(abs(x) < by_width<V>(0x1p-30, 0x1p-60), x, half + half);
  }
  auto backward_from_output(auto grad, auto y) const { return grad * (y + 1); }
};

// The logarithm of the rounded sum, and to first order what the rounding has lost.
// Worst: 1.66 ULP at -9.68575e-08.
struct Log1p : Activation {
  static constexpr Traits kTraits{.name = "log1p", .cost = Cost::kHeavy};
  static auto exact(auto x, Params /*params*/) { return std::log1p(x); }
  static double steepest(Params /*params*/, double /*reach*/) { return kInfinity; }

  template <class V>
  V operator()(V x) const {
    const V sum = 1 + x;
    const V lost = select((sum > 0) & (sum < V::kNoFraction), (x - (sum - 1)) / sum, 0);
    return select(sum == 1, x, log(sum) + lost);
  }
  auto backward(auto grad, auto x) const { return grad / (1 + x); }
};

struct Staircase : Activation {
  static bool jumps(Params /*params*/) { return true; }
  template <class V>
  V backward(V /*grad*/, V /*x*/) const {
    return 0;
  }
};

struct Round : Staircase {
  static constexpr Traits kTraits{.name = "round", .never_rounds = true, .saves = Saves::kNothing};
  static auto exact(auto x, Params /*params*/) { return std::nearbyint(x); }
  auto operator()(auto x) const { return round_to_even(x); }
};

struct Floor : Staircase {
  static constexpr Traits kTraits{.name = "floor", .never_rounds = true, .saves = Saves::kNothing};
  static auto exact(auto x, Params /*params*/) { return std::floor(x); }
  template <class V>
  V operator()(V x) const {
    const V nearest = round_to_even(x);
    return nearest - select(nearest > x, 1, V(0));
  }
};

struct Ceil : Staircase {
  static constexpr Traits kTraits{.name = "ceil", .never_rounds = true, .saves = Saves::kNothing};
  static auto exact(auto x, Params /*params*/) { return std::ceil(x); }
  auto operator()(auto x) const { return -Floor()(-x); }
};

// As in PyTorch, it is 0 for NaN.
struct Sign : Staircase {
  static constexpr Traits kTraits{.name = "sign", .never_rounds = true, .saves = Saves::kNothing};
  template <class T>
  static T exact(T x, Params /*params*/) {
    return std::fabs(x) > 0 ? std::copysign(1, x) : 0;
  }
  template <class V>
  V operator()(V x) const {
    return select(abs(x) > 0, times_sign(1, x), 0);
  }
};

using Plain = List<Identity, Affine, Abs, Sign, Exp, Expm1, Log, Log2, Log10, Log1p, Round, Floor, Ceil>;

}  // namespace act::ACT_ISA
