// Each function in PyTorch's own operators.
#pragma once

#include "kernels/function.h"
#include "ops/output.h"

namespace act {

struct Stock {
  const char* name;
  at::Tensor (*call)(const at::Tensor& x, Arguments parameters);
  Strides strides = Strides::kElementwise;
};

const Stock& stock_of(const Function& function);

}  // namespace act
