// What an activation is made of. Each is a struct that derives from Activation and has
//
//   kTraits           its name, parameters and cost
//   exact(x, params)  its definition: in double for float32 results, and in long double for float64 ones
//   operator()(x)     its formula on a Vec or a Vec64, and a constructor from Params if it has any
//
// If its results decay to 0, it also has usual(x) and tail(): see Note [Tiny results].
//
// For training it has backward(grad, x), or backward_from_output(grad, y), or both. Each gives grad
// times the derivative, within 1e-6 in float32 and 1e-15 in float64, and takes PyTorch's side at a kink.
//
// It may also hide the defaults below. A comment gives the worst float32 error that `make sweep` finds,
// unless results are correctly rounded. Where there are two, the second is with kHasTables.
#pragma once

#include <cmath>
#include <concepts>

#include "kernels/api/function.h"
#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

template <class... Members>
struct List {};

template <class... First, class... Second>
List<First..., Second...> operator+(List<First...>, List<Second...>);

struct Activation {
  static const char* objection(Params /*params*/) { return nullptr; }
  static bool vectorizes(Params /*params*/) { return true; }
  static bool output_suffices(Params /*params*/) { return true; }
  static bool jumps(Params /*params*/) { return false; }
  static double steepest(Params /*params*/, double /*reach*/) { return 2; }
};

// Calls `run` with the formula of F for vectors V. A function that has several, for different
// parameters, picks one in a static choose<V>(params, run).
template <class F, class V, class Run>
void with_formula(Params params, Run run) {
  if constexpr (requires { F::template choose<V>(params, run); }) {
    F::template choose<V>(params, run);
  } else if constexpr (F::kTraits.parameters[0].name != nullptr) {
    run(F(params));
  } else {
    run(F());
  }
}

constexpr bool magnitude_within(double value, double low, double high) {
  return (low <= value && value <= high) || (low <= -value && -value <= high);
}

// For definitions: a parameter as the kernels hold it, whose results `x` is the reference for.
template <std::floating_point T>
T as_held(T /*x*/, double parameter) {
  return std::is_same_v<T, double> ? static_cast<float>(parameter) : parameter;
}

// x·factor, where a zero beats an infinity, as it does in the limit.
auto gated(std::floating_point auto x, std::floating_point auto factor) {
  return (factor == 0 && std::isinf(x)) || (x == 0 && std::isinf(factor)) ? 0 : x * factor;
}

template <std::floating_point T>
T clamp(T x, double low, double high) {
  if (x < low) {
    return low;
  }
  return x > high ? high : x;
}

}  // namespace act::ACT_ISA
