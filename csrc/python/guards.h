// The checks that guard the fast path from Python. They run between two matrix
// products, with cold caches, where each line of Python costs about a microsecond.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace act {

void add_guards(pybind11::module_& module);

}  // namespace act
