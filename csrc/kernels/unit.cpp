// Instantiates every kernel for the instruction set ACT_ISA.
// See Note [One binary, many instruction sets].
#include "kernels/activations/list.h"
#include "kernels/kernel_set.h"
#include "kernels/loop.h"

namespace act::ACT_ISA {
namespace {

struct KeepSubnormals {};

template <class F>
using SubnormalMode = std::conditional_t<F::kTraits.flushes_subnormals, FlushSubnormals, KeepSubnormals>;

template <class F, class T>
using ResultOf = std::conditional_t<F::kTraits.never_rounds && std::is_same_v<T, BFloat16>, ExactBFloat16, T>;

template <class F, class T>
void forward(const Block& block, Params params) {
  [[maybe_unused]] const SubnormalMode<F> mode;
  with_formula<F>(params, [&](auto formula) { map<ResultOf<F, T>, T>(block, formula); });
}

template <class T>
void prelu(const Block& block, Params /*params*/) {
  map<T, T, T>(block, [](Vec x, Vec weight) { return leak(x, weight); });
}

template <class T>
void widen(const Block& block, Params /*params*/) {
  map<float, T>(block, Identity());
}

template <class T>
void narrow(const Block& block, Params /*params*/) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    // Rounding could carry a NaN's payload into its sign.
    map<T, float>(block, [](Vec x) { return select(x == x, x, kNaN); });
  } else {
    map<T, float>(block, Identity());
  }
}

template <class>
struct Table;

template <class... F>
struct Table<List<F...>> {
  static constexpr FunctionKernels kFunctions[] = {
      {.forward = {forward<F, float>, forward<F, Float16>, forward<F, BFloat16>}}...};
};

}  // namespace

extern constinit const KernelSet kKernels = {
    .functions = Table<Activations>::kFunctions,
    .prelu = {prelu<float>, prelu<Float16>, prelu<BFloat16>},
    .widen = {widen<float>, widen<Float16>, widen<BFloat16>},
    .narrow = {narrow<float>, narrow<Float16>, narrow<BFloat16>},
};

}  // namespace act::ACT_ISA
