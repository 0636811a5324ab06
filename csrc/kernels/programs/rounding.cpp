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

Bound decoded(const Binding& binding, std::size_t tensor, const LargestIn& largest_in) {
  const auto& [type, scale, zero_point, range] = binding.of_tensor(tensor);
  if (is_float(type)) {
    return exactly(largest_in(tensor));
  }
  const double largest = type == kInt32 ? largest_in(tensor) : std::max(-range_of(type).min, range_of(type).max);
  Bound steps = exactly(largest) + exactly(zero_point);
  // The code, the zero point and their difference may each round.
  steps = steps.size < kExactIntegers ? steps : steps.rounded().rounded();
  return scale == 1 ? steps : (steps * exactly(scale).rounded()).rounded();
}

Bound after_function(const Unary& unary, Bound x) {
  const double slope = unary.function->steepest(unary.params, x.size);
  const Bound result{std::abs(unary.exact(0)) + (slope * x.size), slope * x.error};
  return result.with_error((result.size * 8 * kRoundoff) + 2e-8);  // 4 ULP, and GELU's allowance
}

// Of those that a chain has. Nothing is known of any other.
Bound after_operation(const Graph& graph, const Node& node, std::span<const Bound> bounds) {
  const std::string_view name = node.name();
  const auto [a, b, c] =
      std::array{bounds[node.all_sources[0]], bounds[node.all_sources[1]], bounds[node.all_sources[2]]};
  if (name == "div") {
    // A tensor may come as near to 0 as it likes.
    return (a * exactly(graph.nodes[node.all_sources[1]].is_scalar() ? 1 / b.size : kUnbounded)).rounded();
  }
  if (name == "mul" || name == "prelu") {
    return (a * Bound{std::max(b.size, name == "mul" ? 0.0 : 1.0), b.error}).rounded();
  }
  if (name == "add" || name == "sub" || name == "min" || name == "max") {
    return (a + b).rounded();
  }
  if (name == "add_scaled") {
    return (a + (b * c)).rounded();
  }
  return name == "where" && a.error == 0 ? b + c : Bound{kUnbounded, kUnbounded};
}

double error_of(const Binding& binding, const LargestIn& largest_in) {
  std::vector<Bound> bounds;
  bounds.reserve(binding.graph.nodes.size());
  for (const Node& node : binding.graph.nodes) {
    if (node.is_scalar()) {
      bounds.push_back(exactly(binding.scalar(bounds.size())));
    } else if (node.kind == Node::kTensor) {
      bounds.push_back(decoded(binding, node.index, largest_in));
    } else if (binding.jumps(node) || node.kind == Node::kSlope || node.kind == Node::kSum) {
      return kUnbounded;
    } else {
      bounds.push_back(node.kind == Node::kFunction ? after_function(binding.unary(node), bounds[node.all_sources[0]])
                                                    : after_operation(binding.graph, node, bounds));
    }
  }
  return bounds[binding.graph.results.front()].error;
}

}  // namespace

bool fits_float32(const Binding& binding, const LargestIn& largest_in) {
  // A finer step would show GELU's absolute error; a coarser one could overflow.
  const auto has_usual_scale = [](const Encoding& encoding) {
    return encoding.scale >= (encoding.type == kInt32 ? 0x1p-100 : 0x1p-23) && encoding.scale <= 0x1p40;
  };
  if (!std::ranges::all_of(binding.encodings, has_usual_scale) || binding.of_result().type == kInt32) {
    return false;
  }
  if (is_float(binding.of_result().type)) {
    // A code that float32 has rounded must not cancel against the zero point.
    for (std::size_t tensor = 0; tensor < binding.graph.tensors.size(); ++tensor) {
      const Encoding& encoding = binding.of_tensor(tensor);
      if (encoding.type == kInt32 && encoding.zero_point != 0 &&
          largest_in(tensor) + exactly(encoding.zero_point).size >= kExactIntegers) {
        return false;
      }
    }
    return true;
  }
  // One step on floats has only its own few ULP of error.
  if (std::ranges::count_if(binding.graph.nodes, &Node::is_step) <= 1 &&
      std::ranges::all_of(binding.encodings.subspan(1), is_float, &Encoding::type)) {
    return true;
  }
  // Values less than a step apart round to the same code or to neighbours. Quantizing adds a little itself.
  return error_of(binding, largest_in) <= 0.9 * binding.of_result().scale;
}

}  // namespace act
