// PReLU, the one function whose parameter is a tensor.
#include <ATen/autocast_mode.h>
#include <ATen/ops/prelu.h>

#include "kernels/runtime/catalog.h"
#include "kernels/runtime/isa.h"
#include "ops/dispatch/autograd.h"
#include "ops/dispatch/output.h"
#include "ops/programs/program_task.h"
#include "ops/tensors/channels.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

class PreluDerivative final : public Derivative {
 public:
  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const at::Tensor& x = saved[0];
    const at::Tensor slopes = along_channels(x, saved[1], "");
    const Kernel kernel = kernels().floats[elementwise_type(x.scalar_type())]->prelu_backward;
    at::Tensor for_x = allocate_like(x, x.scalar_type());
    for_each_block({.operands = {&for_x, &grad, &x, &slopes}}, [&](const Block& block) { kernel(block, {}); });
    if (!saved[1].requires_grad()) {
      return {for_x, {}};
    }
    // Products in float32 at least. ATen sums them pairwise, and in a fixed order.
    const at::Tensor products = x.to(at::promoteTypes(x.scalar_type(), at::kFloat)).clamp_max(0).mul_(grad);
    return {for_x, products.sum_to_size(slopes.sizes()).reshape(saved[1].sizes()).to(x.scalar_type())};
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    return differentiate_stock(grad, saved, [](at::TensorList inputs) { return at::prelu(inputs[0], inputs[1]); });
  }
};

class PreluTask final : public Task {
 public:
  PreluTask(const at::Tensor& self, const at::Tensor& weight, at::Tensor slopes)
      : self_(self), weight_(weight), slopes_(std::move(slopes)) {}

  ResultType result_type() const override { return ResultType::of(self_); }
  at::Tensor stock() const override { return at::prelu(self_, weight_); }
  bool is_served() const override {
    return has_elementwise_kernel(self_) && self_.options().type_equal(weight_.options());
  }
  at::Tensor allocate() const override { return allocate_like(self_, self_.scalar_type(), Strides::kPreserved); }

  void run(const at::Tensor& out) const override {
    const Kernel kernel = kernels().floats[elementwise_type(out.scalar_type())]->prelu;
    for_each_block({.operands = {&out, &self_, &slopes_}}, [&](const Block& block) { kernel(block, {}); });
  }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override {
    return std::make_shared<PreluDerivative>();
  }

 private:
  const at::Tensor& self_;
  const at::Tensor& weight_;
  at::Tensor slopes_;
};

std::unique_ptr<Task> bind_prelu(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  const at::Tensor& weight = arguments[1].toTensor();
  const auto quantization = Quantization::parse(self, arguments.slice(2));
  if (!quantization) {
    return std::make_unique<PreluTask>(self, weight, along_channels(self, weight, label));
  }
  const at::Tensor slopes =
      along_channels(self, weight.is_quantized() ? weight.dequantize() : weight.to(at::kFloat), label);
  return make_program_task({.input = self,
                            .steps = {{.kind = Step::kBinary,
                                       .binary = find_binary("prelu"),
                                       .sources = {{Source::kPrevious}, {Source::kStream, 2}}}},
                            .operands = {{slopes, {kFloat32}, 0}},
                            .quantization = quantization,
                            .is_exact = true},
                           label);
}

// Autocast runs the stock PReLU in its lower precision.
void autocast(const c10::OperatorHandle& handle, c10::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard below(c10::DispatchKey::AutocastCPU);
  for (auto argument = stack->end() - 2; argument != stack->end(); ++argument) {
    *argument = at::autocast::cached_cast(at::autocast::get_autocast_dtype(at::kCPU), argument->toTensor(), at::kCPU);
  }
  handle.callBoxed(stack);
}

// In place the input's dtype stays, and the weight follows it.
void autocast_in_place(const c10::OperatorHandle& handle, c10::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard below(c10::DispatchKey::AutocastCPU);
  if (const at::Tensor& self = torch::jit::peek(*stack, 0, 2).toTensor(); has_float_kernel(self.scalar_type())) {
    stack->back() = at::autocast::cached_cast(self.scalar_type(), stack->back().toTensor(), at::kCPU);
  }
  handle.callBoxed(stack);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string parameters = "Tensor self, Tensor weight";
  define(library, {.name = "prelu", .parameters = parameters, .bind = bind_prelu, .serves_float64 = true});
  define(library, {"prelu", parameters + Quantization::kSchema, bind_prelu, "quantized"});
  library.impl("prelu",
               torch::dispatch(c10::DispatchKey::AutocastCPU, torch::CppFunction::makeFromBoxedFunction<autocast>()));
  library.impl("prelu_", torch::dispatch(c10::DispatchKey::AutocastCPU,
                                         torch::CppFunction::makeFromBoxedFunction<autocast_in_place>()));
}

}  // namespace act
