// Each function and step in PyTorch's own operators.
#pragma once

#include "kernels/programs/program.h"
#include "ops/stock/functions.h"

namespace act {

// The gradient from a function's output, in operators that can be differentiated again.
at::Tensor stock_backward_from_output(const Step& step, const at::Tensor& grad, const at::Tensor& y);

const Stock& stock_of(const Function& function);

// The step's function of x.
at::Tensor stock_call(const Step& step, const at::Tensor& x);

// Whole numbers become integers, so that they do not promote an integer tensor.
Scalars scalars_of(const Step& step);

// A chain, whose operands are its streams from 2 on. `rounds_arguments` rounds the steps' arguments to float32, as the
// kernels do.
at::Tensor run_stock_steps(std::span<const Step> steps, const at::Tensor& input, at::TensorList operands,
                           bool rounds_arguments);

}  // namespace act
