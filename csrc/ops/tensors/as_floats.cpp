#include "ops/tensors/as_floats.h"

#include "kernels/runtime/evaluate.h"
#include "kernels/runtime/isa.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"

namespace act {

AsFloats::AsFloats(const at::Tensor& tensor, double offset) {
  if (!tensor.defined()) {
    return;
  }
  const Type type = float_type(tensor.scalar_type());
  if (type == kFloat32 && offset == 0 && tensor.is_contiguous()) {
    data_ = reinterpret_cast<const float*>(bytes_of(tensor, false));
    return;
  }
  copy_.resize_for_overwrite(tensor.numel());
  float* values = copy_.data();
  run_flat(kernels().floats[type]->widen, {}, copy_.size(), values, bytes_of(*tensor.expect_contiguous(), false));
  const std::size_t count = offset != 0 ? copy_.size() : 0;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    values[i] += static_cast<float>(offset);
  }
  data_ = values;
}

}  // namespace act
