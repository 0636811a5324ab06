// A list of steps between decoded inputs and an encoded output, which is the last step's result.
// Formulas are programs. So are chains, whose steps each take the result before, and single functions on codes.
#pragma once

#include <span>

#include "kernels/runtime/evaluate.h"

namespace act {

inline constexpr std::size_t kMostSteps = 64;

// Where a step takes a value from.
struct Source {
  enum Kind : std::uint8_t {
    kNone,
    kPrevious,  // the step before, or for the first step the input
    kStep,
    kStream,
    kNumber,  // one of the step's own arguments
  };

  Kind kind = kNone;
  std::uint8_t index = 0;
  // Stock would first copy it to another dtype, which fills in its gaps and repeats.
  bool is_converted = false;
};

struct Step {
  // For the sources a, b, c and d:
  enum Kind : std::uint8_t {
    kFunction,   // function(a; arguments)
    kBinary,     // binary(a, b)
    kWhere,      // b ? a : c
    kSum,        // a + arguments[0]·(b - arguments[1])
    kNormalize,  // (a - b)·c + d
    kRound,      // a, rounded to `type`
  };

  Kind kind;
  const Function* function = nullptr;
  const Binary* binary = nullptr;
  double arguments[kMaxParameters] = {};
  Source sources[4] = {{Source::kPrevious}};
  Type type = kFloat32;
  // Stock would overwrite a, and so keep its layout.
  bool is_in_place = false;

  bool jumps() const { return function != nullptr ? function->jumps(params()) : binary != nullptr && binary->jumps; }

  // As the kernels of this type take them.
  Params params(Type held_as = kFloat32) const {
    if (held_as == kFloat64 || (function != nullptr && !function->traits.rounds_parameters)) {
      return {arguments[0], arguments[1]};
    }
    return {static_cast<float>(arguments[0]), static_cast<float>(arguments[1])};
  }
  Unary unary(Type held_as = kFloat32) const { return {function, params(held_as)}; }
};

// How elements stand for numbers. An integer code q stands for (q - zero_point)·scale.
struct Encoding {
  Type type;
  double scale = 1;
  std::int32_t zero_point = 0;
  CodeRange range = {};  // to which an integer output is clamped
};

CodeRange range_of(Type type);

struct Program {
  std::span<const Step> steps;
  // One for each stream of a block: the output, the input, the operands, then any accumulator.
  std::span<const Encoding> encodings;

  const Encoding& output() const { return encodings[0]; }
  const Encoding& input() const { return encodings[1]; }
};

// The most elements in a block that goes through buffers. Every step then finds its data in L1.
inline constexpr std::size_t kProgramBlock = 1024;

// A chain, by the definitions: slow, but exact, and the same on every CPU. The block is one row.
void run_in_float64(const Program& program, const Block& block);

}  // namespace act
