// The kernels' names for torch's dtypes.
#pragma once

#include <ATen/core/TensorBase.h>

#include "kernels/block.h"

namespace act {

inline bool has_float_kernel(at::ScalarType dtype) {
  return dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16;
}

// Meta tensors count, so that they get the checks and strides of the real call.
inline bool is_dense_on_cpu(const at::TensorBase& tensor) {
  return (tensor.is_cpu() || tensor.is_meta()) && tensor.layout() == at::kStrided && !tensor.is_nested();
}

inline bool has_float_kernel(const at::TensorBase& tensor) {
  return has_float_kernel(tensor.scalar_type()) && is_dense_on_cpu(tensor);
}

inline FloatType float_type(at::ScalarType dtype) {
  if (dtype == at::kFloat) {
    return kFloat32;
  }
  return dtype == at::kHalf ? kFloat16 : kBFloat16;
}

}  // namespace act
