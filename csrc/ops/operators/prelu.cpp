// PReLU, the one function whose parameter is a tensor.
#include <ATen/autocast_mode.h>
#include <ATen/ops/prelu.h>

#include "ops/dispatch/output.h"
#include "ops/programs/program_task.h"
#include "ops/programs/run.h"
#include "ops/tensors/channels.h"
#include "ops/tensors/dtype.h"

namespace act {
namespace {

const std::shared_ptr<const Program>& prelu_program() {
  constexpr const char* kText = "prelu<t0,t1>;return<s0>";
  static const auto& program = *new auto(std::make_shared<const Program>(parse_formula(kText), kText));
  return program;
}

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
    run_on_floats(*prelu_program(), {}, {&out, &self_, &slopes_}, precision());
  }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override {
    return std::make_shared<ProgramDerivative>(prelu_program(), std::span<const double>(), precision(),
                                               ProgramDerivative::Origins{{0}, {1, /*is_along_channels=*/true}});
  }

 private:
  Type precision() const { return self_.scalar_type() == at::kDouble ? kFloat64 : kFloat32; }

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
  return make_program_task({.program = prelu_program(),
                            .tensors = {self, slopes},
                            .encodings = {{kFloat32}},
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
