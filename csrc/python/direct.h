// A short way from Python into the dispatcher. torch.ops spends a microsecond on matching
// arguments to a schema, which is more than a kernel takes on a few thousand values.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace act {

// Adds is_plain(tensor) to the module, and NAME(*arguments, inplace) for every operator.
void add_direct_calls(pybind11::module_& module);

}  // namespace act
