// The backward pass of each kind of operator.
#pragma once

#include "kernels/program.h"
#include "ops/autograd.h"

namespace act {

// Null for parameters that the vector formulas do not cover.
std::shared_ptr<const Derivative> unary_derivative(const Step& step, bool in_place);
std::shared_ptr<const Derivative> prelu_derivative();
std::shared_ptr<const Derivative> gate_derivative(const Step& step);
std::shared_ptr<const Derivative> glu_derivative(std::int64_t dim);

}  // namespace act
