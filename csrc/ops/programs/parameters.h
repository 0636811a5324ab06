// A function's scalar parameters as operator arguments.
#pragma once

#include <string>

#include "kernels/programs/program.h"
#include "ops/dispatch/operator.h"

namespace act {

// As they follow `self` in a schema, such as ", Scalar alpha=1".
std::string parameter_schema(const Function& function);

// From the leading `values`. Throws if one is bad for kernels of this type.
Params parse_parameters(const Function& function, Arguments values, Label label, Type type = kFloat32);

// The function of tensor 0, whose parameters are the call's numbers, and then the rest of a formula.
std::shared_ptr<const Program> program_of(const Function& function, std::string_view rest = "return<s0>");

}  // namespace act
