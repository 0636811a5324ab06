// A function's scalar parameters as operator arguments.
#pragma once

#include <string>
#include <string_view>

#include "kernels/evaluate.h"
#include "ops/operator.h"

namespace act {

std::size_t parameter_count(const Function& function);

// As they follow `self` in a schema, such as ", Scalar alpha=1".
std::string parameter_schema(const Function& function);

// Rounds the leading `values` to float32. If one is bad, throws a message that starts with `label`.
Unary parse_parameters(const Function& function, Arguments values, std::string_view label);

}  // namespace act
