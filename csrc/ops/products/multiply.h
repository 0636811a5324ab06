#pragma once

#include <ATen/core/Tensor.h>

namespace act {

// left·right + addend on oneDNN, for float32 matrices that fit each other. `addend` is undefined, or broadcasts to the
// result. That is `out` if there is one, which overlaps no input, and else new and contiguous.
at::Tensor multiply(const at::Tensor& left, const at::Tensor& right, const at::Tensor& addend, at::Tensor out = {});

}  // namespace act
