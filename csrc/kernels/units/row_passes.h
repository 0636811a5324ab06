// What the passes along rows and down columns share. row_function.h says what each pass does.
#pragma once

#include "kernels/activations/row_function.h"
#include "kernels/math/moments.h"
#include "kernels/units/loop.h"

namespace act::ACT_ISA {

// How many of a softmax's terms can wait on the stack for their sum.
inline constexpr std::size_t kKeptTerms = 8192;

// Room for values that are all written before they are read.
template <class T, std::size_t kCount>
union Uninitialized {
  T items[kCount];
  Uninitialized() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
};

inline Pair both(const auto& formula, auto... x) { return {formula(x.low...), formula(x.high...)}; }

// A function's operands. A copy of them lets the compiler see that no store changes them.
template <class F, class = std::make_index_sequence<F::kOperands>>
class Operands;

template <class F, std::size_t... kIndex>
class Operands<F, std::index_sequence<kIndex...>> {
 public:
  explicit Operands([[maybe_unused]] const RowParams& params) : all_{params.operands[kIndex]...} {}

  // use(operands...), for the pair that starts at element i of a row.
  Pair along([[maybe_unused]] std::size_t i, const auto& use) const {
    return use((all_[kIndex] != nullptr ? load(all_[kIndex] + i) : twice(F::kAbsent[kIndex]))...);
  }

  // The same for element i of a pair of rows.
  Pair across([[maybe_unused]] std::size_t i, const auto& use) const {
    return use(twice(all_[kIndex] != nullptr ? all_[kIndex][i] : F::kAbsent[kIndex])...);
  }

 private:
  static Pair twice(float number) { return {number, number}; }

  const float* all_[F::kOperands + 1];
};

inline constexpr auto kUnchanged = [](auto /*of*/) { return [](Vec x) { return x; }; };

// What makes outer(inner(x)).
inline auto compose(const auto& outer, const auto& inner) {
  return [&](auto of) { return [f = outer(of), g = inner(of)](Vec x) { return f(g(x)); }; };
}

// Adds each value one step late. Otherwise the additions, which wait for the end of a long formula, fill the
// core's scheduler and keep the next step from starting.
template <class Reduction>
struct Lagging {
  Reduction reduction;
  Vec waiting = Reduction::kNeutral;

  void add(Vec x) {
    reduction.add(waiting);
    waiting = x;
  }
  void settle() { reduction.settle(); }
  Reduction finish() {
    reduction.add(waiting);
    return reduction;
  }
};

// Calls step(i) for i = first, first + kStep, ... while a whole step fits, and lets the reductions
// settle in between. Returns where it stopped.
template <std::size_t kStep>
std::size_t accumulate(std::size_t first, std::size_t end, const auto& step, auto&... reductions) {
  constexpr std::size_t kRun = 1024 * kStep;
  for (std::size_t i = first;;) {
    const std::size_t stop = end - i > kRun ? i + kRun : end;
    for (; i + kStep <= stop; i += kStep) {
      step(i);
    }
    if (stop == end) [[likely]] {
      return i;
    }
    (reductions.settle(), ...);
  }
}

template <class T>
bool has_pair(const T* from, const T* limit) {
  return limit - from >= std::ptrdiff_t{kPairLanes};
}

// The first `count` lanes of a pair. The others are whatever follows, if `limit` shows it to be there.
template <class T>
Pair load_some(const T* from, std::size_t count, const T* limit) {
  return count >= kPairLanes || has_pair(from, limit) ? load(from) : detail::load_short(from, count);
}

// The end of a block's input. No stride is negative.
template <class T>
const T* end_of_input(const Block& block) {
  return row_of<const T>(block.streams[1], block.rows - 1) + block.columns;
}

}  // namespace act::ACT_ISA
