#pragma once

#include <ATen/core/TensorBase.h>

#include <vector>

#include "kernels/runtime/patch.h"

namespace act {

// The running sums for each element of a dense float32 or float64 tensor. Each share of the work has its own, so the
// result does not depend on which thread is quicker.
class Totals {
 public:
  Totals(const at::TensorBase& result, std::int64_t shares);

  // `to` lies in the result, and its columns are adjacent or the same.
  void add(std::int64_t share, Patch to, Patch from, std::int64_t rows, std::int64_t columns);
  void write_result() const;

 private:
  const at::TensorBase& result_;
  std::int64_t room_;
  // For each share, the totals and then what their additions have rounded off.
  std::vector<double> memory_;
};

}  // namespace act
