#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace act {

// Throws unless there is one slope, or one for each channel.
void check_prelu_weight(const at::Tensor& input, const at::Tensor& weight, std::string_view label);

// A view of the slopes that broadcasts along the input's channels.
at::Tensor along_channels(const at::Tensor& input, const at::Tensor& weight);

}  // namespace act
