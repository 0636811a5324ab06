#include "python/guards.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/TracerMode.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "ops/dtype.h"

namespace act {
namespace {

namespace py = pybind11;

using Objects = std::span<PyObject* const>;

std::atomic<bool> native_everywhere = false;
thread_local bool native_in_this_layer = false;

bool is_autograd_native() { return native_in_this_layer || native_everywhere.load(std::memory_order_relaxed); }

// Whether this is a plain CPU tensor, and nothing is watching the calls that the short way skips.
bool is_unwatched(PyObject* object) {
  return THPVariable_CheckExact(object) && THPVariable_Unpack(object).is_cpu() &&
         is_dense_on_cpu(THPVariable_Unpack(object)) && !at::impl::torch_function_mode_enabled() &&
         !at::tracer::impl::is_dispatch_enabled();
}

bool is_unwatched_float(PyObject* object) {
  return is_unwatched(object) && has_float_kernel(THPVariable_Unpack(object).scalar_type());
}

bool needs_grad(PyObject* object) { return c10::GradMode::is_enabled() && THPVariable_Unpack(object).requires_grad(); }

// For operators that have backward kernels, and for those that have none.
bool is_plain(PyObject* object) { return is_unwatched_float(object) && (!needs_grad(object) || is_autograd_native()); }
bool is_untracked(PyObject* object) { return is_unwatched_float(object) && !needs_grad(object); }

template <bool (*kPredicate)(PyObject*)>
bool for_all(Objects objects) {
  return std::all_of(objects.begin(), objects.end(), kPredicate);
}

bool are_alike(Objects objects) {
  const auto differ = [](PyObject* first, PyObject* second) {
    const at::Tensor& a = THPVariable_Unpack(first);
    const at::Tensor& b = THPVariable_Unpack(second);
    return a.scalar_type() != b.scalar_type() || a.sizes() != b.sizes() || a.strides() != b.strides();
  };
  return for_all<is_unwatched>(objects) && std::adjacent_find(objects.begin(), objects.end(), differ) == objects.end();
}

Objects items_of(PyObject* tuple) {
  TORCH_CHECK_TYPE(py::isinstance<py::tuple>(tuple), "expected a tuple");
  return {PySequence_Fast_ITEMS(tuple), static_cast<std::size_t>(PyTuple_GET_SIZE(tuple))};
}

// CPython never gives two classes the same number, and changes it with the class or any base.
unsigned class_version(py::handle object) {
  py::getattr(object, "__class__");  // any lookup makes sure that there is one
  return Py_TYPE(object.ptr())->tp_version_tag;
}

// Compares addresses alone, so it touches none of the values. An Ellipsis stands for anything but None.
bool has_items(const py::object& dict, Objects expected) {
  if (2 * PyDict_Size(dict.ptr()) != std::ssize(expected)) {
    return false;
  }
  Py_ssize_t position = 0;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (; PyDict_Next(dict.ptr(), &position, &key, &value) != 0; expected = expected.subspan(2)) {
    if (key != expected[0] || (value != expected[1] && (expected[1] != Py_Ellipsis || value == Py_None))) {
      return false;
    }
  }
  return true;
}

bool holds(py::handle holder, Objects expected) {
  if (py::isinstance<py::dict>(holder)) {
    // An OrderedDict keeps its order elsewhere, and a copy follows that.
    const py::handle plain(reinterpret_cast<PyObject*>(&PyDict_Type));
    return has_items(py::type::handle_of(holder).is(plain) ? py::reinterpret_borrow<py::object>(holder) : plain(holder),
                     expected);
  }
  const auto attributes = py::reinterpret_steal<py::object>(PyObject_GenericGetDict(holder.ptr(), nullptr));
  if (!attributes) {
    throw py::error_already_set();
  }
  return !expected.empty() && PyLong_AsUnsignedLong(expected.front()) == Py_TYPE(holder.ptr())->tp_version_tag &&
         has_items(attributes, expected.subspan(1));
}

// Takes dicts or objects, each followed by a tuple of the keys and values that it should hold, in turn.
// An object's tuple starts with its class_version.
bool are_unchanged(Objects pairs) {
  for (; pairs.size() >= 2; pairs = pairs.subspan(2)) {
    if (!holds(pairs[0], items_of(pairs[1]))) {
      return false;
    }
  }
  return true;
}

template <bool (*kGuard)(Objects)>
PyObject* ask(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  return py::bool_(kGuard({objects, static_cast<std::size_t>(count)})).release().ptr();
  END_HANDLE_TH_ERRORS
}

template <bool (*kGuard)(Objects)>
PyMethodDef guard(const char* name) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(ask<kGuard>)), METH_FASTCALL, nullptr};
}

}  // namespace

void add_guards(py::module_& module) {
  static PyMethodDef guards[] = {guard<for_all<is_unwatched>>("are_unwatched"), guard<for_all<is_plain>>("are_plain"),
                                 guard<for_all<is_untracked>>("are_untracked"), guard<are_alike>("are_alike"),
                                 guard<are_unchanged>("are_unchanged"),         {}};
  if (PyModule_AddFunctions(module.ptr(), guards) < 0) {
    throw py::error_already_set();
  }
  module.def("class_version", class_version);
  module.def("is_autograd_native", is_autograd_native);
  module.def("set_native_everywhere", [](bool enabled) { native_everywhere = enabled; });
  module.def("exchange_native_in_this_layer",
             [](bool enabled) { return std::exchange(native_in_this_layer, enabled); });
}

}  // namespace act
