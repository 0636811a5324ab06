// The kernels' names for torch's dtypes.
#pragma once

#include <ATen/core/TensorBase.h>

#include <optional>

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

inline Type float_type(at::ScalarType dtype) {
  if (dtype == at::kFloat) {
    return kFloat32;
  }
  return dtype == at::kHalf ? kFloat16 : kBFloat16;
}

// For the dtypes that can hold quantized values.
inline std::optional<Type> code_type(at::ScalarType dtype) {
  switch (dtype) {
    case at::kByte:
      return kUInt8;
    case at::kChar:
      return kInt8;
    case at::kShort:
      return kInt16;
#ifdef ACT_QUANTIZED_TENSORS
    case at::kQUInt8:
      return kUInt8;
    case at::kQInt8:
      return kInt8;
    case at::kQInt32:
      return kInt32;
#endif
    default:
      return std::nullopt;
  }
}

}  // namespace act
