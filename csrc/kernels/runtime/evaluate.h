// Applies a function to a block of floats on the active instruction set.
#pragma once

#include <string_view>

#include "kernels/api/function.h"
#include "kernels/api/rows.h"

namespace act {

// A function with its parameters.
struct Unary {
  const Function* function;
  Params params;

  // With its parameters as the kernels of this type take them.
  static Unary held_in(Type type, const Function& function, Params given) {
    const bool rounds = type != kFloat64 && function.traits.rounds_parameters;
    return {&function, rounds ? Params{static_cast<float>(given.first), static_cast<float>(given.second)} : given};
  }

  double exact(double x) const { return function->exact(x, params); }
  bool vectorizes() const { return function->vectorizes(params); }
  Cost cost() const { return vectorizes() ? function->traits.cost : Cost::kHeavy; }
};

const FunctionKernels& kernels_of(const Function& function, Type type);

// Null if no function of a row has that name.
const RowKernel* row_kernel(std::string_view name, Type type);

void evaluate(const Unary& unary, Type type, const Block& block);

constexpr std::size_t size_of(Type type) {
  constexpr std::size_t kSizes[] = {4, 2, 2, 8, 1, 1, 2, 4, 0};
  return kSizes[type];
}

constexpr bool is_float(Type type) { return type < kFloatTypeCount; }
constexpr bool is_code(Type type) { return !is_float(type) && type != kUnserved; }

// Calls `kernel(block, settings)` on one row of `count` elements.
template <class AnyKernel, class Settings = Params, class... Inputs>
void run_flat(const AnyKernel& kernel, const Settings& settings, std::size_t count, void* out, const Inputs*... in) {
  const auto stream = [](const void* data) { return Stream{static_cast<std::byte*>(const_cast<void*>(data)), 0}; };
  const Stream streams[] = {stream(out), stream(in)...};
  kernel(Block{1, count, streams}, settings);
}

}  // namespace act
