// Functions built on σ(x) = 1 / (1 + e^-x). Written so, σ has no cancellation and needs no branch:
// far to the left e^-x becomes infinity, and the quotient an exact zero.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/math/log.h"

namespace act::ACT_ISA {

auto sigmoid(std::floating_point auto x) { return 1 / (1 + std::exp(-x)); }
auto softplus(std::floating_point auto x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x))); }

// From here on, σ rounds to 1. Formulas stop there, long before e^-x is subnormal.
template <class V>
inline constexpr auto kSaturated = by_width<V>(20, 40);

// σ(x) for every x.
template <class V>
V whole_sigmoid(V x) {
  return scaled_down(1 / one_plus_exp<-kTinyBias<V>>(clamp(x, kExpVanishing<V>, kSaturated<V>), Rate<V>(-1)));
}

// Worst: 3.30 ULP at -16.7707; 3.94 ULP at -16.6627.
struct Sigmoid : Activation {
  static constexpr Traits kTraits{.name = "sigmoid",
                                  .cost = Cost::kModerate,
                                  .output_range = OutputRange::kZeroToOne,
                                  .gate = "glu",
                                  .saves = Saves::kOutput};
  static auto exact(auto x, Params /*params*/) { return sigmoid(x); }

  template <class V>
  static Tail<V, Side::kLeft> tail() {
    return {kExpTiny<V>};
  }
  template <class V>
  V usual(V x) const {
    return 1 / one_plus_exp(at_most(x, kSaturated<V>), Rate<V>(-1));
  }
  auto operator()(auto x) const { return whole_sigmoid(x); }
  auto backward(auto grad, auto x) const { return backward_from_output(grad, whole_sigmoid(x)); }
  auto backward_from_output(auto grad, auto y) const { return grad * fma(-y, y, y); }
};

// Derivatives are flat this far out, and none of their terms is subnormal yet.
template <class V>
inline constexpr auto kFlat = by_width<V>(80, 700);

// The derivative of x·σ(u), given x·du/dx. It takes 1 - σ(u) as e^-u·σ(u), which does not cancel.
template <class V>
V slope_of_gated(V u, V x_times_du) {
  const V e = exp(u, Rate<V>(-1));
  const V gate = 1 / (1 + e);
  return gate * fma(x_times_du, e * gate, 1);
}

template <class V>
V slope_of_swish(V scaled) {
  const V u = clamp(scaled, -kFlat<V>, kFlat<V>);
  return slope_of_gated(u, u);
}

// Here even e^-x·2^-kTinyBias is infinite.
template <class V>
inline constexpr auto kGateShut = -kExpInfinite<V> - kTinyReach<V>;

// quotient(d), which is negative and inversely proportional to d where it is tiny, given d·2^-kTinyBias.
template <class V>
V through_tail(auto is_tiny, V scaled, auto quotient) {
  const V result = quotient(scaled * select(is_tiny, 1, 1 / kTinyScale<V>));
  return select(is_tiny, -scaled_down(-result), result);
}

// x / (1 + e^(-alpha·x)). A negative alpha mirrors it through the origin, and puts the tiny results on the right.
// The tail has both sides, which spares usual() a clamp at the head of its chain.
template <class V, Precision kPrecision = Precision::kQuick, Side kSide = Side::kLeft>
struct TimesSigmoid {
  V::Real alpha, edge, floor, ceiling;
  Rate<V> rate;
  constexpr explicit TimesSigmoid(V::Real alpha)
      : alpha(alpha),
        edge(-kExpTiny<V> / mirrored<kSide>(alpha)),
        floor(kGateShut<V> / mirrored<kSide>(alpha)),
        ceiling(kSaturated<V> / mirrored<kSide>(alpha)),
        rate(-mirrored<kSide>(alpha)) {}

  template <class>
  Tail<V, Side::kBoth> tail() const {
    return {edge};
  }
  V usual(V x) const { return x / one_plus_exp<0, kPrecision>(mirrored<kSide>(x), rate); }
  // The floor serves the numerator too, so that -inf gives 0.
  V operator()(V x) const {
    const V floored = at_least(mirrored<kSide>(x), floor);
    const V scaled = one_plus_exp<-kTinyBias<V>, kPrecision>(at_most(floored, ceiling), rate);
    return mirrored<kSide>(
        through_tail(mirrored<kSide>(x) < -edge, scaled, [&](V divisor) { return floored / divisor; }));
  }
  V backward(V grad, V x) const { return grad * slope_of_swish(x * alpha); }
};

// Worst: 3.51 ULP at -16.7577; 3.96 ULP at -16.706.
struct Silu : Activation {
  static constexpr Traits kTraits{.name = "silu", .cost = Cost::kModerate, .gate = "swiglu", .follows_norms = true};
  static auto exact(auto x, Params /*params*/) { return gated(x, sigmoid(x)); }

