#include "kernels/programs/vectors.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "kernels/runtime/isa.h"

namespace act {
namespace {

using Entry = Schedule::Entry;
// Values, each with where its place is to be noted.
using Reads = std::vector<std::pair<NodeId, PlaceId*>>;

// Steps keep their order, so none reads a tensor after another has overwritten it.
class Scheduler {
 public:
  Scheduler(const Graph& graph, std::span<const Type> types, Type precision)
      : graph_(graph),
        types_(types),
        precision_(precision),
        homes_(graph.nodes.size(), kNowhere),
        is_ready_(graph.nodes.size()) {}

  Schedule schedule() && {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.is_scalar()) {
        homes_[id] = types_.size() + schedule_.scalars.size();
        schedule_.scalars.push_back(id);
      } else if (node.kind == Node::kTensor && types_[stream_of(node)] == precision_) {
        homes_[id] = stream_of(node);
      } else if (node.is_step()) {
        std::ranges::for_each(node.operands(), [&](NodeId source) { decode(source); });
        schedule_.entries.push_back({Entry::kStep, id});
        write_results(id);
      }
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!graph_.nodes[id].is_step()) {
        write_results(id);
      }
    }
    wire();
    std::ranges::transform(types_, std::back_inserter(schedule_.item_sizes), size_of);
    schedule_.fusion = precision_ == kFloat32 ? fusion_of(graph_, types_) : std::nullopt;
    return std::move(schedule_);
  }

 private:
  PlaceId stream_of(const Node& tensor) const { return graph_.results.size() + tensor.index; }

  // A tensor of another type comes into the registers just before its first use.
  void decode(NodeId id) {
    if (const Node& node = graph_.nodes[id]; node.kind == Node::kTensor && homes_[id] == kNowhere && !is_ready_[id]) {
      is_ready_[id] = true;
      schedule_.entries.push_back({.kind = Entry::kDecode, .value = id, .wiring = {.sources = {stream_of(node)}}});
    }
  }

  void write_results(NodeId id) {
    for (PlaceId stream = 0; stream < static_cast<PlaceId>(graph_.results.size()); ++stream) {
      if (graph_.results[stream] != id) {
        continue;
      }
      decode(id);
      if (types_[stream] != precision_) {
        schedule_.entries.push_back({.kind = Entry::kEncode, .value = id, .wiring = {.sources = {stream}}});
      } else if (homes_[id] == kNowhere && graph_.nodes[id].is_step()) {
        homes_[id] = entry_of(id).wiring.store = stream;
      } else {
        schedule_.entries.push_back({.kind = Entry::kCopy, .value = id, .wiring = {.store = stream}});
      }
    }
  }

  Entry& entry_of(NodeId id) { return *std::ranges::find(schedule_.entries, id, &Entry::value); }

  // Chooses the source that an entry has in the registers. It returns those that it reads from memory.
  Reads choose_running(Entry& entry, const Entry* before) const {
    const Node& node = graph_.nodes[entry.value];
    const bool computes = entry.kind == Entry::kStep || entry.kind == Entry::kDecode;
    const std::span sources = computes ? node.operands() : std::span<const NodeId>(&entry.value, 1);
    // A slope takes only its first source in the registers.
    const std::span choices = sources.first(node.kind == Node::kSlope ? 1 : sources.size());
    const auto held = before != nullptr ? std::ranges::find(choices, before->value) : choices.end();
    const auto array = std::ranges::find_if(choices, [&](NodeId id) { return !graph_.nodes[id].is_scalar(); });
    const auto chosen = held != choices.end() ? held : array;
    entry.running = chosen != choices.end() ? chosen - choices.begin() : 0;
    Reads reads;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (k != entry.running || held == choices.end()) {
        reads.emplace_back(sources[k], k == entry.running ? &entry.wiring.load : &entry.wiring.sources[k]);
      }
    }
    return reads;
  }

  // Only what is read from memory gets a slot, which is free again after its last reader.
  void wire() {
    std::vector<Entry>& entries = schedule_.entries;
    std::vector<Reads> reads;
    std::vector<std::size_t> last_read(graph_.nodes.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      for (const auto& [source, place] :
           reads.emplace_back(choose_running(entries[i], i > 0 ? &entries[i - 1] : nullptr))) {
        last_read[source] = i;
      }
    }
    const std::size_t first_slot = types_.size() + schedule_.scalars.size();
    std::vector<std::size_t> busy_until;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      for (const auto& [source, place] : reads[i]) {
        *place = homes_[source];
      }
      if (const NodeId value = entries[i].value; homes_[value] == kNowhere && last_read[value] > i) {
        const std::size_t slot =
            std::ranges::find_if(busy_until, [&](std::size_t end) { return end <= i; }) - busy_until.begin();
        busy_until.resize(std::max(busy_until.size(), slot + 1));
        busy_until[slot] = last_read[value];
        homes_[value] = entries[i].wiring.store = first_slot + slot;
      }
      entries[i].wiring.is_last = i + 1 == entries.size();
    }
    schedule_.slots = busy_until.size();
  }

  const Graph& graph_;
  std::span<const Type> types_;
  Type precision_;
  std::vector<PlaceId> homes_;  // where each value lies in memory
  std::vector<bool> is_ready_;
  Schedule schedule_;
};

