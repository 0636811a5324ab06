// The operators of each function in the list.
#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>

#include "kernels/programs/table_cache.h"
#include "kernels/runtime/catalog.h"
#include "ops/dispatch/autograd.h"
#include "ops/programs/parameters.h"
#include "ops/programs/program_task.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

class UnaryDerivative final : public Derivative {
 public:
  UnaryDerivative(const Step& step, Saves saves) : step_(step), saves_(saves) {}

  Saves saves() const override { return saves_; }

  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const at::Tensor& point = saved.empty() ? grad : saved[0];
    const Type type = elementwise_type(grad.scalar_type());
    const FunctionKernels& function = kernels_of(*step_.function, type);
    const Kernel kernel = saves_ == Saves::kOutput ? function.backward_from_output : function.backward;
    at::Tensor result = allocate_like(point, grad.scalar_type());
    for_each_block({.operands = {&result, &grad, &point}, .cost = step_.function->traits.cost},
                   [&](const Block& block) { kernel(block, step_.params(type)); });
    return {result};
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    if (saves_ == Saves::kOutput) {
      return {stock_backward_from_output(step_, grad, saved[0])};
    }
    if (saves_ == Saves::kNothing) {
      // The derivative is a constant, which the kernel can tell.
      const at::Tensor one = at::detail::empty_cpu({}, at::kDouble);
      *one.mutable_data_ptr<double>() = 1;
      return {grad * *backward(one, {})[0].const_data_ptr<double>()};
    }
    return differentiate_stock(grad, saved, [&](at::TensorList inputs) { return stock_call(step_, inputs[0]); });
  }

 private:
  Step step_;
  Saves saves_;
};

class UnaryTask final : public Task {
 public:
  UnaryTask(const at::Tensor& self, const Step& step) : self_(self), step_(step) {}

  ResultType result_type() const override { return ResultType::of(self_); }
  at::Tensor stock() const override { return stock_call(step_, self_); }
  bool is_served() const override { return has_elementwise_kernel(self_); }

  // Other layouts pass through a buffer, which costs a cheap function more than it gains, unless the call is tiny.
  bool beats_stock() const override {
    constexpr std::int64_t kLongRow = 32;
    constexpr std::int64_t kTiny = 256;
    const bool is_read_in_place =
        self_.is_non_overlapping_and_dense() || (self_.stride(-1) == 1 && self_.size(-1) >= kLongRow);
    return unary().vectorizes() &&
           (is_read_in_place || self_.numel() <= kTiny || step_.function->traits.cost != Cost::kMemoryBound);
  }

  at::Tensor allocate() const override {
    return allocate_like(self_, self_.scalar_type(), stock_of(*step_.function).strides);
  }

  void run(const at::Tensor& out) const override {
    const Type type = elementwise_type(out.scalar_type());
    const Unary unary = step_.unary(type);
    const auto table = table_for(step_, type, out.numel());
    for_each_block({.operands = {&out, &self_}, .cost = table ? table->cost() : unary.cost()},
                   [&](const Block& block) { table ? table->apply(block) : evaluate(unary, type, block); });
  }

  std::shared_ptr<const Derivative> derivative(bool in_place) const override {
    if (!unary().vectorizes()) {
      return nullptr;
    }
    const Function& function = *step_.function;
    const bool output_suffices =
        kernels_of(function, kFloat32).backward_from_output != nullptr && function.output_suffices(unary().params);
    return std::make_shared<UnaryDerivative>(step_,
                                             in_place && output_suffices ? Saves::kOutput : function.traits.saves);
  }

 private:
  Unary unary() const { return step_.unary(elementwise_type(self_.scalar_type())); }

  const at::Tensor& self_;
  Step step_;
};

void define_function(torch::Library& library, const Function& function) {
  const auto bind = [&function](Arguments arguments, Label label) -> std::unique_ptr<Task> {
    const at::Tensor& self = arguments[0].toTensor();
    const auto quantization = Quantization::parse(self, arguments.slice(1 + parameter_count(function)));
    const bool is_float64 = !quantization && self.scalar_type() == at::kDouble;
    const Step step = parse_parameters(function, arguments.slice(1), label, is_float64 ? kFloat64 : kFloat32);
    if (quantization) {
      return make_program_task({.input = self, .steps = {step}, .quantization = quantization}, label);
    }
    return std::make_unique<UnaryTask>(self, step);
  };
  const std::string parameters = "Tensor self" + parameter_schema(function);
  define(
      library,
      {.name = function.traits.name, .parameters = parameters, .bind = bind, .is_unary = true, .serves_float64 = true});
  define(library, {function.traits.name, parameters + Quantization::kSchema, bind, "quantized"});
}

}  // namespace

TORCH_LIBRARY(act, library) {
  for (const Function& function : functions()) {
    define_function(library, function);
  }
}

}  // namespace act
