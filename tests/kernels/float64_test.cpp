// The float64 kernels against each function's definition in long double: 80 bits on x86, and 128 on Arm.
#include "float64_test.h"

#include <numbers>

#include "cases.h"

#ifdef __x86_64__
// Not every compiler sees glibc's declarations of these.
__float128 quad_log(__float128 x) asm("logf128");
__float128 quad_log1p(__float128 x) asm("log1pf128");
__float128 quad_log2(__float128 x) asm("log2f128");
__float128 quad_log10(__float128 x) asm("log10f128");

// In the place of libm's, which use the x87's logarithm. Bochs gives that only 50 good bits.
extern "C" long double logl(long double x) noexcept { return static_cast<long double>(quad_log(x)); }
extern "C" long double log1pl(long double x) noexcept { return static_cast<long double>(quad_log1p(x)); }
extern "C" long double log2l(long double x) noexcept { return static_cast<long double>(quad_log2(x)); }
extern "C" long double log10l(long double x) noexcept { return static_cast<long double>(quad_log10(x)); }
#endif

namespace act::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

// By bit pattern, where the functions bend, and around each value at which a formula changes its branch.
std::vector<double> inputs() {
  std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::vector<double> magnitudes = {0, kInfinity, std::nan(""), std::numeric_limits<double>::max(), 5e-324};
  for (int i = 0; i < 150; ++i) {
    magnitudes.push_back(std::bit_cast<double>(random() >> 1));
    for (const double reach : {1, 4, 40, 760}) {
      magnitudes.push_back(reach * std::ldexp(static_cast<double>(random() >> 11), -53));
    }
  }
  constexpr double kLn2 = std::numbers::ln2;
  for (const double seam : {0x1p-1022, kLn2 / 4,
                            kLn2 / 2,  std::numbers::sqrt2 / 2,
                            1.0,       std::numbers::sqrt2,
                            2.0,       3.0,
                            8.0,       8.75,
                            20.0,      21.16,
                            38.0,      40.0,
                            705.0,     709.0,
                            745.0,     1024 * kLn2,
                            0x1p52,    0x1p60}) {
    for (int steps = -4; steps <= 4; ++steps) {
      magnitudes.push_back(std::bit_cast<double>(std::bit_cast<std::int64_t>(seam) + steps));
    }
  }
  std::vector<double> values = magnitudes;
  std::ranges::transform(magnitudes, std::back_inserter(values), std::negate());
  return values;
}

double error_of(double result, long double truth, double allowance) {
  if (!std::isfinite(result) || !std::isfinite(truth)) {
    return result == static_cast<double>(truth) || (std::isnan(result) && std::isnan(truth)) ? 0 : kInfinity;
  }
  const long double distance = std::abs(result - truth);
  const int exponent = std::clamp(std::ilogb(truth), -1022, 1023);
  return static_cast<double>(std::ldexp(distance - allowance, 52 - exponent));
}

void check_forward(const Unary& unary, const std::vector<double>& x) {
  const std::string name = unary.function->traits.name;
  const Runner run = [&](const Block& block, Params) { evaluate(unary, kFloat64, block); };
  std::vector<double> y(x.size());
  run_flat(run, {}, x.size(), y.data(), x.data());
  double worst = 0;
  double worst_input = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const long double truth = unary.function->exact_for_float64(x[i], unary.params);
    if (const double error = error_of(y[i], truth, name == "gelu" && x[i] < -1 ? 4e-17 : 0); error > worst) {
      worst = error;
      worst_input = x[i];
    }
  }
  expect(worst <= 4, name + " in float64 is " + std::to_string(worst) + " ULP off at " + std::to_string(worst_input));
  check_tails(name + " in float64", run, sizeof(double), {sizeof(double)});
}

// By a difference of the fourth order.
long double slope_at(const Unary& unary, long double x) {
  const long double step = 1e-4L * std::min({1.0L, std::abs(x), std::abs(x + 1)});  // the poles are 0 and -1
  const auto rise = [&](long double reach) {
    const auto exact = unary.function->exact_for_float64;
    return exact(x + reach, unary.params) - exact(x - reach, unary.params);
  };
  return ((8 * rise(step)) - rise(2 * step)) / (12 * step);
}

// No x is near a kink.
void check_backward(const Unary& unary) {
  const FunctionKernels& kernel = kernels_of(*unary.function, kFloat64);
  std::vector<double> x(128);
  std::ranges::generate(x, [step = 0]() mutable { return -7.97 + (0.125 * step++); });
  std::vector<double> y(x.size());
  run_flat(kernel.forward, unary.params, x.size(), y.data(), x.data());
  const std::vector<double> grads(x.size(), -3);
  const std::string what = std::string("the float64 derivative of ") + unary.function->traits.name;
  for (const auto& [backward, saved] :
       {std::pair(kernel.backward, x.data()), std::pair(kernel.backward_from_output, y.data())}) {
    if (backward == nullptr) {
      continue;
    }
    std::vector<double> results(x.size());
    run_flat(backward, unary.params, x.size(), results.data(), grads.data(), saved);
    bool close = true;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double truth = grads[i] * slope_at(unary, x[i]);
      close &= std::isnan(truth) || std::abs(results[i] - truth) <= 1e-12 * std::max(1.0L, std::abs(truth));
    }
    expect(close, what);
    check_tails(what, backward, sizeof(double), {sizeof(double), sizeof(double)});
  }
}

}  // namespace

void check_float64() {
  const std::vector<double> x = inputs();
  for (const Unary& unary : cases()) {
    check_forward(unary, x);
    check_backward(unary);
  }
}

}  // namespace act::test
