// The loop of api/fused.h, once for each function. See Note [One binary, many instruction sets].
//
// Which parts there are, and their types, is asked again for every four registers. Such branches are always predicted,
// and cost far less than the thousands of loops that templates would make.
#include "kernels/api/fused.h"

#include "kernels/activations/list.h"
#include "kernels/math/codes.h"
#include "kernels/units/loop.h"

namespace act::ACT_ISA {
namespace {

constexpr std::size_t kGroup = 2 * kPairLanes;

struct Group {
  Pair first;
  Pair second;
};

Group each(const auto& operation, const auto&... x) {
  return {{operation(x.first.low...), operation(x.first.high...)},
          {operation(x.second.low...), operation(x.second.high...)}};
}

// The same value, to the compiler another one. Where a formula has to spill its input, GCC would otherwise keep that on
// the stack through all the steps before the formula too, which costs GELU up to a quarter of its time.
Vec renamed(Vec x) {
#ifdef __AVX2__
  asm("" : "+v"(x.raw));
#endif
  return x;
}

template <class T>
Group load_group(const std::byte* row, std::size_t column) {
  const T* from = reinterpret_cast<const T*>(row) + column;
  return {load(from), load(from + kPairLanes)};
}

Group broadcast(const std::byte* number) {
  const Vec x = read<float>(number) - Floats{};
  return {{x, x}, {x, x}};
}

template <class T>
void store_group(std::byte* row, std::size_t column, const Group& x) {
  T* to = reinterpret_cast<T*>(row) + column;
  store(to, x.first);
  store(to + kPairLanes, x.second);
}

// The forms of all parts, so that they stay in one register: for each form, a bit for each slot.
using Forms = std::uint64_t;

// It is set in all forms but kAbsent.
constexpr Forms presence_of(std::size_t slot) { return Forms{1} << slot; }
constexpr Forms bit_of(std::size_t slot, Part::Form form) {
  return presence_of(slot) << (form * std::size_t{kSlotCount});
}
constexpr Forms bits_of(std::size_t slot, Part::Form form) {
  return form == Part::kAbsent ? 0 : presence_of(slot) | bit_of(slot, form);
}

// A BatchNorm's rows are often so short, and its function so cheap, that the questions would show. So it has loops of
// its own, as PReLU has, in which the compiler has answered them.
constexpr Forms batch_norm_of(Part::Form x, Part::Form vectors) {
  return bits_of(kX, x) | bits_of(kCenter, vectors) | bits_of(kScale, vectors) | bits_of(kShift, vectors) |
         bits_of(kResult, x);
}
constexpr Forms prelu_of(Part::Form x, Part::Form weight) {
  return bits_of(kX, x) | bits_of(kGate, weight) | bits_of(kResult, x);
}

// Such a loop asks only whether there is a residual, which has the form of x.
consteval Forms residual_of(Forms known) {
  Forms forms = 0;
  for (const Part::Form form : {Part::kFloats, Part::kFloat16s, Part::kBFloat16s}) {
    forms |= (known & bit_of(kX, form)) != 0 ? bits_of(kResidual, form) : 0;
  }
  return forms;
}

Forms forms_of(const FusedBlock& block) {
  Forms forms = 0;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    forms |= bits_of(slot, block.parts[slot].form);
  }
  return forms;
}

constexpr auto kAdd = [](Vec a, Vec b) { return a + b; };
constexpr auto kMultiply = [](Vec a, Vec b) { return a * b; };

// The parts of a block, at one of its rows.
template <Forms kKnown>
class Row {
 public:
  Row(const FusedBlock& block, Forms forms) : block_(block), forms_(forms) {
#pragma GCC unroll 9
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      data_[slot] = block.parts[slot].data;
      strides_[slot] = block.parts[slot].row_stride;
    }
  }

