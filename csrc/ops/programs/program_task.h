// A program with one result in the shape of its first tensor: a chain, or one function on quantized values.
#pragma once

#include "kernels/programs/program.h"
#include "ops/programs/derivative.h"
#include "ops/programs/quantization.h"

namespace act {

struct ProgramArguments {
  std::shared_ptr<const Program> program;
  std::array<double, kMaxParameters> numbers = {};
  c10::SmallVector<at::Tensor, 4> tensors;
  c10::SmallVector<Encoding, 4> encodings = {};  // of the tensors after the first
  ProgramDerivative::Origins origins = {};
  // Without it, integers have no scale and go to stock operators.
  std::optional<Quantization> quantization = {};
  std::optional<at::ScalarType> dtype = {};  // of the result, if not the first tensor's
  // Integer input gets exact results even though there is a second tensor, which must be the last.
  bool is_exact = false;
};

std::unique_ptr<Task> make_program_task(ProgramArguments arguments, Label label);

}  // namespace act
