// softmax(x) = e^x / Σ e^x, and its relatives.
#pragma once

#include "kernels/activations/row_function.h"
#include "kernels/math/log.h"

namespace act::ACT_ISA {

// e^x over a constant that brings it near 2^kBias at a row's peak, and exactly to 0 far below.
//
// The usual e^(x - peak) rounds the difference, which costs tens of ULP in the tail. So the constant
// is a power of two instead, which comes off the exponent for free. Only a distant peak is
// subtracted: every x that matters is then within a factor of two of it, so the difference is exact.
// An infinite peak is distant too, and makes the NaN that its row should get.
template <class T, Precision kPrecision, int kBias = 0>
class ScaledExp {
 public:
  explicit ScaledExp(const PerRow& peaks)
      : origins_(for_each_row([](Vec peak) { return select(abs(peak) < kDistant, 0.0f, peak); }, peaks)),
        shifts_(for_each_row([](Vec peak) { return kExponentShift<Vec> - power_for(peak); }, peaks)),
        floors_(for_each_row(
            [](Vec peak) { return (power_for(peak) - float{Vec::kExponentBias}) * static_cast<float>(kLn2); }, peaks)) {
  }

  auto operator()(auto of) const {
    return [origin = of(origins_), near = formula_if_near(of)](Vec x) { return near(x - origin); };
  }

  // Calls `pass` with these terms, or where no peak is distant with a quicker formula for the same bits.
  PerRow through(const auto& pass) const {
    if (!is_all_zero(origins_)) [[unlikely]] {
      return pass(*this);
    }
    return pass([&](auto of) { return formula_if_near(of); });
  }

  PerRow at(const PerRow& x) const {
    return for_each_row([](Vec t, Vec origin, Vec shift) { return scaled(t - origin, shift); }, x, origins_, shifts_);
  }

 private:
  static constexpr float kDistant = 256;
  static constexpr Rate<Vec> kRate{1};

  static Vec power_for(Vec peak) {
    return fma(select(abs(peak) < kDistant, peak, 0.0f), kRate.high, Vec::kRoundingShift) -
           (Vec::kRoundingShift + kBias);
  }

  static Vec scaled(Vec t, Vec shift) {
    const Vec shifted = fma(t, kRate.high, shift);
    const Vec rough = fma(t, kRate.high, shift - shifted);
    // Without the rate's low part the tail is off by 2^-20, which no narrower type can show.
    const Vec r = std::is_same_v<T, float> ? fma(t, kRate.low, rough) : rough;
    const Vec slope = kPrecision == Precision::kQuick ? polynomial(r, kExp2Quick) : polynomial(r, kExp2Precise);
    const Vec power = power_of_two(shifted);
    return fma(r * power, slope, power);
  }

  auto formula_if_near(auto of) const {
    return [shift = of(shifts_), floor = of(floors_)](Vec x) { return scaled(at_least(x, floor), shift); };
  }

  PerRow origins_;
  PerRow shifts_;
  PerRow floors_;
};

// Its terms are scaled up, so that the last product alone may be subnormal. A masked term is an exact 0, which costs
// nothing.
template <class T>
struct Softmax : RowFunction {
  static constexpr auto kName = "softmax";
  static constexpr bool kKeepsTerms = true;
  static constexpr bool kShowsLastBit = std::is_same_v<T, float>;
  // The error of the exponential counts twice, above the line and below.
  using Exp = ScaledExp<T, kShowsLastBit ? Precision::kPrecise : Precision::kQuick, /*kBias=*/32>;

  static void apply(auto& rows, const RowParams& /*params*/) {
    const PerRow peaks = rows.maximum();
    const Exp exp(peaks);
    const PerRow totals = exp.through([&](const auto& term) { return rows.sum_and_keep(term); });
    if constexpr (kShowsLastBit) {
      const PerRow tops = exp.at(peaks);
      const PerRow shares = for_each_row([](auto... x) { return even_share(x...); }, totals, tops);
      const PerRow factors = for_each_row([](auto... x) { return factor_to_reach(x...); }, shares, totals, tops);
      rows.write_kept(exp, [&](auto of) {
        return [factor = of(factors), share = of(shares)](Vec e) { return at_most(e * factor, share); };
      });
    } else {
      const PerRow factors = for_each_row([](Vec total) { return 1.0f / total; }, totals);
      rows.write_kept(exp, [&](auto of) { return [factor = of(factors)](Vec e) { return e * factor; }; });
    }
  }

 private:
  // A lone entry must come out as 1, and n equal ones as 1/n, which a product with 1/total can miss by a bit.
  // This is 1/n where the total is n times the top term, and else infinity.
  static Vec even_share(Vec total, Vec top) {
    const Vec count = round_to_even(total / top);
    return select(count * top == total, 1.0f / count, kInfinity);
  }

  // About 1/total, and enough to bring the top term up to an even share.
  static Vec factor_to_reach(Vec share, Vec total, Vec top) {
    const Mask is_even = share < kInfinity;
    const Vec factor = select(is_even, share, 1.0f) / select(is_even, top, total);
    return select(is_even & (top * factor < share), from_bits(bits(factor) + 1), factor);
  }
};

template <class T>
struct Softmin : Softmax<T> {
  static constexpr auto kName = "softmin";
  static Vec input(Vec x) { return -x; }
};

// (x - peak) - log Σ e^(x - peak). Neither part is positive, so nothing cancels.
template <class T>
struct LogSoftmax : RowFunction {
  static constexpr auto kName = "log_softmax";

  static void apply(auto& rows, const RowParams& /*params*/) {
    const PerRow peaks = rows.maximum();
    const ScaledExp<T, Precision::kQuick> exp(peaks);
    const PerRow totals = exp.through([&](const auto& term) { return rows.sum(term); });
    // Dividing by the peak's own term removes the constant, and gives a lone peak exactly 0.
    const PerRow logs = for_each_row([](Vec total, Vec own) { return log(total / own); }, totals, exp.at(peaks));
    rows.write([&](auto of) { return [peak = of(peaks), log = of(logs)](Vec x) { return (x - peak) - log; }; });
  }
};

// From codes to codes. Their differences are exact, and the input's zero point drops out.
struct SoftmaxOfCodes : RowFunction {
  static constexpr auto kName = "softmax";
  static constexpr bool kKeepsTerms = true;

  static void apply(auto& rows, const RowParams& params) {
    const Quantizer& quantizer = params.quantizer;
    const float rate = params.input_scale * static_cast<float>(kLog2E);
    const float floor = -60 / rate;  // no code shows a smaller term
    const float zero = Vec::kRoundingShift + static_cast<float>(quantizer.zero_point);
    const float low = Vec::kRoundingShift + static_cast<float>(quantizer.range.min);
    const float high = Vec::kRoundingShift + static_cast<float>(quantizer.range.max);

    const PerRow peaks = rows.maximum();
    const auto term = [&](auto of) {
      return [=, peak = of(peaks)](Vec code) { return exp2(at_least(code - peak, floor), rate); };
    };
    const PerRow factors =
        for_each_row([&](Vec total) { return quantizer.inverse_scale / total; }, rows.sum_and_keep(term));
    // The shift rounds, and leaves the code in the low bits.
    rows.write_kept(term, [&](auto of) {
      return [=, factor = of(factors)](Vec e) { return clamp(fma(e, factor, zero), low, high); };
    });
  }
};

template <class T>
using Softmaxes = List<Softmax<T>, LogSoftmax<T>, Softmin<T>>;

}  // namespace act::ACT_ISA
