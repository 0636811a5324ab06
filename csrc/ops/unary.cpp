// An operator for each function in the list.
#include "kernels/catalog.h"
#include "ops/dtype.h"
#include "ops/parameters.h"
#include "ops/stock.h"
#include "ops/traversal.h"

namespace act {
namespace {

class UnaryOperator final : public Operator {
 public:
  explicit UnaryOperator(const Function& function)
      : Operator(function.traits.name, "Tensor self" + parameter_schema(function)),
        function_(function),
        stock_(stock_of(function)) {}

  void check(Arguments arguments) const override { parse(arguments); }
  bool serves(Arguments arguments) const override { return has_float_kernel(arguments[0].toTensor()); }
  bool is_unary() const override { return true; }

  at::Tensor stock(Arguments arguments) const override {
    return stock_.call(arguments[0].toTensor(), arguments.slice(1));
  }

  at::Tensor allocate(Arguments arguments) const override {
    const at::Tensor& self = arguments[0].toTensor();
    return allocate_like(self, self.scalar_type(), stock_.strides);
  }

  void run(Arguments arguments, const at::Tensor& out) const override {
    const Unary unary = parse(arguments);
    const FloatType type = float_type(out.scalar_type());
    for_each_block({.operands = {&out, &arguments[0].toTensor()}, .cost = unary.cost()},
                   [&](const Block& block) { evaluate(unary, type, block); });
  }

 private:
  Unary parse(Arguments arguments) const { return parse_parameters(function_, arguments.slice(1), label()); }

  const Function& function_;
  const Stock& stock_;
};

}  // namespace

TORCH_LIBRARY(act, library) {
  for (const Function& function : functions()) {
    define(library, std::make_shared<UnaryOperator>(function));
  }
}

}  // namespace act
