#include "ops/stock/stock.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_prelu_kernel.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <string_view>

#include "ops/dispatch/autograd.h"

namespace act {
namespace {

using Sources = at::TensorList;

struct StockOperation {
  // What its result's layout follows.
  enum Follows : std::uint8_t { kAllSources, kTensors, kFirst, kNothing };

  const char* name;
  Follows follows;
  at::Tensor (*call)(Sources);
};

at::Tensor as_condition(const at::Tensor& x) { return x.scalar_type() == at::kBool ? x : x != 0; }

using enum StockOperation::Follows;
constexpr StockOperation kStockOperations[] = {
    {"neg", kTensors, [](Sources s) { return -s[0]; }},
    {"reciprocal", kTensors, [](Sources s) { return s[0].reciprocal(); }},
    {"add", kAllSources, [](Sources s) { return s[0] + s[1]; }},
    {"sub", kAllSources, [](Sources s) { return s[0] - s[1]; }},
    {"mul", kAllSources, [](Sources s) { return s[0] * s[1]; }},
    {"div", kAllSources, [](Sources s) { return s[0] / s[1]; }},
    {"clamp_min", kTensors, [](Sources s) { return s[0].clamp_min(s[1]); }},
    {"clamp_max", kTensors, [](Sources s) { return s[0].clamp_max(s[1]); }},
    {"clamp", kTensors, [](Sources s) { return s[0].clamp(s[1], s[2]); }},
    {"max", kAllSources, [](Sources s) { return s[0].maximum(s[1]); }},
    {"min", kAllSources, [](Sources s) { return s[0].minimum(s[1]); }},
    {"eq", kAllSources, [](Sources s) { return (s[0] == s[1]).type_as(s[0]); }},
    {"ne", kAllSources, [](Sources s) { return (s[0] != s[1]).type_as(s[0]); }},
    {"lt", kAllSources, [](Sources s) { return (s[0] < s[1]).type_as(s[0]); }},
    {"le", kAllSources, [](Sources s) { return (s[0] <= s[1]).type_as(s[0]); }},
    {"gt", kAllSources, [](Sources s) { return (s[0] > s[1]).type_as(s[0]); }},
    {"ge", kAllSources, [](Sources s) { return (s[0] >= s[1]).type_as(s[0]); }},
    {"where", kAllSources, [](Sources s) { return at::where(as_condition(s[0]), s[1], s[2]); }},
    {"masked_fill", kNothing, [](Sources s) { return at::where(as_condition(s[1]), s[2], s[0]); }},
    {"full_like", kFirst, [](Sources s) { return at::zeros_like(s[0]).fill_(s[1]); }},
    {"prelu", kAllSources, [](Sources s) { return at::_prelu_kernel(s[0], s[1].type_as(s[0])); }},
    {"add_scaled", kTensors, [](Sources s) { return s[0] + (s[1] * s[2]); }},
    {"addcmul", kTensors, [](Sources s) { return s[0] + (s[3] * s[1] * s[2]); }},
    {"addcdiv", kTensors, [](Sources s) { return s[0] + (s[3] * s[1] / s[2]); }},
    {"normalize", kTensors, [](Sources s) { return ((s[0] - s[1]) * s[2]) + s[3]; }},
    {"lerp", kTensors, [](Sources s) { return s[0].lerp(s[1], s[2].type_as(s[0])); }},
    {"power", kAllSources, [](Sources s) { return s[0].pow(s[1]); }},
    {"remainder", kAllSources, [](Sources s) { return s[0].remainder(s[1]); }},
    {"logaddexp", kAllSources, [](Sources s) { return s[0].logaddexp(s[1]); }},
    {"float16", kFirst, [](Sources s) { return s[0].to(at::kHalf).type_as(s[0]); }},
    {"bfloat16", kFirst, [](Sources s) { return s[0].to(at::kBFloat16).type_as(s[0]); }},
};

template <class Entry>
const Entry& find(std::span<const Entry> entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  TORCH_CHECK(found != entries.end(), "there is no stock form of ", name, ": run `make generate`");
  return *found;
}

const StockOperation& stock_of(const Operation& operation) {
  return find<StockOperation>(kStockOperations, operation.name);
}

// Takes part in type promotion as a Python number does.
at::Tensor as_number(const at::Scalar& value) {
  at::Tensor tensor = at::scalar_tensor(value, at::dtype(value.type()));
  tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  return tensor;
}

at::Tensor step_by_stock(const Graph& graph, const Node& node, Sources sources, const Scalars& parameters) {
  if (node.kind == Node::kSum) {
    return sources[0].sum_to_size_symint(sources[1].sym_sizes());
  }
  if (node.kind == Node::kOperation) {
    const at::Tensor y = stock_of(*node.operation).call(sources);
    const bool stops_at_bounds = kStockBounds == Bounds::kOpen && std::string_view(node.name()).starts_with("clamp") &&
                                 (graph.is_number(node.all_sources[1]) || graph.is_number(node.sources().back()));
    // Here the numbers have become tensors, which would share the gradient.
    return stops_at_bounds ? at::where((y != sources[1]) & (y != sources.back()) & (y == y), y, y.detach()) : y;
  }
  const Stock& function = stock_of(*node.function);
  if (node.kind == Node::kFunction) {
    return function.call(sources[0], parameters);
  }
  if (node.function->traits.saves == Saves::kOutput) {
    return function.backward_from_output(sources[1], sources[0], parameters);
  }
  return differentiate_stock({sources[1], sources[0]},
                             [&](Sources x) { return Tensors{function.call(x[0], parameters)}; })
      .front();
}

StockOperation::Follows layout_rule_of(const Node& step) {
  if (step.kind == Node::kOperation) {
    return stock_of(*step.operation).follows;
  }
  if (step.kind != Node::kFunction || stock_of(*step.function).strides == Strides::kElementwise) {
    return step.kind == Node::kFunction && step.name() == std::string_view("identity") ? kFirst : kTensors;
  }
  return stock_of(*step.function).strides == Strides::kContiguous ? kNothing : kFirst;
}

// Given those of the nodes before it.
Geometry geometry_of(const Node& step, const Graph& graph, std::span<const Geometry> all) {
  if (step.is_in_place || step.kind == Node::kSum) {
    return step.is_in_place ? all[step.all_sources[0]] : all[step.all_sources[1]].copied();
  }
  const StockOperation::Follows rule = layout_rule_of(step);
  std::array<Geometry, kMostSources> copies;
  c10::SmallVector<const Geometry*, kMostSources> operands;
  for (std::size_t k = 0; k < step.operands().size(); ++k) {
    if (const NodeId source = step.all_sources[k]; rule == kAllSources || k == 0 || !graph.nodes[source].is_scalar()) {
      operands.push_back((step.converted >> k & 1) != 0 ? &(copies[k] = all[source].copied()) : &all[source]);
    }
  }
  const Geometry result = rule == kFirst ? operands[0]->copied() : Geometry::of_result(operands);
  return rule == kNothing ? Geometry::contiguous(result.sizes) : result;
}

}  // namespace

const Stock& stock_of(const Function& function) {
  static const std::vector<const Stock*> by_index = [] {
    std::vector<const Stock*> entries;
    for (const Function& each : functions()) {
      entries.push_back(&find(stock_functions(), each.traits.name));
    }
    return entries;
  }();
  return *by_index[function.index];
}

Scalars scalars_of(Params params) {
  const auto scalar = [](double value) {
    return std::abs(value) < 0x1p62 && value == std::trunc(value) ? at::Scalar(static_cast<std::int64_t>(value))
                                                                  : value;
  };
  return {scalar(params.first), scalar(params.second)};
}

Tensors evaluate_by_stock(const Binding& binding, at::TensorList tensors, bool rounds_numbers) {
  const Binding held = {binding.graph, binding.numbers, {}, rounds_numbers ? kFloat32 : kFloat64};
  Tensors values;
  for (const Node& node : binding.graph.nodes) {
    c10::SmallVector<at::Tensor, kMostSources> sources;
    for (const NodeId source : node.sources()) {
      sources.push_back(values[source]);
    }
    if (node.is_step()) {
      values.push_back(step_by_stock(binding.graph, node, sources,
                                     scalars_of(node.function != nullptr ? held.unary(node).params : Params{})));
    } else {
      values.push_back(node.is_scalar() ? as_number(scalars_of({held.scalar(values.size()), 0})[0])
                                        : tensors[node.index]);
    }
  }
  Tensors results;
  for (const NodeId result : binding.graph.results) {
    results.push_back(binding.graph.nodes[result].is_step() ? values[result] : values[result].clone());
  }
  return results;
}

c10::SmallVector<Geometry, 2> stock_geometries(const Graph& graph, c10::ArrayRef<const at::Tensor*> tensors) {
  std::vector<Geometry> all;
  all.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    if (node.kind == Node::kTensor) {
      all.push_back(Geometry::of(*tensors[node.index]));
    } else {
      all.push_back(node.is_step() ? geometry_of(node, graph, all) : Geometry());
    }
  }
  c10::SmallVector<Geometry, 2> results;
  std::ranges::transform(graph.results, std::back_inserter(results), [&](NodeId id) { return all[id]; });
  return results;
}

}  // namespace act
