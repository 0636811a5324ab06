#include "kernels/runtime/fused.h"

#include <algorithm>
#include <cstring>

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
  explicit Runner(const Unary& unary) : kernels_(*kernels().fused), unary_(unary) {}

  void run(const FusedBlock& block) {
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

 private:
  void run_kernel(const FusedBlock& block) {
    if (block.rows > 0 && block.columns > 0) {
      kernels_.functions[unary_.function->index](block, unary_.params);
    }
  }

  void run_groups(FusedBlock block, std::size_t rows, std::size_t columns) {
    block.rows = rows;
    block.columns = columns;
    run_kernel(block);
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
};

}  // namespace

void run_fused(const Unary& unary, const FusedBlock& block) { Runner(unary).run(block); }

}  // namespace act
