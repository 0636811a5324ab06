// Questions about a torch.nn.Module that fused code asks between every two layers. In Python they take microseconds.
#pragma once

#include <pybind11/pybind11.h>

namespace act {

void add_module_questions(const pybind11::module_& module);

}  // namespace act
