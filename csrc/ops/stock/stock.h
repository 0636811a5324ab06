// Evaluates functions and graphs by PyTorch's own operators.
#pragma once

#include <torch/csrc/api/include/torch/version.h>

#include "kernels/programs/gradient.h"
#include "ops/stock/functions.h"

namespace act {

inline constexpr Bounds kStockBounds = TORCH_VERSION_MINOR < 14 ? Bounds::kClosed : Bounds::kOpen;

const Stock& stock_of(const Function& function);

// Whole numbers become integers, so that they do not promote an integer tensor.
Scalars scalars_of(Params params);

// Each step has the dtype that its sources give it. `rounds_numbers` rounds those to float32, as the kernels do.
std::vector<at::Tensor> evaluate_by_stock(const Binding& binding, at::TensorList tensors, bool rounds_numbers = false);

// The sizes and strides that the operators of each step would give to the results.
c10::SmallVector<Geometry, 2> stock_geometries(const Graph& graph, c10::ArrayRef<const at::Tensor*> tensors);

}  // namespace act
