// PReLU, the one function whose parameter is a tensor.
#include "ops/prelu.h"

#include <ATen/autocast_mode.h>
#include <ATen/ops/prelu.h>

#include "kernels/isa.h"
#include "ops/dtype.h"
#include "ops/output.h"
#include "ops/traversal.h"

namespace act {

void check_prelu_weight(const at::Tensor& input, const at::Tensor& weight, std::string_view label) {
  const c10::SymInt channels = input.dim() < 2 ? 1 : input.sym_size(1);
  TORCH_CHECK(weight.dim() <= 1 && (weight.sym_numel() == 1 || (input.dim() > 0 && weight.sym_numel() == channels)),
              label, "weight must hold one slope, or one for each of ", channels, " channels, but has shape ",
              weight.sym_sizes());
}

at::Tensor along_channels(const at::Tensor& input, const at::Tensor& weight) {
  if (weight.sym_numel() == 1) {
    return weight.squeeze();
  }
  c10::SymDimVector sizes(input.dim() - 1, 1);
  sizes.front() = weight.sym_numel();
  return weight.view_symint(sizes);
}

namespace {

class PreluOperator final : public Operator {
 public:
  PreluOperator() : Operator("prelu", "Tensor self, Tensor weight") {}

  void check(Arguments arguments) const override {
    check_prelu_weight(arguments[0].toTensor(), arguments[1].toTensor(), label());
  }

  at::Tensor stock(Arguments arguments) const override {
    return at::prelu(arguments[0].toTensor(), arguments[1].toTensor());
  }

  bool serves(Arguments arguments) const override {
    const at::Tensor& self = arguments[0].toTensor();
    return has_float_kernel(self) && self.options().type_equal(arguments[1].toTensor().options());
  }

  at::Tensor allocate(Arguments arguments) const override {
    const at::Tensor& self = arguments[0].toTensor();
    return allocate_like(self, self.scalar_type(), Strides::kPreserved);
  }

  void run(Arguments arguments, const at::Tensor& out) const override {
    const at::Tensor& self = arguments[0].toTensor();
    const at::Tensor slopes = along_channels(self, arguments[1].toTensor());
    const Kernel kernel = kernels().prelu[float_type(out.scalar_type())];
    for_each_block({.operands = {&out, &self, &slopes}}, [&](const Block& block) { kernel(block, {}); });
  }
};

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
  define(library, std::make_shared<PreluOperator>());
  library.impl("prelu",
               torch::dispatch(c10::DispatchKey::AutocastCPU, torch::CppFunction::makeFromBoxedFunction<autocast>()));
}

}  // namespace act
