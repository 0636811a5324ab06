// Functions that Python calls with an array of its arguments, and so with no tuple and no conversion.
#pragma once

#include <pybind11/pybind11.h>

namespace act {

// Below this many elements a kernel is over sooner than another thread could use the GIL.
inline constexpr std::int64_t kReleaseGilFrom = 4096;

inline PyMethodDef fast_function(const char* name, PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t)) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), METH_FASTCALL, nullptr};
}

// The list ends in an empty entry, and lives as long as the process.
inline void add_functions(const pybind11::module_& module, PyMethodDef* functions) {
  if (PyModule_AddFunctions(module.ptr(), functions) < 0) {
    throw pybind11::error_already_set();
  }
}

}  // namespace act
