// The kernels of one instruction set. Each part comes from one file in units/.
#pragma once

#include "kernels/api/block.h"

namespace act {

struct FunctionKernels {
  Kernel forward;               // y = f(x)
  Kernel backward;              // from (grad, x), or null
  Kernel backward_from_output;  // from (grad, y), or null
};

// For one float type.
struct FloatKernels {
  const char* isa;
  // Whether looking a result up in a table of all 65,536 is faster than computing a smooth function.
  bool prefers_tables;
  const FunctionKernels* functions;  // by Function::index
  Kernel widen;                      // to float32; null in float64
  Kernel narrow;                     // from float32; null in float64
};

struct CodeRange {
  std::int32_t min;
  std::int32_t max;
};

// Integer codes to whatever a table holds for them.
struct TableKernels {
  const char* isa;
  // By the sizes of a code (1 or 2 bytes) and of an entry (1, 2 or 4), each halved. A code's bits,
  // read as unsigned, are its index.
  void (*lookup[2][3])(const Block&, const void* table);
  void (*clamp[3])(const Block&, CodeRange);  // by Type, from kUInt8
};

// value = (code - zero_point)·scale
struct Dequantizer {
  float scale;
  float zero_point;
};

// code = clamp(round(x·inverse_scale) + zero_point)
struct Quantizer {
  float inverse_scale;
  std::int32_t zero_point;
  CodeRange range;
};

struct ReductionKernels {
  // The bits of the largest |x| as a float32, which put a NaN above all. By float Type, and last for int32.
  std::int32_t (*largest_bits[kNarrowTypeCount + 1])(const Block&);
  // Adds float32 or float64 values to totals. The streams are the totals, what their additions have rounded off, and
  // the values. The first two are float64, may be repeated, and have room for kTotalsPadding more.
  void (*add_up[2])(const Block&);
};

inline constexpr std::size_t kTotalsPadding = 32;

struct RowKernels;
struct StageKernels;
struct FusedKernels;
struct GroupKernels;
struct PoolingKernels;

struct KernelSet {
  const FloatKernels* floats[kFloatTypeCount];
  const TableKernels* tables;
  const ReductionKernels* reductions;
  const RowKernels* rows;
  const StageKernels* stages[2];  // in float32 and in float64
  const FusedKernels* fused;
  const GroupKernels* groups;      // by Type
  const PoolingKernels* poolings;  // by Type, and within that by Pooling::Kind
};

}  // namespace act