  template <class V, class Run>
  static void choose(Params /*params*/, Run run) {
    run(TimesSigmoid<V>(1));
  }
};

// Worst: 3.54 ULP at -9.9432; 3.40 ULP at -9.8995.
struct QuickGelu : Activation {
  static constexpr Traits kTraits{.name = "quick_gelu", .cost = Cost::kModerate};
  static constexpr double kAlpha = 1.702;
  static auto exact(auto x, Params /*params*/) { return gated(x, sigmoid(as_held(x, kAlpha) * x)); }

  template <class V, class Run>
  static void choose(Params /*params*/, Run run) {
    run(TimesSigmoid<V>(static_cast<V::Real>(kAlpha)));
  }
};

// The quick exponential keeps the bound for the two alphas above, which are swept. Others need a margin.
// Worst for alpha = 0.7: 2.21 ULP at -24.3758.
struct Swish : Activation {
  static constexpr Traits kTraits{.name = "swish", .parameters = {{"alpha", "1"}}, .cost = Cost::kModerate};
  static auto exact(auto x, Params p) { return gated(x, sigmoid(gated(x, p.first))); }
  static bool vectorizes(Params p) { return magnitude_within(p.first, 0x1p-10, 0x1p20); }

  template <class V, class Run>
  static void choose(Params p, Run run) {
    const auto alpha = static_cast<V::Real>(p.first);
    if (alpha == 1 || alpha == static_cast<V::Real>(QuickGelu::kAlpha)) {
      run(TimesSigmoid<V>(alpha));
    } else if (alpha > 0) {
      run(TimesSigmoid<V, Precision::kPrecise>(alpha));
    } else {
      run(TimesSigmoid<V, Precision::kPrecise, Side::kRight>(alpha));
    }
  }
};

// log(1 + e^-|x|): all that softplus adds to ReLU. Past the bound it is either in the tail, or lost beside x.
template <class V>
V softplus_excess(V x) {
  return log1p(exp(at_most(abs(x), -kExpTiny<V>), Rate<V>(-1)));
}

// e^-|x|·2^kTinyBias. In the tail, the excess equals e^-|x|.
template <class V>
V scaled_decay(V x) {
  return exp<Precision::kQuick, kTinyBias<V>>(at_most(abs(x), -kExpVanishing<V>), Rate<V>(-1));
}

// The same excess, from that.
template <class V>
V excess_from(V scaled_decay) {
  return log1p(at_least(scaled_decay, 4 * V::kSmallestNormal / kTinyScale<V>) * kTinyScale<V>);
}

// Worst: 2.89 ULP at 3.76374; 3.51 ULP at 3.45491.
struct LogSigmoid : Activation {
  static constexpr Traits kTraits{.name = "logsigmoid", .cost = Cost::kHeavy};
  static auto exact(auto x, Params /*params*/) { return -softplus(-x); }

  template <class V>
  static Tail<V, Side::kRight> tail() {
    return {-kExpTiny<V>};
  }
  auto usual(auto x) const { return at_most(x, 0) - softplus_excess(x); }
  template <class V>
  V operator()(V x) const {
    const V decay = scaled_decay(x);
    return select(tail<V>().contains(x), 0 - scaled_down(decay), at_most(x, 0) - excess_from(decay));
  }
  auto backward(auto grad, auto x) const { return grad * whole_sigmoid(-x); }
};

// max(x, 0) + log(1 + e^-|beta·x|) / beta, which neither overflows nor cancels. A negative beta
// mirrors it through the origin.
// Worst for beta = 1: 2.89 ULP at -3.76374; 3.51 ULP at -3.45491.
struct Softplus : Activation {
  static constexpr Traits kTraits{
      .name = "softplus", .parameters = {{"beta", "1"}, {"threshold", "20"}}, .cost = Cost::kHeavy};
  // Above this threshold the step is lost in float32's rounding.
  static bool jumps(Params p) { return p.second < 15; }
  static auto exact(auto x, Params p) {
    const auto scaled = gated(p.first, x);
    return scaled > p.second || (std::isinf(scaled) && scaled > 0) ? x : softplus(scaled) / p.first;
  }
  static const char* objection(Params p) { return p.first == 0 ? "beta must not be zero" : nullptr; }
  // The function jumps at the threshold, so beta·x must not underflow there.
  static bool vectorizes(Params p) { return magnitude_within(p.first, 0x1p-8, 0x1p20) && p.second >= 0x1p-40; }

  // For beta = 1. In float32 the excess is lost in rounding from x = 15 on, whatever the threshold says.
  struct UnitBeta {
    double threshold;

