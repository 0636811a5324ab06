// Decides whether float32 is precise enough for a chain on quantized values.
#pragma once

#include <functional>

#include "kernels/programs/program.h"

namespace act {

// The largest magnitude among the elements of a stream of floats or int32 codes. Asking costs a pass over them.
using LargestIn = std::function<double(std::size_t stream)>;

// Whether the vector kernels are sure to give the codes of run_in_float64(), or their neighbours.
bool fits_float32(const Program& chain, const LargestIn& largest_in);

}  // namespace act
