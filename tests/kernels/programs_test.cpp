// Each step on vectors must agree with its definition. A program must then give the bits of its steps one by one, for
// any length and form of its streams, and touch nothing beyond them.
#include "programs_test.h"

#include <array>

#include "cases.h"
#include "kernels/programs/exact.h"
#include "kernels/programs/parser.h"
#include "kernels/programs/vectors.h"

namespace act::test {
namespace {

using Values = std::vector<double>;
using Random = std::mt19937;

constexpr std::size_t kPageBytes = 64 << 10;
constexpr std::size_t kInputs = 4;
constexpr std::size_t kMostResults = 3;

bool are_same(double a, double b) {
  return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
}

double value_at(const std::byte* data, Type type, std::size_t index) {
  return type == kFloat64 ? reinterpret_cast<const double*>(data)[index] : number_at(data, type, index);
}

Encoding encoding_of(Type type) { return is_float(type) ? Encoding{type} : Encoding{type, 0.125, 5, range_of(type)}; }

void run_on_vectors(const Graph& graph, const std::vector<Type>& types, Type precision, const Block& block) {
  std::vector<Encoding> encodings(types.size());
  std::ranges::transform(types, encodings.begin(), encoding_of);
  const Schedule schedule = schedule_for(graph, types, precision);
  VectorEvaluator({graph, {}, encodings, precision}, schedule)(block);
}

// One step of a graph, on operands that are given as float64 arrays. It is in no fused loop.
Values run_step(Node step, const Graph& whole, const std::vector<Values>& operands, Type precision, Type result,
                bool is_exact) {
  Graph graph;
  for (std::size_t k = 0; k < step.source_count; ++k) {
    step.all_sources[k] = k < operands.size() ? graph.add_tensor() : graph.add(whole.nodes[step.all_sources[k]]);
  }
  graph.results = {graph.add(step)};
  std::vector types(1 + operands.size(), kFloat64);
  types[0] = result;
  Memory memory(operands[0].size() * size_of(result));
  std::vector<Stream> streams = {{memory.data(), 0}};
  for (const Values& operand : operands) {
    streams.push_back({reinterpret_cast<std::byte*>(const_cast<double*>(operand.data())), 0});
  }
  const Block block = {1, operands[0].size(), streams.data()};
  std::vector<Encoding> encodings(types.size());
  std::ranges::transform(types, encodings.begin(), encoding_of);
  is_exact ? evaluate_exactly({graph, {}, encodings, precision}, block)
           : run_on_vectors(graph, types, precision, block);
  Values values(block.columns);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = value_at(memory.data(), result, i);
  }
  return values;
}

void check_operation(const Operation& operation, Type precision, Random& random) {
  constexpr double kSpecial[] = {0, -0.0, 1, -1, 2, -3, 0.5, kInfinity, -kInfinity, NAN};
  std::vector operands(operation.arity, Values(3000));
  for (Values& operand : operands) {
    std::ranges::generate(operand, [&] {
      const float ordinary =
          std::ldexp(static_cast<float>(random() >> 8) - 0x1p23f, static_cast<int>(random() % 12) - 29);
      return random() % 4 == 0 ? kSpecial[random() % std::size(kSpecial)] : ordinary;
    });
  }
  const Node step = {
      .kind = Node::kOperation, .operation = &operation, .source_count = static_cast<std::uint8_t>(operation.arity)};
  const Values results = run_step(step, {}, operands, precision, precision, false);
  const Values truths = run_step(step, {}, operands, precision, precision, true);
  const bool may_cancel = operation.arity > 2 || operation.name == std::string_view("logaddexp");
  const double epsilon = precision == kFloat64 ? 0x1p-52 : 0x1p-23;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    double size = std::abs(truths[i]);
    if (may_cancel) {
      const double terms = std::abs(operands[0][i]) + std::abs(operands[1][i]);
      size += terms * (1 + (operation.arity > 2 ? std::abs(operands[2][i]) : 0));
    }
    const double allowed = (4 * epsilon * size) + (precision == kFloat64 ? 0x1p-1074 : 0x1p-149);
    wrong +=
        are_same(results[i], truths[i]) || (std::isfinite(truths[i]) && std::abs(results[i] - truths[i]) <= allowed)
            ? 0
            : 1;
  }
  expect(wrong == 0, std::string(operation.name) + " is wrong at " + std::to_string(wrong) + " values in type " +
                         std::to_string(precision));
}

