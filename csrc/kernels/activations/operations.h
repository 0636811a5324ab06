// The steps of a program that are no functions of the catalog. Each has
//
//   operator()(sources...)                 its formula, on vectors and, as its definition, on a double
//   backward(grad, result, sources...)     the gradient of each source, as PyTorch has it at kinks and ties
//
// backward() is only ever run on the nodes of a graph, to which it adds steps. A condition is 1 or 0.
#pragma once

#include <array>

#include "kernels/activations/logistic.h"
#include "kernels/activations/piecewise_linear.h"
#include "kernels/math/pow.h"

namespace act::ACT_ISA {

inline double select(bool condition, double yes, double no) { return condition ? yes : no; }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline double at_least(double x, double bound) { return x < bound ? bound : x; }
inline double at_most(double x, double bound) { return x > bound ? bound : x; }

template <std::size_t kCount>
struct Takes {
  static constexpr std::size_t kArity = kCount;
  static constexpr Cost kCost = Cost::kMemoryBound;
  static constexpr bool kJumps = false;
  static constexpr bool kHasGradient = true;
};

struct Neg : Takes<1> {
  static constexpr auto kName = "neg";
  auto operator()(auto x) const { return -x; }
  static auto backward(auto grad, auto... /*unused*/) { return std::array{-grad}; }
};

struct Reciprocal : Takes<1> {
  static constexpr auto kName = "reciprocal";
  auto operator()(auto x) const { return 1 / x; }
  static auto backward(auto grad, auto y, auto /*x*/) { return std::array{-(y * y * grad)}; }
};

struct Add : Takes<2> {
  static constexpr auto kName = "add";
  auto operator()(auto a, auto b) const { return a + b; }
  static auto backward(auto grad, auto... /*unused*/) { return std::array{grad, grad}; }
};

struct Sub : Takes<2> {
  static constexpr auto kName = "sub";
  auto operator()(auto a, auto b) const { return a - b; }
  static auto backward(auto grad, auto... /*unused*/) { return std::array{grad, -grad}; }
};

struct Mul : Takes<2> {
  static constexpr auto kName = "mul";
  auto operator()(auto a, auto b) const { return a * b; }
  static auto backward(auto grad, auto /*y*/, auto a, auto b) { return std::array{grad * b, grad * a}; }
};

struct Div : Takes<2> {
  static constexpr auto kName = "div";
  auto operator()(auto a, auto b) const { return a / b; }
  static auto backward(auto grad, auto y, auto /*a*/, auto b) { return std::array{grad / b, -(y / b * grad)}; }
};

auto shares_for_the_larger(auto grad, auto a, auto b) {
  const auto share = select(a == b, grad * 0.5, grad);
  return std::array{select(a < b, 0, share), select(a > b, 0, share)};
}

auto shares_for_the_smaller(auto grad, auto a, auto b) {
  const auto [for_a, for_b] = shares_for_the_larger(grad, a, b);
  return std::array{for_b, for_a};
}

// In this and the next four, a NaN on either side gives NaN. gradient.h says what bounds do to a gradient.
struct ClampMin : Takes<2> {
  static constexpr auto kName = "clamp_min";
  auto operator()(auto x, auto low) const { return select(low == low, at_least(x, low), low); }
  static auto backward(auto grad, auto /*y*/, auto x, auto low) {
    if (has_closed_bounds(grad)) {
      return std::array{select(x >= low, grad, 0), select(x < low, grad, 0)};
    }
    return is_number(low) ? std::array{select(x > low, grad, 0), grad} : shares_for_the_larger(grad, x, low);
  }
};

struct ClampMax : Takes<2> {
  static constexpr auto kName = "clamp_max";
  auto operator()(auto x, auto high) const { return select(high == high, at_most(x, high), high); }
  static auto backward(auto grad, auto /*y*/, auto x, auto high) {
    if (has_closed_bounds(grad)) {
      return std::array{select(x <= high, grad, 0), select(x > high, grad, 0)};
    }
    return is_number(high) ? std::array{select(x < high, grad, 0), grad} : shares_for_the_smaller(grad, x, high);
  }
};

struct Clamp : Takes<3> {
  static constexpr auto kName = "clamp";
  auto operator()(auto x, auto low, auto high) const { return ClampMax()(ClampMin()(x, low), high); }
  static auto backward(auto grad, auto /*y*/, auto x, auto low, auto high) {
    if (has_closed_bounds(grad)) {
      return std::array{select((x >= low) * (x <= high), grad, 0), select((x < low) * (low < high), grad, 0),
                        select((x > high) + (high < low), grad, 0)};
    }
    if (is_number(low) || is_number(high)) {
      return std::array{select((x > low) * (x < high), grad, 0), grad, grad};
    }
    const auto half = select(low < high, grad * 0.5, 0);
    const auto inside = select(((x == low) + (x == high)) * (low < high), half, grad);
    return std::array{select((x < low) + (x > high), 0, inside),
                      select((x < low) * (low <= high), grad, select(x == low, half, 0)),
                      select(((x > high) * (low <= high)) + (high < low), grad, select(x == high, half, 0))};
  }
};

struct Max : ClampMin {
  static constexpr auto kName = "max";
  static auto backward(auto grad, auto /*y*/, auto a, auto b) { return shares_for_the_larger(grad, a, b); }
};

struct Min : ClampMax {
  static constexpr auto kName = "min";
  static auto backward(auto grad, auto /*y*/, auto a, auto b) { return shares_for_the_smaller(grad, a, b); }
};

struct Comparison : Takes<2> {
  static constexpr bool kJumps = true;
  static constexpr bool kHasGradient = false;
  template <class T>
  static T one_if(auto condition) {
    return select(condition, T(1.0f), T(0.0f));
  }
};

// clang-format off
struct Eq : Comparison { static constexpr auto kName = "eq"; template <class T> T operator()(T a, T b) const { return one_if<T>(a == b); } };
struct Ne : Comparison { static constexpr auto kName = "ne"; template <class T> T operator()(T a, T b) const { return one_if<T>(a != b); } };
struct Lt : Comparison { static constexpr auto kName = "lt"; template <class T> T operator()(T a, T b) const { return one_if<T>(a < b); } };
struct Le : Comparison { static constexpr auto kName = "le"; template <class T> T operator()(T a, T b) const { return one_if<T>(a <= b); } };
struct Gt : Comparison { static constexpr auto kName = "gt"; template <class T> T operator()(T a, T b) const { return one_if<T>(a > b); } };
struct Ge : Comparison { static constexpr auto kName = "ge"; template <class T> T operator()(T a, T b) const { return one_if<T>(a >= b); } };
// clang-format on

struct Where : Takes<3> {
  static constexpr auto kName = "where";
  auto operator()(auto condition, auto yes, auto no) const { return select(condition != 0, yes, no); }
  static auto backward(auto grad, auto /*y*/, auto condition, auto... /*unused*/) {
    return std::array{grad, select(condition, grad, 0), select(condition, 0, grad)};
  }
};

struct MaskedFill : Takes<3> {
  static constexpr auto kName = "masked_fill";
  auto operator()(auto x, auto mask, auto value) const { return Where()(mask, value, x); }
  static auto backward(auto grad, auto /*y*/, auto /*x*/, auto mask, auto /*value*/) {
    return std::array{select(mask, 0, grad), grad, select(mask, grad, 0)};
  }
};

struct FullLike : Takes<2> {
  static constexpr auto kName = "full_like";
  static constexpr bool kHasGradient = false;
  auto operator()(auto /*x*/, auto value) const { return value; }
};

struct Prelu : Takes<2> {
  static constexpr auto kName = "prelu";
  double operator()(double x, double weight) const {
    return select(x > 0, x, x < 0 && weight == 0 ? -weight : x * weight);
  }
  auto operator()(auto x, auto weight) const { return leak(x, weight); }
  static auto backward(auto grad, auto /*y*/, auto x, auto weight) {
    return std::array{select(x > 0, grad, grad * weight), select(x > 0, 0, grad * x)};
  }
};

// `add` with an alpha.
struct AddScaled : Takes<3> {
  static constexpr auto kName = "add_scaled";
  auto operator()(auto a, auto b, auto alpha) const { return fma(b, alpha, a); }
  static auto backward(auto grad, auto /*y*/, auto /*a*/, auto b, auto alpha) {
    return std::array{grad, grad * alpha, grad * b};
  }
};

struct Addcmul : Takes<4> {
  static constexpr auto kName = "addcmul";
  auto operator()(auto x, auto a, auto b, auto value) const { return fma(value * a, b, x); }
  static auto backward(auto grad, auto /*y*/, auto /*x*/, auto a, auto b, auto value) {
    return std::array{grad, b * value * grad, a * value * grad, a * b * grad};
  }
};

struct Addcdiv : Takes<4> {
  static constexpr auto kName = "addcdiv";
  auto operator()(auto x, auto a, auto b, auto value) const { return x + (value * a / b); }
  static auto backward(auto grad, auto /*y*/, auto /*x*/, auto a, auto b, auto value) {
    return std::array{grad, value / b * grad, -(value * a / (b * b) * grad), a / b * grad};
  }
};

// A BatchNorm's. The mean comes off first, since folding it into the shift would cancel where it is large.
struct Normalize : Takes<4> {
  static constexpr auto kName = "normalize";
  auto operator()(auto x, auto mean, auto scale, auto shift) const { return fma(x - mean, scale, shift); }
  static auto backward(auto grad, auto /*y*/, auto x, auto mean, auto scale, auto /*shift*/) {
    return std::array{grad * scale, -(grad * scale), (x - mean) * grad, grad};
  }
};

// From the nearer end, so that it meets both exactly.
struct Lerp : Takes<3> {
  static constexpr auto kName = "lerp";
  auto operator()(auto start, auto end, auto weight) const {
    const auto is_near_start = weight * weight < 0.25;
    return fma(select(is_near_start, weight, weight - 1), end - start, select(is_near_start, start, end));
  }
  static auto backward(auto grad, auto /*y*/, auto start, auto end, auto weight) {
    return std::array{(1 - weight) * grad, grad * weight, (end - start) * grad};
  }
};

// These few are long formulas. Lanes that they do not cover are rare enough to leave to the definition.
struct Long : Takes<2> {
  static constexpr Cost kCost = Cost::kHeavy;

