#include "kernels/programs/plan.h"

#include <algorithm>
#include <map>

namespace act {
namespace {

// Passes run in this order. A phase ends with each sum.
struct Turn {
  std::uint16_t phase;
  ShapeId shape;
  auto operator<=>(const Turn&) const = default;
};

class Planner {
 public:
  Planner(const Binding& binding, std::span<const ShapeId> shapes)
      : binding_(binding), graph_(binding.graph), shapes_(shapes), phases_(shapes.size()) {}

  Plan plan() && {
    const std::vector<bool> is_needed = needed();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (is_needed[id] && graph_.nodes[id].is_step()) {
        place(id);
      }
    }
    for (std::size_t result = 0; result < graph_.results.size(); ++result) {
      const NodeId id = graph_.results[result];
      write(is_read_elsewhere(id) ? Turn{UINT16_MAX, shapes_[id]} : turn_of(id), id, result, &Draft::results);
    }
    for (auto& [turn, draft] : drafts_) {
      plan_.passes.push_back(finish(draft));
    }
    return std::move(plan_);
  }

 private:
  struct Result {
    NodeId node;
    std::uint16_t tensor;
  };

  struct Draft {
    Graph graph;
    NodeId shape_of = 0;
    std::map<NodeId, NodeId> own;  // by the whole graph's nodes
    std::vector<Result> results;
    std::vector<Result> sums;
    std::vector<std::uint16_t> inputs;
  };

  Turn turn_of(NodeId id) const { return {phases_[id], shapes_[id]}; }

  std::vector<bool> needed() const {
    std::vector<bool> is_needed(graph_.nodes.size());
    std::ranges::for_each(graph_.results, [&](NodeId id) { is_needed[id] = true; });
    for (std::size_t id = graph_.nodes.size(); id-- > 0;) {
      for (const NodeId source : graph_.nodes[id].operands()) {
        is_needed[source] = is_needed[source] || is_needed[id];
      }
    }
    return is_needed;
  }

  // A result that overwrites a tensor waits for every other pass that reads the old values.
  bool is_read_elsewhere(NodeId result) const {
    const NodeId origin = graph_.origin_of(result);
    return origin != result && std::ranges::any_of(drafts_, [&](const auto& entry) {
             return graph_.nodes[origin].kind == Node::kTensor && entry.first != turn_of(result) &&
                    entry.second.own.contains(origin);
           });
  }

  void place(NodeId id) {
    Node node = graph_.nodes[id];
    for (const NodeId source : node.operands()) {
      phases_[id] = std::max(phases_[id], phases_[source]);
    }
    if (const NodeId first = node.all_sources[0]; node.kind == Node::kSum && shapes_[first] != shapes_[id]) {
      ++phases_[id];
      drafts_[turn_of(first)].shape_of = first;
      write(turn_of(first), first, add_temporary(id), &Draft::sums);
    } else if (node.kind == Node::kSum) {
      const NodeId same = value_in(turn_of(id), first);
      drafts_[turn_of(id)].own[id] = same;
    } else {
      std::ranges::transform(node.sources(), node.all_sources.begin(),
                             [&](NodeId each) { return value_in(turn_of(id), each); });
      Draft& draft = drafts_[turn_of(id)];
      draft.own[id] = draft.graph.add(node);
    }
  }

  std::uint16_t add_temporary(NodeId id) {
    plan_.temporaries.push_back(id);
    return held_in_[id] = binding_.encodings.size() + plan_.temporaries.size() - 1;
  }

  void write(Turn turn, NodeId id, std::uint16_t tensor, std::vector<Result> Draft::* list) {
    const NodeId own = value_in(turn, id);
    (drafts_[turn].*list).push_back({own, tensor});
  }

  // The node that stands for `id` in a pass.
  NodeId value_in(Turn turn, NodeId id) {
    Draft& draft = drafts_[turn];
    if (const auto known = draft.own.find(id); known != draft.own.end()) {
      return known->second;
    }
    const Node& node = graph_.nodes[id];
    if (node.is_scalar()) {
      return draft.own[id] = draft.graph.add(node);
    }
    // A small tensor of another type is converted at its own size too.
    const bool is_direct = node.kind == Node::kTensor &&
                           (shapes_[id] == turn.shape || binding_.of_tensor(node.index).type == binding_.precision);
    if (!is_direct && !held_in_.contains(id)) {
      write(turn_of(id), id, add_temporary(id), &Draft::results);
    }
    draft.inputs.push_back(is_direct ? graph_.results.size() + node.index : held_in_[id]);
    return draft.own[id] = draft.graph.add_tensor();
  }

  Pass finish(Draft& draft) const {
    Pass pass = {.graph = std::move(draft.graph),
                 .shape_of = draft.shape_of,
                 .sums = draft.sums.size(),
                 .tensors = {},
                 .schedule = {}};
    draft.results.insert(draft.results.end(), draft.sums.begin(), draft.sums.end());
    for (const auto& [node, tensor] : draft.results) {
      pass.graph.results.push_back(node);
      pass.tensors.push_back(tensor);
    }
    pass.tensors.insert(pass.tensors.end(), draft.inputs.begin(), draft.inputs.end());
    std::vector<Type> types(pass.tensors.size());
    std::ranges::transform(pass.tensors, types.begin(), [&](std::size_t tensor) {
      return tensor < binding_.encodings.size() ? binding_.encodings[tensor].type : binding_.precision;
    });
    pass.schedule = schedule_for(pass.graph, types, binding_.precision);
    return pass;
  }

  const Binding& binding_;
  const Graph& graph_;
  std::span<const ShapeId> shapes_;
  std::vector<std::uint16_t> phases_;
  std::map<NodeId, std::uint16_t> held_in_;
  std::map<Turn, Draft> drafts_;
  Plan plan_;
};

}  // namespace

Plan plan_for(const Binding& binding, std::span<const ShapeId> shapes) { return Planner(binding, shapes).plan(); }

}  // namespace act
