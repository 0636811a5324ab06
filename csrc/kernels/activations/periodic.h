// The sine and the cosine.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/math/coefficients.h"
#include "kernels/math/tiny.h"

namespace act::ACT_ISA {

// Each is ±sin(r), where r = |x| - n·π lies within about π/2 of zero, and n is whole for the sine and a half for the
// cosine. With π in three floats r keeps its digits up to the tail, which is rare enough to leave to the C library.
template <bool kIsCosine>
struct Wave : Activation {
  template <class V>
  static Tail<V, Side::kBoth> tail() {
    return {by_width<V>(0x1p19, 0x1p30)};
  }

  template <class V>
  V usual(V x) const {
    using Real = V::Real;
    constexpr double kPi[] = {3.141592653589793, 1.2246467991473532e-16, -2.9947698097183397e-33};
    constexpr auto kHigh = static_cast<Real>(kPi[0]);
    constexpr auto kMiddle = static_cast<Real>(kPi[0] - kHigh + kPi[1]);
    constexpr auto kLow = static_cast<Real>(kPi[0] - kHigh - kMiddle + kPi[1] + kPi[2]);
    const V a = abs(x);
    const V shifted = kIsCosine ? fma(a, 1 / kPi[0], 0.5) + V::kRoundingShift : fma(a, 1 / kPi[0], V::kRoundingShift);
    const V n = kIsCosine ? shifted - V::kRoundingShift - 0.5 : shifted - V::kRoundingShift;
    const V r = fma(n, -kLow, fma(n, -kMiddle, fma(n, -kHigh, a)));
    const V square = r * r;
    // Where the sine rounds to ±1 the polynomial may fall short, and 1 - cos(0) must be 0. There r itself is clamped.
    const auto is_crest = abs(square - (kPi[0] * kPi[0] / 4)) < kPi[0] * by_width<V>(0x1.1p-12, 0x1.7p-27);
    const V sine = clamp(fma(select(is_crest, 0, r * square), polynomial(square, kSine), r), -1, 1);
    const V flipped = from_bits(bits(sine) ^ bits(shifted) << (8 * sizeof(Real) - 1));
    return kIsCosine ? flipped : times_sign(flipped, x);
  }

  template <class V>
  V operator()(V x) const {
    return tail<V>().contains_any(x) ? with_tail(x, usual(x)) : usual(x);
  }

 private:
  template <class V>
  [[gnu::noinline, gnu::cold]] static V with_tail(V x, V y) {
    for (std::size_t lane = 0; lane < sizeof x / sizeof x.raw[0]; ++lane) {
      if (const auto value = x.raw[lane]; __builtin_fabs(value) > tail<V>().edge) {
        if constexpr (kIsFloat32<V>) {
          y.raw[lane] = kIsCosine ? __builtin_cosf(value) : __builtin_sinf(value);
        } else {
          y.raw[lane] = kIsCosine ? __builtin_cos(value) : __builtin_sin(value);
        }
      }
    }
    return y;
  }
};

// Worst: 1.89 ULP at -501673.
struct Sin : Wave</*kIsCosine=*/false> {
  static constexpr Traits kTraits{.name = "sin", .cost = Cost::kModerate, .output_range = OutputRange::kMinusOneToOne};
  static auto exact(auto x, Params /*params*/) { return std::sin(x); }

  auto backward(auto grad, auto x) const { return grad * Wave<true>()(x); }
};

// Worst: 2.08 ULP at 459665.
struct Cos : Wave</*kIsCosine=*/true> {
  static constexpr Traits kTraits{.name = "cos", .cost = Cost::kModerate, .output_range = OutputRange::kMinusOneToOne};
  static auto exact(auto x, Params /*params*/) { return std::cos(x); }

  auto backward(auto grad, auto x) const { return -grad * Wave<false>()(x); }
};

using Periodic = List<Sin, Cos>;

}  // namespace act::ACT_ISA
