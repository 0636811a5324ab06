// The eight registers of a stage, and the places that it reads and writes. See Note [Stages].
#pragma once

#include <utility>

#include "kernels/api/stages.h"
#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

// The type in which the calling convention passes a register.
template <class V>
using Passed = std::conditional_t<kIsFloat32<V>, PassedFloats, PassedDoubles>;

template <class V>
struct Half {
  static constexpr std::size_t kWidth = sizeof(V) / sizeof(typename V::Real);
  static constexpr std::size_t kLength = 4 * kWidth;
  V a, b, c, d;
};

template <class V>
using Group = PairOf<Half<V>>;

template <class V>
Half<V> each(const auto& formula, const Half<V>& x, const auto&... others) {
  return {formula(x.a, others.a...), formula(x.b, others.b...), formula(x.c, others.c...), formula(x.d, others.d...)};
}

struct Place {
  std::byte* data;
  std::ptrdiff_t to_second_half;  // in bytes
  std::size_t column_mask;        // all ones in a stream, and else 0
  bool is_number;

  template <class T>
  T* at(std::size_t column, bool is_second) const {
    return reinterpret_cast<T*>(data + (is_second ? to_second_half : 0)) + (column & column_mask);
  }

  template <class V>
  Half<V> number(bool is_second) const {
    const V x = *at<typename V::Real>(0, is_second) - typename V::Lanes{};
    return {x, x, x, x};
  }

  template <class V>
  Half<V> array(std::size_t column, bool is_second) const {
    const auto* from = at<typename V::Real>(column, is_second);
    const PairOf<V> low = load(from);
    const PairOf<V> high = load(from + (2 * Half<V>::kWidth));
    return {low.low, low.high, high.low, high.high};
  }

  template <class V>
  Half<V> either(std::size_t column, bool is_second) const {
    return is_number ? number<V>(is_second) : array<V>(column, is_second);
  }

  template <class V>
  void set(std::size_t column, const Group<V>& x) const {
    const auto set_half = [](V::Real* to, const Half<V>& half) {
      store(to, PairOf<V>{half.a, half.b});
      store(to + (2 * Half<V>::kWidth), PairOf<V>{half.c, half.d});
    };
    // Both addresses come first, since a store could change this place for all the compiler knows.
    auto* first = at<typename V::Real>(column, false);
    auto* second = at<typename V::Real>(column, true);
    set_half(first, x.low);
    set_half(second, x.high);
  }
};

// What the body of a stage is given.
struct Context {
  const Stage& stage;
  const Place* places;
  std::size_t column;

  const Place& source(std::size_t which) const { return places[stage.wiring.sources[which]]; }
  template <class T>
  const T& state() const {
    static_assert(sizeof(T) <= sizeof stage.state);
    return *reinterpret_cast<const T*>(stage.state);
  }
};

template <class V, class R = Passed<V>>
using StageFunction = void (*)(const Stage*, const Place*, std::size_t, R, R, R, R, R, R, R, R);

template <class V>
void call_stage(const Stage* stage, const Place* places, std::size_t column, const Group<V>& x) {
  const auto pass = [](V value) { return bit_cast<Passed<V>>(value.raw); };
  reinterpret_cast<StageFunction<V>>(stage->code)(stage, places, column, pass(x.low.a), pass(x.low.b), pass(x.low.c),
                                                  pass(x.low.d), pass(x.high.a), pass(x.high.b), pass(x.high.c),
                                                  pass(x.high.d));
}

// Body::apply(context, group) gives the next group.
template <class V, class Body, class R = Passed<V>>
[[gnu::flatten]] void stage_of(const Stage* stage, const Place* places, std::size_t column, R r0, R r1, R r2, R r3,
                               R r4, R r5, R r6, R r7) {
  const auto take = [](R passed) -> V { return bit_cast<typename V::Lanes>(passed); };
  Group<V> x = {{take(r0), take(r1), take(r2), take(r3)}, {take(r4), take(r5), take(r6), take(r7)}};
  const Wiring& wiring = stage->wiring;
  if (wiring.load != kNowhere) {
    const Place& from = places[wiring.load];
    if (from.is_number) [[unlikely]] {
      x = {from.number<V>(false), from.number<V>(true)};
    } else {
      x = {from.array<V>(column, false), from.array<V>(column, true)};
    }
  }
  x = Body::apply(Context{*stage, places, column}, x);
  if (wiring.store != kNowhere) {
    places[wiring.store].set<V>(column, x);
  }
  if (!wiring.is_last) {
    call_stage<V>(stage + 1, places, column, x);
  }
}

template <class V, class Body>
Stage::Code code_of() {
  return reinterpret_cast<Stage::Code>(stage_of<V, Body>);
}

}  // namespace act::ACT_ISA
