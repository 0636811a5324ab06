#include "kernels/programs/exact.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "kernels/runtime/isa.h"

namespace act {
namespace {

constexpr std::size_t kChunk = 256;
using Values = std::span<double>;

// Calls `visit` with a zero of the integer type.
void with_code_type(Type type, const auto& visit) {
  switch (type) {
    case kUInt8:
      return visit(std::uint8_t{});
    case kInt8:
      return visit(std::int8_t{});
    case kInt16:
      return visit(std::int16_t{});
    default:
      return visit(std::int32_t{});
  }
}

void decode(const Encoding& encoding, const std::byte* data, Values values) {
  if (encoding.type == kFloat64) {
    std::copy_n(reinterpret_cast<const double*>(data), values.size(), values.begin());
  } else if (std::array<float, kChunk> floats; is_float(encoding.type)) {
    run_flat(kernels().floats[encoding.type]->widen, {}, values.size(), floats.data(), data);
    std::copy_n(floats.begin(), values.size(), values.begin());
  } else {
    with_code_type(encoding.type, [&]<class T>(T) {
      const auto* codes = reinterpret_cast<const T*>(data);
      std::transform(codes, codes + values.size(), values.begin(),
                     [e = encoding](double code) { return (code - e.zero_point) * e.scale; });
    });
  }
}

void encode(const Encoding& encoding, Values values, std::byte* data) {
  if (encoding.type == kFloat64) {
    std::ranges::copy(values, reinterpret_cast<double*>(data));
  } else if (std::array<float, kChunk> floats; is_float(encoding.type)) {
    std::ranges::transform(values, floats.begin(), [](double value) { return static_cast<float>(value); });
    run_flat(kernels().floats[encoding.type]->narrow, {}, values.size(), data, floats.data());
  } else {
    with_code_type(encoding.type, [&]<class T>(T) {
      std::ranges::transform(values, reinterpret_cast<T*>(data), [e = encoding](double value) {
        constexpr double kRoundingShift = 0x1.8p52;
        const double steps = std::isnan(value) ? 0 : (value / e.scale) + kRoundingShift - kRoundingShift;
        return static_cast<T>(std::min<double>(std::max<double>(steps + e.zero_point, e.range.min), e.range.max));
      });
    });
  }
}

void compute(const Binding& binding, const Node& node, Values values, const double* const* sources) {
  if (node.kind == Node::kOperation) {
    node.operation->exact(values.data(), sources, values.size());
  } else if (node.kind == Node::kFunction) {
    std::transform(sources[0], sources[0] + values.size(), values.begin(), [&, unary = binding.unary(node)](double x) {
      return binding.precision == kFloat64 ? static_cast<double>(unary.function->exact_for_float64(x, unary.params))
                                           : unary.exact(x);
    });
  } else if (node.kind == Node::kSlope) {
    // A derivative is written once, as a formula.
    const FunctionKernels& portable = built_isas().back().kernels.floats[kFloat64]->functions[node.function->index];
    run_flat(node.function->traits.saves == Saves::kOutput ? portable.backward_from_output : portable.backward,
             binding.unary(node).params, values.size(), values.data(), sources[1], sources[0]);
  } else {
    std::copy_n(sources[0], values.size(), values.begin());
  }
}

}  // namespace

void evaluate_exactly(const Binding& binding, const Block& block) {
  const Graph& graph = binding.graph;
  const auto memory = std::make_unique_for_overwrite<double[]>(graph.nodes.size() * kChunk);
  for (std::size_t row = 0; row < block.rows; ++row) {
    for (std::size_t column = 0; column < block.columns; column += kChunk) {
      const auto values_of = [&](std::size_t id) {
        return Values(&memory[id * kChunk], std::min(kChunk, block.columns - column));
      };
      const auto data_of = [&](std::size_t k) {
        return block.streams[k].data + (static_cast<std::ptrdiff_t>(row) * block.streams[k].row_stride) +
               (column * size_of(binding.encodings[k].type));
      };
      for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.nodes[id];
        const double* sources[kMostSources] = {};
        std::ranges::transform(node.sources(), sources, [&](NodeId source) { return values_of(source).data(); });
        if (node.is_scalar()) {
          std::ranges::fill(values_of(id), binding.scalar(id));
        } else if (node.kind == Node::kTensor) {
          decode(binding.of_tensor(node.index), data_of(graph.results.size() + node.index), values_of(id));
        } else {
          compute(binding, node, values_of(id), sources);
        }
      }
      for (std::size_t k = 0; k < graph.results.size(); ++k) {
        encode(binding.of_result(k), values_of(graph.results[k]), data_of(k));
      }
    }
  }
}

}  // namespace act
