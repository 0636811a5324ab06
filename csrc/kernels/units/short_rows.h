// Rows shorter than a pair would leave most lanes idle. So they are turned into columns and back.
#pragma once

#include "kernels/simd/transpose.h"
#include "kernels/units/row_passes.h"

namespace act::ACT_ISA {

// A run of rows as the float32 columns of a small block.
class TurnedRows {
 public:
  explicit TurnedRows(std::size_t length) : length_(length) {}

  // Holds the rows in whole pairs; zeros fill what is left of them.
  template <class In>
  [[gnu::flatten, gnu::noinline]] void take(Stream in, std::size_t count, const In* limit) {
    count_ = count;
    const std::size_t length = length_ % kPairLanes;
    for (std::size_t first = 0; first < width(); first += kLanes) {
      const auto turn = [&](const auto& row_at) {
        transpose([&](std::size_t row) { return row_at(row).low; },
                  [&](std::size_t i, Vec x) { write(&values_[i][first], x.raw); });
        if (length > kLanes) {
          transpose([&](std::size_t row) { return row_at(row).high; },
                    [&](std::size_t i, Vec x) { write(&values_[kLanes + i][first], x.raw); });
        }
      };
      if (first + kLanes <= count && has_pair(row_of<const In>(in, first + kLanes - 1), limit)) [[likely]] {
        turn([&](std::size_t row) { return load(row_of<const In>(in, first + row)); });
      } else if (first >= count) {
        for (std::size_t i = 0; i < length; ++i) {
          write(&values_[i][first], Floats{});
        }
      } else {
        alignas(Floats) float staged[kLanes][kPairLanes];
        for (std::size_t row = 0; row < kLanes; ++row) {
          store(staged[row],
                first + row < count ? load_some(row_of<const In>(in, first + row), length, limit) : Pair{0.0f, 0.0f});
        }
        turn([&](std::size_t row) { return load(staged[row]); });
      }
    }
  }

  // A row may spill into the next ones, up to `limit`.
  template <class Out>
  [[gnu::flatten, gnu::noinline]] void give(Stream out, const Out* limit) const {
    const std::size_t length = length_ % kPairLanes;
    const std::size_t count = count_;
    for (std::size_t first = 0; first < count; first += kLanes) {
      const auto column = [&](std::size_t i) { return Vec(read<Floats>(&values_[i][first])); };
      Vec highs[kLanes] = {};
      if (length > kLanes) {
        transpose([&](std::size_t i) { return column(kLanes + i); }, [&](std::size_t row, Vec x) { highs[row] = x; });
      }
      if (first + kLanes <= count && has_pair(row_of<Out>(out, first + kLanes - 1), limit)) [[likely]] {
        transpose(column, [&](std::size_t row, Vec x) { store(row_of<Out>(out, first + row), {x, highs[row]}); });
      } else {
        alignas(Floats) Out staged[kLanes][kPairLanes];
        transpose(column, [&](std::size_t row, Vec x) { store(staged[row], {x, highs[row]}); });
        for (std::size_t row = 0; row < kLanes && first + row < count; ++row) {
          copy_short(row_of<Out>(out, first + row), staged[row], length * sizeof(Out));
        }
      }
    }
  }

  // A classifier's one row of logits waits on every step, and transposing is many steps.
  void apply_to_one(RowKernel::Run kernel, const RowParams& params, float* out, const float* in) {
    count_ = 1;
    for (std::size_t i = 0; i < length_; ++i) {
      store(values_[i], {in[i], in[i]});
    }
    apply(kernel, params);
    for (std::size_t i = 0; i < length_; ++i) {
      out[i] = values_[i][0];
    }
  }

  // Runs a kernel down the columns, in place.
  void apply(RowKernel::Run kernel, const RowParams& params) {
    const Stream own = {reinterpret_cast<std::byte*>(values_), sizeof values_[0]};
    const Stream streams[] = {own, own};
    kernel({length_, width(), streams}, params);
  }

 private:
  std::size_t width() const { return (count_ + kPairLanes - 1) / kPairLanes * kPairLanes; }

  std::size_t length_;
  std::size_t count_ = 0;
  alignas(Floats) float values_[kPairLanes][kMostRows];
};

template <class Out, class In>
void short_rows(RowKernel::Run down_float32, const Block& block, const RowParams& params) {
  const Stream out = block.streams[0];
  const Stream in = block.streams[1];
  const bool adjoin = row_of<Out>(out, 1) == row_of<Out>(out, 0) + block.columns;
  TurnedRows rows(block.columns);
  if (std::is_same_v<Out, float> && std::is_same_v<In, float> && block.rows == 1) {
    rows.apply_to_one(down_float32, params, row_of<float>(out, 0), row_of<const float>(in, 0));
    return;
  }
  for (std::size_t first = 0; first < block.rows; first += kMostRows) {
    const std::size_t end = block.rows - first > kMostRows ? first + kMostRows : block.rows;
    rows.take({row_of<std::byte>(in, first), in.row_stride}, end - first, end_of_input<In>(block));
    rows.apply(down_float32, params);
    // Neither into gaps, nor into rows that are yet to be read.
    const std::size_t spill_end = out.data == in.data ? end : block.rows;
    rows.give({row_of<std::byte>(out, first), out.row_stride}, row_of<Out>(out, adjoin ? spill_end : 0));
  }
}

}  // namespace act::ACT_ISA
