#pragma once

#include "kernels/programs/graph.h"

namespace act {

// Evaluates a graph by the definitions, in float64. That is slow, but the same on every CPU. No stream may be repeated.
void evaluate_exactly(const Binding& binding, const Block& block);

}  // namespace act
