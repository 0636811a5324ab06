// Tests the kernels of whole rows against float64, between guard pages.
#include "rows_test.h"

#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "kernels/api/rows.h"
#include "kernels/runtime/isa.h"
#include "support.h"

namespace act::test {
namespace {

using Numbers = std::vector<double>;
using Memory = std::vector<std::byte>;

constexpr std::size_t kLongest = 70'001;
constexpr double kEps = 1e-70;
constexpr float kInputScale = 0.0625f;
constexpr std::int32_t kZeroPoint = 3;

Numbers log_softmax(Numbers x) {
  const double peak = *std::max_element(x.begin(), x.end());
  double total = 0;
  for (const double value : x) {
    total += std::exp(value - peak);
  }
  std::transform(x.begin(), x.end(), x.begin(), [&, log = std::log(total)](double v) { return v - peak - log; });
  return x;
}

Numbers softmax_of(Numbers x, double scale) {
  std::transform(x.begin(), x.end(), x.begin(), [&](double v) { return v * scale; });
  x = log_softmax(x);
  std::transform(x.begin(), x.end(), x.begin(), [](double v) { return std::exp(v); });
  return x;
}

Numbers softmax_of_codes(Numbers x) {
  x = softmax_of(x, kInputScale);
  std::transform(x.begin(), x.end(), x.begin(), [](double p) { return std::min(p * 256 + kZeroPoint, 255.0); });
  return x;
}

float weight_at(std::size_t i) { return 0.3f + static_cast<float>(i % 37); }

Numbers rms_norm(Numbers x) {
  double total = 0;
  for (const double value : x) {
    total += value * value;
  }
  const double root = std::sqrt(total / static_cast<double>(x.size()) + kEps);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = x[i] / root * weight_at(i);
  }
  return x;
}

Numbers layer_norm(Numbers x) {
  const double mean = std::reduce(x.begin(), x.end()) / static_cast<double>(x.size());
  std::transform(x.begin(), x.end(), x.begin(), [&](double v) { return v - mean; });
  return rms_norm(x);
}

struct Case {
  std::string name;
  RowKernel kernel;
  Type in;
  Type out;
  Numbers (*exact)(Numbers);
  double bound;  // in ULP, or in codes
  double allowance = 0;
};

std::vector<Case> cases() {
  std::vector<Case> all;
  for (const Type type : {kFloat32, kFloat16, kBFloat16}) {
    const auto of = [&](const char* name) { return *row_kernel(name, type); };
    const auto bound = [&](double in_float32) { return type == kFloat32 ? in_float32 : kFormats[type].bound; };
    all.push_back(
        {"softmax", of("softmax"), type, type, [](Numbers x) { return softmax_of(std::move(x), 1); }, bound(8)});
    all.push_back(
        {"softmin", of("softmin"), type, type, [](Numbers x) { return softmax_of(std::move(x), -1); }, bound(8)});
    all.push_back({"log_softmax", of("log_softmax"), type, type, log_softmax, bound(4), 5e-7});
    all.push_back({"rms_norm", of("rms_norm"), type, type, rms_norm, bound(6)});
    all.push_back({"layer_norm", of("layer_norm"), type, type, layer_norm, bound(4), 1e-9});
  }
  for (const Type type : {kUInt8, kInt8}) {
    all.push_back({"softmax", kernels().rows->softmax_of_codes[type - kUInt8], type, kUInt8, softmax_of_codes, 0.51});
  }
  return all;
}

// Its kind changes with the seed: narrow, wide, far from zero, huge, tiny, masked, or spoilt by one value.
Memory random_row(Type type, std::size_t length, unsigned seed) {
  constexpr float kSpreads[] = {2, 30, 3, 1e30f, 1e-30f, 5, 1, 1e-40f, 1, 4, 1};
  constexpr float kCenters[] = {0, 0, -1000, 0, 0, 250, 0, 0, 0, -90, 0};
  constexpr float kOdd[] = {0, 0, 0, 0, 0, 0, -INFINITY, 0, NAN, 0, INFINITY};
  const std::size_t kind = seed % std::size(kSpreads);
  std::minstd_rand random(seed + 1);
  Memory row(length * size_of(type));
  if (!is_float(type)) {
    std::generate(row.begin(), row.end(), [&] { return static_cast<std::byte>(random()); });
    return row;
  }
  std::uniform_real_distribution<float> uniform(-2, 2);
  std::vector<float> values(length);
  std::generate(values.begin(), values.end(), [&] { return kCenters[kind] + (kSpreads[kind] * uniform(random)); });
  if (kOdd[kind] != 0) {
    values[random() % length] = kOdd[kind];
  }
  run_flat(kernels().floats[type]->narrow, {}, length, row.data(), values.data());
  return row;
}

struct Placement {
  Direction direction;
  std::size_t gap = 0;  // in elements, between the lines of the block
  bool at_end = true;
  bool in_place = false;
  Share share = nullptr;
  float* terms = nullptr;
};

// The results for `rows`, which lie against a guard page, as do the weights and the output.
std::vector<Memory> run(const Case& test, std::span<const Memory> rows, const Placement& placement) {
  static const GuardedPage pages[] = {GuardedPage(1 << 21), GuardedPage(1 << 21), GuardedPage(1 << 21)};
  const std::size_t size = size_of(test.in);
  const std::size_t length = rows[0].size() / size;
  const bool is_along = placement.direction == kAlong;
  const std::size_t lines = is_along ? rows.size() : length;
  const std::size_t columns = is_along ? length : rows.size();
  const std::size_t stride = (columns + placement.gap) * size;
  const std::size_t bytes = ((lines - 1) * stride) + (columns * size);
  const std::size_t row_step = is_along ? stride : size;
  const std::size_t element_step = is_along ? size : stride;
  const auto copy_row = [=](std::byte* to, std::size_t to_step, const std::byte* from, std::size_t from_step) {
    for (std::size_t i = 0; i < length; ++i) {
      copy_element(to + (i * to_step), from + (i * from_step), size);
    }
  };

  constexpr std::byte kUntouched{0x7f};
  std::byte* in = pages[0].against_guard(placement.at_end, bytes);
  std::byte* out = placement.in_place ? in : pages[1].against_guard(placement.at_end, bytes);
  auto* weight = reinterpret_cast<float*>(pages[2].against_guard(placement.at_end, length * sizeof(float)));
  std::fill_n(in, bytes, kUntouched);
  std::fill_n(out, bytes, kUntouched);
  for (std::size_t i = 0; i < length; ++i) {
    weight[i] = weight_at(i);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    copy_row(in + (row * row_step), element_step, rows[row].data(), size);
  }
  const Stream streams[] = {{out, static_cast<std::ptrdiff_t>(stride)}, {in, static_cast<std::ptrdiff_t>(stride)}};
  const float* operands[] = {weight, nullptr};
  test.kernel.run[placement.direction](
      {lines, columns, streams},
      {placement.share, placement.terms, operands, kEps, kInputScale, {256, kZeroPoint, {0, 255}}});

  std::vector<Memory> results(rows.size(), Memory(length * size));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    copy_row(results[row].data(), size, out + (row * row_step), element_step);
  }
  for (std::size_t line = 1; line < lines; ++line) {
    const std::span gap(out + (line * stride) - (placement.gap * size), placement.gap * size);
    if (std::ranges::count(gap, kUntouched) != std::ssize(gap)) {
      expect(false, test.name + " wrote between rows of " + std::to_string(length));
      break;
    }
  }
  return results;
}

