#include "python/enable.h"

#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>

#include "ops/dispatch/switches.h"
#include "ops/takeover/enable.h"
#include "ops/takeover/rules.h"

namespace act {
namespace {

namespace py = pybind11;

py::tuple as_tuple(const torch_act::Stats& stats) {
  const auto& [kernels, keep_memory, training, max_kept_bytes] = stats.settings;
  return py::make_tuple(py::make_tuple(kernels, keep_memory, training, max_kept_bytes), stats.kept_bytes, stats.taken,
                        stats.left);
}

void enable(bool kernels, bool keep_memory, bool training, std::int64_t max_kept_bytes) {
  torch_act::enable({kernels, keep_memory, training, max_kept_bytes});
}

}  // namespace

void add_switches(py::module_& module) {
  module.def("enable", torch::wrap_pybind_function(enable));
  module.def("disable", torch::wrap_pybind_function(torch_act::disable));
  module.def("is_enabled", torch_act::is_enabled);
  module.def("empty_cache", torch_act::empty_cache);
  module.def("set_native_everywhere", torch::wrap_pybind_function(set_native_autograd));
  module.def("aten_names", aten_names);

  module.def("stats", [](bool reset) { return as_tuple(torch_act::stats(reset)); });
  module.def("shared_stats", [] { return as_tuple(read_stats(Reading::kShared)); });
  module.def("shared_counts_size", shared_counts_size);
  module.def("share_counts", [](const py::buffer& memory) {
    // Never released, so the memory cannot be unmapped under a thread that counts.
    share_counts((new py::buffer_info(memory.request(/*writable=*/true)))->ptr);
  });
}

}  // namespace act
