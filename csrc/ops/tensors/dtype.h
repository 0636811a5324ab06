// The kernels' names for torch's dtypes.
#pragma once

#include <ATen/core/TensorBase.h>

#include <optional>

#include "kernels/api/block.h"

namespace act {

inline Type float_type_or_unserved(at::ScalarType dtype) {
  switch (dtype) {
    case at::kFloat:
      return kFloat32;
    case at::kHalf:
      return kFloat16;
    case at::kBFloat16:
      return kBFloat16;
    default:
      return kUnserved;
  }
}

inline bool has_float_kernel(at::ScalarType dtype) { return float_type_or_unserved(dtype) != kUnserved; }

// As ATen rounds a scalar: by way of float32.
inline double rounded_if_16_bit(double value, at::ScalarType dtype) {
  const auto single = static_cast<float>(value);
  const float rounded = dtype == at::kHalf ? float{c10::Half(single)} : float{c10::BFloat16(single)};
  return dtype == at::kHalf || dtype == at::kBFloat16 ? rounded : value;
}

// Meta tensors count, so that they get the checks and strides of the real call.
inline bool is_dense_on_cpu(const at::TensorBase& tensor) {
  return (tensor.is_cpu() || tensor.is_meta()) && tensor.layout() == at::kStrided && !tensor.is_nested();
}

// Neither a subclass nor a wrapper, and with no names, lazy negation or the like.
inline bool is_ordinary_on_cpu(const at::TensorBase& tensor) {
  using Key = c10::DispatchKey;
  constexpr c10::DispatchKeySet kUsual({Key::CPU, Key::AutogradCPU, Key::ADInplaceOrView, Key::AutocastCPU});
  return (tensor.key_set() | kUsual) == kUsual && tensor.is_cpu() && tensor.has_storage();
}

inline bool has_float_kernel(const at::TensorBase& tensor) {
  return has_float_kernel(tensor.scalar_type()) && is_dense_on_cpu(tensor);
}

inline Type float_type(at::ScalarType dtype) {
  TORCH_INTERNAL_ASSERT(has_float_kernel(dtype), "no float kernel serves ", dtype);
  return float_type_or_unserved(dtype);
}

// Functions of one element and formulas have float64 kernels too.
inline bool has_elementwise_kernel(at::ScalarType dtype) { return dtype == at::kDouble || has_float_kernel(dtype); }

inline bool has_elementwise_kernel(const at::TensorBase& tensor) {
  return has_elementwise_kernel(tensor.scalar_type()) && is_dense_on_cpu(tensor);
}

inline Type elementwise_type(at::ScalarType dtype) { return dtype == at::kDouble ? kFloat64 : float_type(dtype); }

// For the dtypes that can hold quantized values.
inline std::optional<Type> code_type(at::ScalarType dtype) {
  switch (dtype) {
    case at::kByte:
      return kUInt8;
    case at::kChar:
      return kInt8;
    case at::kShort:
      return kInt16;
    case at::kInt:
      return kInt32;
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
