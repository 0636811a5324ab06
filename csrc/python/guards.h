// The questions that Python asks before it takes the fast path.
#pragma once

#include <pybind11/pybind11.h>

#include "ops/dispatch/obstacles.h"

namespace act {

// With those that only Python can tell. Anything but a tensor counts as a subclass.
Obstacle first_obstacle(PyObject* object, Obstacles asked = kAllObstacles);

void add_guards(pybind11::module_& module);

}  // namespace act
