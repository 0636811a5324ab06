// torch_act._C. Importing it loads the library that registers the operators.
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>

#include "kernels/programs/table_cache.h"
#include "kernels/runtime/catalog.h"
#include "kernels/runtime/isa.h"
#include "ops/memory/results.h"
#include "ops/programs/chain.h"
#include "ops/tensors/dtype.h"
#include "python/direct.h"
#include "python/enable.h"
#include "python/formula.h"
#include "python/guards.h"
#include "python/modules.h"
#include "python/stats.h"

namespace {

namespace py = pybind11;

// For each function: its name, its parameters as (name, default in a schema's spelling, choices), and its gate.
py::list describe_functions() {
  py::list all;
  for (const act::Function& function : act::functions()) {
    py::list parameters;
    for (const auto& [name, default_value, choices] :
         std::span(function.traits.parameters, parameter_count(function))) {
      parameters.append(
          py::make_tuple(name, default_value,
                         choices[0] != nullptr ? py::tuple(py::make_tuple(choices[0], choices[1])) : py::tuple()));
    }
    all.append(py::make_tuple(function.traits.name, parameters, function.traits.gate));
  }
  return all;
}

}  // namespace

// A free-threaded Python 3.13 gets its GIL back, since it cannot say whether a reference is the only one.
#if PY_VERSION_HEX >= 0x030E0000
PYBIND11_MODULE(_C, module, py::mod_gil_not_used()) {
#else
PYBIND11_MODULE(_C, module) {
#endif
  // A bad environment variable should stop the import, not some later call.
  act::active_isa();
  act::huge_pages_are_wanted();

  module.def("isa", [] { return act::active_isa().name; });
  module.def("use_isa", act::use_isa);
  module.def("available_isas", [] {
    std::vector<std::string> names;
    for (const act::Isa* isa : act::available_isas()) {
      names.emplace_back(isa->name);
    }
    return names;
  });
  module.def("built_isas", [] {
    std::vector<std::string> names;
    for (const act::Isa& isa : act::built_isas()) {
      names.emplace_back(isa.name);
    }
    return names;
  });
  module.def("functions", describe_functions);
  module.def("kernel_isa", [](const std::string& function, at::ScalarType dtype, bool is_along_rows) -> const char* {
    if (is_along_rows) {
      const auto codes = act::code_type(dtype);
      const bool is_served =
          act::has_float_kernel(dtype) || (function == "softmax" && codes && act::size_of(*codes) == 1);
      return is_served ? act::kernels().floats[act::kFloat32]->isa : nullptr;
    }
    if (act::has_elementwise_kernel(dtype)) {
      return act::kernels().floats[act::elementwise_type(dtype)]->isa;
    }
    const auto type = act::code_type(dtype);
    if (!type) {
      return nullptr;
    }
    return type == act::kInt32 ? act::kernels().floats[act::kFloat32]->isa : act::kernels().tables->isa;
  });
  module.def("table_cache_stats", [] {
    const auto [bytes, builds] = act::table_cache_stats();
    return std::pair(bytes, builds);
  });
  module.def("check_chain",
             torch::wrap_pybind_function([](const std::string& program) { act::chain_program(program, "Chain: "); }));
  module.def("jumps", [](const std::string& name, const std::vector<double>& parameters) {
    const act::Function* function = act::find_function(name);
    if (function == nullptr) {
      return act::find_operation(name) != nullptr && act::find_operation(name)->jumps;
    }
    const act::Params given = {parameters.empty() ? 0 : parameters.front(), parameters.size() < 2 ? 0 : parameters[1]};
    return function->jumps(given) || !act::objection_to(*function, given, act::kFloat32).empty();
  });
  act::add_switches(module);
  act::add_stats(module);
  act::add_direct_calls(module);
  act::add_formulas(module);
  act::add_guards(module);
  act::add_module_questions(module);
}
