#pragma once

#include <pybind11/pybind11.h>

namespace act {

// Reading the ledger, and counting the calls that Python routes.
void add_stats(pybind11::module_& module);

}  // namespace act
