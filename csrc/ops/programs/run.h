// Runs a program on tensors.
#pragma once

#include <ATen/core/DimVector.h>
#include <ATen/core/Tensor.h>

#include "kernels/programs/program.h"

namespace act {

using TensorRefs = c10::ArrayRef<const at::Tensor*>;

// The shape of each of a graph's nodes in one call.
class Shapes {
 public:
  // Throws if the tensors do not broadcast as the steps need.
  Shapes(const Graph& graph, TensorRefs tensors);

  std::span<const ShapeId> ids() const { return {ids_.data(), ids_.size()}; }
  at::DimVector sizes_of(NodeId node) const;

 private:
  ShapeId id_of(c10::IntArrayRef sizes);

  c10::SmallVector<at::DimVector, 4> distinct_;  // without leading ones
  c10::SmallVector<ShapeId, 64> ids_;
  c10::SmallVector<std::size_t, 64> ranks_;
};

// Of a float or bool tensor.
Encoding plain_encoding(at::ScalarType dtype);

enum class Evaluator : std::uint8_t { kVectors, kExact };

// `tensors` are the results and then the inputs, as the encodings are. Those two overlap wholly or not at all.
void run(const Program& program, const Binding& binding, const Shapes& shapes, TensorRefs tensors,
         Evaluator evaluator = Evaluator::kVectors);

// The same on vectors, where all tensors are floats or masks.
void run_on_floats(const Program& program, std::span<const double> numbers, TensorRefs tensors,
                   Type precision = kFloat32, const Shapes* shapes = nullptr);

}  // namespace act
