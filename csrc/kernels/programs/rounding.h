// Decides whether float32 is precise enough for a graph on quantized values.
#pragma once

#include <functional>

#include "kernels/programs/graph.h"

namespace act {

// The largest magnitude among the elements of a tensor of floats or int32 codes. Asking costs a pass over them.
using LargestIn = std::function<double(std::size_t tensor)>;

// Whether the vector kernels are sure to give the codes of evaluate_exactly(), or their neighbours.
bool fits_float32(const Binding& binding, const LargestIn& largest_in);

}  // namespace act
