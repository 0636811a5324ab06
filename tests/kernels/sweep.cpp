// Tries all 2^32 float32 inputs of every function against its float64 definition. Prints the worst
// error in ULP and its input, as lines for tests/worst_inputs.txt, and fails if one is over the bound.
//
//   sweep [function or instruction set...]
//
// Without names it takes every function, and every native instruction set of this CPU. With AVX2 alone,
// `avx512` stands for its formulas on emulated primitives: see emulated_avx512.h.
#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kernels/runtime/catalog.h"
#include "kernels/runtime/isa.h"
#include "support.h"

namespace act::test {
namespace {

constexpr std::size_t kChunk = 2048;
constexpr std::uint64_t kChunkCount = (std::uint64_t{1} << 32) / kChunk;

struct Case {
  Unary unary;
  std::string name;  // as a chain spells it
};

Case make_case(const Function& function, const std::vector<const char*>& words) {
  std::string name = function.traits.name;
  double values[kMaxParameters] = {};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const char* second_choice = function.traits.parameters[i].choices[1];
    values[i] = second_choice != nullptr ? static_cast<double>(words[i] == second_choice) : std::stod(words[i]);
    values[i] = function.traits.rounds_parameters ? static_cast<float>(values[i]) : values[i];
    name.append(i == 0 ? "(" : ",").append(words[i]).append(i + 1 == words.size() ? ")" : "");
  }
  return {{&function, {values[0], values[1]}}, name};
}

// The default parameters, and others where a function has a second formula for those.
std::vector<Case> cases_of(const Function& function) {
  const std::string_view name = function.traits.name;
  const auto& [first, second] = function.traits.parameters;
  if (first.choices[0] != nullptr) {
    return {make_case(function, {first.choices[0]}), make_case(function, {first.choices[1]})};
  }
  // At their defaults these two are silu and elu.
  if (name == "swish" || name == "celu") {
    return {make_case(function, {"0.7"})};
  }
  if (name == "pow") {
    return {make_case(function, {"0.7"}), make_case(function, {"-63.9"}), make_case(function, {"3"}),
            make_case(function, {"-2"})};
  }
  std::vector<const char*> defaults;
  for (const Parameter& parameter : {first, second}) {
    if (parameter.name != nullptr) {
      defaults.push_back(parameter.default_value != nullptr ? parameter.default_value : "0.5");
    }
  }
  std::vector cases = {make_case(function, defaults)};
  if (name == "softplus" || name == "elu") {
    defaults.front() = "0.7";
    cases.push_back(make_case(function, defaults));
  }
  return cases;
}

struct Worst {
  double error = 0;
  float input = 0;
};

class Chunk {
 public:
  Chunk(const Unary& unary, std::uint64_t number) : unary_(unary) {
    for (std::size_t i = 0; i < kChunk; ++i) {
      inputs_[i] = std::bit_cast<float>(static_cast<std::uint32_t>((number * kChunk) + i));
      truths_[i] = unary.exact(inputs_[i]);
    }
  }

  void check(const Isa& isa, Worst& worst) const {
    const Traits& traits = unary_.function->traits;
    const double allowance = std::string_view(traits.name) == "gelu" ? 2e-8 : 0;
    const float low = traits.output_range == OutputRange::kZeroToOne ? 0 : -1;
    std::array<float, kChunk> results;
    run_flat(isa.kernels.floats[kFloat32]->functions[unary_.function->index].forward, unary_.params, kChunk,
             results.data(), inputs_.data());
    for (std::size_t i = 0; i < kChunk; ++i) {
      const bool leaves_range = traits.output_range != OutputRange::kAny && (results[i] < low || results[i] > 1);
      if (!leaves_range && is_surely_within(worst.error, results[i], truths_[i])) {
        continue;
      }
      const double error =
          leaves_range ? kInfinity : ulp_error(results[i], truths_[i], kFloat32, inputs_[i] < -1 ? allowance : 0);
      if (error > worst.error) {
        worst = {error, inputs_[i]};
      }
    }
  }

