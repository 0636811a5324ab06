// Cuts a graph into passes over memory, by the shapes of a call.
//
// Each step runs at its own shape. So a part that depends only on small tensors is computed once, before it is
// broadcast, and what follows a sum comes after the pass that has summed. Values go from pass to pass in temporaries.
#pragma once

#include "kernels/programs/vectors.h"

namespace act {

// Nodes have the same one if they have the same shape, but for leading ones. A shape has a higher one than those that
// broadcast to it.
using ShapeId = char16_t;

struct Pass {
  Graph graph;
  NodeId shape_of = 0;   // a node of the whole graph, which has the shape of what is summed
  std::size_t sums = 0;  // how many of its results, the last, are summed down
  // For each of its streams: one of the call's results and tensors, or else, counting on, one of the plan's
  // temporaries.
  std::vector<std::uint16_t> tensors;
  Schedule schedule;
};

struct Plan {
  std::vector<Pass> passes;
  std::vector<NodeId> temporaries;  // each has that node's shape, and the precision's type
};

// It depends on no number, and on no encoding but for its type.
Plan plan_for(const Binding& binding, std::span<const ShapeId> shapes);

}  // namespace act
