#include "kernels/programs/fused.h"

#include <algorithm>
#include <utility>

#include "kernels/runtime/isa.h"

namespace act {
namespace {

// A ragged end in each of many shorter rows would cost the stages more than the loop saves.
constexpr std::size_t kLongRow = 512;
constexpr std::size_t kItemSizes[] = {0, 4, 2, 2, 4, 4, 1};  // by Part::Form

Part::Form form_of(Type type, std::size_t slot) {
  if (type < kNarrowTypeCount) {
    return static_cast<Part::Form>(Part::kFloats + std::size_t{type});
  }
  if (type == kInt32 && slot == kX) {
    return Part::kInt32s;
  }
  return size_of(type) == 1 && slot == kResult ? Part::kBytes : Part::kAbsent;
}

bool multiplies(std::size_t slot) { return slot == kScale || slot == kSecondScale || slot == kGate; }

// Adds a step that takes the running value, if it fits in a slot from `next` on.
bool grow(Fusion& fusion, std::size_t& next, const Graph& graph, NodeId id, NodeId running) {
  const Node& step = graph.nodes[id];
  const std::string_view name = step.kind == Node::kFunction || step.kind == Node::kOperation ? step.name() : "";
  const auto [first, second, third, fourth] = step.all_sources;
  if (name == "normalize" && next == kCenter && first == running) {
    fusion.sources[kCenter] = second;
    fusion.sources[kScale] = third;
    fusion.sources[kShift] = fourth;
    next = kResidual;
    return true;
  }
  if ((step.kind == Node::kFunction || name == "prelu") && next <= kGate && !fusion.function && first == running) {
    fusion.function = id;
    fusion.sources[kGate] = name == "prelu" ? std::optional(second) : std::nullopt;
    next = name == "prelu" ? kAddend : kGate;
    return true;
  }
  const bool subtracts = name == "sub" && first == running && graph.nodes[second].is_scalar();
  if ((name != "mul" && name != "add" && !subtracts) || (first != running && second != running)) {
    return false;
  }
  for (std::size_t slot = std::max<std::size_t>(next, kScale); slot < kResult; ++slot) {
    if ((name == "mul") == multiplies(slot)) {
      fusion.sources[slot] = first == running ? second : first;
      fusion.negated |= subtracts ? 1 << slot : 0;
      next = slot + 1;
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Fusion> fusion_of(const Graph& graph, std::span<const Type> types) {
  const auto start = std::ranges::find_if(graph.nodes, &Node::is_step);
  if (graph.results.size() != 1 || start == graph.nodes.end()) {
    return std::nullopt;
  }
  Fusion fusion;
  NodeId running =
      start->all_sources[graph.nodes[start->all_sources[0]].is_scalar() && start->operands().size() > 1 ? 1 : 0];
  fusion.sources[kX] = running;
  std::size_t next = kCenter;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.nodes[id].is_step() && !grow(fusion, next, graph, id, std::exchange(running, id))) {
      return std::nullopt;
    }
  }
  bool fits = running == graph.results[0] && form_of(types[0], kResult) != Part::kAbsent;
  for (std::size_t slot = 0; slot < kResult; ++slot) {
    if (const std::optional<NodeId> id = fusion.sources[slot]) {
      const Node& node = graph.nodes[*id];
      fits &= node.is_scalar() || (node.kind == Node::kTensor && form_of(types[1 + node.index], slot) != Part::kAbsent);
    }
  }
  return fits ? std::optional(fusion) : std::nullopt;
}

FusedLoop::FusedLoop(const Binding& binding, const Fusion& fusion) {
  static const Function& identity = *find_function("identity");
  const FusedKernels& loops = *kernels().fused;
  const Node* step = fusion.function ? &binding.graph.nodes[*fusion.function] : nullptr;
  if (step != nullptr && step->function == nullptr) {
    run_ = loops.prelu;
  } else if (const Unary unary = step != nullptr ? binding.unary(*step) : Unary{&identity, {}}; unary.vectorizes()) {
    run_ = loops.functions[unary.function->index];
    params_ = unary.params;
  }
  forms_[kResult] = form_of(binding.of_result().type, kResult);
  quantizer_ = binding.of_result().quantizer();
  for (std::size_t slot = 0; slot < kResult; ++slot) {
    if (const std::optional<NodeId> id = fusion.sources[slot]) {
      const Node& node = binding.graph.nodes[*id];
      forms_[slot] = node.is_scalar() ? Part::kNumber : form_of(binding.of_tensor(node.index).type, slot);
      dequantizer_ = forms_[slot] == Part::kInt32s ? binding.of_tensor(node.index).dequantizer() : dequantizer_;
      streams_[slot] = node.is_scalar() ? -1 : 1 + node.index;
      numbers_[slot] =
          node.is_scalar() ? static_cast<float>(binding.scalar(*id) * ((fusion.negated >> slot & 1) != 0 ? -1 : 1)) : 0;
    }
  }
}

std::pair<std::size_t, std::size_t> FusedLoop::run_on_most_of(const Block& block) const {
  const std::size_t group = kernels().fused->group;
  const std::size_t whole = block.columns & -group;  // which is a power of two
  FusedBlock own = {block.rows, whole, {}, block.is_beyond_cache, dequantizer_, quantizer_};
  // A row's last group may run on into the next row, which then overwrites the excess.
  bool may_spill = whole < block.columns && 2 * block.columns >= group && block.rows > 1;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    if (forms_[slot] == Part::kAbsent || streams_[slot] < 0) {
      own.parts[slot] = {reinterpret_cast<std::byte*>(&numbers_[slot]), 0, forms_[slot]};
      continue;
    }
    const auto [data, row_stride, is_repeated] = block.streams[streams_[slot]];
    own.parts[slot] = {data, row_stride, is_repeated ? Part::kNumber : forms_[slot]};
    const bool adjoins = std::cmp_equal(row_stride, block.columns * kItemSizes[forms_[slot]]);
    may_spill &= is_repeated || (adjoins && (slot == kResult || data != block.streams[0].data));
  }
  const auto [center, scale, shift] =
      std::array{own.parts[kCenter].form, own.parts[kScale].form, own.parts[kShift].form};
  const bool is_norm_fit = center == Part::kAbsent ||
                           (center == scale && center == shift && (center == Part::kNumber || center == Part::kFloats));
  if (run_ == nullptr || !is_norm_fit ||
      (whole < block.columns && !may_spill && block.rows > 1 && block.columns < kLongRow)) {
    return {0, 0};
  }
  if (!may_spill) {
    run_(own, params_);
    return {0, whole};
  }
  own.rows = block.rows - 1;
  own.columns = whole + group;
  run_(own, params_);
  return {own.rows, 0};
}

}  // namespace act
