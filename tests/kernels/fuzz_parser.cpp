// For libFuzzer. Any text must be refused with a cause, or give a graph that can be planned, run and differentiated.
#include <algorithm>
#include <stdexcept>

#include "kernels/programs/exact.h"
#include "kernels/programs/gradient.h"
#include "kernels/programs/parser.h"
#include "kernels/programs/plan.h"

namespace act {
namespace {

void run(const Graph& graph) {
  constexpr std::size_t kLength = 3;
  const std::vector<double> numbers(graph.number_count, 1);
  const std::vector encodings(graph.results.size() + graph.tensors.size(), Encoding{kFloat32});
  std::vector<float> memory(kLength * encodings.size(), 0.5f);
  const auto streams_for = [&](const auto& tensors) {
    std::vector<Stream> streams;
    for (const std::size_t tensor : tensors) {
      streams.push_back({reinterpret_cast<std::byte*>(&memory.at(kLength * tensor)), 0});
    }
    return streams;
  };
  const Plan plan = plan_for({graph, numbers, encodings}, std::vector<ShapeId>(graph.nodes.size()));
  memory.resize(kLength * (encodings.size() + plan.temporaries.size()));
  for (const Pass& pass : plan.passes) {
    const std::vector own(pass.tensors.size(), Encoding{kFloat32});
    const Binding binding = {pass.graph, numbers, own};
    const std::vector<Stream> streams = streams_for(pass.tensors);
    evaluate_exactly(binding, {1, kLength, streams.data()});
    VectorEvaluator(binding, pass.schedule)({1, kLength, streams.data()});
  }
}

void try_all_of(const Graph& graph) {
  run(graph);
  const std::vector<double> numbers(graph.number_count, 1);
  const auto has_a_slope = [&](const Node& node) {
    return node.kind != Node::kSum &&
           (node.function == nullptr || Binding{graph, numbers, {}}.unary(node).vectorizes());
  };
  if (!graph.results.empty() && std::ranges::all_of(graph.nodes, has_a_slope)) {
    run(gradient_of(graph, 1, gradient_flow(graph)[graph.results[0]], Bounds::kOpen));
  }
}

template <class Parse>
void try_unless_refused(Parse parse) {
  try {
    try_all_of(parse().graph);
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): a refusal
  }
}

}  // namespace
}  // namespace act

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view text(data, size);
  // A mutation seldom gives both a new step and an ending that uses it.
  const std::string ending = ";return<s" + std::to_string(std::ranges::count(text, ';')) + ">";
  act::try_unless_refused([&] { return act::parse_chain(text); });
  act::try_unless_refused([&] { return act::parse_formula(text); });
  act::try_unless_refused([&] { return act::parse_formula(std::string(text) + ending); });
  return 0;
}
