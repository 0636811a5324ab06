// Python's handle to a formula is a function of the tensors and then the numbers. It returns a tuple of the results,
// with None for one that was written in place; or it returns None, and has done nothing.
#include "python/formula.h"

#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>

#include "ops/programs/formula.h"
#include "python/fast_function.h"

namespace act {
namespace {

namespace py = pybind11;

PyObject* call_formula(PyObject* capsule, PyObject* const* objects, Py_ssize_t given) {
  HANDLE_TH_ERRORS
  const auto& formula = *static_cast<const Formula*>(PyCapsule_GetPointer(capsule, nullptr));
  const std::size_t count = formula.graph().tensors.size();
  TORCH_CHECK_TYPE(static_cast<std::size_t>(given) == count + formula.graph().number_count, "the formula takes ", count,
                   " tensors and ", formula.graph().number_count, " numbers");
  c10::SmallVector<const at::Tensor*, 8> tensors;
  c10::SmallVector<double, 8> numbers;
  bool is_long = false;
  for (PyObject* object : std::span(objects, count)) {
    if (!THPVariable_CheckExact(object)) {
      Py_RETURN_NONE;
    }
    is_long |= tensors.emplace_back(&THPVariable_Unpack(object))->numel() >= kReleaseGilFrom;
  }
  for (PyObject* object : std::span(objects + count, objects + given)) {
    numbers.push_back(PyLong_Check(object) ? static_cast<double>(PyLong_AsLongLong(object)) : PyFloat_AsDouble(object));
    if (numbers.back() == -1 && PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      Py_RETURN_NONE;
    }
  }
  std::optional<Tensors> results;
  {
    std::optional<py::gil_scoped_release> released;
    if (is_long) {
      released.emplace();
    }
    results = formula(tensors, {numbers.data(), numbers.size()});
  }
  if (!results) {
    Py_RETURN_NONE;
  }
  py::tuple wrapped(results->size());
  for (Py_ssize_t k = 0; at::Tensor& result : *results) {
    PyTuple_SET_ITEM(wrapped.ptr(), k++, THPVariable_Wrap(std::move(result)));
  }
  return wrapped.release().ptr();
  END_HANDLE_TH_ERRORS
}

py::object make_formula(const std::string& text, std::vector<at::ScalarType> dtypes, bool is_float64, Counter counter) {
  static PyMethodDef definition = fast_function("formula", call_formula);
  const py::capsule owner(new Formula(text, std::move(dtypes), is_float64, counter), [](void* formula) { delete static_cast<Formula*>(formula); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&definition, owner.ptr()));
}

}  // namespace

void add_formulas(py::module_& module) {
  module.def("formula", make_formula);
}

}  // namespace act
