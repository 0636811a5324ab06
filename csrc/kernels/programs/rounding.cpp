// A forward error analysis. Cancellation, a large factor or a steep function can each turn a last bit into many codes.
#include "kernels/programs/rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace act {
namespace {

constexpr double kRoundoff = 0x1p-24;
constexpr double kExactIntegers = 0x1p24;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// What holds for all elements. An infinity or a NaN in either member means that nothing is known.
struct Bound {
  double size;   // of the true value and of the computed one
  double error;  // between the two

  Bound with_error(double more) const { return {size + more, size < 0x1p127 ? error + more : kUnbounded}; }
  Bound rounded() const { return with_error((size * kRoundoff) + 0x1p-149); }

  friend Bound operator+(Bound a, Bound b) { return {a.size + b.size, a.error + b.error}; }
  friend Bound operator*(Bound a, Bound b) { return {a.size * b.size, (a.size * b.error) + (b.size * a.error)}; }
};

Bound exactly(double number) { return {std::abs(number), 0}; }

Bound decoded(const Program& chain, std::size_t stream, const LargestIn& largest_in) {
  const auto& [type, scale, zero_point, range] = chain.encodings[stream];
  if (is_float(type)) {
    return exactly(largest_in(stream));
  }
  const double largest = type == kInt32 ? largest_in(stream) : std::max(-range_of(type).min, range_of(type).max);
  Bound steps = exactly(largest) + exactly(zero_point);
  // The code, the zero point and their difference may each round.
  steps = steps.size < kExactIntegers ? steps : steps.rounded().rounded();
  return scale == 1 ? steps : (steps * exactly(scale).rounded()).rounded();
}

Bound after_function(const Step& step, Bound x) {
  const double slope = step.function->steepest(step.params(), x.size);
  const Bound result{std::abs(step.unary().exact(0)) + (slope * x.size), slope * x.error};
  return result.with_error((result.size * 8 * kRoundoff) + 2e-8);  // 4 ULP, and GELU's allowance
}

Bound after_binary(const Step& step, Bound x, Bound other) {
  const std::string_view name = step.binary->name;
  if (name == "div") {
    // An operand may come as near to 0 as it likes.
    return (x * exactly(step.sources[1].kind == Source::kNumber ? 1 / other.size : kUnbounded)).rounded();
  }
  if (name == "mul" || name == "prelu") {
    return (x * Bound{std::max(other.size, name == "mul" ? 0.0 : 1.0), other.error}).rounded();
  }
  return (x + other).rounded();  // which also covers a minimum and a maximum
}

double error_of(const Program& chain, const LargestIn& largest_in) {
  Bound x = decoded(chain, 1, largest_in);
  for (const Step& step : chain.steps) {
    const auto source = [&](std::size_t which) {
      const auto [kind, index, is_converted] = step.sources[which];
      return kind == Source::kNumber ? exactly(step.params().first) : decoded(chain, index, largest_in);
    };
    if (step.jumps()) {
      return kUnbounded;
    }
    if (step.kind == Step::kFunction) {
      x = after_function(step, x);
    } else if (step.kind == Step::kBinary) {
      x = after_binary(step, x, source(1));
    } else if (step.kind == Step::kWhere) {
      x = x + source(2);
    } else {
      const auto [scale, zero_point] = step.params();
      x = (x + (exactly(scale) * (source(1) + exactly(zero_point)).rounded())).rounded();
    }
  }
  return x.error;
}

}  // namespace

bool fits_float32(const Program& chain, const LargestIn& largest_in) {
  // A finer step would show GELU's absolute error; a coarser one could overflow.
  const auto has_usual_scale = [](const Encoding& encoding) {
    return encoding.scale >= (encoding.type == kInt32 ? 0x1p-100 : 0x1p-23) && encoding.scale <= 0x1p40;
  };
  if (!std::ranges::all_of(chain.encodings, has_usual_scale) || chain.output().type == kInt32) {
    return false;
  }
  if (is_float(chain.output().type)) {
    // A code that float32 has rounded must not cancel against the zero point.
    for (std::size_t stream = 1; stream < chain.encodings.size(); ++stream) {
      const Encoding& encoding = chain.encodings[stream];
      if (encoding.type == kInt32 && encoding.zero_point != 0 &&
          largest_in(stream) + exactly(encoding.zero_point).size >= kExactIntegers) {
        return false;
      }
    }
    return true;
  }
  // One step on floats has only its own few ULP of error.
  if (chain.steps.size() <= 1 && std::ranges::all_of(chain.encodings.subspan(1), is_float, &Encoding::type)) {
    return true;
  }
  // Values less than a step apart round to the same code or to neighbours. Quantizing adds a little itself.
  return error_of(chain, largest_in) <= 0.9 * chain.output().scale;
}

}  // namespace act
