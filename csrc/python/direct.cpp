#include "python/direct.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/TracerMode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include <deque>

#include "ops/dtype.h"

namespace act {
namespace {

namespace py = pybind11;

// Below this many elements a kernel is over sooner than another thread could use the GIL.
constexpr std::int64_t kReleaseGilFrom = 4096;

struct Entry {
  std::string name;
  c10::OperatorHandle functional;
  c10::OperatorHandle in_place;
  PyMethodDef definition;
};

[[noreturn]] void refuse(const Entry& entry, const c10::Argument& argument, const char* expected, PyObject* object) {
  PyErr_Clear();
  TORCH_CHECK_TYPE(false, "act::", entry.name, ": ", argument.name(), " must be ", expected, ", but is ",
                   Py_TYPE(object)->tp_name);
}

c10::IValue convert(const Entry& entry, const c10::Argument& argument, PyObject* object) {
  switch (argument.type()->kind()) {
    case c10::TypeKind::TensorType:
      if (!THPVariable_Check(object)) {
        refuse(entry, argument, "a tensor", object);
      }
      return THPVariable_Unpack(object);
    case c10::TypeKind::StringType:
      if (!PyUnicode_Check(object)) {
        refuse(entry, argument, "a string", object);
      }
      return py::handle(object).cast<std::string>();
    default:
      const double number = PyFloat_AsDouble(object);
      if (number == -1 && PyErr_Occurred() != nullptr) {
        refuse(entry, argument, "a number", object);
      }
      return number;
  }
}

PyObject* call(PyObject* capsule, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  const auto& entry = *static_cast<const Entry*>(PyCapsule_GetPointer(capsule, nullptr));
  const auto& arguments = entry.functional.schema().arguments();
  TORCH_CHECK_TYPE(static_cast<std::size_t>(count) == arguments.size() + 1, entry.name,
                   " takes every argument, then inplace");
  const int in_place = PyObject_IsTrue(objects[count - 1]);
  if (in_place < 0) {
    return nullptr;
  }
  c10::Stack stack;
  stack.reserve(arguments.size());
  for (const c10::Argument& argument : arguments) {
    stack.push_back(convert(entry, argument, objects[stack.size()]));
  }
  {
    std::optional<py::gil_scoped_release> released;
    if (stack.front().toTensor().numel() >= kReleaseGilFrom) {
      released.emplace();
    }
    (in_place != 0 ? entry.in_place : entry.functional).callBoxed(stack);
  }
  return THPVariable_Wrap(std::move(stack.back()).toTensor());
  END_HANDLE_TH_ERRORS
}

// Whether a kernel serves this object, and nothing is watching calls that the short way skips.
PyObject* is_plain(PyObject* /*module*/, PyObject* object) {
  if (!THPVariable_CheckExact(object)) {
    Py_RETURN_FALSE;
  }
  const at::Tensor& tensor = THPVariable_Unpack(object);
  const bool served =
      tensor.is_cpu() && has_float_kernel(tensor) && !(tensor.requires_grad() && c10::GradMode::is_enabled());
  const bool watched = at::impl::torch_function_mode_enabled() || at::tracer::impl::is_dispatch_enabled();
  return py::bool_(served && !watched).release().ptr();
}

}  // namespace

void add_direct_calls(py::module_& module) {
  static PyMethodDef predicates[] = {{"is_plain", is_plain, METH_O, nullptr}, {}};
  if (PyModule_AddFunctions(module.ptr(), predicates) < 0) {
    throw py::error_already_set();
  }

  // Python keeps pointers into these for as long as the process lives.
  static auto& entries = *new std::deque<Entry>();
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (name.getNamespace() != "act" || !name.overload_name.empty() || name.name.ends_with('_')) {
      continue;
    }
    const c10::OperatorHandle functional = dispatcher.findSchemaOrThrow(name.name.c_str(), "");
    Entry& entry = entries.emplace_back(Entry{name.name.substr(std::string_view("act::").size()),
                                              functional,
                                              dispatcher.findSchemaOrThrow((name.name + "_").c_str(), ""),
                                              {}});
    entry.definition = {entry.name.c_str(), reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                        METH_FASTCALL, nullptr};
    module.attr(entry.name.c_str()) =
        py::reinterpret_steal<py::object>(PyCFunction_New(&entry.definition, py::capsule(&entry).ptr()));
  }
}

}  // namespace act
