// The one form of a program. Chains, gates, formulas, fused BatchNorms, quantized calls and gradients are all graphs.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "kernels/runtime/catalog.h"
#include "kernels/runtime/evaluate.h"

namespace act {

using NodeId = std::uint16_t;

// A value for each element.
struct Node {
  enum Kind : std::uint8_t {
    kTensor,    // the call's `index`th tensor
    kNumber,    // the call's `index`th number
    kConstant,  // `value`
    // The steps, by their sources:
    kFunction,   // x, and the parameters
    kSlope,      // the function's x or, if it saves that, its result; the gradient; and the parameters
    kOperation,  // its own
    kSum,        // x, which is summed down to the shape of the second
  };

  Kind kind;
  std::uint16_t index = 0;
  double value = 0;
  const Function* function = nullptr;
  const Operation* operation = nullptr;
  std::array<NodeId, kMostSources> all_sources = {};
  std::uint8_t source_count = 0;
  // Stock would overwrite the first source.
  bool is_in_place = false;
  // A bit for each source that stock would first copy to another dtype, which fills in its gaps and repeats.
  std::uint8_t converted = 0;

  bool is_step() const { return kind >= kFunction; }
  bool is_scalar() const { return kind == kNumber || kind == kConstant; }
  std::span<const NodeId> sources() const { return {all_sources.data(), source_count}; }
  std::span<const NodeId> parameters() const {
    return sources().last(function != nullptr ? parameter_count(*function) : 0);
  }
  // The sources whose elements it reads.
  std::span<const NodeId> operands() const {
    return sources().first(kind == kSum ? 1 : source_count - parameters().size());
  }
  const char* name() const { return function != nullptr ? function->traits.name : operation->name; }

  Node& add_source(NodeId source) {
    all_sources.at(source_count++) = source;
    return *this;
  }
};

struct Graph {
  std::vector<Node> nodes;  // each after its sources
  std::vector<NodeId> tensors;
  std::vector<NodeId> results;
  std::size_t number_count = 0;

  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
  NodeId add(const Node& node);
  NodeId add_tensor();
  NodeId add_constant(double value) { return add({.kind = Node::kConstant, .value = value}); }
  // A function or an operation.
  NodeId add_step(std::string_view name, std::initializer_list<NodeId> sources);

  // Perhaps rounded.
  bool is_number(NodeId id) const {
    return nodes[id].is_scalar() || (nodes[id].source_count == 1 && is_number(nodes[id].all_sources[0]));
  }
  // The node that a run of steps in place started from. If that is a tensor, the result is written to it.
  NodeId origin_of(NodeId node) const;
};

// How elements stand for numbers. An integer code q stands for (q - zero_point)·scale.
struct Encoding {
  Type type;
  double scale = 1;
  std::int32_t zero_point = 0;
  CodeRange range = {};  // to which an integer result is clamped

  Dequantizer dequantizer() const { return {static_cast<float>(scale), static_cast<float>(zero_point)}; }
  Quantizer quantizer() const { return {static_cast<float>(1 / scale), zero_point, range}; }
};

CodeRange range_of(Type type);

// A graph, and all that a call adds to it but its tensors.
struct Binding {
  const Graph& graph;
  std::span<const double> numbers;
  // For the results and then for the tensors, which is the order of a block's streams.
  std::span<const Encoding> encodings;
  // float32 or float64. Numbers are rounded to it.
  Type precision = kFloat32;

  const Encoding& of_result(std::size_t result = 0) const { return encodings[result]; }
  const Encoding& of_tensor(std::size_t tensor = 0) const { return encodings[graph.results.size() + tensor]; }

  double unrounded(NodeId scalar) const;
  double scalar(NodeId id) const { return precision == kFloat64 ? unrounded(id) : static_cast<float>(unrounded(id)); }
  // Of a function or its slope.
  Unary unary(const Node& node) const;
  bool jumps(const Node& step) const;
};

// Why the function refuses these parameters, or nothing.
std::string objection_to(const Function& function, Params given, Type precision);

}  // namespace act
