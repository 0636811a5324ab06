// Runs the loop of api/fused.h on rows of any length.
#pragma once

#include "kernels/api/fused.h"
#include "kernels/runtime/evaluate.h"

namespace act {

constexpr Part::Form form_of(Type type) {
  return type == kInt32 ? Part::kInt32s : static_cast<Part::Form>(Part::kFloats + int{type});
}

enum class Subnormals : std::uint8_t { kKeep, kWatch };

// The function must vectorize. False if subnormals were watched for and met: the results are then of no use.
// See Note [Subnormals beside a function].
bool run_fused(const Unary& unary, const FusedBlock& block, Subnormals subnormals);

}  // namespace act
