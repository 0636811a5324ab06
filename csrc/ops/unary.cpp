// The operators of each function in the list.
#include "kernels/catalog.h"
#include "kernels/table_cache.h"
#include "ops/derivatives.h"
#include "ops/dtype.h"
#include "ops/parameters.h"
#include "ops/program_task.h"
#include "ops/stock.h"
#include "ops/traversal.h"

namespace act {
namespace {

class UnaryTask final : public Task {
 public:
  UnaryTask(const at::Tensor& self, const Step& step) : self_(self), step_(step) {}

  ResultType result_type() const override { return ResultType::of(self_); }
  at::Tensor stock() const override { return stock_of(*step_.function).call(self_, scalars_of(step_)); }
  bool is_served() const override { return has_float_kernel(self_); }
  at::Tensor allocate() const override {
    return allocate_like(self_, self_.scalar_type(), stock_of(*step_.function).strides);
  }

  void run(const at::Tensor& out) const override {
    const Unary unary = step_.unary();
    const Type type = float_type(out.scalar_type());
    const auto table = table_for(step_, type, out.numel());
    for_each_block({.operands = {&out, &self_}, .cost = table ? table->cost() : unary.cost()},
                   [&](const Block& block) { table ? table->apply(block) : evaluate(unary, type, block); });
  }

  std::shared_ptr<const Derivative> derivative(bool in_place) const override {
    return unary_derivative(step_, in_place);
  }

 private:
  const at::Tensor& self_;
  Step step_;
};

void define_function(torch::Library& library, const Function& function) {
  const auto bind = [&function](Arguments arguments, Label label) -> std::unique_ptr<Task> {
    const at::Tensor& self = arguments[0].toTensor();
    const Step step = parse_parameters(function, arguments.slice(1), label);
    if (const auto quantization = Quantization::parse(self, arguments.slice(1 + parameter_count(function)))) {
      return make_program_task({.input = self, .steps = {step}, .quantization = quantization}, label);
    }
    return std::make_unique<UnaryTask>(self, step);
  };
  const std::string parameters = "Tensor self" + parameter_schema(function);
  define(library, {.name = function.traits.name, .parameters = parameters, .bind = bind, .is_unary = true});
  define(library, {function.traits.name, parameters + Quantization::kSchema, bind, "quantized"});
}

}  // namespace

TORCH_LIBRARY(act, library) {
  for (const Function& function : functions()) {
    define_function(library, function);
  }
}

}  // namespace act
