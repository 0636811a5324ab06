// PReLU, the one function whose parameter is a tensor.
#include "ops/prelu.h"

#include <ATen/autocast_mode.h>
#include <ATen/ops/prelu.h>

#include "kernels/catalog.h"
#include "kernels/isa.h"
#include "ops/derivatives.h"
#include "ops/dtype.h"
#include "ops/output.h"
#include "ops/program_task.h"
#include "ops/traversal.h"

namespace act {

at::Tensor along_channels(const at::Tensor& input, const at::Tensor& weight, Label label) {
  const c10::SymInt channels = input.dim() < 2 ? 1 : input.sym_size(1);
  TORCH_CHECK(weight.dim() <= 1 && (weight.sym_numel() == 1 || weight.sym_numel() == channels), label,
              "weight must hold one slope, or one for each of ", channels, " channels, but has shape ",
              weight.sym_sizes());
  if (weight.sym_numel() == 1) {
    return weight.squeeze();
  }
  c10::SymDimVector sizes(input.dim() - 1, 1);
  sizes.front() = channels;
  return weight.view_symint(sizes);
}

namespace {

class PreluTask final : public Task {
 public:
  PreluTask(const at::Tensor& self, const at::Tensor& weight, at::Tensor slopes)
      : self_(self), weight_(weight), slopes_(std::move(slopes)) {}

  ResultType result_type() const override { return ResultType::of(self_); }
  at::Tensor stock() const override { return at::prelu(self_, weight_); }
  bool is_served() const override { return has_float_kernel(self_) && self_.options().type_equal(weight_.options()); }
  at::Tensor allocate() const override { return allocate_like(self_, self_.scalar_type(), Strides::kPreserved); }

  void run(const at::Tensor& out) const override {
    const Kernel kernel = kernels().floats[float_type(out.scalar_type())]->prelu;
    for_each_block({.operands = {&out, &self_, &slopes_}}, [&](const Block& block) { kernel(block, {}); });
  }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override { return prelu_derivative(); }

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
                            .steps = {{.kind = Step::kWithOperand, .binary = find_binary("prelu")}},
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

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string parameters = "Tensor self, Tensor weight";
  define(library, {"prelu", parameters, bind_prelu});
  define(library, {"prelu", parameters + Quantization::kSchema, bind_prelu, "quantized"});
  library.impl("prelu",
               torch::dispatch(c10::DispatchKey::AutocastCPU, torch::CppFunction::makeFromBoxedFunction<autocast>()));
}

}  // namespace act