class Trial {
 public:
  // `element` is the type of the result, of t0 and of t2.
  Trial(const std::string& text, Type precision, std::size_t rows, std::size_t columns, bool has_codes, Random& random,
        std::optional<Type> element = {})
      : graph_(parse_formula(text).graph), precision_(precision), rows_(rows), columns_(columns) {
    const std::size_t results = graph_.results.size();
    for (std::size_t k = 0; k < results + graph_.tensors.size(); ++k) {
      const auto other = static_cast<Type>(random() % (has_codes ? std::size_t{kInt32} : kNarrowTypeCount));
      // The fused loop takes codes only at its two ends.
      const bool is_end = !has_codes && k < 2 && random() % 4 == 0;
      types_.push_back(random() % 3 == 0 ? other : precision);
      types_.back() = is_end ? std::array{kInt8, kInt32}[k] : types_.back();
      types_.back() = k == 2 ? types_.back() : element.value_or(types_.back());
      const bool is_whole = k <= results || random() % 2 == 0;
      place(is_whole || random() % 2 == 0, is_whole || types_.back() != precision || random() % 2 == 0, random);
    }
    if (results == 1 && types_[1] != kInt32 && random() % 4 == 0) {
      types_[0] = types_[1];
      streams_[0] = streams_[1];
    }
  }

  bool holds() const {
    const std::vector<Values> expected = one_by_one();
    run_on_vectors(graph_, types_, precision_, {rows_, columns_, streams_.data()});
    bool all = true;
    for (std::size_t k = 0; k < expected.size(); ++k) {
      all &= std::ranges::equal(expected[k], elements_of(k), are_same);
    }
    return all;
  }

 private:
  void place(bool has_rows, bool has_columns, Random& random) {
    static const auto pages = [] {
      std::array<const GuardedPage*, kMostResults + kInputs> all{};
      std::ranges::generate(all, [] { return new GuardedPage(kPageBytes); });
      return all;
    }();
    static const Memory values = random_memory(2 * kPageBytes, 1);
    const std::size_t row_bytes = (has_columns ? columns_ : 1) * size_of(types_.back());
    const std::size_t bytes = (has_rows ? rows_ : 1) * row_bytes;
    std::byte* data = pages[streams_.size()]->against_guard(random() % 2 == 0, bytes);
    std::memcpy(data, values.data() + (random() % (kPageBytes / 8) * 8), bytes);
    streams_.push_back({data, static_cast<std::ptrdiff_t>(has_rows ? row_bytes : 0), !has_columns});
  }

  Values elements_of(std::size_t k) const {
    const auto [data, row_stride, is_repeated] = streams_[k];
    Values values(rows_ * columns_);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = value_at(data + (static_cast<std::ptrdiff_t>(i / columns_) * row_stride), types_[k],
                           is_repeated ? 0 : i % columns_);
    }
    return values;
  }

  std::vector<Values> one_by_one() const {
    std::vector<Values> values;
    for (const Node& node : graph_.nodes) {
      std::vector<Values> operands;
      std::ranges::transform(node.operands(), std::back_inserter(operands), [&](NodeId id) { return values[id]; });
      if (node.kind == Node::kTensor) {
        const std::size_t k = graph_.results.size() + node.index;
        std::ranges::for_each(values.emplace_back(elements_of(k)), [own = encoding_of(types_[k])](double& x) {
          x = own.type == kInt32 ? (static_cast<float>(x) - 5) * 0.125f : (x - own.zero_point) * own.scale;
        });
      } else {
        values.push_back(node.is_step() ? run_step(node, graph_, operands, precision_, precision_, false)
                                        : Values(rows_ * columns_, node.value));
      }
    }
    const Node copy = {.kind = Node::kFunction, .function = find_function("identity"), .source_count = 1};
    std::vector<Values> results;
    results.reserve(graph_.results.size());
    for (const NodeId id : graph_.results) {
      results.push_back(run_step(copy, graph_, {values[id]}, precision_, types_[results.size()], false));
    }
    return results;
  }

  Graph graph_;
  Type precision_;
  std::size_t rows_;
  std::size_t columns_;
  std::vector<Type> types_;
  std::vector<Stream> streams_;
};

