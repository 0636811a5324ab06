// The vector evaluator of programs.
//
// Note [Stages]
// A program runs as a list of small functions, its stages. Each takes eight vector registers as its arguments, applies
// one step to them, and ends in a jump to the next. So the running value stays in registers, and nothing is compiled at
// run time. A step's other sources are places in memory. Any stage can also load the running value first, and store it
// last.
//
// The eight registers are two halves. They lie side by side in a long row, and else in two rows.
#pragma once

#include "kernels/api/function.h"
#include "kernels/api/kernel_set.h"

namespace act {

// The block's streams come first, then the numbers, and then slots, each of which holds eight registers.
using PlaceId = std::uint16_t;
inline constexpr PlaceId kNowhere = 0xffff;

struct Wiring {
  PlaceId load = kNowhere;
  PlaceId store = kNowhere;
  PlaceId sources[kMostSources] = {};  // but for the one that is in the registers
  bool is_last = false;
};

struct Stage {
  using Code = void (*)();

  Code code;
  Wiring wiring;
  // A formula with its parameters, a Dequantizer, a Quantizer or a Callout.
  alignas(double) std::byte state[136];
};

// For a function whose parameters no formula covers.
struct Callout {
  void (*call)(const Callout&, void* values, std::size_t count);
  const Function* function;
  Params params;
};

struct Routine {
  const Stage* stages;
  std::size_t outputs;
  std::size_t streams;
  const std::uint8_t* item_sizes;  // by stream
  std::size_t number_count;
  const double* numbers;
  std::size_t slots;
};

// For float32 or for float64. A repeated stream must have that type.
struct StageKernels {
  using Prepare = void (*)(Stage&, Params);

  // By Function::index. A slope has the function's input or output, whichever it saves, in the registers, and the
  // gradient as source 1.
  const Prepare* functions;
  const Prepare* slopes;
  // By Operation::index, and then by the source that is in the registers.
  Stage::Code (*operation)(std::size_t index, std::size_t running);
  // From and to a stream of another type, which is source 0.
  Stage::Code (*decoder)(Type);
  Stage::Code (*encoder)(Type);
  Stage::Code (*callout)();

  std::size_t (*scratch_bytes)(const Routine&);
  // The scratch starts on a cache line.
  void (*run)(const Routine&, const Block&, std::byte* scratch);
};

}  // namespace act
