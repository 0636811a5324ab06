// Runs the loop of api/fused.h on rows of any length.
#pragma once

#include "kernels/api/fused.h"
#include "kernels/runtime/evaluate.h"

namespace act {

constexpr Part::Form form_of(Type type) {
  return type == kInt32 ? Part::kInt32s : static_cast<Part::Form>(Part::kFloats + int{type});
}

// The function must vectorize.
void run_fused(const Unary& unary, const FusedBlock& block);

}  // namespace act