std::string step_for(const Unary& unary) {
  const auto& [first, second] = unary.function->traits.parameters;
  const std::string number =
      first.choices[0] != nullptr ? first.choices[unary.params.first != 0 ? 1 : 0] : std::to_string(unary.params.first);
  const std::string rest = second.name != nullptr ? "," + std::to_string(unary.params.second) : "";
  return unary.function->traits.name + (first.name != nullptr ? "(" + number + rest + ")" : "");
}

std::string any_input(Random& random) { return random() % 4 == 0 ? "0.75" : "t" + std::to_string(random() % kInputs); }

std::string any_program(Random& random) {
  static const std::vector<Unary> unaries = cases();
  const std::size_t count = 1 + (random() % 12);
  std::string text = "add<t0,t1>;";
  const auto any_step = [&](std::size_t before) {
    return "s" + std::to_string(random() % 2 == 0 ? before - 1 : random() % before);
  };
  for (std::size_t step = 1; step < count; ++step) {
    const Operation& operation = operations()[random() % operations().size()];
    const bool is_function = random() % 3 == 0;
    text += (is_function ? step_for(unaries[random() % unaries.size()]) : operation.name) + "<";
    for (std::size_t k = 0; k < (is_function ? 1 : operation.arity); ++k) {
      text += (k > 0 ? "," : "") + (random() % 3 == 0 ? any_input(random) : any_step(step));
    }
    text += ">;";
  }
  text += "return<s" + std::to_string(count - 1);
  for (std::size_t more = random() % kMostResults; more > 0; --more) {
    text += "," + (random() % 6 == 0 ? "t0" : any_step(count));
  }
  return text + ">";
}

// One that fits the fused loop.
std::string any_chain(const std::string& function, Random& random) {
  std::string text;
  std::string running = "t0";
  std::size_t count = 0;
  const auto add = [&](const std::string& name, const std::string& others, bool is_sure = false) {
    if (is_sure || random() % 2 == 0) {
      text += name + "<" + running + others + ">;";
      running = "s" + std::to_string(count++);
    }
  };
  if (random() % 3 == 0) {
    add("normalize", random() % 4 == 0 ? ",t1,t2,t3" : ",t1,t1,t1");
  } else {
    add("mul", "," + any_input(random));
    add("mul", "," + any_input(random));
    add(random() % 4 == 0 ? "sub" : "add", "," + any_input(random));
  }
  add("add", "," + any_input(random));
  add(function, function == "prelu" ? "," + any_input(random) : "", /*is_sure=*/true);
  add("mul", "," + any_input(random));
  add("add", "," + any_input(random));
  return text + "return<" + running + ">";
}

}  // namespace

void check_programs() {
  Random random(0);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto check = [&](const std::string& text, Type precision, std::size_t rows, std::size_t columns,
                         bool has_codes) {
    expect(Trial(text, precision, rows, columns, has_codes, random).holds(),
           text + " on " + std::to_string(rows) + " rows of " + std::to_string(columns) + " in type " +
               std::to_string(precision));
  };
  for (const Type precision : {kFloat32, kFloat64}) {
    for (const Operation& operation : operations()) {
      check_operation(operation, precision, random);
    }
    for (std::size_t columns = 1; columns < kLongest; ++columns) {
      check(any_program(random), precision, 1 + (random() % 5), columns, true);
    }
  }
  for (const Unary& unary : cases()) {
    check(any_chain(step_for(unary), random), kFloat32, 1, 131, false);
    check(any_chain(step_for(unary), random), kFloat32, 3, 49, false);
  }
  for (std::size_t columns = 1; columns < 1100; columns += columns < 135 ? 1 : 63) {
    check(any_chain("hardswish", random), kFloat32, 1 + (random() % 4), columns, false);
    check(any_chain(columns % 3 == 0 ? "prelu" : "relu", random), kFloat32, 1 + (random() % (2400 / columns)), columns,
          false);
  }
  // These have loops of their own.
  for (const std::string text :
       {"normalize<t0,t1,t1,t1>;relu<s0>;return<s1>", "normalize<t0,t1,t1,t1>;add<s0,t2>;silu<s1>;return<s2>",
        "prelu<t0,t1>;return<s0>", "prelu<t0,t2>;return<s0>"}) {
    for (std::size_t columns = 64; columns < 136; ++columns) {
      const auto element = static_cast<Type>(columns % kNarrowTypeCount);
      expect(Trial(text, kFloat32, 3, columns, false, random, element).holds(),
             text + " on rows of " + std::to_string(columns));
    }
  }
}

}  // namespace act::test
