#pragma once

#include <pybind11/pybind11.h>

namespace act {

void add_formulas(pybind11::module_& module);

}  // namespace act
