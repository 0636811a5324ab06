// What the rest of the library knows about an activation function.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/api/block.h"

namespace act {

inline constexpr std::size_t kMaxParameters = 2;

struct Parameter {
  const char* name = nullptr;
  const char* default_value = nullptr;  // as a schema spells it; null if there is none
  const char* choices[2] = {};          // of a string parameter, which Params holds as 0 or 1
};

// Decides how many elements make a second thread worth waking.
enum class Cost : std::uint8_t { kBytes, kMemoryBound, kModerate, kHeavy };

// Decides the scale of a quantized result, unless the caller gives one.
enum class OutputRange : std::uint8_t { kAny, kZeroToOne, kMinusOneToOne };

// What an out-of-place call keeps for backward. It is what PyTorch keeps, so that the same later
// writes are allowed.
enum class Saves : std::uint8_t { kInput, kOutput, kNothing };

struct Traits {
  const char* name = nullptr;
  Parameter parameters[kMaxParameters] = {};
  Cost cost = Cost::kMemoryBound;
  OutputRange output_range = OutputRange::kAny;
  // Every result fits the input's type, so 16-bit kernels need not round.
  bool never_rounds = false;
  // The operator for f(gate)·up, if there is one.
  const char* gate = nullptr;
  Saves saves = Saves::kInput;
  // Conv nets put it after a BatchNorm, so that pair is worth two more loops. See units/fused.cpp.
  bool follows_norms = false;
  // If not, Params are as the caller gave them, and the function rounds what it derives from them.
  bool rounds_parameters = true;
  // ATen rounds the first parameter to a 16-bit tensor's type, and the function jumps there.
  bool jumps_in_own_type = false;
};

struct Function {
  Traits traits;
  std::size_t index;  // into FloatKernels::functions
  // The definition, in float64 and without cancellation.
  double (*exact)(double x, Params);
  // The same for float64 results.
  long double (*exact_for_float64)(long double x, Params);
  // The rule that these parameters break, or null.
  const char* (*objection)(Params);
  // Whether the vector formula is accurate for these parameters. If not, `exact` serves.
  bool (*vectorizes)(Params);
  // Whether a derivative from the output, if there is one, is right for these parameters.
  bool (*output_suffices)(Params);
  // Whether it is discontinuous, so that a rounding error in its input can move its result far.
  bool (*jumps)(Params);
  // If it is not: a bound on the size of its slope for |x| <= reach.
  double (*steepest)(Params, double reach);
};

inline constexpr std::size_t kMostSources = 4;

// A step of a program that is no function of the catalog.
struct Operation {
  const char* name;
  std::size_t index;  // into StageKernels::operations
  std::size_t arity;
  Cost cost;
  bool jumps;
  bool has_gradient;
  void (*exact)(double* results, const double* const* sources, std::size_t count);
};

}  // namespace act
