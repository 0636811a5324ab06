#include "ops/programs/formula.h"

#include <c10/core/InferenceMode.h>

#include "kernels/runtime/float_mode.h"
#include "ops/dispatch/output.h"
#include "ops/dispatch/recorded.h"
#include "ops/programs/derivative.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/overlap.h"

namespace act {
namespace {

bool is_float_or_mask(at::ScalarType dtype) { return has_elementwise_kernel(dtype) || dtype == at::kBool; }

bool share_memory(const at::Tensor& a, const at::Tensor& b) {
  return a.numel() > 0 && b.numel() > 0 && (a.const_data_ptr() == b.const_data_ptr() || overlap_partly(a, b));
}

}  // namespace

Formula::Formula(const std::string& text, std::vector<at::ScalarType> dtypes, bool is_float64, Counter counter)
    : program_(std::make_shared<const Program>(parse_formula(text), text)),
      dtypes_(std::move(dtypes)),
      precision_(is_float64 ? kFloat64 : kFloat32),
      counter_(counter) {
  TORCH_CHECK_VALUE(dtypes_.size() == graph().results.size() && std::ranges::all_of(dtypes_, is_float_or_mask),
                    "each result needs a dtype, which is a float or bool");
  for (NodeId id : graph().results) {
    std::size_t& count = writes_.emplace_back();
    for (; graph().nodes[id].is_in_place; id = graph().nodes[id].all_sources[0]) {
      // The rounding of a 16-bit result is no operator of stock's.
      count += std::string_view(graph().nodes[id].name()).ends_with("float16") ? 0 : 1;
    }
  }
}

const at::Tensor* Formula::target_of(std::size_t result, TensorRefs tensors) const {
  const Node& origin = graph().nodes[graph().origin_of(graph().results[result])];
  return writes_[result] > 0 && origin.kind == Node::kTensor ? tensors[origin.index] : nullptr;
}

bool Formula::can_run(const Binding& binding, TensorRefs tensors, bool is_tracked) const {
  const auto suits = [&](const at::Tensor* tensor) {
    const bool can_be_saved = !is_tracked || !tensor->is_inference();
    return can_be_saved && is_ordinary_on_cpu(*tensor) && is_float_or_mask(tensor->scalar_type()) &&
           has_its_memory(*tensor);
  };
  const auto has_good_parameters = [&](const Node& node) {
    return node.parameters().empty() || objection_to(*node.function, binding.unary(node).params, precision_).empty();
  };
  bool can = std::ranges::all_of(tensors, suits) && std::ranges::all_of(graph().nodes, has_good_parameters) &&
             (!is_tracked || ProgramDerivative::serves(binding));
  for (std::size_t result = 0; can && result < dtypes_.size(); ++result) {
    if (const at::Tensor* target = target_of(result, tensors)) {
      const auto overlaps = [&](const at::Tensor* other) { return share_memory(*target, *other); };
      can = !is_tracked && target->scalar_type() == dtypes_[result] && !overlaps_itself(*target) &&
            (!target->is_inference() || c10::InferenceMode::is_enabled()) &&
            std::ranges::count_if(tensors, overlaps) <= 1;
    }
  }
  return can;
}

Tensors Formula::run(std::span<const double> numbers, TensorRefs tensors, const Shapes& shapes) const {
  const Recorded recorded([] { return "_formula"; });
  const bool are_plain =
      std::ranges::all_of(tensors, [](const at::Tensor* tensor) { return has_plain_strides(*tensor); });
  const auto geometries = are_plain ? c10::SmallVector<Geometry, 2>() : stock_geometries(graph(), tensors);
  Tensors results(dtypes_.size());
  c10::SmallVector<const at::Tensor*, 8> all;
  for (std::size_t k = 0; k < results.size(); ++k) {
    const at::Tensor* target = target_of(k, tensors);
    if (target == nullptr) {
      results[k] = allocate_as(are_plain ? Geometry::contiguous(shapes.sizes_of(graph().results[k])) : geometries[k],
                               dtypes_[k]);
    }
    all.push_back(target != nullptr ? target : &results[k]);
  }
  all.append(tensors.begin(), tensors.end());
  run_on_floats(*program_, numbers, all, precision_, &shapes);
  for (std::size_t k = 0; k < results.size(); ++k) {
    for (std::size_t write = 0; write < writes_[k]; ++write) {
      all[k]->unsafeGetTensorImpl()->bump_version();
    }
  }
  return results;
}

std::optional<Tensors> Formula::operator()(TensorRefs tensors, std::span<const double> numbers) const {
  const DefaultFloatMode mode;
  const bool tracked = std::ranges::any_of(tensors, [](const at::Tensor* tensor) { return is_tracked(*tensor); });
  if (!can_run({graph(), numbers, {}, precision_}, tensors, tracked)) {
    return std::nullopt;
  }
  std::optional<Shapes> shapes;
  try {
    shapes.emplace(graph(), tensors);
  } catch (const c10::Error&) {
    return std::nullopt;
  }
  if (!tracked) {
    return run(numbers, tensors, *shapes);
  }
  Tensors inputs;
  std::ranges::transform(tensors, std::back_inserter(inputs), [](const at::Tensor* tensor) { return *tensor; });
  return record(std::make_shared<ProgramDerivative>(program_, numbers, precision_), counter_, inputs,
                /*in_place=*/false, [&] { return run(numbers, tensors, *shapes); });
}

}  // namespace act
