#include "kernels/programs/gradient.h"

#include <optional>
#include <stdexcept>

#include "kernels/activations/operations.h"

namespace act {
namespace {

struct Draft : Graph {
  Bounds bounds;
};

// What the rules in operations.h compute with. Each operator adds a step to the graph.
class Term {
 public:
  Term(Draft& graph, NodeId id) : graph_(&graph), id_(id) {}
  Term(double constant) : constant_(constant) {}  // NOLINT(misc-explicit-constructor)

  NodeId id() const { return id_; }

  static Term of(std::string_view name, const auto&... terms) {
    Draft* graph = nullptr;
    ((graph = terms.graph_ != nullptr ? terms.graph_ : graph), ...);
    return {*graph,
            graph->add_step(name, {(terms.graph_ != nullptr ? terms.id_ : graph->add_constant(terms.constant_))...})};
  }

  friend bool has_closed_bounds(Term a) { return a.graph_->bounds == Bounds::kClosed; }
  friend bool is_number(Term a) { return a.graph_->is_number(a.id_); }
  friend Term step(std::string_view name, Term a) { return of(name, a); }
  friend Term step(std::string_view name, Term a, Term b) { return of(name, a, b); }
  friend Term select(Term condition, Term yes, Term no) { return of("where", condition, yes, no); }
  friend Term operator-(Term a) { return of("neg", a); }
  friend Term operator+(Term a, Term b) { return of("add", a, b); }
  friend Term operator-(Term a, Term b) { return of("sub", a, b); }
  friend Term operator*(Term a, Term b) { return of("mul", a, b); }
  friend Term operator/(Term a, Term b) { return of("div", a, b); }
  friend Term operator==(Term a, Term b) { return of("eq", a, b); }
  friend Term operator<(Term a, Term b) { return of("lt", a, b); }
  friend Term operator<=(Term a, Term b) { return of("le", a, b); }
  friend Term operator>(Term a, Term b) { return of("gt", a, b); }
  friend Term operator>=(Term a, Term b) { return of("ge", a, b); }

 private:
  Draft* graph_ = nullptr;
  NodeId id_ = 0;
  double constant_ = 0;
};

// The gradient of each of a node's operands, at the node's own shape.
using Shares = std::array<NodeId, kMostSources>;

template <class O>
Shares shares_by_rule([[maybe_unused]] Draft& graph, [[maybe_unused]] NodeId id, [[maybe_unused]] NodeId grad) {
  if constexpr (O::kHasGradient) {
    return [&, sources = graph.nodes[id].all_sources]<std::size_t... kSource>(std::index_sequence<kSource...>) {
      const std::array terms = O::backward(Term(graph, grad), Term(graph, id), Term(graph, sources[kSource])...);
      return Shares{terms[kSource].id()...};
    }(std::make_index_sequence<O::kArity>());
  } else {
    return {};
  }
}

template <class... O>
constexpr auto rules_of(ACT_ISA::List<O...> /*list*/) {
  return std::array{shares_by_rule<O>...};
}

Shares shares_of(Draft& graph, NodeId id, NodeId grad) {
  static constexpr auto kRules = rules_of(ACT_ISA::Operations());
  const Node node = graph.nodes[id];
  if (node.kind == Node::kOperation) {
    return kRules[node.operation->index](graph, id, grad);
  }
  if (node.kind != Node::kFunction) {
    throw std::logic_error("a gradient has no gradient of ours");
  }
  Node slope = {.kind = Node::kSlope, .function = node.function};
  slope.add_source(node.function->traits.saves == Saves::kOutput ? id : node.all_sources[0]).add_source(grad);
  for (const NodeId parameter : node.parameters()) {
    slope.add_source(parameter);
  }
  return {graph.add(slope)};
}

}  // namespace

std::vector<Subset> gradient_flow(const Graph& graph) {
  std::vector<Subset> flow;
  flow.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    Subset own = node.kind == Node::kTensor ? Subset{1} << node.index : 0;
    for (const NodeId source : node.operands()) {
      own |= node.kind == Node::kOperation && !node.operation->has_gradient ? 0 : flow[source];
    }
    flow.push_back(own);
  }
  return flow;
}

Graph gradient_of(const Graph& graph, Subset given, Subset wanted, Bounds bounds) {
  const std::vector<Subset> flow = gradient_flow(graph);
  Draft backward = {{graph.nodes, graph.tensors, {}, graph.number_count}, bounds};
  std::vector<std::optional<NodeId>> gradients(graph.nodes.size());
  const auto add_to = [&](NodeId id, NodeId share) {
    gradients[id] = gradients[id] ? backward.add_step("add", {*gradients[id], share}) : share;
  };
  for (std::size_t result = 0; result < graph.results.size(); ++result) {
    if (contains(given, result)) {
      add_to(graph.results[result], backward.add_tensor());
    }
  }
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    backward.nodes[id].is_in_place = false;
    const std::optional<NodeId> grad = gradients[id];
    if (!grad || !graph.nodes[id].is_step() || (flow[id] & wanted) == 0) {
      continue;
    }
    const Shares shares = shares_of(backward, id, *grad);
    for (std::size_t k = 0; const NodeId source : graph.nodes[id].operands()) {
      if (const NodeId share = shares[k++]; (flow[source] & wanted) != 0) {
        add_to(source, backward.add(Node{.kind = Node::kSum}.add_source(share).add_source(source)));
      }
    }
  }
  for (std::size_t tensor = 0; tensor < graph.tensors.size(); ++tensor) {
    if (const std::optional<NodeId> gradient = gradients[graph.tensors[tensor]]; gradient && contains(wanted, tensor)) {
      backward.results.push_back(*gradient);
    }
  }
  return backward;
}

}  // namespace act
