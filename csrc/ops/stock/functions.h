// Each function in PyTorch's own operators. functions.cpp is written from the catalog.
#pragma once

#include <array>
#include <span>

#include "kernels/api/function.h"
#include "ops/dispatch/output.h"

namespace act {

using Scalars = std::array<at::Scalar, kMaxParameters>;

struct Stock {
  const char* name;
  at::Tensor (*call)(const at::Tensor& x, const Scalars& parameters);
  Strides strides;
  // The gradient from the output, in operators that can be differentiated again. A mask alone would cut y out of the
  // graph, and a second derivative of zero would raise an error.
  at::Tensor (*backward_from_output)(const at::Tensor& grad, const at::Tensor& y, const Scalars& parameters) = nullptr;
};

std::span<const Stock> stock_functions();

inline double mean_of(const Scalars& p) { return (p[0].toDouble() + p[1].toDouble()) / 2; }

// At the kink the second derivative is the right side's, as in PyTorch.
inline at::Tensor negative_part(const at::Tensor& y) { return y.masked_fill(y.ge(0), 0); }

}  // namespace act
