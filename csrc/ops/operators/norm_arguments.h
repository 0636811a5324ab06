// What the norms' operators share.
#pragma once

#include <array>
#include <limits>

#include "ops/dispatch/operator.h"
#include "ops/tensors/dtype.h"

namespace act {

// A norm's weight and bias, each of which may be undefined, and its eps.
class NormArguments {
 public:
  NormArguments(const c10::IValue& weight, const c10::IValue& bias, c10::SymIntArrayRef shape, double eps, Label label)
      : tensors_{weight.isNone() ? &kAbsent : &weight.toTensor(), bias.isNone() ? &kAbsent : &bias.toTensor()},
        eps_(eps) {
    for (const at::Tensor* tensor : tensors_) {
      TORCH_CHECK(!tensor->defined() || tensor->sym_sizes() == shape, label, name_of(*tensor), " must have shape ",
                  shape, ", but has ", tensor->sym_sizes());
    }
    TORCH_CHECK(eps >= 0 && eps <= std::numeric_limits<float>::max(), label,
                "eps must be finite in float32 and not negative, but is ", eps);
  }

  const at::Tensor& weight() const { return *tensors_[0]; }
  const at::Tensor& bias() const { return *tensors_[1]; }
  double eps() const { return eps_; }

  static std::optional<at::Tensor> if_defined(const at::Tensor& tensor) {
    return tensor.defined() ? std::optional(tensor) : std::nullopt;
  }

  bool are_served_with(const at::Tensor& self) const {
    return has_float_kernel(self) && std::ranges::all_of(tensors_, [&](const at::Tensor* tensor) {
             return !tensor->defined() || (has_float_kernel(*tensor) && tensor->device() == self.device());
           });
  }

  const char* name_of(const at::Tensor& input) const {
    if (input.is_same(weight())) {
      return "weight";
    }
    return input.is_same(bias()) ? "bias" : "self";
  }

 private:
  static inline const at::Tensor kAbsent;

  std::array<const at::Tensor*, 2> tensors_;
  double eps_;
};

}  // namespace act
