// The norms of a row.
#pragma once

#include "kernels/activations/row_function.h"
#include "kernels/math/moments.h"

namespace act::ACT_ISA {

// x / √(mean(x²) + eps)·weight.
// Squares are summed in float32. The rare row whose squares overflow or vanish there is summed again,
// times a power of two that is enough for any row of up to 2^40 elements.
struct RmsNorm : RowFunction {
  static constexpr auto kName = "rms_norm";
  static constexpr std::size_t kOperands = 1;
  static constexpr float kAbsent[] = {1};
  static constexpr bool kIsHeavy = false;

  static void apply(auto& rows, const RowParams& params) {
    const double share = 1 / static_cast<double>(rows.length());
    const PerRow totals = rows.sum([](auto /*of*/) { return [](Vec x) { return x * x; }; });
    using Half = Register<float, kLanes / 2>;
    PerRow factors = totals;
    Mask64 unfit = {};  // a lane past the last row may set it, which costs only time
    for (std::size_t row = 0; row < totals.count; row += kLanes / 2) {
      const Vec64 total = load_as_doubles(totals.values + row);
      const Vec64 square = (total * share) + params.eps;
      unfit |= (square < kLeastSquare) | (square > Vec::kLargest);
      write(factors.values + row, __builtin_convertvector((1 / sqrt(square)).raw, Half));
    }
    if (!any(bit_cast<Mask>(unfit))) [[likely]] {
      rows.write([&](auto of) { return [factor = of(factors)](Vec x, Vec weight) { return x * factor * weight; }; });
    } else {
      apply_scaled(rows, totals, share, params.eps);
    }
  }

 private:
  static constexpr double kLeastSquare = 0x1p-100;

  static float scale_for(double square) {
    if (square < kLeastSquare) {
      return 0x1p90f;
    }
    return square > Vec::kLargest ? 0x1p-85f : 1;
  }

  // A row whose scale is 1 gets the same bits here as above.
  static void apply_scaled(auto& rows, const PerRow& plain_totals, double share, double eps) {
    PerRow scales = plain_totals;
    for (std::size_t row = 0; row < scales.count; ++row) {
      scales.values[row] = scale_for((plain_totals.values[row] * share) + eps);
    }
    const PerRow totals =
        rows.sum([&](auto of) { return [scale = of(scales)](Vec x) { return (x * scale) * (x * scale); }; });
    // The whole factor need not be a normal float. A scale goes first if it enlarges x, and else last.
    PerRow firsts = totals;
    PerRow seconds = totals;
    for (std::size_t row = 0; row < totals.count; ++row) {
      const float scale = scales.values[row];
      const auto factor = static_cast<float>(1 / __builtin_sqrt((totals.values[row] * share) + (eps * scale * scale)));
      firsts.values[row] = scale > 1 ? scale : factor;
      seconds.values[row] = scale > 1 ? factor : scale;
    }
    rows.write([&](auto of) {
      return [first = of(firsts), second = of(seconds)](Vec x, Vec weight) { return x * first * second * weight; };
    });
  }
};

// (x - mean(x)) / √(variance(x) + eps)·weight + bias.
struct LayerNorm : RowFunction {
  static constexpr auto kName = "layer_norm";
  static constexpr std::size_t kOperands = 2;
  static constexpr float kAbsent[] = {1, 0};

  static void apply(auto& rows, const RowParams& params) {
    Standardizer<PerRow> each;
    Moments measured[kMostRows];
    for (std::size_t row = 0, count = rows.moments(measured); row < count; ++row) {
      const auto [unit, center, scale, shift] = standardizer_for(measured[row], params.eps);
      each.unit.values[row] = unit;
      each.center.values[row] = center;
      each.scale.values[row] = scale;
      each.shift.values[row] = shift;
    }
    rows.write([&](auto of) {
      const Standardizer<Vec> standardize = {of(each.unit), of(each.center), of(each.scale), of(each.shift)};
      return [=](Vec x, Vec weight, Vec bias) { return fma(standardize(x), weight, bias); };
    });
  }
};

using Norms = List<RmsNorm, LayerNorm>;

}  // namespace act::ACT_ISA
