// Cuts tensors of any layout into blocks that a kernel can take, and shares them among threads.
#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/util/FunctionRef.h>

#include "kernels/api/function.h"

namespace act {

struct Traversal {
  // The outputs, then the inputs. All broadcast to the shape of the largest, which the outputs have unless they are
  // sums.
  c10::ArrayRef<const at::TensorBase*> operands;
  Cost cost = Cost::kMemoryBound;
  std::size_t outputs = 1;
  // The last so many outputs get the sum of what is written for each of their elements. They are float32 or float64,
  // and dense in the order of the first of the largest operands.
  std::size_t sums = 0;
  // An input of this dtype that is the same all along a row may come as a repeated stream.
  std::optional<at::ScalarType> repeatable = {};

  bool is_sum(std::size_t operand) const { return operand < outputs && operand + sums >= outputs; }
};

// Operands whose rows a kernel cannot read in place pass through small buffers.
void for_each_block(const Traversal& traversal, c10::function_ref<void(const Block&)> visit);

// Between two layouts of one shape and dtype. It transposes several times as fast as ATen.
void copy_floats(const at::TensorBase& to, const at::TensorBase& from);

}  // namespace act
