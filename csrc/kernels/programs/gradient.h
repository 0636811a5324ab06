// Differentiates a graph, which gives another.
#pragma once

#include "kernels/programs/graph.h"

namespace act {

// Of tensors or of results, a bit for each.
using Subset = std::uint64_t;

inline bool contains(Subset subset, std::size_t member) { return (subset >> member & 1) != 0; }

// Where x meets a bound of `clamp`. Up to torch 2.13 it gets the gradient. Since then, it gets none at a number, and
// shares it with a tensor.
enum class Bounds : bool { kClosed, kOpen };

// For each node, the tensors to which it passes a gradient.
std::vector<Subset> gradient_flow(const Graph& graph);

// Its tensors are those of `graph`, and then the gradients of the `given` results. Its results are the gradients of the
// `wanted` tensors, each of which some given result must reach. It computes again what it needs of the values between.
Graph gradient_of(const Graph& graph, Subset given, Subset wanted, Bounds bounds);

}  // namespace act