 private:
  // Spares almost every input the full measure.
  static bool is_surely_within(double ulps, float result, double truth) {
    const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(truth) & (std::uint64_t{0x7ff} << 52));
    const double distance = std::abs(result - truth);
    return (distance <= ulps * 0x1p-23 * std::max(binade, 0x1p-126) && binade < 0x1p128) ||
           (std::isinf(result) && result == static_cast<float>(truth));
  }

  Unary unary_;
  std::array<float, kChunk> inputs_;
  std::array<double, kChunk> truths_;
};

std::vector<Worst> sweep(const Case& one, const std::vector<const Isa*>& isas) {
  const bool shows_progress = isatty(STDERR_FILENO) != 0;
  std::vector<Worst> overall(isas.size());
  std::mutex mutex;
  std::atomic<std::uint64_t> next = 0;
  const auto work = [&] {
    std::vector<Worst> worst(isas.size());
    for (std::uint64_t number = next++; number < kChunkCount; number = next++) {
      const Chunk chunk(one.unary, number);
      for (std::size_t k = 0; k < isas.size(); ++k) {
        chunk.check(*isas[k], worst[k]);
      }
      if (shows_progress && number % (kChunkCount / 100) == 0) {
        std::fprintf(stderr, "%s %3d%%\r", one.name.c_str(), static_cast<int>(100 * number / kChunkCount));
      }
    }
    const std::scoped_lock lock(mutex);
    std::ranges::transform(overall, worst, overall.begin(), [](Worst a, Worst b) { return a.error < b.error ? b : a; });
  };
  std::vector<std::thread> threads(std::max(1U, std::thread::hardware_concurrency()));
  std::ranges::generate(threads, [&] { return std::thread(work); });
  std::ranges::for_each(threads, &std::thread::join);
  return overall;
}

// Null where the real one runs, or the emulation does not.
const Isa* stand_in_for_avx512() {
#ifdef __x86_64__
  static constexpr Isa kEmulated = [] {
    Isa isa{};
    isa.name = "avx512";
    isa.kernels.floats[kFloat32] = &emulated_avx512::kFloat32Kernels;
    return isa;
  }();
  if (std::string_view(available_isas().front()->name) == "avx2") {
    return &kEmulated;
  }
#endif
  return nullptr;
}

// Later extensions of an instruction set share its float32 kernels.
std::vector<const Isa*> native_isas() {
  std::vector<const Isa*> isas = available_isas();
  std::erase_if(isas, [is_alone = isas.size() == 1](const Isa* isa) {
    const std::string_view name = isa->name;
    return name != isa->kernels.floats[kFloat32]->isa || (name == "portable" && !is_alone);
  });
  if (const Isa* stand_in = stand_in_for_avx512()) {
    isas.insert(isas.begin(), stand_in);
  }
  return isas;
}

int run(std::span<char*> names) {
  std::vector<const Function*> chosen;
  std::vector<const Isa*> isas;
  for (const char* name : names) {
    if (const Function* function = find_function(name)) {
      chosen.push_back(function);
    } else if (std::string_view(name) == "avx512" && stand_in_for_avx512() != nullptr) {
      isas.push_back(stand_in_for_avx512());
    } else {
      use_isa(name);
      isas.push_back(&active_isa());
    }
  }
  isas = isas.empty() ? native_isas() : isas;
  if (std::ranges::count(isas, stand_in_for_avx512()) != 0) {
    std::fputs("This CPU lacks AVX-512: its formulas run on emulated primitives.\n", stderr);
  }

  bool holds = true;
  for (const Function& function : functions()) {
    if (!chosen.empty() && std::ranges::count(chosen, &function) == 0) {
      continue;
    }
    for (const Case& one : cases_of(function)) {
      const std::vector<Worst> worst = sweep(one, isas);
      for (std::size_t k = 0; k < isas.size(); ++k) {
        std::printf("%-20s %-9s %.3f %.9g\n", one.name.c_str(), isas[k]->name, worst[k].error, worst[k].input);
        holds &= worst[k].error <= kFormats[kFloat32].bound;
      }
      std::fflush(stdout);
    }
  }
  return holds ? 0 : 1;
}

}  // namespace
}  // namespace act::test

int main(int count, char** arguments) {
  try {
    return act::test::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
