// All that the library knows of torch's deprecated quantized tensors. With ACT_QUANTIZED_TENSORS
// off, their dtypes are refused before any of this is reached.
#pragma once

#include "kernels/programs/graph.h"
#include "ops/dispatch/operator.h"

namespace act::quantized_tensor {

// The plain dtype of the same size and sign, or `dtype` itself if it is plain.
at::ScalarType code_dtype(at::ScalarType dtype);

// Sets the scale and zero point of `encoding` to the tensor's own.
void read_parameters(const at::Tensor& tensor, Encoding& encoding, std::string_view name, Label label);

// Gives a tensor that is about to be overwritten the scale and zero point of its new values.
void write_parameters(const at::Tensor& tensor, const Encoding& encoding, Label label);

// A quantized tensor on the memory of `codes`.
at::Tensor wrap(const at::Tensor& codes, at::ScalarType dtype, const Encoding& encoding);

}  // namespace act::quantized_tensor
