#include "python/stats.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include "ops/ledger/ledger.h"
#include "ops/takeover/enable.h"
#include "python/fast_function.h"
#include "python/guards.h"

namespace act {
namespace {

namespace py = pybind11;

py::tuple as_tuple(const torch_act::Stats& stats) {
  const auto& [kernels, keep_memory, training, max_kept_bytes, matmul] = stats.settings;
  return py::make_tuple(py::make_tuple(kernels, keep_memory, training, max_kept_bytes, matmul), stats.kept_bytes,
                        stats.most_kept_bytes, stats.taken, stats.left);
}

py::tuple stats_in(const py::buffer& ledger) {
  const py::buffer_info bytes = ledger.request();
  torch_act::Stats stats =
      read_ledger({static_cast<const std::byte*>(bytes.ptr), static_cast<std::size_t>(bytes.size)});
  name_foreign_kernels(stats);
  return as_tuple(stats);
}

Counter as_counter(PyObject* number) { return py::handle(number).cast<Counter>(); }

// Not through pybind11, which would take longer than a small kernel.
PyObject* count_taken(PyObject* /*module*/, PyObject* const* counters, Py_ssize_t given) {
  HANDLE_TH_ERRORS
  for (PyObject* counter : std::span(counters, given)) {
    count(as_counter(counter), Outcome::kTaken);
  }
  Py_RETURN_NONE;
  END_HANDLE_TH_ERRORS
}

// (counter, reason, *arguments). The reason serves if no tensor among the arguments shows one.
PyObject* count_left(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t given) {
  HANDLE_TH_ERRORS
  TORCH_CHECK_TYPE(given >= 2, "count_left takes a counter and a reason");
  Obstacle obstacle = kNoObstacle;
  for (Py_ssize_t index = 2; index < given && obstacle == kNoObstacle; ++index) {
    obstacle = THPVariable_Check(objects[index]) ? first_obstacle(objects[index]) : obstacle;
  }
  count(as_counter(objects[0]),
        obstacle != kNoObstacle ? outcome_of(obstacle) : py::handle(objects[1]).cast<Outcome>());
  Py_RETURN_NONE;
  END_HANDLE_TH_ERRORS
}

py::object uncounted(const py::function& call) {
  py::object result;
  run_uncounted([&] { result = call(); });
  return result;
}

}  // namespace

void add_stats(py::module_& module) {
  py::enum_<Outcome>(module, "Reason")
      .value("UNUSUAL_ARGUMENTS", Outcome::kUnusualArguments)
      .value("UNREADABLE", Outcome::kUnreadable)
      .value("UNSETTLED", Outcome::kUnsettled)
      .value("CHANGED", Outcome::kChanged)
      .value("STEP_BY_STEP", Outcome::kStepByStep);
  static PyMethodDef counting[] = {
      fast_function("count_taken", count_taken), fast_function("count_left", count_left), {}};
  add_functions(module, counting);
  module.def("counter_for", counter_for);
  module.def("uncounted", uncounted);
  // Nor does a profiler or a mode see this one. Only a first call runs it, and a checkpoint's passes must look alike.
  module.def("unseen", [](const py::function& call) {
    const at::DisableRecordFunctionGuard no_profiler;
    const c10::impl::ExcludeDispatchKeyGuard no_dispatch_mode(c10::python_ks);
    const auto restore = c10::make_scope_exit([before = at::impl::PythonTorchFunctionTLS::get_disabled_state()] {
      at::impl::PythonTorchFunctionTLS::set_disabled_state(before);
    });
    at::impl::PythonTorchFunctionTLS::set_disabled_state(at::impl::ALL_DISABLED);
    return uncounted(call);
  });

  module.def("stats", [](bool reset) { return as_tuple(torch_act::stats(reset)); });
  module.def("stats_in", stats_in);
  module.def("ledger_size", ledger_size);
  module.def("move_ledger", [](const py::buffer& memory) {
    // Never released, so the memory cannot be unmapped under a thread that counts.
    move_ledger((new py::buffer_info(memory.request(/*writable=*/true)))->ptr);
  });
}

}  // namespace act
