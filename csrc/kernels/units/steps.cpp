// What chains need besides the functions. See Note [One binary, many instruction sets].
#include "kernels/activations/binaries.h"
#include "kernels/api/kernel_set.h"
#include "kernels/units/loop.h"

namespace act::ACT_ISA {
namespace {

auto larger(auto a, auto b) { return a > b ? a : b; }
auto smaller(auto a, auto b) { return a < b ? a : b; }

template <class B>
void with_operand(const Block& block, Params /*params*/) {
  map<float, float, float>(block, B());
}

template <class B>
void with_constant(const Block& block, Params params) {
  map<float, float>(block, [constant = params.first](Vec x) { return B()(x, Vec(constant)); });
}

template <class>
struct BinaryTable;

template <class... B>
struct BinaryTable<List<B...>> {
  static constexpr BinaryKernels kKernels[] = {{with_operand<B>, with_constant<B>}...};
};

void where(const Block& block, Params /*params*/) {
  map<float, float, float, float>(block,
                                  [](Vec x, Vec condition, Vec other) { return select(condition != 0.0f, x, other); });
}

void sum(const Block& block, Params params) {
  map<float, float, float>(block, [=](Vec x, Vec old) { return fma(old - params.second, params.first, x); });
}

template <class T>
void dequantize(const Block& block, Params params) {
  map<float, T>(block, [=](Vec code) { return (code - params.second) * params.first; });
}

template <class T>
[[gnu::flatten]] std::int32_t largest_bits(const Block& block) {
  Ints found = {};
  const auto note = [&](Pair x) {
    found = larger(found, larger(bit_cast<Ints>(abs(x.low)), bit_cast<Ints>(abs(x.high))));
  };
  for (std::size_t row = 0; row < block.rows; ++row) {
    const T* values = row_of<const T>(block.streams[0], row);
    const std::size_t whole = block.columns - (block.columns % kPairLanes);
    for (std::size_t i = 0; i < whole; i += kPairLanes) {
      note(load(values + i));
    }
    note(detail::load_short(values + whole, block.columns - whole));
  }
  std::int32_t all = 0;
#pragma GCC unroll 16
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    all = larger(all, found[lane]);
  }
  return all;
}

// The shift rounds the exact product, and leaves the code in the low bits. Such floats are in the order of their bits,
// so the rest is integer work, for which cores have more ports. The zero point comes last, since an odd one would send
// ties the other way.
template <class T>
void quantize(const Block& block, const Quantizer& quantizer) {
  const std::int32_t zero_point = quantizer.zero_point;
  const Ints shift = bit_cast<Ints>(Vec(Vec::kRoundingShift));
  const Ints low = shift + (quantizer.range.min - zero_point);
  const Ints high = shift + (quantizer.range.max - zero_point);
  map<T, float>(block, [=, inverse_scale = quantizer.inverse_scale](Vec x) {
    const auto shifted = bit_cast<Ints>(fma(select(x == x, x, 0.0f), inverse_scale, Vec::kRoundingShift));
    return bit_cast<Vec>(smaller(larger(shifted, low), high) + zero_point);
  });
}

}  // namespace

extern constinit const StepKernels kStepKernels = {
    .binaries = BinaryTable<Binaries>::kKernels,
    .where = where,
    .sum = sum,
    .dequantize = {dequantize<std::uint8_t>, dequantize<std::int8_t>, dequantize<std::int16_t>,
                   dequantize<std::int32_t>},
    .quantize = {quantize<std::uint8_t>, quantize<std::uint16_t>},
    .largest_bits = {largest_bits<float>, largest_bits<Float16>, largest_bits<BFloat16>, largest_bits<std::int32_t>},
};

}  // namespace act::ACT_ISA
