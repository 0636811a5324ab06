// Cuts tensors of any layout into blocks of whole rows, and shares them among threads.
#pragma once

#include <ATen/core/TensorBase.h>

#include "kernels/api/rows.h"

namespace act {

// Runs a kernel on every row along `dim`, which is not negative. `out` has the shape of `in`.
// The input alone decides the Direction, so the layout of `out` changes no bit. Where a kernel cannot
// reach an operand's rows in place, a few at a time pass through a buffer.
void for_each_row(const RowKernel& kernel, RowParams params, const at::TensorBase& out, const at::TensorBase& in,
                  std::int64_t dim);

// Whether that is faster than ATen, which first makes the input contiguous. The batch has no say, since a row's bits
// must not depend on it.
bool rows_beat_stock(const at::TensorBase& in, std::int64_t dim);

}  // namespace act
