// Why a call cannot be served. Every route asks this one question, about those obstacles that matter to it.
#pragma once

#include <ATen/core/Tensor.h>

#include "ops/ledger/ledger.h"

namespace act {

// Bits, in the order in which they are reported.
enum Obstacle : std::uint16_t {
  kNoObstacle = 0,
  kIsSubclass = 1 << 0,  // only Python can tell
  kIsNotDense = 1 << 1,  // or not on the CPU
  kNeedsGrad = 1 << 2,
  kNeedsStocksGrad = 1 << 3,  // the same, while native autograd is off
  kIsFloat64 = 1 << 4,
  kIsNoFloat = 1 << 5,
  kUnderDispatchMode = 1 << 6,
  kIsTransformed = 1 << 7,  // it carries a tangent, or belongs to torch.func or a compiler
  kHidesGrad = 1 << 8,      // see Phase
  kIsWatched = 1 << 9,      // by a function mode or a tracer; only Python can tell
};

using Obstacles = unsigned;
inline constexpr Obstacles kAllObstacles = (2 * kIsWatched) - 1;
// They hold for all tensors of a call, or for none.
inline constexpr Obstacles kOfThread = kUnderDispatchMode | kHidesGrad | kIsWatched;

Obstacle first_obstacle(const at::Tensor& tensor, Obstacles asked = kAllObstacles);
Outcome outcome_of(Obstacle obstacle);

inline bool suits_native_autograd(const at::Tensor& tensor) {
  return first_obstacle(tensor, kIsNotDense | kUnderDispatchMode | kIsTransformed) == kNoObstacle;
}

}  // namespace act
