// Evaluates a graph on vectors. See Note [Stages].
#pragma once

#include <memory>

#include "kernels/api/stages.h"
#include "kernels/programs/fused.h"

namespace act {

// The stages of a graph, and where each value lies between them.
struct Schedule {
  struct Entry {
    enum Kind : std::uint8_t { kStep, kCopy, kDecode, kEncode };

    Kind kind;
    NodeId value;              // that the registers hold afterwards
    std::uint8_t running = 0;  // the source that they hold before
    Wiring wiring = {};
  };

  std::vector<Entry> entries;
  std::vector<NodeId> scalars;
  std::vector<std::uint8_t> item_sizes;
  std::size_t slots = 0;
  std::optional<Fusion> fusion;
};

// `types` are those of the streams. All nodes must have one shape, or broadcast to it.
Schedule schedule_for(const Graph& graph, std::span<const Type> types, Type precision);

// A schedule with the code of this CPU and the numbers of one call. Several threads may run it at once.
class VectorEvaluator {
 public:
  VectorEvaluator(const Binding& binding, const Schedule& schedule);

  void operator()(const Block& block) const;
  Cost cost() const { return cost_; }

 private:
  void run_stages(const Block& block) const;
  void prepare(Stage& stage, const Binding& binding, const Schedule::Entry& entry);

  const StageKernels& kernels_;
  std::unique_ptr<Stage[]> stages_;
  std::vector<double> numbers_;
  Routine routine_;
  Cost cost_;
  std::optional<FusedLoop> fused_;
};

}  // namespace act
