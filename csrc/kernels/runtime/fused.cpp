#include "kernels/runtime/fused.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/runtime/isa.h"
#include "kernels/runtime/patch.h"

namespace act {
namespace {

constexpr std::size_t kBufferLength = 1024;

struct alignas(64) Buffers {
  std::byte of[kSlotCount][kBufferLength * sizeof(float)];
};

constexpr std::ptrdiff_t item_size(const Part& part) {
  return part.form == Part::kFloat16s || part.form == Part::kBFloat16s ? 2 : 4;
}
constexpr bool has_columns(const Part& part) { return part.form > Part::kNumber; }

FusedBlock from(FusedBlock block, std::size_t row, std::size_t column) {
  block.rows -= row;
  block.columns -= column;
  for (Part& part : block.parts) {
    part.data +=
        (static_cast<std::ptrdiff_t>(row) * part.row_stride) + (has_columns(part) ? column * item_size(part) : 0);
  }
  return block;
}

bool all_parts(const FusedBlock& block, const auto& holds) {
  return std::all_of(std::begin(block.parts), std::end(block.parts), holds);
}

bool rows_adjoin(const Part& part, std::size_t columns) {
  return has_columns(part) && part.row_stride == static_cast<std::ptrdiff_t>(columns) * item_size(part);
}

// Into a buffer, in which rows lie end to end, or out of it.
void copy_rows(const Part& part, std::byte* buffer, std::size_t rows, std::size_t columns, bool is_out) {
  const std::ptrdiff_t size = item_size(part);
  const Patch own{part.data, part.row_stride, has_columns(part) ? size : 0};
  const Patch packed{buffer, static_cast<std::ptrdiff_t>(columns) * size, size};
  const std::size_t height = rows_adjoin(part, columns) ? 1 : rows;
  copy_patch(size, is_out ? own : packed, is_out ? packed : own, static_cast<std::int64_t>(height),
             static_cast<std::int64_t>(rows * columns / height));
}

class Runner {
 public:
  Runner(const Unary& unary, Subnormals subnormals)
      : kernels_(*kernels().fused), unary_(unary), watches_(subnormals == Subnormals::kWatch) {}

  bool run(const FusedBlock& block) {
    const auto fits_longer_rows = [&](const Part& part) {
      return part.row_stride == 0 || rows_adjoin(part, block.columns);
    };
    const bool is_short = block.columns < kBufferLength / 4 || block.columns % kernels_.group != 0;
    const bool may_join = block.rows > 1 && is_short && 2 * block.columns <= kBufferLength;
    if (may_join && all_parts(block, fits_longer_rows)) {
      run_joined(block);
    } else {
      run_rows(block);
    }
    return is_good_;
  }

 private:
  void run_kernel(const FusedBlock& block) {
    if (block.rows == 0 || block.columns == 0) {
      return;
    }
    const FusedKernels::Run kernel = kernels_.functions[unary_.function->index];
    if (watches_) {
      is_good_ &= kernels_.run_watching(kernel, block, unary_.params);
    } else {
      kernel(block, unary_.params);
    }
  }

  void run_groups(FusedBlock block, std::size_t rows, std::size_t columns) {
    block.rows = rows;
    block.columns = columns;
    run_kernel(block);
  }

  // Several rows make one, and a value for each column, such as a bias, is repeated to match.
  void run_joined(const FusedBlock& block) {
    const std::size_t period = kernels_.group / std::gcd(kernels_.group, block.columns);
    const std::size_t fitting = kBufferLength / block.columns;
    const std::size_t wanted = std::max(period, fitting / 2 / period * period);
    const std::size_t count = std::min(block.rows, period <= fitting ? wanted : fitting);
    Buffers patterns;
    FusedBlock joined = block;
    joined.rows = block.rows / count;
    joined.columns = block.columns * count;
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      Part& part = joined.parts[slot];
      if (has_columns(part) && part.row_stride == 0) {
        repeat(patterns.of[slot], part.data, block.columns * item_size(part), count);
        part.data = patterns.of[slot];
      }
      part.row_stride *= static_cast<std::ptrdiff_t>(count);
    }
    run_rows(joined);
    FusedBlock rest = from(joined, joined.rows, 0);
    rest.rows = 1;
    rest.columns = block.rows % count * block.columns;
    run_rows(rest);
  }

  static void repeat(std::byte* to, const std::byte* row, std::size_t size, std::size_t count) {
    std::memcpy(to, row, size);
    for (std::size_t done = size; done < size * count; done *= 2) {
      std::memcpy(to + done, to, std::min(done, (size * count) - done));
    }
  }

  void run_rows(const FusedBlock& block) {
    const std::size_t whole = block.columns / kernels_.group * kernels_.group;
    if (whole == block.columns) {
      run_kernel(block);
      return;
    }
    const std::size_t spilling = may_spill(block) ? block.rows - 1 : 0;
    run_groups(block, spilling, whole + kernels_.group);
    const FusedBlock rest = spilling > 0 ? from(block, spilling, 0) : block;
    run_groups(rest, rest.rows, whole);
    run_staged(from(rest, 0, whole));
  }

  // Whether a row's last group may run on into the next row, which then overwrites the excess.
  bool may_spill(const FusedBlock& block) const {
    const Part& result = block.parts[kResult];
    const auto allows = [&](const Part& part) {
      return !has_columns(part) || (rows_adjoin(part, block.columns) && (&part == &result || part.data != result.data));
    };
    return 2 * block.columns >= kernels_.group && all_parts(block, allows);
  }

  // For rows shorter than a group. They go end to end through buffers.
  void run_staged(const FusedBlock& block) {
    Buffers buffers;
    for (std::size_t row = 0, rows = 0; row < block.rows; row += rows) {
      rows = std::min(block.rows - row, kBufferLength / block.columns);
      const std::size_t count = rows * block.columns;
      const std::size_t padded = (count + kernels_.group - 1) / kernels_.group * kernels_.group;
      FusedBlock staged = from(block, row, 0);
      const Part result = staged.parts[kResult];
      for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
        Part& part = staged.parts[slot];
        if (has_columns(part) || (part.form == Part::kNumber && rows > 1)) {
          // What all rows share stays in its buffer.
          if (slot != kResult && (row == 0 || part.row_stride != 0)) {
            copy_rows(part, buffers.of[slot], rows, block.columns, /*is_out=*/false);
            std::memset(buffers.of[slot] + (count * item_size(part)), 0, (padded - count) * item_size(part));
          }
          part = {buffers.of[slot], 0, std::max(part.form, Part::kFloats)};
        }
      }
      run_groups(staged, 1, padded);
      copy_rows(result, buffers.of[kResult], rows, block.columns, /*is_out=*/true);
    }
  }

  const FusedKernels& kernels_;
  const Unary& unary_;
  bool watches_;
  bool is_good_ = true;
};

}  // namespace

bool run_fused(const Unary& unary, const FusedBlock& block, Subnormals subnormals) {
  return Runner(unary, subnormals).run(block);
}

}  // namespace act
