#include "kernels/runtime/catalog.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/activations/binaries.h"
#include "kernels/activations/list.h"

namespace act {
namespace {

template <class... F>
constexpr auto describe(ACT_ISA::List<F...> /*list*/) {
  std::size_t index = 0;
  return std::array{Function{F::kTraits, index++, F::exact, F::exact, F::objection, F::vectorizes, F::output_suffices,
                             F::jumps, F::steepest}...};
}

template <class B>
void exact_binary(double* values, const double* others, std::size_t count) {
  std::transform(values, values + count, others, values, B());
}

template <class... B>
constexpr auto describe_binaries(ACT_ISA::List<B...> /*list*/) {
  std::size_t index = 0;
  return std::array{Binary{B::kName, index++, std::is_base_of_v<ACT_ISA::Comparison, B>, exact_binary<B>}...};
}

constexpr auto kFunctions = describe(ACT_ISA::Activations());
constexpr auto kBinaries = describe_binaries(ACT_ISA::Binaries());

}  // namespace

std::span<const Function> functions() { return kFunctions; }

const Function* find_function(std::string_view name) {
  const auto all = functions();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Function& f) { return name == f.traits.name; });
  return found == all.end() ? nullptr : &*found;
}

const Binary* find_binary(std::string_view name) {
  const std::span<const Binary> all = kBinaries;
  const auto found = std::find_if(all.begin(), all.end(), [&](const Binary& binary) { return name == binary.name; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace act
