// The operators of each function in the list.
#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>

#include <cmath>

#include "kernels/programs/table_cache.h"
#include "kernels/runtime/catalog.h"
#include "ops/dispatch/autograd.h"
#include "ops/programs/parameters.h"
#include "ops/programs/program_task.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/overlap.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

class UnaryDerivative final : public Derivative {
 public:
  UnaryDerivative(const Function& function, Params given, Saves saves)
      : function_(function), given_(given), saves_(saves) {}

  Saves saves() const override { return saves_; }

  Tensors backward(const Request& request) const override {
    const at::Tensor& grad = request.grads[0];
    const at::Tensor& point = request.saved.empty() ? grad : request.saved[0];
    const Type type = elementwise_type(grad.scalar_type());
    const FunctionKernels& own = kernels_of(function_, type);
    const Kernel kernel = saves_ == Saves::kOutput ? own.backward_from_output : own.backward;
    const Params params = Unary::held_in(type, function_, given_).params;
    at::Tensor result = allocate_like(point, grad.scalar_type());
    for_each_block({.operands = {&result, &grad, &point}, .cost = function_.traits.cost},
                   [&](const Block& block) { kernel(block, params); });
    return {result};
  }

  Tensors stock_backward(const Request& request) const override {
    const Stock& stock = stock_of(function_);
    if (saves_ == Saves::kOutput) {
      return {stock.backward_from_output(request.grads[0], request.saved[0], scalars_of(given_))};
    }
    if (saves_ == Saves::kNothing) {
      // The derivative is a constant, which the kernel can tell.
      const at::Tensor one = at::detail::empty_cpu({}, at::kDouble);
      *one.mutable_data_ptr<double>() = 1;
      return {request.grads[0] * *backward({one, {}})[0].const_data_ptr<double>()};
    }
    return differentiate_stock(request,
                               [&](at::TensorList x) { return Tensors{stock.call(x[0], scalars_of(given_))}; });
  }

 private:
  const Function& function_;
  Params given_;
  Saves saves_;
};

class UnaryTask final : public Task {
 public:
  UnaryTask(const at::Tensor& self, const Function& function, Params given)
      : self_(self), function_(function), given_(given) {}

  ResultType result_type() const override { return ResultType::of(self_); }
  at::Tensor stock() const override { return stock_of(function_).call(self_, scalars_of(given_)); }
  bool is_served() const override { return has_elementwise_kernel(self_); }

  // Other layouts pass through a buffer, which costs a cheap function more than it gains, unless the call is tiny.
  bool beats_stock() const override {
    constexpr std::int64_t kLongRow = 32;
    constexpr std::int64_t kTiny = 256;
    const bool is_read_in_place =
        self_.is_non_overlapping_and_dense() || (self_.stride(-1) == 1 && self_.size(-1) >= kLongRow);
    // ATen may compute a repeated value only once.
    const bool repays_buffer = function_.traits.cost != Cost::kMemoryBound && !overlaps_itself(self_);
    return unary().vectorizes() && (is_read_in_place || self_.numel() <= kTiny || repays_buffer);
  }

  at::Tensor allocate() const override {
    return allocate_like(self_, self_.scalar_type(), stock_of(function_).strides);
  }

  // Flattened, as attempt() is.
  [[gnu::flatten]] void run(const at::Tensor& out) const override {
    const Type type = elementwise_type(out.scalar_type());
    const Unary unary = this->unary();
    const auto table = table_for(unary, type, out.numel());
    for_each_block({.operands = {&out, &self_}, .cost = table ? table->cost() : unary.cost()},
                   [&](const Block& block) { table ? table->apply(block) : evaluate(unary, type, block); });
  }

  std::shared_ptr<const Derivative> derivative(bool in_place) const override {
    if (!unary().vectorizes()) {
      return nullptr;
    }
    const bool output_suffices =
        kernels_of(function_, kFloat32).backward_from_output != nullptr && function_.output_suffices(unary().params);
    return std::make_shared<UnaryDerivative>(function_, given_,
                                             in_place && output_suffices ? Saves::kOutput : function_.traits.saves);
  }

 private:
  Unary unary() const { return Unary::held_in(elementwise_type(self_.scalar_type()), function_, given_); }

  const at::Tensor& self_;
  const Function& function_;
  Params given_;
};

void define_function(torch::Library& library, const Function& function) {
  const auto bind = [&function, program = program_of(function)](Arguments arguments,
                                                                Label label) -> std::unique_ptr<Task> {
    const at::Tensor& self = arguments[0].toTensor();
    const auto quantization = Quantization::parse(self, arguments.slice(1 + parameter_count(function)));
    const bool is_float64 = !quantization && self.scalar_type() == at::kDouble;
    Params params = parse_parameters(function, arguments.slice(1), label, is_float64 ? kFloat64 : kFloat32);
    if (quantization) {
      return make_program_task({.program = program,
                                .numbers = {params.first, params.second},
                                .tensors = {self},
                                .quantization = quantization},
                               label);
    }
    if (function.traits.jumps_in_own_type) {
      const double rounded = rounded_if_16_bit(params.first, self.scalar_type());
      params.first = std::isfinite(rounded) ? rounded : params.first;
    }
    return std::make_unique<UnaryTask>(self, function, params);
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
