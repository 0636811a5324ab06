#include "kernels/catalog.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/activations/list.h"

namespace act {
namespace {

template <class... F>
constexpr auto describe(ACT_ISA::List<F...> /*list*/) {
  std::size_t index = 0;
  return std::array{Function{F::kTraits, index++, F::exact, F::objection, F::vectorizes}...};
}

constexpr auto kFunctions = describe(ACT_ISA::Activations());

}  // namespace

std::span<const Function> functions() { return kFunctions; }

const Function* find_function(std::string_view name) {
  const auto all = functions();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Function& f) { return name == f.traits.name; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace act
