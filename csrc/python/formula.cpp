// Python's handle to a formula is a function of the tensors and then the numbers. It returns a tuple of the results,
// with None for one that was written in place; or it returns None, and has done nothing.
#include "python/formula.h"

#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>

#include "ops/programs/formula.h"
#include "ops/stock/stock.h"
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
  const py::capsule owner(new Formula(text, std::move(dtypes), is_float64, counter),
                          [](void* formula) { delete static_cast<Formula*>(formula); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&definition, owner.ptr()));
}

// For the tests, which hold the other two evaluators against the one that formulas use.
Tensors evaluate_otherwise(const std::string& text, const Tensors& inputs, bool by_stock) {
  const Program program(parse_formula(text), text);
  const std::vector encodings(program.graph.results.size() + inputs.size(), Encoding{kFloat64});
  const Binding binding = {program.graph, {}, encodings, kFloat64};
  const auto is_float64 = [](const at::Tensor& tensor) {
    return tensor.is_cpu() && tensor.scalar_type() == at::kDouble;
  };
  TORCH_CHECK(inputs.size() == program.graph.tensors.size() && program.graph.number_count == 0 &&
                  std::ranges::all_of(inputs, is_float64),
              "the program must take just these tensors, in float64");
  Tensors results = evaluate_by_stock(binding, inputs);
  if (!by_stock) {
    std::vector<const at::Tensor*> all;
    std::ranges::transform(results, std::back_inserter(all),
                           [](at::Tensor& result) { return &(result = result.new_empty(result.sizes())); });
    std::ranges::transform(inputs, std::back_inserter(all), [](const at::Tensor& input) { return &input; });
    run(program, binding, Shapes(program.graph, TensorRefs(all).slice(results.size())), all, Evaluator::kExact);
  }
  return results;
}

}  // namespace

void add_formulas(py::module_& module) {
  module.def("formula", make_formula);
  module.def("evaluate_otherwise", torch::wrap_pybind_function(evaluate_otherwise));
}

}  // namespace act
