// The fast path from Python into the dispatcher. torch.ops spends a microsecond on matching
// arguments to a schema, and several more on an overload, which is longer than a kernel takes on a
// few thousand values.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace act {

// Adds NAME(*arguments, inplace, out=None) for every operator. An overload is called NAME_OVERLOAD.
void add_direct_calls(const pybind11::module_& module);

}  // namespace act
