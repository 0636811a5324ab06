// The text form of a program: steps joined by ';', each a name and perhaps arguments.
//
// In a chain, such as "add;gelu(tanh);mul(0.5);sum(1,0)", each step takes the result before it, and a binary step
// without an argument takes the next operand too. Saved graphs hold that, so every later release must read it.
//
// In a formula, such as "mul<t0,t1>;elu(n0)<s0>;sub_<s1,n1>", each step names its sources: the tensors t, or c where
// converted, the results s of earlier steps, and the numbers n that come with the call. An underscore marks a step that
// was written in place.
#pragma once

#include "kernels/programs/program.h"
#include "ops/dispatch/operator.h"

namespace act {

inline constexpr std::size_t kMostChainSteps = 32;
// Twice what that many steps take with the longest names and numbers.
inline constexpr std::size_t kMaxProgramBytes = 4096;

using Steps = c10::SmallVector<Step, 8>;

// Its operands are the streams from `first_operand` on, and a sum's accumulator is the one after them.
Steps parse_chain(const std::string& text, Label label, std::uint8_t first_operand = 2);
// Tensor k is stream k + 1.
Steps parse_formula(const std::string& text, std::size_t tensor_count, Arguments numbers, Label label);

// Such as "step 2 (add)".
std::string describe_step(std::size_t index, const Step& step);

}  // namespace act
