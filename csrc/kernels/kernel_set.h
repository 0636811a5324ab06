// The kernels that unit.cpp gives for one instruction set.
#pragma once

#include "kernels/block.h"

namespace act {

struct FunctionKernels {
  Kernel forward[kFloatTypeCount];  // y = f(x)
};

struct KernelSet {
  const FunctionKernels* functions;  // by Function::index
  Kernel prelu[kFloatTypeCount];     // y = prelu(x, weight)
  Kernel widen[kFloatTypeCount];     // to float32
  Kernel narrow[kFloatTypeCount];    // from float32
};

}  // namespace act
