#include "python/guards.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/SavedTensorHooks.h>
#include <ATen/TracerMode.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/PyInterpreter.h>
#include <torch/csrc/autograd/python_variable.h>

#include <algorithm>
#include <span>
#include <utility>

#include "ops/dispatch/autograd.h"
#include "ops/dispatch/operator.h"
#include "ops/dispatch/passes.h"
#include "ops/dispatch/switches.h"
#include "ops/tensors/dtype.h"
#include "python/fast_function.h"

namespace act {
namespace {

namespace py = pybind11;

using Objects = std::span<PyObject* const>;

thread_local bool native_in_this_layer = false;

bool is_autograd_native() { return native_in_this_layer || switches::native_autograd; }

bool is_in_torchs_checkpoint() {
  const auto& hooks = at::SavedTensorDefaultHooks::get_tls_state().stack;
  const py::handle pack = hooks.empty() ? Py_None : hooks.top().first.ptr(getPyInterpreter());
  return py::getattr(pack, "__module__", py::none()).equal(py::str("torch.utils.checkpoint"));
}

// A mode that covers a whole training step is off during backward(), and a checkpoint's passes must run the same
// kernels.
bool has_function_mode() { return at::impl::torch_function_mode_enabled() && !is_in_torchs_checkpoint(); }

// Whether this is a plain CPU tensor, and nothing is watching the calls that the fast path skips.
bool is_unwatched(PyObject* object) {
  return THPVariable_CheckExact(object) && THPVariable_Unpack(object).is_cpu() &&
         is_dense_on_cpu(THPVariable_Unpack(object)) && !has_function_mode() &&
         !at::tracer::impl::is_dispatch_enabled();
}

bool is_unwatched_float(PyObject* object) {
  return is_unwatched(object) && has_float_kernel(THPVariable_Unpack(object).scalar_type());
}

bool needs_grad(PyObject* object) { return c10::GradMode::is_enabled() && THPVariable_Unpack(object).requires_grad(); }

bool is_ours_to_run(PyObject* object) { return !needs_grad(object) || is_autograd_native(); }

bool can_go_directly(PyObject* object) {
  return is_unwatched(object) && has_elementwise_kernel(THPVariable_Unpack(object).scalar_type()) &&
         is_ours_to_run(object);
}

bool can_go_directly_if_narrow(PyObject* object) { return is_unwatched_float(object) && is_ours_to_run(object); }

// For standing in for a user's code: no tangent, transform or dispatch mode could tell the difference.
bool suits_our_autograd(PyObject* object) {
  return is_unwatched_float(object) && suits_native_autograd(THPVariable_Unpack(object));
}

bool suits_our_autograd_float64(PyObject* object) {
  return is_unwatched(object) && THPVariable_Unpack(object).scalar_type() == at::kDouble &&
         suits_native_autograd(THPVariable_Unpack(object));
}

// A reentrant checkpoint's first pass hides the grad that its second will need.
bool takes_no_part_in_training(PyObject* object) { return !needs_grad(object) && !Pass().hides_grad(); }

bool is_untracked(PyObject* object) { return suits_our_autograd(object) && takes_no_part_in_training(object); }

// What the first tensor has shown of the thread holds for the others.
bool are_untracked(Objects objects) {
  const auto suits = [](PyObject* object) {
    if (!THPVariable_CheckExact(object)) {
      return false;
    }
    const at::Tensor& tensor = THPVariable_Unpack(object);
    return is_ordinary_on_cpu(tensor) && has_float_kernel(tensor.scalar_type()) && !is_tracked(tensor);
  };
  return objects.empty() || (is_untracked(objects.front()) && std::all_of(objects.begin() + 1, objects.end(), suits));
}

bool is_untracked_float64(PyObject* object) {
  return suits_our_autograd_float64(object) && takes_no_part_in_training(object);
}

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

// All that a formula's reading depends on in a tensor, as a number. 0 if the formula must run as written.
PyObject* kind_of(PyObject* /*module*/, PyObject* object) {
  HANDLE_TH_ERRORS
  const bool is_mask = is_unwatched(object) && THPVariable_Unpack(object).scalar_type() == at::kBool &&
                       suits_native_autograd(THPVariable_Unpack(object));
  if (!is_mask && !is_untracked(object)) {
    return PyLong_FromLong(0);
  }
  const at::Tensor& tensor = THPVariable_Unpack(object);
  return PyLong_FromLong((2 * static_cast<int>(tensor.scalar_type())) + (tensor.dim() > 0 ? 1 : 0));
  END_HANDLE_TH_ERRORS
}

template <bool (*kGuard)(Objects)>
PyObject* ask(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  return py::bool_(kGuard({objects, static_cast<std::size_t>(count)})).release().ptr();
  END_HANDLE_TH_ERRORS
}

template <bool (*kGuard)(Objects)>
PyMethodDef guard(const char* name) {
  return fast_function(name, ask<kGuard>);
}

}  // namespace

void add_guards(py::module_& module) {
  static PyMethodDef guards[] = {guard<for_all<is_unwatched>>("are_unwatched"),
                                 guard<for_all<can_go_directly>>("can_call_directly"),
                                 guard<for_all<can_go_directly_if_narrow>>("can_call_directly_if_narrow"),
                                 guard<are_untracked>("are_untracked"),
                                 guard<for_all<is_untracked_float64>>("are_untracked_float64"),
                                 guard<are_alike>("are_alike"),
                                 guard<for_all<suits_our_autograd>>("all_suit_our_autograd"),
                                 guard<for_all<suits_our_autograd_float64>>("all_suit_our_autograd_float64"),
                                 {"kind_of", kind_of, METH_O, nullptr},
                                 {}};
  add_functions(module, guards);
  module.def("is_autograd_native", is_autograd_native);
  module.def("exchange_native_in_this_layer",
             [](bool enabled) { return std::exchange(native_in_this_layer, enabled); });
}

}  // namespace act
