// Instantiates every function for one float type. See Note [One binary, many instruction sets].
#pragma once

#include "kernels/activations/list.h"
#include "kernels/api/kernel_set.h"
#include "kernels/units/loop.h"

namespace act::ACT_ISA {

template <class F>
using BFloat16Result =
    std::conditional_t<F::kTraits.never_rounds, ExactBFloat16,
                       std::conditional_t<F::kTraits.cost == Cost::kMemoryBound, BFloat16, SeldomZeroBFloat16>>;

template <class T, class = Activations>
class FloatUnit;

template <class T, class... Functions>
class FloatUnit<T, List<Functions...>> {
  using V = VectorFor<T>;
  static constexpr bool kIsBFloat16 = std::is_same_v<T, BFloat16>;

  // Usual values reach a few kilobytes of a bfloat16 table, but more of a float16 one than L1 holds.
  static constexpr bool kPrefersTables = kIsBFloat16 && kLanes <= 8;

  template <class F>
  static void forward(const Block& block, Params params) {
    using Result = std::conditional_t<kIsBFloat16, BFloat16Result<F>, T>;
    with_formula<F, V>(params, [&]<class Formula>(Formula formula) {
      if constexpr (F::kTraits.cost == Cost::kMemoryBound) {
        map<Result, T>(block, MemoryBound<Formula>{formula});
      } else {
        map<Result, T>(block, formula);
      }
    });
  }

  template <class F>
  static void backward(const Block& block, Params params) {
    with_formula<F, V>(
        params, [&](auto formula) { map<T, T, T>(block, [=](V grad, V x) { return formula.backward(grad, x); }); });
  }

  template <class F>
  static void backward_from_output(const Block& block, Params params) {
    with_formula<F, V>(params, [&](auto formula) {
      map<T, T, T>(block, [=](V grad, V y) { return formula.backward_from_output(grad, y); });
    });
  }

  template <class F>
  static constexpr FunctionKernels kernels_of() {
    FunctionKernels kernels{};
    kernels.forward = forward<F>;
    if constexpr (F::kTraits.saves != Saves::kOutput) {
      kernels.backward = backward<F>;
    }
    if constexpr (requires(F f, V x) { f.backward_from_output(x, x); }) {
      kernels.backward_from_output = backward_from_output<F>;
    }
    return kernels;
  }

  static void widen(const Block& block, Params /*params*/) { map<float, T>(block, Identity()); }

  // Rounding to bfloat16 could carry a NaN's payload into its sign.
  static void narrow(const Block& block, Params /*params*/) {
    map<T, float>(block, [](Vec x) { return kIsBFloat16 ? select(x == x, x, kNaN) : x; });
  }

  static constexpr FunctionKernels kFunctions[] = {kernels_of<Functions>()...};

  static constexpr FloatKernels all_kernels() {
    FloatKernels kernels{};
    kernels.isa = ACT_ISA_NAME;
    kernels.prefers_tables = kPrefersTables;
    kernels.functions = kFunctions;
    if constexpr (kIsFloat32<V>) {
      kernels.widen = widen;
      kernels.narrow = narrow;
    }
    return kernels;
  }

 public:
  static constexpr FloatKernels kKernels = all_kernels();
};

}  // namespace act::ACT_ISA