template <Type kPrecision>
void evaluate_slowly(const Callout& callout, void* values, std::size_t count) {
  const auto run = [&](const Block& block, Params params) { evaluate({callout.function, params}, kPrecision, block); };
  run_flat(run, callout.params, count, values, values);
}

void set_state(Stage& stage, const auto& state) { std::memcpy(stage.state, &state, sizeof state); }

}  // namespace

Schedule schedule_for(const Graph& graph, std::span<const Type> types, Type precision) {
  return Scheduler(graph, types, precision).schedule();
}

VectorEvaluator::VectorEvaluator(const Binding& binding, const Schedule& schedule)
    : kernels_(*kernels().stages[binding.precision == kFloat64 ? 1 : 0]),
      stages_(std::make_unique_for_overwrite<Stage[]>(schedule.entries.size())),
      numbers_(schedule.scalars.size()),
      routine_{stages_.get(),
               binding.graph.results.size(),
               schedule.item_sizes.size(),
               schedule.item_sizes.data(),
               numbers_.size(),
               numbers_.data(),
               schedule.slots},
      cost_(schedule.entries.size() > 3 ? Cost::kModerate : Cost::kMemoryBound) {
  std::ranges::transform(schedule.scalars, numbers_.begin(), [&](NodeId id) { return binding.unrounded(id); });
  for (std::size_t i = 0; i < schedule.entries.size(); ++i) {
    stages_[i].wiring = schedule.entries[i].wiring;
    prepare(stages_[i], binding, schedule.entries[i]);
  }
  if (schedule.fusion) {
    fused_.emplace(binding, *schedule.fusion);
  }
}

void VectorEvaluator::prepare(Stage& stage, const Binding& binding, const Entry& entry) {
  static const Function& identity = *find_function("identity");
  const Node& node = binding.graph.nodes[entry.value];
  if (entry.kind == Entry::kDecode || entry.kind == Entry::kEncode) {
    const Encoding& encoding = binding.encodings[entry.wiring.sources[0]];
    stage.code = (entry.kind == Entry::kDecode ? kernels_.decoder : kernels_.encoder)(encoding.type);
    entry.kind == Entry::kDecode ? set_state(stage, encoding.dequantizer()) : set_state(stage, encoding.quantizer());
  } else if (entry.kind == Entry::kCopy || node.kind == Node::kSum) {
    kernels_.functions[identity.index](stage, {});
  } else if (node.kind == Node::kOperation) {
    stage.code = kernels_.operation(node.operation->index, entry.running);
    cost_ = std::max(cost_, node.operation->cost);
  } else if (const Unary unary = binding.unary(node); unary.vectorizes()) {
    (node.kind == Node::kSlope ? kernels_.slopes : kernels_.functions)[node.function->index](stage, unary.params);
    cost_ = std::max(cost_, unary.cost());
  } else if (node.kind == Node::kFunction) {
    stage.code = kernels_.callout();
    set_state(stage, Callout{binding.precision == kFloat64 ? evaluate_slowly<kFloat64> : evaluate_slowly<kFloat32>,
                             unary.function, unary.params});
    cost_ = Cost::kHeavy;
  } else {
    throw std::logic_error("no kernel has the slope for these parameters");
  }
}

void VectorEvaluator::operator()(const Block& block) const {
  const auto [row, column] = fused_ ? fused_->run_on_most_of(block) : std::pair<std::size_t, std::size_t>();
  if (row == 0 && column == 0) {
    run_stages(block);
  } else if (column < block.columns) {
    std::array<Stream, kSlotCount> streams;
    for (std::size_t k = 0; k < routine_.streams; ++k) {
      Stream& stream = streams.at(k) = block.streams[k];
      stream.data += (static_cast<std::ptrdiff_t>(row) * stream.row_stride) +
                     (stream.is_repeated ? 0 : column * routine_.item_sizes[k]);
    }
    run_stages({block.rows - row, block.columns - column, streams.data()});
  }
}

void VectorEvaluator::run_stages(const Block& block) const {
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  Line few[256];
  const std::size_t lines = (kernels_.scratch_bytes(routine_) / sizeof(Line)) + 1;
  const auto many = lines > std::size(few) ? std::make_unique_for_overwrite<Line[]>(lines) : nullptr;
  kernels_.run(routine_, block, reinterpret_cast<std::byte*>(many ? many.get() : few));
}

}  // namespace act
