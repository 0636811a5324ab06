// Exact results on 8-bit codes where one operand has few values, as PReLU's slopes do: a table for each value.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/programs/graph.h"

namespace act {

bool repays_operand_tables(const Binding& binding, const at::Tensor& input, const at::Tensor& operand);

void run_by_operand_tables(const Binding& binding, const at::Tensor& out, const at::Tensor& input,
                           const at::Tensor& operand);

}  // namespace act
