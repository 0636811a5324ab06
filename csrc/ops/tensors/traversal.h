// Cuts tensors of any layout into blocks that a kernel can take, and shares them among threads.
#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/util/FunctionRef.h>

#include "kernels/api/function.h"

namespace act {

struct Traversal {
  // The outputs, which have one shape, then the inputs, which broadcast to it.
  c10::ArrayRef<const at::TensorBase*> operands;
  Cost cost = Cost::kMemoryBound;
  std::size_t outputs = 1;
  // If set, no block has more elements. It is a multiple of 64.
  std::int64_t limit = 0;
  // Every block is a single row. This needs a limit.
  bool is_flat = false;
  // If so, a float32 input that is the same all along a row may come as a repeated stream.
  bool takes_repeats = false;
};

// Operands whose rows a kernel cannot read in place pass through small buffers.
void for_each_block(const Traversal& traversal, c10::function_ref<void(const Block&)> visit);

// Between two layouts of one shape and dtype. It transposes several times as fast as ATen.
void copy_floats(const at::TensorBase& to, const at::TensorBase& from);

}  // namespace act