  template <class O, class V>
  [[gnu::noinline, gnu::cold]] static V with_tail(V a, V b) {
    for (std::size_t lane = 0; lane < sizeof a / sizeof a.raw[0]; ++lane) {
      a.raw[lane] = static_cast<V::Real>(O()(double{a.raw[lane]}, double{b.raw[lane]}));
    }
    return a;
  }

  template <class O, class V>
  static V where_covered(auto is_covered, V result, V a, V b) {
    return any(bit_cast<Mask>(~is_covered)) ? select(is_covered, result, with_tail<O>(a, b)) : result;
  }
};

struct TensorPower : Long {
  static constexpr auto kName = "power";
  double operator()(double x, double p) const { return __builtin_pow(x, p); }
  auto operator()(auto x, auto p) const {
    return where_covered<TensorPower>((abs(x) < kInfinity) & (abs(p) <= kLargestExponent), power(x, p), x, p);
  }
  static auto backward(auto grad, auto y, auto x, auto p) {
    return std::array{select(p == 0, 0, step("power", x, p - 1) * p * grad),
                      select((x == 0) * (p >= 0), 0, step("log", x) * y) * grad};
  }
};

// It has the sign of b. The rest of |a| / |b| is exact, and its rounded quotient is at most 1 too high.
struct Remainder : Long {
  static constexpr auto kName = "remainder";
  static constexpr bool kJumps = true;
  static auto towards(auto rest, auto b) { return select((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest); }
  double operator()(double a, double b) const { return towards(__builtin_fmod(a, b), b); }
  template <class V>
  V operator()(V a, V b) const {
    const V quotient = round_to_even(abs(a) / abs(b));
    const V near = fma(-quotient, abs(b), abs(a));
    const V rest = times_sign(abs(select(near < 0, near + abs(b), near)), a);
    return where_covered<Remainder>((quotient < V::kNoFraction / 2) & (abs(b) < kInfinity), towards(rest, b), a, b);
  }
  static auto backward(auto grad, auto y, auto a, auto b) {
    return std::array{grad, -(step("round", (a - y) / b) * grad)};
  }
};

struct LogAddExp : Long {
  static constexpr auto kName = "logaddexp";
  double operator()(double a, double b) const {
    return a == b ? a + kLn2 : Max()(a, b) + softplus(-__builtin_fabs(a - b));
  }
  template <class V>
  V operator()(V a, V b) const {
    return at_least(a, b) + Softplus::UnitBeta{20}(select(a == b, 0, -abs(a - b)));
  }
  static auto backward(auto grad, auto /*y*/, auto a, auto b) {
    return std::array{step("sigmoid", a - b) * grad, step("sigmoid", b - a) * grad};
  }
};

// To the nearest number of a 16-bit type. Adding a power of two leaves just so many digits.
template <int kDigits, int kLeastExponent>
struct Rounding : Takes<1> {
  static constexpr bool kJumps = true;
  static constexpr double kLargest = kLeastExponent == -14 ? 65504 : 0x1.fep127;

