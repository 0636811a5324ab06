// A stage for each function, slope, operation and type. See Note [Stages] and Note [One binary, many instruction sets].
#pragma once

#include "kernels/activations/list.h"
#include "kernels/activations/operations.h"
#include "kernels/math/codes.h"
#include "kernels/math/moments.h"
#include "kernels/units/routine.h"

namespace act::ACT_ISA {

// A long formula gets a loop, since four registers at a time fill the core, and eight would double the code.
template <bool kIsLong, class V>
Group<V> by_halves(Group<V> x, const auto& apply) {
  if constexpr (kIsLong) {
#pragma GCC unroll 1
    for (int half = 0; half < 2; ++half) {
      x = {x.high, apply(x.low, half != 0)};
    }
    return x;
  } else {
    return {apply(x.low, false), apply(x.high, true)};
  }
}

template <class Formula, bool kIsLong>
struct FunctionBody {
  template <class V>
  static Group<V> apply(const Context& context, const Group<V>& group) {
    const auto& formula = context.state<Formula>();
    return by_halves<kIsLong>(group, [&](const Half<V>& x, bool /*is_second*/) {
      if constexpr (HasTail<Formula, V>) {
        if (!formula.template tail<V>().contains_any(x.a, x.b, x.c, x.d)) [[likely]] {
          return each([&](V value) { return formula.usual(value); }, x);
        }
      }
      return each(formula, x);
    });
  }
};

template <class Formula, Saves kSaves>
struct SlopeBody {
  template <class V>
  static Group<V> apply(const Context& context, const Group<V>& group) {
    const auto slope = [&formula = context.state<Formula>()](V saved, V grad) {
      if constexpr (kSaves == Saves::kOutput) {
        return formula.backward_from_output(grad, saved);
      } else {
        return formula.backward(grad, saved);
      }
    };
    return by_halves<true>(group, [&](const Half<V>& x, bool is_second) {
      return each(slope, x, context.source(1).either<V>(context.column, is_second));
    });
  }
};

// A short operation is written out for each choice of numbers and arrays among its sources.
template <class O, std::size_t kRunning>
struct OperationBody {
  static constexpr bool kIsLong = O::kCost > Cost::kMemoryBound;

  template <class V, class... Readers>
  static Group<V> apply(const Context& context, const Group<V>& group, const Readers&... readers) {
    using X = const Half<V>&;
    if constexpr (sizeof...(Readers) == O::kArity) {
      return by_halves<kIsLong>(group, [&](X x, bool is_second) { return each(O(), readers(x, is_second)...); });
    } else if constexpr (sizeof...(Readers) == kRunning) {
      return apply(context, group, readers..., [](X x, bool /*is_second*/) { return x; });
    } else if constexpr (const Place& place = context.source(sizeof...(Readers)); kIsLong) {
      return apply(context, group, readers...,
                   [&](X, bool is_second) { return place.either<V>(context.column, is_second); });
    } else if (place.is_number) {
      return apply(context, group, readers..., [&](X, bool is_second) { return place.number<V>(is_second); });
    } else {
      return apply(context, group, readers...,
                   [&](X, bool is_second) { return place.array<V>(context.column, is_second); });
    }
  }
};

template <class T>
struct DecoderBody {
  static Pair pair_at(const T* from, const Dequantizer& dequantizer) {
    if constexpr (std::is_same_v<T, double>) {
      const Wide x = load_wide(from);
      return {narrowed(x.quarters[0], x.quarters[1]), narrowed(x.quarters[2], x.quarters[3])};
    } else if constexpr (Code<T>) {
      const Pair codes = load(from);
      return {dequantized(codes.low, dequantizer), dequantized(codes.high, dequantizer)};
    } else {
      return load(from);
    }
  }

