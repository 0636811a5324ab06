#include "kernels/programs/parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace act {
namespace {

using Words = std::vector<std::string_view>;

void require(bool holds, const auto&... message) {
  if (!holds) {
    std::ostringstream text;
    (text << ... << message);
    throw std::invalid_argument(text.str());
  }
}

Words split(std::string_view text, char separator) {
  Words words;
  for (std::size_t start = 0; !text.empty() && start <= text.size(); start += words.back().size() + 1) {
    words.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return words;
}

// Error messages cannot hold arbitrary bytes.
std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 60));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

template <class T>
T parse_number(std::string_view word) {
  T number = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  require(error == std::errc() && stop == word.data() + word.size() && !std::isnan(number), "'", printable(word),
          "' is not a number");
  return number;
}

// Takes "(a,b)" or "<a,b>" off the end.
Words take_list(std::string_view& text, char opening, char closing) {
  const std::size_t start = text.find(opening);
  if (start == std::string_view::npos) {
    return {};
  }
  require(text.back() == closing, "it lacks a closing parenthesis");
  Words words = split(text.substr(start + 1, text.size() - start - 2), ',');
  text = text.substr(0, start);
  return words;
}

void expect_count(const Words& words, std::size_t count, const char* what = "arguments") {
  require(words.size() == count, "it takes ", count, " ", what, ", but has ", words.size());
}

class Parser {
 public:
  void read_formula(std::string_view text) {
    read_steps(text, "a formula", kMostSteps, kMostBytes, [&](std::string_view word) { step_of_formula(word); });
    require(has_returned_, "a formula must end with its results");
  }

  void read_chain(std::string_view text) {
    steps_.clear();
    read_steps(text, "a chain", kMostChainSteps, kMostChainBytes, [&](std::string_view word) { step_of_chain(word); });
  }

  Parsed finish() && { return {std::move(graph_), std::move(operands_)}; }

 private:
  void read_steps(std::string_view text, const char* kind, std::size_t most_steps, std::size_t most_bytes,
                  const auto& read) {
    require(text.size() <= most_bytes, "a program has at most ", most_bytes, " bytes, but this one has ", text.size());
    for (const std::string_view word : split(text, ';')) {
      try {
        require(steps_.size() < most_steps || word.starts_with("return<"), kind, " has at most ", most_steps, " steps");
        read(word);
      } catch (const std::invalid_argument& error) {
        require(false, "step ", steps_.size(), " (", printable(word), "): ", error.what());
      }
    }
  }

  NodeId scalar(std::string_view word, bool may_vary) {
    if (!may_vary || !word.starts_with('n')) {
      return graph_.add_constant(parse_number<double>(word));
    }
    const auto index = parse_number<std::uint8_t>(word.substr(1));
    graph_.number_count = std::max<std::size_t>(graph_.number_count, index + 1);
    return graph_.add({.kind = Node::kNumber, .index = index});
  }

  NodeId source(std::string_view word) {
    const bool is_tensor = word.starts_with('t') || word.starts_with('T');
    if (!is_tensor && !word.starts_with('s') && !word.starts_with('S')) {
      return scalar(word, /*may_vary=*/true);
    }
    const auto index = parse_number<std::size_t>(word.substr(1));
    require(index < (is_tensor ? kMostTensors : steps_.size()), "'", printable(word), "' is out of range");
    while (is_tensor && graph_.tensors.size() <= index) {
      graph_.add_tensor();
    }
    return is_tensor ? graph_.tensors[index] : steps_[index];
  }