Numbers numbers_in(const Memory& row, Type type) {
  Numbers numbers(row.size() / size_of(type));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = number_at(row.data(), type, i);
  }
  return numbers;
}

double worst_error(const Case& test, const Numbers& truth, const Memory& result) {
  double worst = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const double value = number_at(result.data(), test.out, i);
    worst = std::max(
        worst, is_float(test.out) ? ulp_error(value, truth[i], test.out, test.allowance) : std::abs(value - truth[i]));
  }
  return worst;
}

// Any NaN matches any other.
bool same_bits(const Memory& a, const Memory& b, Type type) {
  const auto same = [](double x, double y) {
    return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y) || (std::isnan(x) && std::isnan(y));
  };
  if (a == b) {
    return true;
  }
  const Numbers first = numbers_in(a, type);
  return std::equal(first.begin(), first.end(), numbers_in(b, type).begin(), same);
}

void share_backwards(std::size_t parts, Work work, const void* context) {
  for (std::size_t end = parts; end > 0; --end) {
    work(context, end - 1, end);
  }
}

// Past two rounds of the widest unrolled loop, and on both sides of each change of method.
std::vector<std::size_t> lengths() {
  std::vector<std::size_t> all = {191,  192,  193,  256,  257,  512,    513,     1024,
                                  1025, 2048, 2049, 8192, 8193, 16'384, kLongest};
  for (std::size_t length = 1; length <= 131; ++length) {
    all.push_back(length);
  }
  return all;
}

std::size_t row_count(std::size_t length) {
  if (length > 600) {
    return length > 9000 ? 1 : 3;
  }
  // More than the widest group, where a row may spill into the next.
  return length < 35 ? 35 + length : 1 + (length % 13);
}

void check_case(const Case& test) {
  const std::string what = test.name + " on type " + std::to_string(test.in);
  double worst = 0;
  bool agree = true;
  for (const std::size_t length : lengths()) {
    std::vector<Memory> rows;
    std::vector<Numbers> truths;
    std::vector<float> terms(length);
    for (std::size_t row = 0; row < row_count(length); ++row) {
      rows.push_back(random_row(test.in, length, (length / 3 * 11) + row));
      truths.push_back(test.exact(numbers_in(rows.back(), test.in)));
    }
    for (const Direction direction : {kAlong, kDown}) {
      const std::vector<Memory> results = run(test, rows, {direction});
      for (std::size_t row = 0; row < rows.size(); ++row) {
        worst = std::max(worst, worst_error(test, truths[row], results[row]));
      }
      // See Note [The bits of a row].
      const auto compare = [&](std::size_t first, const Placement& placement) {
        const std::vector<Memory> others = run(test, std::span(rows).subspan(first), placement);
        for (std::size_t row = 0; row < others.size(); ++row) {
          agree &= same_bits(others[row], results[first + row], test.out);
        }
      };
      compare(0, {.direction = direction, .in_place = true, .share = share_backwards, .terms = terms.data()});
      compare(rows.size() / 2, {.direction = direction, .gap = 3, .at_end = false});
    }
  }
  expect(worst <= test.bound, what + " is " + std::to_string(worst) + " off");
  expect(agree, "the bits of " + what + " depend on where a row lies");
}

}  // namespace

void check_rows() {
  for (const Case& test : cases()) {
    check_case(test);
  }
}

}  // namespace act::test
