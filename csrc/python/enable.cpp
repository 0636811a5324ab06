#include "python/enable.h"

#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>

#include "ops/dispatch/switches.h"
#include "ops/products/route.h"
#include "ops/takeover/enable.h"
#include "ops/takeover/rules.h"

namespace act {
namespace {

namespace py = pybind11;

void enable(bool kernels, bool keep_memory, bool training, std::int64_t max_kept_bytes, std::optional<bool> matmul) {
  torch_act::enable({kernels, keep_memory, training, max_kept_bytes, matmul});
}

}  // namespace

void add_switches(py::module_& module) {
  module.def("enable", torch::wrap_pybind_function(enable));
  module.def("disable", torch::wrap_pybind_function(torch_act::disable));
  module.def("is_enabled", torch_act::is_enabled);
  module.def("empty_cache", torch_act::empty_cache);
  module.def("set_native_everywhere", [](bool is_native) { switches::native_autograd = is_native; });
  module.def("takes_over", [] { return switches::takeover != Takeover::kNone; });
  module.def("blas_is_narrow", blas_is_narrow);
  module.def("aten_names", aten_names);
}

}  // namespace act
