#include "ops/stock/stock.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_prelu_kernel.h>
#include <ATen/ops/scalar_tensor.h>

#include <cmath>
#include <string_view>
#include <vector>

#include "kernels/runtime/catalog.h"

namespace act {
namespace {

using X = const at::Tensor&;

struct StockBinary {
  const char* name;
  at::Tensor (*call)(X a, X b);
};

constexpr StockBinary kStockBinaries[] = {
    {"add", [](X a, X b) { return a + b; }},
    {"sub", [](X a, X b) { return a - b; }},
    {"mul", [](X a, X b) { return a * b; }},
    {"div", [](X a, X b) { return a / b; }},
    {"min", [](X a, X b) { return a.minimum(b); }},
    {"max", [](X a, X b) { return a.maximum(b); }},
    {"eq", [](X a, X b) { return (a == b).type_as(a); }},
    {"ne", [](X a, X b) { return (a != b).type_as(a); }},
    {"lt", [](X a, X b) { return (a < b).type_as(a); }},
    {"le", [](X a, X b) { return (a <= b).type_as(a); }},
    {"gt", [](X a, X b) { return (a > b).type_as(a); }},
    {"ge", [](X a, X b) { return (a >= b).type_as(a); }},
    {"prelu", [](X a, X b) { return at::_prelu_kernel(a, b.type_as(a)); }},
};

template <class Entry>
const Entry& find(std::span<const Entry> entries, std::string_view name) {
  for (const Entry& entry : entries) {
    if (name == entry.name) {
      return entry;
    }
  }
  TORCH_CHECK(false, "there is no stock form of ", name, ": run `make generate`");
}

// Takes part in type promotion as a Python number does.
at::Tensor as_number(const at::Scalar& value) {
  at::Tensor tensor = at::scalar_tensor(value, at::dtype(value.type()));
  tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  return tensor;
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

at::Tensor stock_call(const Step& step, const at::Tensor& x) {
  return stock_of(*step.function).call(x, scalars_of(step));
}

at::Tensor stock_backward_from_output(const Step& step, const at::Tensor& grad, const at::Tensor& y) {
  return stock_of(*step.function).backward_from_output(grad, y, scalars_of(step));
}

Scalars scalars_of(const Step& step) {
  const auto scalar = [](double value) {
    return std::abs(value) < 0x1p62 && value == std::trunc(value) ? at::Scalar(static_cast<std::int64_t>(value))
                                                                  : value;
  };
  return {scalar(step.arguments[0]), scalar(step.arguments[1])};
}

at::Tensor run_stock_steps(std::span<const Step> steps, const at::Tensor& input, at::TensorList operands,
                           bool rounds_arguments) {
  at::Tensor value = steps.empty() ? input.clone() : input;
  for (const Step& step : steps) {
    const auto operand = [&](std::size_t which) { return operands[step.sources[which].index - 2]; };
    const Scalars scalars = rounds_arguments ? Scalars{step.params().first, step.params().second} : scalars_of(step);
    switch (step.kind) {
      case Step::kFunction:
        value = stock_of(*step.function).call(value, scalars);
        break;
      case Step::kBinary:
        value = find<StockBinary>(kStockBinaries, step.binary->name)
                    .call(value, step.sources[1].kind == Source::kStream ? operand(1) : as_number(scalars[0]));
        break;
      case Step::kWhere:
        value = value.where(operand(1), operand(2));
        break;
      case Step::kSum:
        value = value + (operand(1) - scalars[1]) * scalars[0];
        break;
      case Step::kNormalize:
      case Step::kRound:
        TORCH_INTERNAL_ASSERT(false, "a chain has no such step");
    }
  }
  return value;
}

}  // namespace act
