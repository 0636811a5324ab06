#include "ops/programs/parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "kernels/runtime/catalog.h"
#include "ops/programs/parameters.h"

namespace act {
namespace {

using Words = c10::SmallVector<std::string_view, 4>;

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
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

double parse_number(std::string_view word) {
  double number = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  TORCH_CHECK(error == std::errc() && stop == word.data() + word.size() && !std::isnan(number), "'", printable(word),
              "' is not a number");
  return number;
}

void expect_arguments(const Words& arguments, std::size_t count) {
  TORCH_CHECK(arguments.size() == count, "it takes ", count, " arguments, but has ", arguments.size());
}

// Says that an argument of a step is one of the numbers that come with the call.
struct Variable {
  std::size_t step;
  std::size_t argument;
  std::size_t number;
};

struct Parsed {
  Steps steps;
  std::vector<Variable> variables;
  std::size_t tensor_count = 0;  // of a formula
};

class Parser {
 public:
  explicit Parser(bool is_formula) : is_formula_(is_formula) {}

  Parsed parse(std::string_view text, Label label) && {
    TORCH_CHECK(text.size() <= kMaxProgramBytes, label, "a program has at most ", kMaxProgramBytes,
                " bytes, but this one has ", text.size());
    const std::size_t most = is_formula_ ? kMostSteps : kMostChainSteps;
    for (const std::string_view word : split(text, ';')) {
      try {
        TORCH_CHECK(result_.steps.size() < most, is_formula_ ? "a formula" : "a chain", " has at most ", most,
                    " steps");
        result_.steps.push_back(is_formula_ ? step_of_formula(word) : step_of_chain(word));
      } catch (const c10::Error& error) {
        TORCH_CHECK(false, label, "step ", result_.steps.size(), " (", printable(word), "): ", error.msg());
      }
    }
    return std::move(result_);
  }

 private:
  // Takes "(a,b)" or "<a,b>" off the end.
  static Words take_list(std::string_view& text, char opening, char closing) {
    const std::size_t start = text.find(opening);
    if (start == std::string_view::npos) {
      return {};
    }
    TORCH_CHECK(text.back() == closing, "it lacks a closing parenthesis");
    const Words words = split(text.substr(start + 1, text.size() - start - 2), ',');
    text = text.substr(0, start);
    return words;
  }

  static std::uint8_t index_in(std::string_view word, std::size_t end) {
    const double index = parse_number(word.substr(std::min<std::size_t>(1, word.size())));
    TORCH_CHECK(index >= 0 && index < static_cast<double>(end), "'", printable(word), "' is out of range");
    return static_cast<std::uint8_t>(index);
  }

  Step named(std::string_view name, const Words& arguments) {
    if (const Binary* binary = find_binary(name)) {
      return Step{.kind = Step::kBinary, .binary = binary};
    }
    if (const Function* function = find_function(name)) {
      return with_parameters(*function, arguments);
    }
    if (is_formula_ && (name == "float16" || name == "bfloat16")) {
      return Step{.kind = Step::kRound, .type = name == "float16" ? kFloat16 : kBFloat16};
    }
    TORCH_CHECK(name == "where" || (name == "sum" && !is_formula_), "there is no such step");
    expect_arguments(arguments, name == "sum" ? 2 : 0);
    return name == "sum"
               ? Step{.kind = Step::kSum, .arguments = {parse_number(arguments[0]), parse_number(arguments[1])}}
               : Step{.kind = Step::kWhere};
  }

  Step with_parameters(const Function& function, const Words& arguments) {
    expect_arguments(arguments, parameter_count(function));
    if (is_formula_ && function.traits.parameters[0].choices[0] == nullptr) {
      for (std::size_t argument = 0; argument < arguments.size(); ++argument) {
        add_variable(argument, arguments[argument]);
      }
      return Step{.kind = Step::kFunction, .function = &function};
    }
    c10::SmallVector<c10::IValue, kMaxParameters> values;
    for (const std::string_view word : arguments) {
      const bool is_choice = function.traits.parameters[values.size()].choices[0] != nullptr;
      values.push_back(is_choice ? c10::IValue(printable(word)) : c10::IValue(parse_number(word)));
    }
    return parse_parameters(function, values, "");
  }

  void add_variable(std::size_t argument, std::string_view word) {
    TORCH_CHECK(word.starts_with('n') && argument < kMaxParameters, "'", printable(word), "' cannot stand there");
    result_.variables.push_back({result_.steps.size(), argument, index_in(word, UINT8_MAX)});
  }

