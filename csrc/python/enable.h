// `enable`, and what goes with it.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace act {

void add_switches(pybind11::module_& module);

}  // namespace act
