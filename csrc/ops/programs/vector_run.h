#pragma once

#include <ATen/core/TensorBase.h>

#include "kernels/programs/program.h"

namespace act {

// Runs a program on the vector kernels. There is a tensor for each of its encodings, and the inputs broadcast to the
// output, which they overlap wholly or not at all.
void run_on_vectors(const Program& program, c10::ArrayRef<const at::TensorBase*> tensors);

// The same where all are floats or masks, which need no encoding.
void run_on_floats(c10::ArrayRef<Step> steps, c10::ArrayRef<const at::TensorBase*> tensors);

// Uninitialized and contiguous. It costs a fraction of at::empty.
at::TensorBase scratch_floats(c10::IntArrayRef sizes);

}  // namespace act
