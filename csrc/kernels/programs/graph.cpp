#include "kernels/programs/graph.h"

#include <cmath>
#include <sstream>

namespace act {

NodeId Graph::add(const Node& node) {
  nodes.push_back(node);
  return static_cast<NodeId>(nodes.size() - 1);
}

NodeId Graph::add_tensor() {
  return tensors.emplace_back(add({.kind = Node::kTensor, .index = static_cast<std::uint16_t>(tensors.size())}));
}

NodeId Graph::add_step(std::string_view name, std::initializer_list<NodeId> sources) {
  Node node = {.kind = Node::kFunction, .function = find_function(name), .operation = find_operation(name)};
  node.kind = node.function != nullptr ? Node::kFunction : Node::kOperation;
  for (const NodeId source : sources) {
    node.add_source(source);
  }
  return add(node);
}

NodeId Graph::origin_of(NodeId node) const {
  while (nodes[node].is_in_place) {
    node = nodes[node].all_sources[0];
  }
  return node;
}

CodeRange range_of(Type type) {
  const std::int64_t half = std::int64_t{1} << ((8 * size_of(type)) - 1);
  return type == kUInt8 ? CodeRange{0, 255}
                        : CodeRange{static_cast<std::int32_t>(-half), static_cast<std::int32_t>(half - 1)};
}

double Binding::unrounded(NodeId scalar) const {
  const Node& node = graph.nodes[scalar];
  return node.kind == Node::kConstant ? node.value : numbers[node.index];
}

Unary Binding::unary(const Node& node) const {
  const auto parameter = [&](std::size_t which) {
    return which < node.parameters().size() ? unrounded(node.parameters()[which]) : 0;
  };
  return Unary::held_in(precision, *node.function, {parameter(0), parameter(1)});
}

bool Binding::jumps(const Node& step) const {
  return step.function != nullptr ? step.function->jumps(unary(step).params)
                                  : step.kind == Node::kOperation && step.operation->jumps;
}

std::string objection_to(const Function& function, Params given, Type precision) {
  const auto& [first, second] = function.traits.parameters;
  if (std::isnan(given.first) || std::isnan(given.second)) {
    return std::string(std::isnan(given.first) ? first.name : second.name) + " must be a number, but is nan";
  }
  const char* objection = function.objection(Unary::held_in(precision, function, given).params);
  if (objection == nullptr) {
    return {};
  }
  std::ostringstream text;
  text << objection << ", but got " << first.name << "=" << given.first;
  if (second.name != nullptr) {
    text << ", " << second.name << "=" << given.second;
  }
  return text.str();
}

}  // namespace act
