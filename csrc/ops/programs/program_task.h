// Runs a program on tensors: a chain, or one function on quantized values.
#pragma once

#include "ops/programs/parser.h"
#include "ops/programs/quantization.h"

namespace act {

struct Operand {
  at::Tensor tensor;  // broadcasts to the input
  Encoding encoding;
  std::size_t step;  // that takes it
};

struct Recipe {
  at::Tensor input;
  Steps steps = {};
  // In the order that the steps take them, and last the accumulator if a step reads one.
  c10::SmallVector<Operand, 2> operands = {};
  // Without it, integers have no scale and go to stock operators.
  std::optional<Quantization> quantization = {};
  std::optional<at::ScalarType> dtype = {};  // of the result, if not the input's
  // Integer input gets exact results even though there is an operand, which must be the only one.
  bool is_exact = false;
};

std::unique_ptr<Task> make_program_task(Recipe recipe, Label label);

}  // namespace act
