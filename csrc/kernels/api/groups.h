// GroupNorm and InstanceNorm. Their rows are groups of channels, and their weights vary by channel.
#pragma once

#include "kernels/api/kernel_set.h"

namespace act {

// Of some values. Their mean is pivot + offset, which a single double would round too coarsely.
struct Moments {
  double count;
  double pivot;
  double offset;
  double scatter;  // the sum of the squared distances from the mean
};

struct Grouping {
  std::size_t groups;   // in each sample
  std::size_t width;    // channels in each group
  const float* weight;  // by channel, or null
  const float* bias;
  double eps;
};

// For one float type.
struct GroupKernels {
  // Each row of the block is a group's planes, end to end. The first is number `first` of the tensor.
  void (*normalize_planes)(const Block&, const Grouping&, std::size_t first);

  // With channels last, a block is one row of whole pixels from one sample. It is measured first, by group.
  void (*measure_pixels)(const Block&, const Grouping&, Moments* measured, void* scratch);
  // `measured` has all `parts` of the sample, one after another.
  void (*normalize_pixels)(const Block&, const Grouping&, const Moments* measured, std::size_t parts, void* scratch);
  std::size_t (*scratch_bytes)(std::size_t channels);
};

}  // namespace act
