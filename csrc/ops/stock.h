// Each function and step in PyTorch's own operators.
#pragma once

#include <array>

#include "kernels/program.h"
#include "ops/output.h"

namespace act {

using Scalars = std::array<at::Scalar, kMaxParameters>;

struct Stock {
  const char* name;
  at::Tensor (*call)(const at::Tensor& x, const Scalars& parameters);
  Strides strides = Strides::kElementwise;
};

const Stock& stock_of(const Function& function);

// Whole numbers become integers, so that they do not promote an integer tensor.
Scalars scalars_of(const Step& step);

// `rounds_arguments` rounds the steps' arguments to float32, as the kernels do.
at::Tensor run_stock_steps(std::span<const Step> steps, const at::Tensor& input, at::TensorList operands,
                           bool rounds_arguments);

}  // namespace act
