// The one loop that applies a formula to a block.
#pragma once

#include <type_traits>
#include <utility>

#include "kernels/math/tiny.h"

namespace act::ACT_ISA {

template <class T>
T* row_of(Stream stream, std::size_t row) {
  return reinterpret_cast<T*>(stream.data + (static_cast<std::ptrdiff_t>(row) * stream.row_stride));
}

// Marks a formula so short that memory sets the pace. Prefetching would only slow it.
template <class Formula>
struct MemoryBound : Formula {};

// Such a formula has a quicker form for inputs outside its tail. See Note [Tiny results].
template <class Formula, class V>
concept HasTail = requires(Formula formula) { formula.template tail<V>(); };

namespace detail {

template <class Formula>
inline constexpr bool kPrefetches = true;
template <class Formula>
inline constexpr bool kPrefetches<MemoryBound<Formula>> = false;

// How many elements are loaded or stored at once.
template <class T>
inline constexpr std::size_t kStep = std::is_same_v<T, double> ? kLanes : kPairLanes;

template <class T>
auto load_short(const T* from, std::size_t count) {
  alignas(Floats) T staged[kStep<T>] = {};
  copy_short(staged, from, count * sizeof(T));
  return load(staged);
}

template <class T>
void store_short(T* to, PairOf<VectorFor<T>> x, std::size_t count) {
  alignas(Floats) T staged[kStep<T>];
  store(staged, x);
  copy_short(to, staged, count * sizeof(T));
}

// A long formula fills the core's window, so the core reaches its next loads too late to hide memory.
// Beyond the cache, prefetching gains a tenth or more on Zen 3 and Zen 5, though it loses a fifth on Zen 4.
inline constexpr std::size_t kPrefetchDistance = 512;

template <class T>
void prefetch_two_pairs(const T* from) {
  constexpr std::size_t kCacheLine = 64;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 2 * kStep<T>; i += kCacheLine / sizeof(T)) {
    __builtin_prefetch(from + i);
  }
}

template <class Out>
void apply_to_two_pairs(const auto& formula, Out* out, const auto*... in) {
  const auto apply = [&](auto... x) { return PairOf<VectorFor<Out>>{formula(x.low...), formula(x.high...)}; };
  const auto first = apply(load(in)...);
  const auto second = apply(load(in + kStep<Out>)...);
  store(out, first);
  store(out + kStep<Out>, second);
}

template <class In>
bool meets_tail(const auto& formula, const In* in) {
  const auto first = load(in);
  const auto second = load(in + kStep<In>);
  return formula.template tail<VectorFor<In>>().contains_any(first.low, first.high, second.low, second.high);
}

// Four registers are in flight at once, since a formula is one long chain of dependent steps.
// The ragged end goes through a buffer, so every element gets the same bits.
template <class Formula, class Out, class... In>
void map_row(const Formula& formula, std::size_t count, bool prefetches, Out* out, const In*... in) {
  constexpr std::size_t kWidth = kStep<Out>;
  // Not past the row, since what follows may be another thread's to write.
  const std::size_t prefetch_end = prefetches ? count : 0;
  std::size_t i = 0;
  for (; i + (2 * kWidth) <= count; i += 2 * kWidth) {
    if (const std::size_t ahead = i + kPrefetchDistance; ahead + (2 * kWidth) <= prefetch_end) {
      prefetch_two_pairs(out + ahead);
      (prefetch_two_pairs(in + ahead), ...);
    }
    if constexpr (HasTail<Formula, VectorFor<Out>>) {
      if (!meets_tail(formula, (in + i)...)) [[likely]] {
        apply_to_two_pairs([&](VectorFor<Out> x) { return formula.usual(x); }, out + i, (in + i)...);
        continue;
      }
    }
    apply_to_two_pairs(formula, out + i, (in + i)...);
  }
  const auto apply = [&](auto... x) { return PairOf<VectorFor<Out>>{formula(x.low...), formula(x.high...)}; };
  for (; i < count; i += kWidth) {
    const std::size_t left = count - i;
    const bool whole = left >= kWidth;
    const auto result = apply((whole ? load(in + i) : load_short(in + i, left))...);
    whole ? store(out + i, result) : store_short(out + i, result, left);
  }
}

template <class Out, class... In, class Formula, std::size_t... kInput>
void map_rows(const Block& block, const Formula& formula, std::index_sequence<kInput...> /*inputs*/) {
  const Stream streams[] = {block.streams[0], block.streams[1 + kInput]...};
  const bool prefetches = kPrefetches<Formula> && block.is_beyond_cache;
  for (std::size_t row = 0; row < block.rows; ++row) {
    map_row(formula, block.columns, prefetches, row_of<Out>(streams[0], row),
            row_of<const In>(streams[1 + kInput], row)...);
  }
}

}  // namespace detail

// out = formula(in...) over a block. Flattened, so that the formula's constants stay in registers;
// never inlined, so that kernels which share a formula share its code.
template <class Out, class... In, class Formula>
[[gnu::flatten, gnu::noinline]] void map(const Block& block, Formula formula) {
  detail::map_rows<Out, In...>(block, formula, std::index_sequence_for<In...>());
}

}  // namespace act::ACT_ISA
