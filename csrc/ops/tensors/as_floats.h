#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

namespace act {

// A small float tensor, such as a weight, as adjacent float32 values. It is copied only if it is not that already.
class AsFloats {
 public:
  // `offset` is added to each.
  explicit AsFloats(const at::Tensor& tensor, double offset = 0);
  AsFloats(const AsFloats&) = delete;
  AsFloats& operator=(const AsFloats&) = delete;

  // Null for an undefined tensor.
  const float* data() const { return data_; }

 private:
  c10::SmallVector<float, 1024> copy_;
  const float* data_ = nullptr;
};

}  // namespace act
