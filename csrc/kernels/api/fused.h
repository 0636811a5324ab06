// The most usual programs as one loop, which keeps its constants in registers, as stages cannot:
//
//   out = f(x·scale·second_scale + shift + residual)·gate + addend
//
// Each operation rounds, so the bits are those of the stages. With a center, the first three are a BatchNorm's instead:
// (x - center)·scale + shift, with one rounding after the difference.
#pragma once

#include "kernels/api/kernel_set.h"

namespace act {

// In the order in which they act.
enum Slot : std::uint8_t { kX, kCenter, kScale, kSecondScale, kShift, kResidual, kGate, kAddend, kResult, kSlotCount };

struct Part {
  // The first three are in the order of Type. A number is one float32 for each row. Only x may be int32, and only
  // the result 8-bit codes.
  enum Form : std::uint8_t { kAbsent, kFloats, kFloat16s, kBFloat16s, kNumber, kInt32s, kBytes };

  std::byte* data = nullptr;
  std::ptrdiff_t row_stride = 0;  // in bytes
  Form form = kAbsent;
};

// The three parts of a BatchNorm are all numbers, or all floats.
struct FusedBlock {
  std::size_t rows;
  std::size_t columns;
  Part parts[kSlotCount];
  bool is_beyond_cache = false;
  Dequantizer dequantizer = {};
  Quantizer quantizer = {};
};

struct FusedKernels {
  using Run = void (*)(const FusedBlock&, Params);

  // A kernel takes only rows that are a whole number of groups.
  std::size_t group;
  const Run* functions;  // by Function::index
  Run prelu;             // its weight stands in the gate's place
};

}  // namespace act