  template <class V>
  static Group<V> apply(const Context& context, const Group<V>& group) {
    return by_halves<false>(group, [&](const Half<V>& /*x*/, bool is_second) -> Half<V> {
      const T* from = context.source(0).at<T>(context.column, is_second);
      const Pair first = pair_at(from, context.state<Dequantizer>());
      if constexpr (kIsFloat32<V>) {
        const Pair second = pair_at(from + kPairLanes, context.state<Dequantizer>());
        return {first.low, first.high, second.low, second.high};
      } else {
        const Wide x = widened(first);
        return {x.quarters[0], x.quarters[1], x.quarters[2], x.quarters[3]};
      }
    });
  }
};

template <class T>
struct EncoderBody {
  static void store_pair(T* to, Pair x, const Quantizer& quantizer) {
    if constexpr (std::is_same_v<T, double>) {
      store(to, widened(x));
    } else if constexpr (Code<T>) {
      store(to, {Quantize(quantizer)(x.low), Quantize(quantizer)(x.high)});
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      // Rounding could carry a NaN's payload into its sign.
      store(to, {select(x.low == x.low, x.low, kNaN), select(x.high == x.high, x.high, kNaN)});
    } else {
      store(to, x);
    }
  }

  template <class V>
  static Group<V> apply(const Context& context, const Group<V>& group) {
    const Quantizer quantizer = context.state<Quantizer>();
    const Place place = context.source(0);
    return by_halves<false>(group, [&](const Half<V>& x, bool is_second) {
      T* to = place.at<T>(context.column, is_second);
      if constexpr (kIsFloat32<V>) {
        store_pair(to, {x.a, x.b}, quantizer);
        store_pair(to + kPairLanes, {x.c, x.d}, quantizer);
      } else {
        store_pair(to, {narrowed(x.a, x.b), narrowed(x.c, x.d)}, quantizer);
      }
      return x;
    });
  }
};

struct CalloutBody {
  template <class V>
  static Group<V> apply(const Context& context, Group<V> group) {
    context.state<Callout>().call(context.state<Callout>(), &group, 2 * Half<V>::kLength);
    return group;
  }
};

template <class V, class = Activations, class = Operations>
class StageUnit;

template <class V, class... F, class... O>
class StageUnit<V, List<F...>, List<O...>> {
  template <class Function, bool kIsSlope>
  static void prepare(Stage& stage, Params params) {
    with_formula<Function, V>(params, [&]<class Formula>(Formula formula) {
      constexpr Traits kTraits = Function::kTraits;
      constexpr bool kIsLong = kTraits.cost > Cost::kMemoryBound && !std::is_same_v<Formula, Square>;
      stage.code =
          code_of<V, std::conditional_t<kIsSlope, SlopeBody<Formula, kTraits.saves>, FunctionBody<Formula, kIsLong>>>();
      write(stage.state, formula);
    });
  }

  template <class One, std::size_t kRunning = 0>
  static Stage::Code code_for(std::size_t running) {
    if constexpr (kRunning + 1 < One::kArity) {
      if (running > kRunning) {
        return code_for<One, kRunning + 1>(running);
      }
    }
    return code_of<V, OperationBody<One, kRunning>>();
  }

  static Stage::Code operation(std::size_t index, std::size_t running) {
    static constexpr Stage::Code (*kAll[])(std::size_t) = {code_for<O>...};
    return kAll[index](running);
  }

  // In the order of Type. Nothing is encoded as int32.
  template <template <class> class Body, class Last>
  static Stage::Code converter(Type type) {
    static constexpr Stage::Code (*kAll[kTypeCount])() = {code_of<V, Body<float>>,        code_of<V, Body<Float16>>,
                                                          code_of<V, Body<BFloat16>>,     code_of<V, Body<double>>,
                                                          code_of<V, Body<std::uint8_t>>, code_of<V, Body<std::int8_t>>,
                                                          code_of<V, Body<std::int16_t>>, code_of<V, Body<Last>>};
    return kAll[type]();
  }

  static constexpr StageKernels::Prepare kFunctions[] = {prepare<F, false>...};
  static constexpr StageKernels::Prepare kSlopes[] = {prepare<F, true>...};

 public:
  static constexpr StageKernels kKernels = {kFunctions,
                                            kSlopes,
                                            operation,
                                            converter<DecoderBody, std::int32_t>,
                                            converter<EncoderBody, std::int16_t>,
                                            code_of<V, CalloutBody>,
                                            RoutineRun<V>::scratch_bytes,
                                            RoutineRun<V>::run};
};

}  // namespace act::ACT_ISA
