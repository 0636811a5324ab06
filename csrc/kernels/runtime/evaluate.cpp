#include "kernels/runtime/evaluate.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <span>

#include "kernels/runtime/isa.h"

namespace act {
namespace {

// For parameters so extreme that float32 arithmetic cannot keep the accuracy promise.
void evaluate_in_float64(const Unary& unary, Type type, const Block& block) {
  std::array<float, 256> values{};
  for (std::size_t row = 0; row < block.rows; ++row) {
    for (std::size_t column = 0; column < block.columns; column += values.size()) {
      const std::size_t count = std::min(values.size(), block.columns - column);
      const auto at = [&](Stream stream) {
        return stream.data + (static_cast<std::ptrdiff_t>(row) * stream.row_stride) + (column * size_of(type));
      };
      run_flat(kernels().floats[type]->widen, {}, count, values.data(), at(block.streams[1]));
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = static_cast<float>(unary.exact(values[i]));
      }
      run_flat(kernels().floats[type]->narrow, {}, count, at(block.streams[0]), values.data());
    }
  }
}

// The same for float64. On x86, long double has a rounding mode of its own. See Note [The caller's float mode].
void evaluate_in_long_double(const Unary& unary, const Block& block) {
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  for (std::size_t row = 0; row < block.rows; ++row) {
    const auto start = [&](Stream stream) {
      return reinterpret_cast<double*>(stream.data + (static_cast<std::ptrdiff_t>(row) * stream.row_stride));
    };
    const double* in = start(block.streams[1]);
    std::transform(in, in + block.columns, start(block.streams[0]),
                   [&](double x) { return static_cast<double>(unary.function->exact_for_float64(x, unary.params)); });
  }
  std::fesetenv(&callers);
}

}  // namespace

const FunctionKernels& kernels_of(const Function& function, Type type) {
  return kernels().floats[type]->functions[function.index];
}

const RowKernel* row_kernel(std::string_view name, Type type) {
  const std::span all(kernels().rows->floats[type], kernels().rows->count);
  const auto found = std::ranges::find(all, name, &RowKernel::name);
  return found == all.end() ? nullptr : &*found;
}

void evaluate(const Unary& unary, Type type, const Block& block) {
  if (unary.vectorizes()) {
    kernels_of(*unary.function, type).forward(block, unary.params);
  } else if (type == kFloat64) {
    evaluate_in_long_double(unary, block);
  } else {
    evaluate_in_float64(unary, type, block);
  }
}

}  // namespace act
