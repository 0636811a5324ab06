// Making and checking the tensor that an operator writes.
#pragma once

#include <c10/util/FunctionRef.h>

#include "ops/dispatch/operator.h"
#include "ops/tensors/geometry.h"

namespace act {

// How a stock operator lays out its result.
enum class Strides : std::uint8_t {
  kElementwise,  // in the input's order of dimensions
  kPreserved,    // the same, but dimensions of size 1 keep their strides too
  kContiguous,
  kMemoryFormat,  // channels last if the input looks so, and else contiguous
};

at::Tensor allocate_like(const at::Tensor& input, at::ScalarType dtype, Strides strides = Strides::kElementwise);

at::Tensor allocate_as(const Geometry& geometry, at::ScalarType dtype);
// Of an elementwise operator with these two operands, which are on the CPU.
at::Tensor allocate_result(const Geometry& first, const Geometry& second, at::ScalarType dtype);

// A tensor that the caller wants written, and the argument's name.
struct Output {
  const at::Tensor& tensor;
  const char* name;
  Label label;
};

// Throws unless the output can hold the result. An empty `out` takes the layout of `model()`.
void fit_output(Output output, const ResultType& result, c10::function_ref<at::Tensor()> model);

// Whether writing `output` could change an element of `input` that is yet to be read.
bool partly_overwrites(const at::Tensor& output, const at::Tensor& input);

}  // namespace act
