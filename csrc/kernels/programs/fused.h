// Gives the loop of api/fused.h the graphs that fit it.
#pragma once

#include <optional>

#include "kernels/api/fused.h"
#include "kernels/programs/graph.h"

namespace act {

struct Fusion {
  std::array<std::optional<NodeId>, kResult> sources;  // by Slot
  std::optional<NodeId> function;                      // or a PReLU
  unsigned negated = 0;                                // a bit for each number that is subtracted
};

// For a graph in float32. `types` are those of the streams.
std::optional<Fusion> fusion_of(const Graph& graph, std::span<const Type> types);

class FusedLoop {
 public:
  FusedLoop(const Binding& binding, const Fusion& fusion);

  // It leaves the corner of the block that starts at this row and column.
  std::pair<std::size_t, std::size_t> run_on_most_of(const Block& block) const;

 private:
  FusedKernels::Run run_ = nullptr;
  Params params_ = {};
  Dequantizer dequantizer_ = {};
  Quantizer quantizer_ = {};
  std::array<Part::Form, kSlotCount> forms_ = {};
  std::array<int, kSlotCount> streams_ = {};  // -1 for one of the numbers
  mutable std::array<float, kSlotCount> numbers_ = {};
};

}  // namespace act
