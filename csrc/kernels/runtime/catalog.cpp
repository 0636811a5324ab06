#include "kernels/runtime/catalog.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/activations/list.h"
#include "kernels/activations/operations.h"

namespace act {
namespace {

template <class... F>
constexpr auto describe(ACT_ISA::List<F...> /*list*/) {
  std::size_t index = 0;
  return std::array{Function{F::kTraits, index++, F::exact, F::exact, F::objection, F::vectorizes, F::output_suffices,
                             F::jumps, F::steepest}...};
}

template <class O>
void exact_on_arrays(double* results, const double* const* sources, std::size_t count) {
  [&]<std::size_t... kSource>(std::index_sequence<kSource...>) {
    const double* const own[] = {sources[kSource]...};
    for (std::size_t i = 0; i < count; ++i) {
      results[i] = O()(own[kSource][i]...);
    }
  }(std::make_index_sequence<O::kArity>());
}

template <class... O>
constexpr auto describe_operations(ACT_ISA::List<O...> /*list*/) {
  std::size_t index = 0;
  return std::array{
      Operation{O::kName, index++, O::kArity, O::kCost, O::kJumps, O::kHasGradient, exact_on_arrays<O>}...};
}

constexpr auto kFunctions = describe(ACT_ISA::Activations());
constexpr auto kOperations = describe_operations(ACT_ISA::Operations());

}  // namespace

std::span<const Function> functions() { return kFunctions; }

std::span<const Operation> operations() { return kOperations; }

const Function* find_function(std::string_view name) {
  const auto all = functions();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Function& f) { return name == f.traits.name; });
  return found == all.end() ? nullptr : &*found;
}

const Operation* find_operation(std::string_view name) {
  const auto* found = std::ranges::find(kOperations, name, &Operation::name);
  return found == kOperations.end() ? nullptr : found;
}

std::size_t parameter_count(const Function& function) {
  return std::ranges::count_if(function.traits.parameters, [](const Parameter& each) { return each.name != nullptr; });
}

}  // namespace act