  static std::size_t source_count(const Step& step) {
    return step.kind == Step::kWhere ? 3 : 1 + (step.kind == Step::kBinary || step.kind == Step::kSum ? 1 : 0);
  }

  // Its streams are numbered later.
  Step step_of_chain(std::string_view text) {
    const Words arguments = take_list(text, '(', ')');
    Step step = named(text, arguments);
    std::fill_n(step.sources + 1, source_count(step) - 1, Source{Source::kStream});
    if (step.kind == Step::kBinary && !arguments.empty()) {
      expect_arguments(arguments, 1);
      step.arguments[0] = parse_number(arguments[0]);
      step.sources[1] = {Source::kNumber, 0};
    }
    return step;
  }

  Step step_of_formula(std::string_view text) {
    const Words sources = take_list(text, '<', '>');
    const Words arguments = take_list(text, '(', ')');
    const bool is_in_place = text.ends_with('_');
    Step step = named(text.substr(0, text.size() - (is_in_place ? 1 : 0)), arguments);
    step.is_in_place = is_in_place;
    expect_arguments(sources, source_count(step));
    auto numbers = static_cast<std::uint8_t>(arguments.size());
    std::ranges::transform(sources, step.sources, [&](std::string_view word) -> Source {
      if (word.starts_with('s')) {
        return {Source::kStep, index_in(word, result_.steps.size())};
      }
      if (word.starts_with('t') || word.starts_with('c')) {
        const std::uint8_t tensor = index_in(word, kMostSteps);
        result_.tensor_count = std::max<std::size_t>(result_.tensor_count, tensor + 1);
        return {Source::kStream, static_cast<std::uint8_t>(tensor + 1), word.starts_with('c')};
      }
      add_variable(numbers, word);
      return {Source::kNumber, numbers++};
    });
    return step;
  }

  bool is_formula_;
  Parsed result_;
};

// Parsing would take longer than all the rest of a small call.
const Parsed& parsed(const std::string& text, bool is_formula, Label label) {
  constexpr std::size_t kMostKept = 256;
  thread_local std::unordered_map<std::string, Parsed> caches[2];
  auto& cache = caches[is_formula ? 1 : 0];
  if (const auto found = cache.find(text); found != cache.end()) {
    return found->second;
  }
  if (cache.size() == kMostKept) {
    cache.clear();
  }
  return cache.emplace(text, Parser(is_formula).parse(text, label)).first->second;
}

}  // namespace

Steps parse_chain(const std::string& text, Label label, std::uint8_t first_operand) {
  Steps steps = parsed(text, /*is_formula=*/false, label).steps;
  std::uint8_t next = first_operand;
  for (const bool is_sum : {false, true}) {
    for (Step& step : steps) {
      for (Source& source : step.sources) {
        if (source.kind == Source::kStream && (step.kind == Step::kSum) == is_sum) {
          source.index = is_sum ? next : next++;
        }
      }
    }
  }
  return steps;
}

Steps parse_formula(const std::string& text, std::size_t tensor_count, Arguments numbers, Label label) {
  const Parsed& formula = parsed(text, /*is_formula=*/true, label);
  TORCH_CHECK(!formula.steps.empty() && formula.tensor_count == tensor_count, label, "the formula has ",
              formula.steps.size(), " steps and takes ", formula.tensor_count, " tensors, but got ", tensor_count);
  Steps steps = formula.steps;
  for (const auto& [step, argument, number] : formula.variables) {
    TORCH_CHECK(number < numbers.size(), label, "the formula needs more than ", numbers.size(), " numbers");
    steps[step].arguments[argument] = numbers[number].toDouble();
  }
  for (const Step& step : steps) {
    if (step.function != nullptr) {
      const bool has_nan = std::isnan(step.arguments[0]) || std::isnan(step.arguments[1]);
      const char* objection = has_nan ? "a parameter is nan" : step.function->objection(step.params());
      TORCH_CHECK(objection == nullptr, label, step.function->traits.name, ": ", objection);
    }
  }
  return steps;
}

std::string describe_step(std::size_t index, const Step& step) {
  const char* name = step.kind == Step::kWhere ? "where" : "sum";
  if (step.function != nullptr || step.binary != nullptr) {
    name = step.function != nullptr ? step.function->traits.name : step.binary->name;
  }
  return "step " + std::to_string(index) + " (" + name + ")";
}

}  // namespace act
