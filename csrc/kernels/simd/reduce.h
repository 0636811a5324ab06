// Reductions: within each lane as values arrive, and then across the lanes of many registers at once.
#pragma once

#include <utility>

#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

// The largest value in each lane. A NaN may or may not come through.
struct Maximum {
  static constexpr double kNeutral = -kInfinity;
  Vec largest = kNeutral;

  static Vec combine(Vec a, Vec b) { return at_least(a, b); }
  void add(Vec x) { largest = combine(largest, x); }
  void settle() {}
  Vec value() const { return largest; }

  static Maximum merge(Maximum a, Maximum b) { return {combine(a.largest, b.largest)}; }
  static Maximum zip(auto pick, Maximum a, Maximum b) { return {pick(a.largest, b.largest)}; }
};

// A sum of values that are not negative, which keeps what each addition rounds off.
struct Sum {
  static constexpr double kNeutral = 0;
  Vec rounded = kNeutral;
  Vec lost = 0.0f;

  static Vec combine(Vec a, Vec b) { return a + b; }

  // Exact unless x exceeds the sum so far. That doubles the sum, so only the last such error counts.
  // Unlike in Kahan's method, the next addition waits for just one of these.
  void add(Vec x) {
    const Vec next = rounded + x;
    lost = lost + (x - (next - rounded));
    rounded = next;
  }

  // Must be called every thousand additions or so, before `lost` grows enough to lose digits itself.
  void settle() {
    const Vec carried = finite_loss();
    lost = 0.0f;
    add(carried);
  }

  Vec value() const { return rounded + finite_loss(); }

  // Knuth's two-sum, which gives the same bits in either order.
  static Sum merge(Sum a, Sum b) {
    const Vec both = a.rounded + b.rounded;
    const Vec from_b = both - a.rounded;
    return {both, (a.lost + b.lost) + ((a.rounded - (both - from_b)) + (b.rounded - from_b))};
  }

  static Sum zip(auto pick, Sum a, Sum b) { return {pick(a.rounded, b.rounded), pick(a.lost, b.lost)}; }

 private:
  Vec finite_loss() const { return select(rounded < kInfinity, lost, 0.0f); }
};

namespace detail {

// Halves the lanes of two reductions. Those of `a` end up where a lane's number lacks kBit.
template <std::size_t kBit, class Reduction, std::size_t... kLane>
Reduction merge_halves(Reduction a, Reduction b, std::index_sequence<kLane...> /*lanes*/) {
  const auto own = [](Vec x, Vec y) -> Vec {
    return __builtin_shufflevector(x.raw, y.raw, (kLane & kBit ? kLanes + kLane : kLane)...);
  };
  const auto opposite = [&](Vec x, Vec y) -> Vec {
    const Floats others = own(y, x).raw;
    return __builtin_shufflevector(others, others, (kLane ^ kBit)...);
  };
  return Reduction::merge(Reduction::zip(own, a, b), Reduction::zip(opposite, a, b));
}

template <std::size_t kBit, class Reduction>
Reduction merge_from(const Reduction* each) {
  if constexpr (kBit == kLanes) {
    return *each;
  } else {
    return merge_halves<kBit>(merge_from<2 * kBit>(each), merge_from<2 * kBit>(each + kBit),
                              std::make_index_sequence<kLanes>());
  }
}

}  // namespace detail

// Lane i of the result is the reduction of all lanes of each[i], for kLanes of them. That takes one
// merge for each, where reducing them one by one would take log2(kLanes).
template <class Reduction>
[[gnu::flatten, gnu::noinline]] Vec across_lanes(const Reduction* each) {
  return detail::merge_from<1>(each).value();
}

}  // namespace act::ACT_ISA
