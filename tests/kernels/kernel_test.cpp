// Tests the kernels without torch, so that they can run under an emulator. The reference is each
// function's float64 definition, which the Python tests hold against independent ones.
//
//   kernel_test [instruction set...] [--no-functions] [--no-float64] [--no-programs] [--no-rows] [--no-images]
//   [--no-tables]
//
// With no instruction set named, it tests all that this CPU runs.
#include <cfenv>
#include <cstdio>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.h"
#include "float64_test.h"
#include "images_test.h"
#include "kernels/programs/exact.h"
#include "kernels/programs/table.h"
#include "kernels/runtime/catalog.h"
#include "kernels/runtime/float_mode.h"
#include "kernels/runtime/isa.h"
#include "kernels/runtime/patch.h"
#include "programs_test.h"
#include "rows_test.h"
#include "support.h"

namespace act::test {
namespace {

constexpr Type kFloatTypes[] = {kFloat32, kFloat16, kBFloat16};
constexpr Type kCodeTypes[] = {kUInt8, kInt8, kInt16};
// Of the kernels that have several inputs.
constexpr std::size_t kSampleCount = 2000;

// Every 16-bit pattern; or float32 by bit pattern, densely where the functions bend, and the special values.
Memory inputs(Type type) {
  if (type != kFloat32) {
    std::vector<std::uint16_t> patterns(1 << 16);
    std::iota(patterns.begin(), patterns.end(), 0);
    return memory_of(patterns);
  }
  std::vector<float> values = {0.0f, -0.0f, INFINITY, -INFINITY, NAN, 3.4028235e38f, -3.4028235e38f, 1e-45f};
  for (std::uint64_t bits = 0; bits >> 32 == 0; bits += 214'741) {
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  for (const float reach : {2.0f, 20.0f, 110.0f}) {
    for (int step = -7000; step <= 7000; ++step) {
      values.push_back(reach * static_cast<float>(step) / 7000);
    }
  }
  return memory_of(values);
}

void check_function(const Unary& unary, Type type, const Memory& x) {
  const std::string name = unary.function->traits.name;
  const std::size_t size = size_of(type);
  const Runner run = [&](const Block& block, Params) { evaluate(unary, type, block); };
  Memory y(x.size());
  run_flat(run, {}, x.size() / size, y.data(), x.data());
  double worst = 0;
  double worst_input = 0;
  for (std::size_t i = 0; i < x.size() / size; ++i) {
    const double input = number_at(x.data(), type, i);
    const double result = number_at(y.data(), type, i);
    const double truth = unary.exact(input);
    const bool misses_limit = std::isinf(input) && (truth == 0 || std::abs(truth) == 1) && result != truth;
    const double error =
        misses_limit ? kInfinity : ulp_error(result, truth, type, name == "gelu" && input < -1 ? 2e-8 : 0);
    if (error > worst) {
      worst = error;
      worst_input = input;
    }
  }
  const std::string what = name + " on type " + std::to_string(type);
  expect(worst <= kFormats[type].bound,
         what + " is " + std::to_string(worst) + " ULP off at " + std::to_string(worst_input));
  check_tails(what, run, size, {size});
}

// Numbers of both signs from 2^-6 to 2^4, whose fractions are random in every bit that the type has.
Memory ordinary_values(Type type, unsigned seed) {
  const Format& format = kFormats[type];
  const std::size_t size = size_of(type);
  std::mt19937 random(seed);
  Memory memory(kSampleCount * size);
  for (std::size_t i = 0; i < kSampleCount; ++i) {
    const auto sign = random() % 2 << (8 * size - 1);
    const auto exponent = (format.max_exponent - 6 + random() % 10) << format.fraction_bits;
    const auto bits = sign | exponent | random() % (1U << format.fraction_bits);
    std::memcpy(&memory[i * size], &bits, size);
  }
  return memory;
}

// The right result, and how far float32 arithmetic may be from it before the result is rounded.
struct Truth {
  double value;
  double allowance = 0;
};

// `truth_of` takes an element of each operand. Where it gives NaN, any result passes.
template <class TruthOf, class... Operands>
void check_against(const std::string& what, Kernel kernel, Params params, Type type, const TruthOf& truth_of,
                   const Operands&... operands) {
  Memory results(kSampleCount * size_of(type));
  run_flat(kernel, params, kSampleCount, results.data(), operands.data()...);
  std::size_t right = 0;
  std::size_t known = 0;
  for (std::size_t i = 0; i < kSampleCount; ++i) {
    if (const Truth truth = truth_of(number_at(operands.data(), type, i)...); !std::isnan(truth.value)) {
      ++known;
      right += ulp_error(number_at(results.data(), type, i), truth.value, type, truth.allowance) <= 0.5 ? 1 : 0;
    }
  }
  const std::string where = what + " on type " + std::to_string(type);
  expect(right == known && known > kSampleCount / 3,
         where + " is right at " + std::to_string(right) + " of " + std::to_string(known) + " values");
  check_tails(where, kernel, size_of(type), std::vector(sizeof...(operands), size_of(type)));
}

// factor·f'(x) by a central difference of the definition, or NaN at a kink or a jump.
Truth times_slope(double factor, const Unary& unary, double x) {
  const double step = 1e-5 * std::min(1.0, std::abs(x));
  const double left = (unary.exact(x) - unary.exact(x - step)) / step;
  const double right = (unary.exact(x + step) - unary.exact(x)) / step;
  const double slope = (left + right) / 2;
  const double scale = std::max(1.0, std::abs(slope));
  return {std::abs(left - right) < 1e-3 * scale ? factor * slope : std::nan(""), 1e-6 * scale * std::abs(factor)};
}

void check_backward(const Unary& unary, Type type) {
  const FunctionKernels& kernel = kernels_of(*unary.function, type);
  const std::string name = unary.function->traits.name;
  const Memory xs = ordinary_values(type, 5);
  const Memory grads = ordinary_values(type, 6);
  if (kernel.backward != nullptr) {
    const auto truth = [&](double grad, double x) { return times_slope(grad, unary, x); };
    check_against("the backward of " + name, kernel.backward, unary.params, type, truth, grads, xs);
  }
}

// A 16-bit output is too coarse to tell its x. So the reference is the float32 kernel, which
// check_derivative() holds to the definition, on the same output.
void check_backward_from_output(const Unary& unary, Type type) {
  const FunctionKernels& kernel = kernels_of(*unary.function, type);
  if (type == kFloat32 || kernel.backward_from_output == nullptr) {
    return;
  }
  Memory ys = ordinary_values(type, 5);
  run_flat(kernel.forward, unary.params, kSampleCount, ys.data(), ys.data());
  const auto truth = [&](double grad, double y) {
    const float operands[] = {static_cast<float>(grad), static_cast<float>(y)};
    float result = 0;
    run_flat(kernels_of(*unary.function, kFloat32).backward_from_output, unary.params, 1, &result, operands,
             operands + 1);
    return Truth{result};
  };
  check_against(std::string("the backward from the output of ") + unary.function->traits.name,
                kernel.backward_from_output, unary.params, type, truth, ordinary_values(type, 6), ys);
}

// Against a central difference of the definition, away from kinks and poles.
void check_derivative(const Unary& unary) {
  const FunctionKernels& kernel = kernels().floats[kFloat32]->functions[unary.function->index];
  std::vector<float> x(4000);
  std::generate(x.begin(), x.end(), [step = 0.0f]() mutable { return -19.9993f + (0.01f * step++); });
  std::vector<float> y(x.size());
  std::vector<float> slope(x.size());
  const std::vector<float> ones(x.size(), 1);
  run_flat(kernel.forward, unary.params, x.size(), y.data(), x.data());
  const std::string what = std::string("the derivative of ") + unary.function->traits.name;
  for (const auto& [backward, saved] :
       {std::pair(kernel.backward, x.data()), std::pair(kernel.backward_from_output, y.data())}) {
    if (backward == nullptr) {
      continue;
    }
    run_flat(backward, unary.params, x.size(), slope.data(), ones.data(), saved);
    bool close = true;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double step = 1e-5 * std::min({1.0f, std::abs(x[i]), std::abs(x[i] + 1)});  // the poles are 0 and -1
      const double truth = (unary.exact(x[i] + step) - unary.exact(x[i] - step)) / (2 * step);
      close &= std::isnan(truth) || std::abs(slope[i] - truth) <= 1e-6 * std::max(1.0, std::abs(truth));
    }
    expect(close, what);
    check_tails(what, backward, sizeof(float), {sizeof(float), sizeof(float)});
  }
}

// See Note [Subnormals]. A square root's or a power's own result may be one, so this is for the activations.
void check_no_subnormal_on_the_way(const Unary& unary) {
  const std::string name = unary.function->traits.name;
  constexpr std::string_view kChecked[] = {"sigmoid", "logsigmoid", "silu", "swish", "quick_gelu", "softplus", "mish",
                                           "tanh",    "gelu",       "elu",  "celu",  "selu",       "exp"};
  if (std::ranges::count(kChecked, name) == 0) {
    return;
  }
  std::vector<float> x;
  for (int step = -6400; step < 2400; ++step) {
    for (const float value : {std::exp2(static_cast<float>(step) / 64), -std::exp2(static_cast<float>(step) / 64)}) {
      const double result = std::abs(unary.exact(value));
      if (result > 0x1p-120 || result < 0x1p-180) {
        x.push_back(value);
      }
    }
  }
  std::feclearexcept(FE_UNDERFLOW);
  run_flat(kernels_of(*unary.function, kFloat32).forward, unary.params, x.size(), x.data(), x.data());
  expect(std::fetestexcept(FE_UNDERFLOW) == 0, name + " makes a subnormal on the way to a normal result");
}

// No chord of the definition may be steeper than the function says.
void check_steepest(const Unary& unary) {
  bool holds = true;
  for (const double reach : {0.5, 12.0}) {
    const double step = reach / 200;
    const double most = unary.function->steepest(unary.params, reach);
    for (int i = -200; i < 200 && std::isfinite(most) && !unary.function->jumps(unary.params); ++i) {
      holds &= std::abs(unary.exact((i + 1) * step) - unary.exact(i * step)) <= most * step * 1.0001;
    }
  }
  expect(holds, std::string("the steepest slope of ") + unary.function->traits.name);
}

void check_largest() {
  static const GuardedPage page;
  for (const Type type : {kFloat32, kFloat16, kBFloat16, kInt32}) {
    const auto kernel = kernels().reductions->largest_bits[is_float(type) ? std::size_t{type} : kNarrowTypeCount];
    bool agree = true;
    for (std::size_t count = 0; count < 70; ++count) {
      const Memory values = random_memory(count * size_of(type), count);
      const Stream stream{page.against_guard(/*at_end=*/true, values.size()), 0};
      std::ranges::copy(values, stream.data);
      float largest = 0;
      for (std::size_t i = 0; i < count; ++i) {
        largest = std::max(largest, static_cast<float>(std::abs(number_at(stream.data, type, i))));
      }
      agree &= std::bit_cast<float>(kernel({1, count, &stream})) == largest;
    }
    expect(agree, "the largest magnitude");
  }
}

void check_lookup(std::size_t code_size, std::size_t entry_size) {
  const Memory table = random_memory(entry_size << (8 * code_size), 2, false);
  const Memory codes = random_memory(4096 * code_size, 3, false);
  const Runner run = [&](const Block& block, Params) {
    kernels().tables->lookup[code_size / 2][entry_size / 2](block, table.data());
  };
  Memory result(4096 * entry_size);
  run_flat(run, {}, 4096, result.data(), codes.data());
  bool agree = true;
  for (std::size_t i = 0; i < 4096; ++i) {
    std::size_t index = 0;
    std::memcpy(&index, &codes[i * code_size], code_size);
    agree &= std::memcmp(&result[i * entry_size], &table[index * entry_size], entry_size) == 0;
  }
  const std::string what =
      "the lookup from " + std::to_string(code_size) + " to " + std::to_string(entry_size) + " bytes";
  expect(agree, what);
  check_tails(what, run, entry_size, {code_size});
}

void check_lookup_from_offsets() {
  const Memory tables = random_memory(768, 4, false);
  const std::uint8_t codes[] = {0, 255, 7, 7, 255};
  const std::uint32_t offsets[] = {0, 0, 256, 512, 512};
  std::byte results[5];
  const auto run = [&](const Block& block, Params) {
    look_up_from_offsets(block, reinterpret_cast<const std::uint8_t*>(tables.data()));
  };
  run_flat(run, {}, 5, results, codes, offsets);
  expect(Memory(results, results + 5) == Memory{tables[0], tables[255], tables[263], tables[519], tables[767]},
         "the lookup from offsets");
}

void check_float_mode() {
  const volatile float tiny = 0x1p-30f;
  const auto rounds_upward = [&] {
    const volatile float sum = 1 + tiny;
    return sum > 1;
  };
  std::fesetround(FE_UPWARD);
  bool holds = rounds_upward();
  {
    const DefaultFloatMode ours;
    holds &= !rounds_upward();
    {
      const CallersFloatMode theirs;
      holds &= rounds_upward();
    }
    holds &= !rounds_upward();
  }
  holds &= rounds_upward();
  std::fesetround(FE_TONEAREST);
  expect(holds && FloatMode::get() == FloatMode::kDefault, "the float mode");
}

// The sweep's figures for AVX-512 may come from the emulation.
void check_emulation_of_avx512() {
#ifdef __x86_64__
  if (std::string_view(active_isa().name) != "avx512") {
    return;
  }
  const Memory x = inputs(kFloat32);
  for (const Unary& unary : cases()) {
    const auto result_of = [&](const FloatKernels& floats) {
      std::vector<float> y(x.size() / sizeof(float));
      run_flat(floats.functions[unary.function->index].forward, unary.params, y.size(), y.data(), x.data());
      return y;
    };
    const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    expect(
        std::ranges::equal(result_of(*kernels().floats[kFloat32]), result_of(emulated_avx512::kFloat32Kernels), same),
        std::string("the emulation of ") + unary.function->traits.name);
  }
#endif
}

void check_channel_tables(std::size_t channels, std::size_t plane, std::size_t batch = 3) {
  const std::size_t count = batch * channels * plane;
  const Memory tables = random_memory(256 * channels, 4, false);
  const Memory codes = random_memory(count, 5, false);
  const auto bytes = [](const Memory& memory) { return reinterpret_cast<const std::uint8_t*>(memory.data()); };
  const ChannelTables by_channel{bytes(tables), channels, plane};
  bool holds = true;
  for (std::size_t first = 0; first < count; first += 5 + (count / 50)) {
    const std::size_t end = count - (first % 7 * (count - first) / 7);
    Memory expected = codes;
    for (std::size_t i = first; i < end; ++i) {
      expected[i] = tables[(256 * (i / plane % channels)) + bytes(codes)[i]];
    }
    Memory results = codes;
    by_channel.apply(reinterpret_cast<std::uint8_t*>(results.data()), bytes(results), first, end);
    holds &= results == expected;
  }
  expect(holds, "the tables of " + std::to_string(channels) + " channels in planes of " + std::to_string(plane));
}

void check_unknown_item_size() {
  try {
    copy_patch(3, {}, {}, 0, 0);
    expect(false, "an item of three bytes is refused");
  } catch (const std::invalid_argument&) {
    expect(true, "");
  }
}

// The same on every CPU and instruction set, if all give the same bytes for every code.
std::size_t digest_of_tables() {
  std::string all;
  const Memory codes = inputs(kFloat16);
  for (const Unary& unary : cases()) {
    for (const Type type : kCodeTypes) {
      const double scale = 9.7 / range_of(type).max;
      Graph graph;
      Node step = Node{.kind = Node::kFunction, .function = unary.function}.add_source(graph.add_tensor());
      for (std::size_t k = 0; k < parameter_count(*unary.function); ++k) {
        step.add_source(graph.add_constant(k == 0 ? unary.params.first : unary.params.second));
      }
      graph.results = {graph.add(step)};
      const Encoding encodings[] = {{type, scale, 11, range_of(type)}, {type, scale, 11}};
      const Table table(type, type, [&](const Block& block) { evaluate_exactly({graph, {}, encodings}, block); });
      const Runner run = [&](const Block& block, Params) { table.apply(block); };
      std::string result(type == kInt16 ? codes.size() : 512, 0);
      run_flat(run, {}, result.size() / size_of(type), result.data(), codes.data());
      all += result;
      if (unary.function == find_function("relu6")) {
        check_tails("a clamp", run, size_of(type), {size_of(type)});
      }
    }
  }
  return std::hash<std::string>()(all);
}

void check_functions() {
  for (const Type type : kFloatTypes) {
    const Memory x = inputs(type);
    for (const Unary& unary : cases()) {
      check_function(unary, type, x);
      check_backward(unary, type);
      check_backward_from_output(unary, type);
    }
  }
  for (const Unary& unary : cases()) {
    check_derivative(unary);
    check_steepest(unary);
    check_no_subnormal_on_the_way(unary);
  }
  check_largest();
  check_float_mode();
  check_emulation_of_avx512();
}

void check_tables() {
  for (const std::size_t entry_size : {1, 2, 4}) {
    check_lookup(1, entry_size);
    check_lookup(2, entry_size);
  }
  check_lookup_from_offsets();
  for (const std::size_t channels : {1, 3, 22}) {
    check_channel_tables(channels, 1);
    check_channel_tables(channels, 77);
  }
  check_channel_tables(83, 1, 300);
  check_unknown_item_size();
  std::printf("%s: tables %016zx\n", active_isa().name, digest_of_tables());
}

void check_all_but(const std::vector<std::string>& options) {
  for (const auto& [option, check] : {std::pair("--no-functions", &check_functions),
                                      {"--no-float64", check_float64},
                                      {"--no-programs", check_programs},
                                      {"--no-rows", check_rows},
                                      {"--no-images", check_images},
                                      {"--no-tables", check_tables}}) {
    if (std::ranges::count(options, option) == 0) {
      check();
    }
  }
}

}  // namespace
}  // namespace act::test

int main(int argc, char** argv) try {
  std::printf("chosen: %s\n", act::active_isa().name);
  std::vector<std::string> names;
  std::vector<std::string> options;
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    (argument.starts_with("--no-") ? options : names).emplace_back(argument);
  }
  if (names.empty()) {
    for (const act::Isa* isa : act::available_isas()) {
      names.emplace_back(isa->name);
    }
  }
  for (const std::string& name : names) {
    act::use_isa(name);
    act::test::check_all_but(options);
  }
  const auto [passed, failed] = act::test::tally;
  std::printf("kernels: %d passed, %d failed\n", passed, failed);
  return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::puts(error.what());
  return EXIT_FAILURE;
}
