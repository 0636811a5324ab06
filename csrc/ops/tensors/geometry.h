// The sizes and strides that stock gives to the result of an elementwise operator, without making a tensor.
#pragma once

#include <ATen/core/DimVector.h>
#include <c10/util/ArrayRef.h>

namespace act {

struct Geometry {
  at::DimVector sizes;
  at::DimVector strides;

  bool is_dense() const;

  static Geometry contiguous(c10::IntArrayRef sizes);
  // As TensorIterator lays it out. A Python number is an operand without dimensions.
  static Geometry of_result(c10::ArrayRef<const Geometry*> operands);
};

}  // namespace act