    template <class V>
    static Tail<V, Side::kLeft> tail() {
      return {kExpTiny<V>};
    }
    template <class V>
    V with_threshold(V x, V linear, V smooth) const {
      return kIsFloat32<V> ? smooth : select(x > threshold, linear, smooth);
    }
    auto usual(auto x) const { return with_threshold(x, x, at_least(x, 0) + softplus_excess(x)); }
    template <class V>
    V operator()(V x) const {
      const V decay = scaled_decay(x);
      const V sum = at_least(x, 0) + excess_from(decay);
      return with_threshold(x, x, select(tail<V>().contains(x), scaled_down(decay), sum));
    }
    auto backward(auto grad, auto x) const { return with_threshold(x, grad, grad * whole_sigmoid(x)); }
  };

  // The tail is on the left for a positive beta.
  template <class V, Side kSide>
  struct General {
    // The largest beta divides a result by e^14, and the smallest multiplies it by e^6.
    static constexpr double kTinyFrom = kExpTiny<V> + 14;
    static constexpr double kVanishingFrom = kExpVanishing<V> - 6;

    double beta, threshold, magnitude, edge, ceiling, far_ceiling;
    Rate<V> rate;
    explicit General(Params p)
        : beta(p.first),
          threshold(p.second),
          magnitude(__builtin_fabs(beta)),
          edge(kTinyFrom / beta),
          ceiling(-kTinyFrom / magnitude),
          far_ceiling(-kVanishingFrom / magnitude),
          rate(-magnitude) {}

    template <class>
    Tail<V, kSide> tail() const {
      return {static_cast<V::Real>(edge)};
    }
    static V ramp(V x) { return mirrored<kSide>(at_least(mirrored<kSide>(x), 0)); }
    V with_threshold(V x, V linear, V smooth) const { return select(fma(x, beta, -threshold) > 0, linear, smooth); }

    V usual(V x) const {
      const V excess = log1p(exp<Precision::kPrecise>(at_most(abs(x), ceiling), rate));
      return with_threshold(x, x, ramp(x) + excess / beta);
    }
    V operator()(V x) const {
      const auto is_tiny = tail<V>().contains(x);
      const V decay = exp<Precision::kPrecise, kTinyBias<V>>(at_most(abs(x), far_ceiling), rate);
      const V excess = select(is_tiny, decay, excess_from(decay)) / magnitude;
      const V sum = ramp(x) + mirrored<kSide>(excess);
      return with_threshold(x, x, select(is_tiny, mirrored<kSide>(scaled_down(excess)), sum));
    }
    V backward(V grad, V x) const { return with_threshold(x, grad, grad * whole_sigmoid(x * beta)); }
  };

  template <class V, class Run>
  static void choose(Params p, Run run) {
    if (p.first == 1 && p.second >= 15) {
      run(UnitBeta{p.second});
    } else if (p.first > 0) {
      run(General<V, Side::kLeft>(p));
    } else {
      run(General<V, Side::kRight>(p));
    }
  }
};

// With e = e^-x, tanh(softplus(x)) = 1 / (e + 1/2 + 1/(2 + 4e)). That takes a division more than
// the usual ratio of quadratics in e^x, and three roundings fewer.
// Worst: 2.48 ULP at -15.9438.
struct Mish : Activation {
  static constexpr Traits kTraits{.name = "mish", .cost = Cost::kHeavy, .follows_norms = true};
  static auto exact(auto x, Params /*params*/) { return gated(x, std::tanh(softplus(x))); }

  static auto quotient(auto x, auto e) { return x / (e + (0.5 + 0.25 / (0.5 + e))); }

  template <class V>
  static Tail<V, Side::kBoth> tail() {
    return {-kExpTiny<V>};
  }
  template <class V>
  V usual(V x) const {
    return quotient(x, exp<Precision::kPrecise>(x, Rate<V>(-1)));
  }
  template <class V>
  V operator()(V x) const {
    const V floored = at_least(x, kGateShut<V>);
    const V scaled = exp<Precision::kPrecise, -kTinyBias<V>>(at_most(floored, kSaturated<V>), Rate<V>(-1));
    return through_tail(x < kExpTiny<V>, scaled, [&](V e) { return quotient(floored, e); });
  }

  // With e = e^x and n = e·(e + 2), the gate is n / (n + 2) and its derivative 4e·(e + 1) / (n + 2)².
  template <class V>
  V backward(V grad, V x) const {
    const V u = clamp(x, -kFlat<V>, kSaturated<V>);
    const V e = exp(u, Rate<V>(1));
    const V n = e * (e + 2);
    const V inverse = 1 / (n + 2);
    return grad * (fma(4 * u, fma(e, e, e) * inverse, n) * inverse);
  }
};

using Logistic = List<Sigmoid, LogSigmoid, Silu, Swish, QuickGelu, Softplus, Mish>;

}  // namespace act::ACT_ISA
