#pragma once

#include "ops/operator.h"

namespace act {

// A view of the slopes that broadcasts along the input's channels. Throws unless there is one
// slope, or one for each channel.
at::Tensor along_channels(const at::Tensor& input, const at::Tensor& weight, Label label);

}  // namespace act