  double operator()(double x) const { return (*this)(Vec64(x)).raw[0]; }
  template <class V>
  V operator()(V x) const {
    constexpr int kDropped = V::kMantissaBits + 1 - kDigits;
    if constexpr (kLeastExponent == 1 - V::kExponentBias) {
      const auto carried = bits(x) + ((1U << (kDropped - 1)) - 1) + (bits(x) >> kDropped & 1);
      return select(x == x, from_bits(carried >> kDropped << kDropped), x);
    } else {
      const V binade = clamp(from_bits(bits(x) & bits(V(kInfinity))), detail::two_to<V>(kLeastExponent), V(kLargest));
      const V shift = binade * detail::two_to<V>(kDropped);
      const V rounded = (abs(x) + shift) - shift;
      return times_sign(select(rounded > kLargest, kInfinity, rounded), x);
    }
  }
  static auto backward(auto grad, auto... /*unused*/) { return std::array{grad}; }
};

struct ToFloat16 : Rounding<11, -14> {
  static constexpr auto kName = "float16";
};

struct ToBFloat16 : Rounding<8, -126> {
  static constexpr auto kName = "bfloat16";
};

using Operations = List<Neg, Reciprocal, Add, Sub, Mul, Div, ClampMin, ClampMax, Clamp, Max, Min, Eq, Ne, Lt, Le, Gt,
                        Ge, Where, MaskedFill, FullLike, Prelu, AddScaled, Addcmul, Addcdiv, Normalize, Lerp,
                        TensorPower, Remainder, LogAddExp, ToFloat16, ToBFloat16>;

}  // namespace act::ACT_ISA
