// The sizes and strides that stock gives to the result of an elementwise operator, without making a tensor.
#pragma once

#include <ATen/core/DimVector.h>
#include <ATen/core/TensorBase.h>
#include <c10/util/ArrayRef.h>

namespace act {

struct Geometry {
  at::DimVector sizes;
  at::DimVector strides;

  bool is_dense() const;
  bool is_contiguous() const;
  // As clone() or a conversion lays it out.
  Geometry copied() const;

  static Geometry of(const at::TensorBase& tensor) {
    return {at::DimVector(tensor.sizes()), at::DimVector(tensor.strides())};
  }
  static Geometry contiguous(c10::IntArrayRef sizes);
  static Geometry channels_last(c10::IntArrayRef sizes);
  // As TensorIterator lays it out. A Python number is an operand without dimensions.
  static Geometry of_result(c10::ArrayRef<const Geometry*> operands);
};

// Contiguous, and with the usual strides on dimensions of size 1 too. Results of such operands alone are like them.
bool has_plain_strides(const at::TensorBase& tensor);

}  // namespace act
