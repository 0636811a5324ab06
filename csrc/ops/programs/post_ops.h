// The steps of a chain, as arguments that any operator can take and run after its own work.
#pragma once

#include "ops/programs/program_task.h"

namespace act {

class PostOps {
 public:
  static constexpr const char* kSchema = ", str program, Tensor[] operands, Tensor[] weights";
  static constexpr std::size_t kArgumentCount = 3;

  // `arguments` start at the program, or are empty. Throws unless they fit a result with the shape of `like_result`.
  PostOps(const at::Tensor& like_result, Arguments arguments, std::uint8_t own_inputs, Label label);

  bool is_served() const;
  at::Tensor stock(const at::Tensor& result) const;
  // Runs the operator's own step, on the output and its own inputs, and the others in the same pass.
  void run_after(const Step& own, c10::ArrayRef<const at::TensorBase*> own_tensors) const;

 private:
  Recipe recipe_ = {};
  std::uint8_t own_inputs_;
};

// What follows PostOps::kSchema in a `quantized` overload, before Quantization::kSchema.
inline constexpr const char* kOperandCodingSchema = ", float[]? operand_scales=None, int[]? operand_zero_points=None";

// The steps with nothing before them. `coding` is empty, or those further arguments. `accumulator` may be null.
Recipe assemble(const at::Tensor& input, Arguments arguments, Arguments coding, const at::Tensor* accumulator,
                Label label);

}  // namespace act
