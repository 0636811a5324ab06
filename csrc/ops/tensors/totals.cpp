#include "ops/tensors/totals.h"

#include <cmath>

#include "kernels/runtime/isa.h"
#include "ops/tensors/layout.h"

namespace act {

Totals::Totals(const at::TensorBase& result, std::int64_t shares)
    : result_(result), room_(result.numel() + std::int64_t{kTotalsPadding}), memory_(2 * room_ * shares) {}

void Totals::add(std::int64_t share, Patch to, Patch from, std::int64_t rows, std::int64_t columns) {
  const std::int64_t size = result_.element_size();
  TORCH_INTERNAL_ASSERT(columns == 1 || to.column_stride == 0 || to.column_stride == size);
  double* totals =
      &memory_[(2 * room_ * share) + ((to.data - static_cast<const std::byte*>(result_.const_data_ptr())) / size)];
  const auto stream = [&](double* start) {
    return Stream{reinterpret_cast<std::byte*>(start), to.row_stride / size * std::int64_t{sizeof(double)},
                  to.column_stride == 0};
  };
  const Stream streams[] = {stream(totals), stream(totals + room_), {from.data, from.row_stride}};
  kernels().reductions->add_up[size / sizeof(double)](
      {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns), streams});
}

void Totals::write_result() const {
  std::byte* data = bytes_of(result_, true);
  for (std::int64_t i = 0; i < result_.numel(); ++i) {
    double total = 0;
    double lost = 0;
    for (std::size_t at = i; at < memory_.size(); at += 2 * room_) {
      total += memory_[at];
      lost += memory_[at + room_];
    }
    total += std::isfinite(total) ? lost : 0;
    if (result_.scalar_type() == at::kDouble) {
      reinterpret_cast<double*>(data)[i] = total;
    } else {
      reinterpret_cast<float*>(data)[i] = static_cast<float>(total);
    }
  }
}

}  // namespace act
