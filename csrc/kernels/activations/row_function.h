// What a function of a whole row is made of.
//
// It is a struct with a kName, whose `apply(rows, params)` makes a few passes over a group of rows:
//
//   rows.maximum()               the largest element of each row
//   rows.sum(term)               the sum of term(x) over each row
//   rows.moments(measured)       stores each row's mean and variance, and returns how many it has stored
//   rows.write(result)           stores result(x, operands...)
//   rows.sum_and_keep(term)      like sum(), and then
//   rows.write_kept(term, f)     stores f(term(x)), if possible without computing the terms again
//
// A formula differs from row to row, so each of those arguments is a function that makes one. It is
// handed `of`, and of(values) is the register that a PerRow holds for the row or rows at hand.
#pragma once

#include "kernels/activations/activation.h"
#include "kernels/api/rows.h"
#include "kernels/simd/reduce.h"

namespace act::ACT_ISA {

// Each pass waits for the one before, so a group of short rows must be this large to keep a core busy.
inline constexpr std::size_t kMostRows = 4 * kPairLanes;

// One number for each row of a group, and any numbers up to the next whole pair.
struct PerRow {
  alignas(Floats) float values[kMostRows];
  std::size_t count;
};

template <class Formula, class... Others>
PerRow for_each_row(Formula formula, const PerRow& each, const Others&... others) {
  PerRow result;
  result.count = each.count;
  for (std::size_t i = 0; i < each.count; i += kPairLanes) {
    const auto apply = [&](auto... x) { return Pair{formula(x.low...), formula(x.high...)}; };
    store(result.values + i, apply(load(each.values + i), load(others.values + i)...));
  }
  return result;
}

inline bool is_all_zero(const PerRow& each) {
  Mask found = {};
  for (std::size_t i = 0; i < each.count; i += kLanes) {
    found |= Vec(read<Floats>(each.values + i)) != 0.0f;
  }
  return !any(found);
}

struct RowFunction {
  // How many of RowParams::operands it takes. If any, it also has kAbsent[], the number that stands for each where it
  // is null.
  static constexpr std::size_t kOperands = 0;
  static constexpr bool kKeepsTerms = false;
  // Whether its terms take longer to compute than to load.
  static constexpr bool kIsHeavy = true;

  // Applied to every element as it is read.
  static Vec input(Vec x) { return x; }
};

}  // namespace act::ACT_ISA
