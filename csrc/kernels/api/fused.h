// An activation and its usual neighbours in one loop:
//
//   out = f(x·scale·second_scale + shift + residual)·gate + addend
//
// Each operation rounds, so the bits are those of the steps one by one. With a center, the first three are a
// BatchNorm's instead: (x - center)·scale + shift, with one rounding after the difference.
#pragma once

#include "kernels/api/block.h"

namespace act {

// In the order in which they act.
enum Slot : std::uint8_t { kX, kCenter, kScale, kSecondScale, kShift, kResidual, kGate, kAddend, kResult, kSlotCount };

struct Part {
  enum Form : std::uint8_t { kAbsent, kNumber, kFloats, kFloat16s, kBFloat16s, kInt32s };

  std::byte* data = nullptr;
  std::ptrdiff_t row_stride = 0;  // in bytes
  // A number is one float32 for each row. The three parts of a BatchNorm are all numbers, or all floats.
  // Only x may be int32.
  Form form = kAbsent;
};

struct FusedBlock {
  std::size_t rows;
  std::size_t columns;
  Part parts[kSlotCount];
  bool is_beyond_cache = false;
  // An int32 x stands for (x - x_zero_point)·x_scale.
  float x_scale = 1;
  float x_zero_point = 0;
};

struct FusedKernels {
  using Run = void (*)(const FusedBlock&, Params);

  // A kernel takes only rows that are a whole number of groups.
  std::size_t group;
  const Run* functions;  // by Function::index
};

}  // namespace act
