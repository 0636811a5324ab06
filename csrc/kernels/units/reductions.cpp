// See ReductionKernels, and Note [One binary, many instruction sets].
#include "kernels/api/kernel_set.h"
#include "kernels/math/moments.h"
#include "kernels/units/loop.h"

namespace act::ACT_ISA {
namespace {

auto larger(auto a, auto b) { return a > b ? a : b; }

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

// Knuth's two-sum.
template <class Number>
void add_to(Number& total, Number& lost, Number x) {
  const Number sum = total + x;
  const Number from_x = sum - total;
  lost = lost + ((total - (sum - from_x)) + (x - from_x));
  total = sum;
}

[[gnu::noinline]] void pad(void* to, std::size_t room, const void* from, std::size_t size) {
  __builtin_memset(to, 0, room);
  __builtin_memcpy(to, from, size);
}

// Of up to a pair of values. Zeros stand for the rest.
template <class T>
void gather(Wide& sums, const T* values, std::size_t count) {
  T padded[kPairLanes];
  if (count < kPairLanes) [[unlikely]] {
    pad(padded, sizeof padded, values, count * sizeof(T));
    values = padded;
  }
  const Wide x = load_wide(values);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) {
    sums.quarters[i] = sums.quarters[i] + x.quarters[i];
  }
}

// A few terms are summed plainly in float64, and those sums are added without loss.
template <class T>
[[gnu::flatten]] void add_up(const Block& block) {
  static_assert(kPairLanes <= kTotalsPadding);
  constexpr std::size_t kFew = std::is_same_v<T, float> ? 256 : 16;
  const Stream totals = block.streams[0];
  const Stream losses = block.streams[1];
  const Stream values = block.streams[2];
  if (totals.is_repeated) {
    for (std::size_t row = 0; row < block.rows; ++row) {
      for (std::size_t i = 0; i < block.columns;) {
        Wide sums = {};
        for (std::size_t turn = 0; turn < kFew && i < block.columns; ++turn, i += kPairLanes) {
          gather(sums, row_of<const T>(values, row) + i, block.columns - i);
        }
        add_to(*row_of<double>(totals, row), *row_of<double>(losses, row), total_of(sums));
      }
    }
    return;
  }
  const std::size_t together = totals.row_stride == 0 ? kFew : 1;
  for (std::size_t first = 0; first < block.rows; first += together) {
    for (std::size_t i = 0; i < block.columns; i += kPairLanes) {
      Wide sums = {};
      for (std::size_t row = first; row < first + together && row < block.rows; ++row) {
        gather(sums, row_of<const T>(values, row) + i, block.columns - i);
      }
      Wide total = load_wide(row_of<double>(totals, first) + i);
      Wide lost = load_wide(row_of<double>(losses, first) + i);
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) {
        add_to(total.quarters[k], lost.quarters[k], sums.quarters[k]);
      }
      store(row_of<double>(totals, first) + i, total);
      store(row_of<double>(losses, first) + i, lost);
    }
  }
}

}  // namespace

extern constinit const ReductionKernels kReductionKernels = {
    .largest_bits = {largest_bits<float>, largest_bits<Float16>, largest_bits<BFloat16>, largest_bits<std::int32_t>},
    .add_up = {add_up<float>, add_up<double>},
};

}  // namespace act::ACT_ISA
