// Kernels whose every result depends on a whole row.
//
// Note [The bits of a row]
// They depend on the row's values, its length and its Direction, and on nothing else. So the order
// of a sum is fixed by the length alone, every lane of a register meets the same operations, and a
// long row is cut into the same parts whether or not threads share them.
#pragma once

#include "kernels/api/kernel_set.h"

namespace act {

// How the rows to be normalized lie in a Block.
enum Direction : std::uint8_t {
  kAlong,  // they are its rows
  kDown,   // they are its columns
};

// Calls `work` on ranges that together make up [0, parts), perhaps on several threads.
using Work = void (*)(const void* context, std::size_t first, std::size_t end);
using Share = void (*)(std::size_t parts, Work work, const void* context);

struct RowParams {
  Share share = nullptr;   // for the parts of a long row, or null
  float* terms = nullptr;  // room for one row, or null; see RowKernel::wants_terms_from
  // Each has a number for each element of a row, or is null. See RowFunction::kOperands.
  const float* const* operands = nullptr;
  double eps = 0;            // of a norm
  float input_scale = 1;     // of codes
  Quantizer quantizer = {};  // to codes
};

// One kernel for each Direction. The streams are the output and the input.
struct RowKernel {
  using Run = void (*)(const Block&, const RowParams&);
  const char* name;
  Run run[2];
  // From this length on, RowParams::terms saves computing each exponential along a row twice.
  std::size_t wants_terms_from;
};

struct RowKernels {
  std::size_t count;
  const RowKernel* floats[kNarrowTypeCount];
  RowKernel softmax_of_codes[2];  // by Type from kUInt8, to 8-bit codes of either sign
};

}  // namespace act
