// The steps of a chain as an operator's arguments.
#pragma once

#include "ops/programs/program_task.h"

namespace act {

inline constexpr const char* kChainSchema = ", str program, Tensor[] operands, Tensor[] weights";
inline constexpr std::size_t kChainArgumentCount = 3;
// What follows that in a `quantized` overload, before Quantization::kSchema.
inline constexpr const char* kOperandCodingSchema = ", float[]? operand_scales=None, int[]? operand_zero_points=None";

// Recent ones are kept. See parse_chain().
std::shared_ptr<const Program> chain_program(const std::string& text, Label label, const char* start = kPlainStart);

// Hands each step its tensors, and throws unless they fit `input`. `arguments` start at the text. `coding` is empty, or
// the further arguments of a `quantized` overload. `accumulator` may be null.
ProgramArguments bind_chain(const at::Tensor& input, Arguments arguments, Arguments coding,
                            const at::Tensor* accumulator, Label label, const char* start = kPlainStart);

}  // namespace act
