// Max and average pooling in two dimensions.
#pragma once

#include "kernels/api/kernel_set.h"

namespace act {

// How a window slides along one dimension.
struct Slide {
  std::ptrdiff_t inputs;
  std::ptrdiff_t outputs;
  std::ptrdiff_t window;
  std::ptrdiff_t stride;
  std::ptrdiff_t padding;
  std::ptrdiff_t dilation;
};

struct Pooling {
  enum Kind : std::uint8_t { kMaximum, kAverage };

  Slide down;
  Slide across;
  bool counts_padding = false;  // in an average's divisor
  float divisor = 0;            // unless it is 0, that of every average
};

// For one kind and float type. Both tensors are dense, and do not overlap.
struct PoolingKernels {
  // With channels last: the rows of the output from `first` to `end`, counted through all samples.
  void (*pixels)(const Pooling&, std::byte* out, const std::byte* in, std::size_t channels, std::size_t first,
                 std::size_t end);

  // Whole planes, `planes_at_once` at a time. `scratch` holds as many floats for each of scratch_pixels().
  void (*planes)(const Pooling&, std::byte* out, const std::byte* in, std::size_t count, float* scratch);
  std::size_t planes_at_once;
  std::size_t (*scratch_pixels)(const Pooling&);
};

}  // namespace act
