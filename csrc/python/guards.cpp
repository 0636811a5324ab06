#include "python/guards.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/SavedTensorHooks.h>
#include <ATen/TracerMode.h>
#include <ATen/autocast_mode.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/PyInterpreter.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>

#include <algorithm>
#include <utility>

#include "ops/dispatch/operator.h"
#include "ops/dispatch/switches.h"
#include "python/fast_function.h"

namespace act {
namespace {

namespace py = pybind11;

bool is_in_torchs_checkpoint() {
  const auto& hooks = at::SavedTensorDefaultHooks::get_tls_state().stack;
  const py::handle pack = hooks.empty() ? Py_None : hooks.top().first.ptr(getPyInterpreter());
  return py::getattr(pack, "__module__", py::none()).equal(py::str("torch.utils.checkpoint"));
}

// A mode that covers a whole training step is off during backward(), and a checkpoint's passes must run the same
// kernels.
bool has_function_mode() { return at::impl::torch_function_mode_enabled() && !is_in_torchs_checkpoint(); }

// Its `self` is the obstacles that it asks about.
PyObject* meet_none(PyObject* self, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  auto asked = static_cast<Obstacles>(PyLong_AsLong(self));
  const auto is_free = [&](PyObject* object) {
    return first_obstacle(object, std::exchange(asked, asked & ~kOfThread)) == kNoObstacle;
  };
  return py::bool_(std::all_of(objects, objects + count, is_free)).release().ptr();
  END_HANDLE_TH_ERRORS
}

PyObject* are_alike(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  const auto is_like_first = [&](PyObject* object) {
    if (first_obstacle(object, kIsSubclass | kIsNotDense) != kNoObstacle) {
      return false;
    }
    const at::Tensor& a = THPVariable_Unpack(*objects);
    const at::Tensor& b = THPVariable_Unpack(object);
    return a.scalar_type() == b.scalar_type() && a.sizes() == b.sizes() && a.strides() == b.strides();
  };
  return py::bool_(std::all_of(objects, objects + count, is_like_first)).release().ptr();
  END_HANDLE_TH_ERRORS
}

// 0 if a formula must run as written on it.
long kind_of(PyObject* object, Obstacles asked) {
  if (first_obstacle(object, asked) != kNoObstacle || THPVariable_Unpack(object).is_quantized()) {
    return 0;
  }
  const at::Tensor& tensor = THPVariable_Unpack(object);
  const int dtype = 1 + static_cast<int>(tensor.scalar_type());
  return (4 * dtype) + (tensor.requires_grad() ? 2 : 0) + (tensor.dim() > 0 ? 1 : 0);
}

Obstacles obstacles_to_formulas() {
  return kAllObstacles &
         ~(kIsFloat64 | kIsNoFloat | kNeedsStocksGrad | (switches::trains_natively() ? kNeedsGrad | kHidesGrad : 0));
}

PyObject* suit_formulas(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  Obstacles asked = obstacles_to_formulas();
  const auto suits = [&](PyObject* object) { return kind_of(object, std::exchange(asked, asked & ~kOfThread)) != 0; };
  return py::bool_(std::all_of(objects, objects + count, suits)).release().ptr();
  END_HANDLE_TH_ERRORS
}

// All that decides the dtypes of elementwise steps: the thread's state, and then each tensor's kind, each dtype itself,
// and the type of anything else.
PyObject* kinds_of(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  py::tuple kinds(count + 1);
  const int default_dtype = static_cast<int>(c10::get_default_dtype_as_scalartype());
  kinds[0] = (4 * default_dtype) + (at::autocast::is_autocast_enabled(at::kCPU) ? 2 : 0) +
             (c10::GradMode::is_enabled() ? 1 : 0);
  Obstacles asked = obstacles_to_formulas();
  for (Py_ssize_t k = 1; PyObject* object : std::span(objects, count)) {
    PyObject* kind = THPVariable_CheckExact(object)
                         ? PyLong_FromLong(kind_of(object, std::exchange(asked, asked & ~kOfThread)))
                         : Py_NewRef(THPDtype_Check(object) ? object : reinterpret_cast<PyObject*>(Py_TYPE(object)));
    PyTuple_SET_ITEM(kinds.ptr(), k++, kind);
  }
  return kinds.release().ptr();
  END_HANDLE_TH_ERRORS
}

}  // namespace

Obstacle first_obstacle(PyObject* object, Obstacles asked) {
  if (!THPVariable_CheckExact(object)) {
    return kIsSubclass;
  }
  const Obstacle found = first_obstacle(THPVariable_Unpack(object), asked);
  const bool is_watched = found == kNoObstacle && (asked & kIsWatched) != 0 &&
                          (has_function_mode() || at::tracer::impl::is_dispatch_enabled());
  return is_watched ? kIsWatched : found;
}

void add_guards(py::module_& module) {
  py::enum_<Obstacle>(module, "Obstacle", py::arithmetic())
      .value("NOT_DENSE", kIsNotDense)
      .value("NEEDS_GRAD", kNeedsGrad)
      .value("NEEDS_STOCKS_GRAD", kNeedsStocksGrad)
      .value("FLOAT64", kIsFloat64)
      .value("NO_FLOAT", kIsNoFloat)
      .value("DISPATCH_MODE", kUnderDispatchMode)
      .value("TRANSFORMED", kIsTransformed)
      .value("HIDES_GRAD", kHidesGrad)
      .value("WATCHED", kIsWatched);
  module.def("guard_against", [](const py::int_& obstacles) {
    static PyMethodDef guard = fast_function("guard", meet_none);
    return py::reinterpret_steal<py::object>(PyCFunction_New(&guard, obstacles.ptr()));
  });
  static PyMethodDef others[] = {fast_function("are_alike", are_alike),
                                 fast_function("suit_formulas", suit_formulas),
                                 fast_function("kinds_of", kinds_of),
                                 {}};
  add_functions(module, others);
  module.def("describe_kind", [](int kind) {
    return std::tuple(static_cast<at::ScalarType>((kind / 4) - 1), (kind & 1) != 0, (kind & 2) != 0);
  });
  module.def("is_autograd_native", switches::is_autograd_native);
  module.def("exchange_native_in_this_layer", switches::exchange_native_in_this_layer);
}

}  // namespace act
