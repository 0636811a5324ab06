#include "ops/derivatives.h"

#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/glu.h>
#include <ATen/ops/prelu.h>

#include "kernels/catalog.h"
#include "kernels/isa.h"
#include "ops/dtype.h"
#include "ops/prelu.h"
#include "ops/stock.h"
#include "ops/traversal.h"

namespace act {
namespace {

const FunctionKernels& kernels_of(const Step& step, at::ScalarType dtype) {
  return kernels().floats[float_type(dtype)]->functions[step.function->index];
}

at::Tensor stock_forward(const Step& step, const at::Tensor& x) {
  return stock_of(*step.function).call(x, scalars_of(step));
}

class UnaryDerivative final : public Derivative {
 public:
  UnaryDerivative(const Step& step, Saves saves) : step_(step), saves_(saves) {}

  Saves saves() const override { return saves_; }

  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const at::Tensor& point = saved.empty() ? grad : saved[0];
    const FunctionKernels& function = kernels_of(step_, grad.scalar_type());
    const Kernel kernel = saves_ == Saves::kOutput ? function.backward_from_output : function.backward;
    at::Tensor result = allocate_like(point, grad.scalar_type());
    for_each_block({.operands = {&result, &grad, &point}, .cost = step_.function->traits.cost},
                   [&](const Block& block) { kernel(block, step_.params()); });
    return {result};
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    if (saves_ == Saves::kOutput) {
      return {stock_backward_from_output(step_, grad, saved[0])};
    }
    if (saves_ == Saves::kNothing) {
      // The derivative is a constant, which the kernel can tell.
      const at::Tensor one = at::detail::empty_cpu({}, at::kFloat);
      *one.mutable_data_ptr<float>() = 1;
      return {grad * *backward(one, {})[0].const_data_ptr<float>()};
    }
    return differentiate_stock(grad, saved, [&](at::TensorList inputs) { return stock_forward(step_, inputs[0]); });
  }

 private:
  Step step_;
  Saves saves_;
};

class PreluDerivative final : public Derivative {
 public:
  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const at::Tensor& x = saved[0];
    const at::Tensor slopes = along_channels(x, saved[1], "");
    const Kernel kernel = kernels().floats[float_type(x.scalar_type())]->prelu_backward;
    at::Tensor for_x = allocate_like(x, x.scalar_type());
    for_each_block({.operands = {&for_x, &grad, &x, &slopes}}, [&](const Block& block) { kernel(block, {}); });
    if (!saved[1].requires_grad()) {
      return {for_x, {}};
    }
    // Products in float32 whatever the dtype. ATen sums them pairwise, and in a fixed order.
    const at::Tensor products = x.to(at::kFloat).clamp_max(0).mul_(grad);
    return {for_x, products.sum_to_size(slopes.sizes()).reshape(saved[1].sizes()).to(x.scalar_type())};
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    return differentiate_stock(grad, saved, [](at::TensorList inputs) { return at::prelu(inputs[0], inputs[1]); });
  }
};

// Both kernels run on each block while it is in L1, so memory is passed over once.
void run_gate_backward(const Step& step, const at::Tensor& for_gate, const at::Tensor& for_up, const at::Tensor& grad,
                       const at::Tensor& gate, const at::Tensor& up) {
  const FunctionKernels& function = kernels_of(step, grad.scalar_type());
  const auto run = [&](const Block& block) {
    const Stream* all = block.streams;
    const Stream to_gate[] = {all[0], all[2], all[3], all[4]};
    const Stream to_up[] = {all[1], all[3], all[2]};
    function.gate_backward({block.rows, block.columns, to_gate}, step.params());
    function.gate({block.rows, block.columns, to_up}, step.params());
  };
  for_each_block({.operands = {&for_gate, &for_up, &grad, &gate, &up},
                  .cost = Cost::kHeavy,
                  .outputs = 2,
                  .flat_limit = kProgramBlock},
                 run);
}

class GateDerivative final : public Derivative {
 public:
  explicit GateDerivative(const Step& step) : step_(step) {}

  // Autograd sums these over any dimensions that were broadcast.
  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const at::Tensor& model = saved[0].sizes() == grad.sizes() ? saved[0] : grad;
    Gradients gradients = {allocate_like(model, grad.scalar_type()), allocate_like(model, grad.scalar_type())};
    run_gate_backward(step_, gradients[0], gradients[1], grad, saved[0], saved[1]);
    return gradients;
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    return differentiate_stock(grad, saved,
                               [&](at::TensorList inputs) { return stock_forward(step_, inputs[0]) * inputs[1]; });
  }

 private:
  Step step_;
};

class GluDerivative final : public Derivative {
 public:
  explicit GluDerivative(std::int64_t dim) : dim_(dim) {}

  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const auto half = [&](const at::Tensor& whole, std::int64_t which) {
      return whole.narrow(dim_, which * grad.size(dim_), grad.size(dim_));
    };
    const at::Tensor result = allocate_like(saved[0], grad.scalar_type());
    run_gate_backward({Step::kFunction, find_function("sigmoid")}, half(result, 1), half(result, 0), grad,
                      half(saved[0], 1), half(saved[0], 0));
    return {result};
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    return differentiate_stock(grad, saved, [&](at::TensorList inputs) { return at::glu(inputs[0], dim_); });
  }

 private:
  std::int64_t dim_;
};

}  // namespace

std::shared_ptr<const Derivative> unary_derivative(const Step& step, bool in_place) {
  if (!step.unary().vectorizes()) {
    return nullptr;
  }
  const bool output_suffices =
      kernels_of(step, at::kFloat).backward_from_output != nullptr && step.function->output_suffices(step.params());
  return std::make_shared<UnaryDerivative>(step,
                                           in_place && output_suffices ? Saves::kOutput : step.function->traits.saves);
}

std::shared_ptr<const Derivative> prelu_derivative() { return std::make_shared<PreluDerivative>(); }
std::shared_ptr<const Derivative> gate_derivative(const Step& step) { return std::make_shared<GateDerivative>(step); }
std::shared_ptr<const Derivative> glu_derivative(std::int64_t dim) { return std::make_shared<GluDerivative>(dim); }

}  // namespace act