  NodeId function_of(NodeId x, const Function& function, const Words& arguments, bool may_vary) {
    expect_count(arguments, parameter_count(function));
    Node node = Node{.kind = Node::kFunction, .function = &function}.add_source(x);
    double values[kMaxParameters] = {};
    bool are_constants = true;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const auto& [name, default_value, choices] = function.traits.parameters[k];
      const bool is_choice = choices[0] != nullptr && !(may_vary && arguments[k] == "n0");
      require(!is_choice || arguments[k] == choices[0] || arguments[k] == choices[1], name, " must be '", choices[0],
              "' or '", choices[1], "', but is '", printable(arguments[k]), "'");
      node.add_source(is_choice ? graph_.add_constant(arguments[k] == choices[1] ? 1 : 0)
                                : scalar(arguments[k], may_vary));
      values[k] = graph_.nodes.back().value;
      are_constants &= graph_.nodes.back().kind == Node::kConstant;
    }
    const std::string objection = are_constants ? objection_to(function, {values[0], values[1]}, kFloat32) : "";
    require(objection.empty(), objection);
    return graph_.add(node);
  }

  void step_of_formula(std::string_view text) {
    require(!has_returned_, "it follows the results");
    const Words words = take_list(text, '<', '>');
    const Words arguments = take_list(text, '(', ')');
    require(words.size() <= kMostTensors, "it has more than ", kMostTensors, " sources");
    std::vector<NodeId> sources(words.size());
    std::ranges::transform(words, sources.begin(), [&](std::string_view word) { return source(word); });
    if (text == "return") {
      has_returned_ = true;
      graph_.results = std::move(sources);
      return;
    }
    const bool is_in_place = text.ends_with('_');
    text.remove_suffix(is_in_place ? 1 : 0);
    const Function* function = find_function(text);
    const Operation* operation = find_operation(text);
    require(function != nullptr || operation != nullptr || text == "sum_to", "there is no such step");
    const std::size_t otherwise = function != nullptr ? 1 : 2;
    expect_count(words, operation != nullptr ? operation->arity : otherwise, "sources");
    if (function != nullptr) {
      steps_.push_back(function_of(sources[0], *function, arguments, /*may_vary=*/true));
    } else {
      expect_count(arguments, 0);
      Node node = {.kind = operation != nullptr ? Node::kOperation : Node::kSum, .operation = operation};
      std::ranges::for_each(sources, [&](NodeId each) { node.add_source(each); });
      steps_.push_back(graph_.add(node));
    }
    graph_.nodes.back().is_in_place = is_in_place;
    for (std::size_t k = 0; k < words.size(); ++k) {
      graph_.nodes.back().converted |= words[k].starts_with('T') || words[k].starts_with('S') ? 1 << k : 0;
    }
  }

  void step_of_chain(std::string_view name) {
    constexpr std::string_view kBinaries[] = {"add", "sub", "mul", "div", "min", "max",  "eq",
                                              "ne",  "lt",  "le",  "gt",  "ge",  "prelu"};
    const Words arguments = take_list(name, '(', ')');
    const auto take = [&](ChainOperand::Role role) {
      operands_.push_back({role, "step " + std::to_string(steps_.size()) + " (" + std::string(name) + ")"});
      return graph_.add_tensor();
    };
    const auto constant = [&](std::size_t which) { return scalar(arguments[which], /*may_vary=*/false); };
    NodeId& running = graph_.results.at(0);
    if (const Function* function = find_function(name)) {
      running = function_of(running, *function, arguments, /*may_vary=*/false);
    } else if (std::ranges::count(kBinaries, name) > 0) {
      expect_count(arguments, arguments.empty() ? 0 : 1);
      const auto role = name == "prelu" ? ChainOperand::kWeight : ChainOperand::kOperand;
      running = graph_.add_step(name, {running, arguments.empty() ? take(role) : constant(0)});
    } else if (name == "where") {
      expect_count(arguments, 0);
      running = graph_.add_step(name, {take(ChainOperand::kCondition), running, take(ChainOperand::kOperand)});
    } else {
      require(name == "sum", "there is no such step");
      expect_count(arguments, 2);
      accumulator_ = accumulator_ ? accumulator_ : take(ChainOperand::kAccumulator);
      const NodeId scale = constant(0);
      running = graph_.add_step("add_scaled", {running, graph_.add_step("sub", {*accumulator_, constant(1)}), scale});
    }
    steps_.push_back(running);
  }

  Graph graph_;
  std::vector<ChainOperand> operands_;
  std::vector<NodeId> steps_;
  std::optional<NodeId> accumulator_;
  bool has_returned_ = false;
};

}  // namespace

Parsed parse_formula(std::string_view text) {
  Parser parser;
  parser.read_formula(text);
  return std::move(parser).finish();
}

Parsed parse_chain(std::string_view text, std::string_view start) {
  Parser parser;
  parser.read_formula(start);
  parser.read_chain(text);
  return std::move(parser).finish();
}

}  // namespace act