  void advance() {
#pragma GCC unroll 9
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      if (kKnown == 0 || ((kKnown | kMaybe) & presence_of(slot)) != 0) {
        data_[slot] += strides_[slot];
      }
    }
  }

  Group before_function(std::size_t column) {
    if constexpr (kKnown == 0) {
      // Or the compiler would answer every question before the loop, and run out of registers for the answers.
      asm volatile("" : "+r"(forms_));
    }
    Group x = input(column);
    if (has(kCenter)) {
      const auto normalize = [](Vec x, Vec center, Vec scale, Vec shift) { return fma(x - center, scale, shift); };
      x = is(kCenter, Part::kNumber)
              ? each(normalize, x, broadcast(data_[kCenter]), broadcast(data_[kScale]), broadcast(data_[kShift]))
              : each(normalize, x, floats(kCenter, column), floats(kScale, column), floats(kShift, column));
    } else if (has(kScale, kSecondScale, kShift)) {
      x = with<kSecondScale>(with<kScale>(x, column, kMultiply), column, kMultiply);
      x = with<kShift>(x, column, kAdd);
    }
    return each(renamed, with<kResidual>(x, column, kAdd));
  }

  void after_function(Group y, std::size_t column, const auto& gate) const {
    if (has(kGate, kAddend)) {
      y = with<kAddend>(with<kGate>(y, column, gate), column, kAdd);
    }
    if (is(kResult, Part::kFloats)) [[likely]] {
      store_group<float>(data_[kResult], column, y);
    } else if (is(kResult, Part::kBytes)) {
      store_group<std::uint8_t>(data_[kResult], column, each(quantize_, y));
    } else if (is(kResult, Part::kFloat16s)) {
      store_group<Float16>(data_[kResult], column, y);
    } else {
      // Rounding could carry a NaN's payload into its sign.
      store_group<BFloat16>(data_[kResult], column, each([](Vec x) { return select(x == x, x, kNaN); }, y));
    }
  }

  void prefetch(std::size_t column) const {
    if (is(kX, Part::kFloats) && is(kResult, Part::kFloats)) {
      detail::prefetch_two_pairs(reinterpret_cast<const float*>(data_[kX]) + column);
      detail::prefetch_two_pairs(reinterpret_cast<const float*>(data_[kResult]) + column);
    }
  }

 private:
  static constexpr Forms kMaybe = residual_of(kKnown);

  bool has(auto... slots) const {
    return ((kKnown != 0 ? kKnown | (forms_ & kMaybe) : forms_) & (presence_of(slots) | ...)) != 0;
  }
  // Of a part that is there.
  bool is(Slot slot, Part::Form form) const {
    return ((kKnown != 0 ? kKnown | kMaybe : forms_) & bit_of(slot, form)) != 0;
  }
  Group floats(Slot slot, std::size_t column) const { return load_group<float>(data_[slot], column); }

  Group input(std::size_t column) const {
    if (is(kX, Part::kFloats)) [[likely]] {
      return floats(kX, column);
    }
    if (is(kX, Part::kInt32s)) {
      const Group codes = load_group<std::int32_t>(data_[kX], column);
      return codes_are_values_ ? codes : each([&](Vec code) { return dequantized(code, block_.dequantizer); }, codes);
    }
    return with<kX>(Group(), column, [](Vec /*none*/, Vec value) { return value; });
  }

  template <Slot kSlot>
  Group with(const Group& x, std::size_t column, const auto& operation) const {
    if (kSlot != kX && !has(kSlot)) {
      return x;
    }
    if (is(kSlot, Part::kFloats)) [[likely]] {
      return each(operation, x, floats(kSlot, column));
    }
    if (is(kSlot, Part::kNumber)) {
      return each(operation, x, broadcast(data_[kSlot]));
    }
    return each(operation, x,
                is(kSlot, Part::kFloat16s) ? load_group<Float16>(data_[kSlot], column)
                                           : load_group<BFloat16>(data_[kSlot], column));
  }

  const FusedBlock& block_;
  Quantize quantize_{block_.quantizer};
  bool codes_are_values_ = block_.dequantizer.scale == 1 && block_.dequantizer.zero_point == 0;
  std::byte* data_[kSlotCount];
  std::ptrdiff_t strides_[kSlotCount];
  Forms forms_;
};

template <class Formula>
Group apply(const Formula& formula, const Group& x) {
  if constexpr (HasTail<Formula, Vec>) {
    if (!formula.template tail<Vec>().contains_any(x.first.low, x.first.high, x.second.low, x.second.high)) [[likely]] {
      return each([&](Vec value) { return formula.usual(value); }, x);
    }
  }
  return each(formula, x);
}

template <Forms kKnown, class Formula, class Gate = decltype(kMultiply)>
[[gnu::flatten, gnu::noinline]] void map_fused(const FusedBlock& block, Forms forms, Formula formula, Gate gate = {}) {
  Row<kKnown> row(block, forms);
  const std::size_t columns = block.columns;
  const bool prefetches = block.is_beyond_cache;
  for (std::size_t left = block.rows; left > 0; --left, row.advance()) {
    for (std::size_t column = 0; column < columns; column += kGroup) {
      if (prefetches) [[unlikely]] {
        row.prefetch(column + detail::kPrefetchDistance);
      }
      row.after_function(apply(formula, row.before_function(column)), column, gate);
    }
  }
}

// In the first of these loops that fits, or else in the one that asks.
template <Forms kKnown = 0, Forms... kOthers>
void map_in_best(const FusedBlock& block, Forms forms, const auto&... steps) {
  if constexpr (kKnown != 0) {
    if (forms != kKnown && forms != (kKnown | residual_of(kKnown))) {
      return map_in_best<kOthers...>(block, forms, steps...);
    }
  }
  map_fused<kKnown>(block, forms, steps...);
}

template <class F>
void fused(const FusedBlock& block, Params params) {
  using enum Part::Form;
  with_formula<F, Vec>(params, [&](auto formula) {
    if constexpr (F::kTraits.follows_norms) {
      map_in_best<batch_norm_of(kFloats, kNumber), batch_norm_of(kFloats, kFloats), batch_norm_of(kBFloat16s, kNumber),
                  batch_norm_of(kBFloat16s, kFloats), batch_norm_of(kFloat16s, kNumber),
                  batch_norm_of(kFloat16s, kFloats)>(block, forms_of(block), formula);
    } else {
      map_in_best(block, forms_of(block), formula);
    }
  });
}

void fused_prelu(const FusedBlock& block, Params /*params*/) {
  using enum Part::Form;
  map_in_best<prelu_of(kFloats, kNumber), prelu_of(kFloats, kFloats), prelu_of(kBFloat16s, kNumber),
              prelu_of(kBFloat16s, kBFloat16s), prelu_of(kFloat16s, kNumber), prelu_of(kFloat16s, kFloat16s)>(
      block, forms_of(block), Identity(), [](Vec x, Vec weight) { return leak(x, weight); });
}

template <class>
struct Table;

template <class... F>
struct Table<List<F...>> {
  static constexpr FusedKernels::Run kAll[] = {fused<F>...};
};

}  // namespace

extern constinit const FusedKernels kFusedKernels = {kGroup, Table<Activations>::kAll, fused_prelu};

}  // namespace act::ACT_ISA
