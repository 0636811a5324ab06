// The text of a program: steps joined by ';', each a name and perhaps arguments.
//
// In a chain, such as "add;gelu(tanh);mul(0.5);sum(1,0)", each step takes the result before it, and a binary step
// without an argument takes the next tensor too. Saved graphs hold that, so every later release must read it.
//
// In a formula, such as "mul<t0,t1>;elu(n0)<s0>;sub_<s1,0.5>;return<s2>", each step names its sources: the call's
// tensors t and numbers n, the results s of earlier steps, and constants. A capital T or S marks one that stock would
// first convert, and an underscore a step that was written in place. The last entry names the results.
#pragma once

#include "kernels/programs/graph.h"

namespace act {

inline constexpr std::size_t kMostChainSteps = 32;
// Twice what that many steps take with the longest names and numbers.
inline constexpr std::size_t kMostChainBytes = 4096;

inline constexpr std::size_t kMostSteps = 1024;
inline constexpr std::size_t kMostBytes = 64 * kMostSteps;
// Of tensors, and of results. Sets of them are the bits of a word.
inline constexpr std::size_t kMostTensors = 64;

// A tensor that a chain's step takes.
struct ChainOperand {
  enum Role : std::uint8_t { kOperand, kCondition, kWeight, kAccumulator };

  Role role;
  std::string step;  // such as "step 2 (add)"
};

struct Parsed {
  Graph graph;
  std::vector<ChainOperand> operands;  // the graph's last tensors
};

inline constexpr const char* kPlainStart = "return<t0>";

// Both throw std::invalid_argument, with the step and the cause. A chain goes on from the result of `start`, a formula.
Parsed parse_formula(std::string_view text);
Parsed parse_chain(std::string_view text, std::string_view start = kPlainStart);

}  // namespace act
