#include "kernels/runtime/patch.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

namespace act {
namespace {

using std::int64_t;

// Squares of 16 bytes a side, which every CPU can turn in registers.
constexpr int64_t kLineBytes = 16;

template <class Value>
Value read(const std::byte* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Each round interleaves the first half of the lines with the second.
template <class Item, std::size_t... kLane>
void transpose_square(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                      std::index_sequence<kLane...> /*lanes*/) {
  using Line [[gnu::vector_size(kLineBytes)]] = Item;
  constexpr std::size_t kSide = sizeof...(kLane);
  Line lines[kSide];
  (std::memcpy(&lines[kLane], from + (kLane * from_stride), kLineBytes), ...);
#pragma GCC unroll 4
  for (std::size_t round = 1; round < kSide; round *= 2) {
    const Line old[] = {lines[kLane]...};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kSide / 2; ++i) {
      const Line a = old[i];
      const Line b = old[i + (kSide / 2)];
      lines[2 * i] = __builtin_shufflevector(a, b, ((kLane / 2) + (kLane % 2 * kSide))...);
      lines[(2 * i) + 1] = __builtin_shufflevector(a, b, ((kSide / 2) + (kLane / 2) + (kLane % 2 * kSide))...);
    }
  }
  (std::memcpy(to + (kLane * to_stride), &lines[kLane], kLineBytes), ...);
}

// From adjacent rows to adjacent columns. The last square on each side overlaps the one before it. Each visit uses up a
// cache line of the source, since lines that lie a power of two apart would not last until the next.
template <class Item>
void transpose_patch(Patch to, Patch from, int64_t rows, int64_t columns) {
  constexpr int64_t kSize = sizeof(Item);
  constexpr int64_t kSide = kLineBytes / kSize;
  constexpr int64_t kBand = 64 / kSize;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t next_column = 0; next_column < columns; next_column += kSide) {
      const int64_t column = std::min(next_column, columns - kSide);
      for (int64_t next_row = band; next_row < std::min(band + kBand, rows); next_row += kSide) {
        const int64_t row = std::min(next_row, rows - kSide);
        transpose_square<Item>(to.data + (row * to.row_stride) + (column * kSize), to.row_stride,
                               from.data + (row * kSize) + (column * from.column_stride), from.column_stride,
                               std::make_index_sequence<kSide>());
      }
    }
  }
}

Patch transposed(Patch patch) { return {patch.data, patch.column_stride, patch.row_stride}; }

template <class Item>
void copy_items(Patch to, Patch from, int64_t rows, int64_t columns) {
  for (; rows > 0; --rows, to.data += to.row_stride, from.data += from.row_stride) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(to.data + (column * to.column_stride), from.data + (column * from.column_stride), sizeof(Item));
    }
  }
}

// Rows whose items adjoin, from rows that do too or that repeat one item. They are moved in the widest chunks that fit,
// and the last overlaps the one before it. A call of memcpy would take longer than a short row.
template <class Item, std::size_t kBytes = kLineBytes>
void copy_in_chunks(Patch to, Patch from, int64_t rows, std::size_t row_bytes) {
  using Chunk [[gnu::vector_size(kBytes)]] = Item;
  if constexpr (kBytes > sizeof(Item)) {
    if (row_bytes < kBytes) {
      copy_in_chunks<Item, kBytes / 2>(to, from, rows, row_bytes);
      return;
    }
  }
  const auto each_chunk = [&](const auto& chunk_at) {
    for (; rows > 0; --rows, to.data += to.row_stride, from.data += from.row_stride) {
      const auto move = [&](std::size_t offset) {
        const Chunk chunk = chunk_at(offset);
        std::memcpy(to.data + offset, &chunk, kBytes);
      };
      for (std::size_t offset = 0; offset + kBytes < row_bytes; offset += kBytes) {
        move(offset);
      }
      move(row_bytes - kBytes);
    }
  };
  if (from.column_stride == 0) {
    each_chunk([&](std::size_t /*offset*/) { return Chunk{} + read<Item>(from.data); });
  } else {
    each_chunk([&](std::size_t offset) { return read<Chunk>(from.data + offset); });
  }
}

template <class Item>
void copy_patch(Patch to, Patch from, int64_t rows, int64_t columns) {
  constexpr int64_t kSize = sizeof(Item);
  if (std::min(rows, columns) * kSize >= kLineBytes) {
    if (to.column_stride == kSize && from.row_stride == kSize && from.column_stride > kSize) {
      transpose_patch<Item>(to, from, rows, columns);
      return;
    }
    if (to.row_stride == kSize && from.column_stride == kSize && to.column_stride > kSize) {
      // NOLINTNEXTLINE(readability-suspicious-call-argument)
      transpose_patch<Item>(transposed(to), transposed(from), columns, rows);
      return;
    }
  }
  const bool adjoin = to.column_stride == kSize && from.column_stride == kSize;
  if (adjoin && columns * kSize > 16 * kLineBytes) {
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(to.data + (row * to.row_stride), from.data + (row * from.row_stride), columns * kSize);
    }
  } else if (columns > 0 && (adjoin || (to.column_stride == kSize && from.column_stride == 0))) {
    copy_in_chunks<Item>(to, from, rows, columns * kSize);
  } else if (columns < std::min<int64_t>(rows, 8)) {
    copy_items<Item>(transposed(to), transposed(from), columns, rows);  // NOLINT(readability-suspicious-call-argument)
  } else {
    copy_items<Item>(to, from, rows, columns);
  }
}

}  // namespace

void copy_patch(int64_t item_size, Patch to, Patch from, int64_t rows, int64_t columns) {
  if (item_size == 1) {
    copy_patch<std::uint8_t>(to, from, rows, columns);
  } else if (item_size == 2) {
    copy_patch<std::uint16_t>(to, from, rows, columns);
  } else if (item_size == 4) {
    copy_patch<std::uint32_t>(to, from, rows, columns);
  } else if (item_size == 8) {
    copy_patch<std::uint64_t>(to, from, rows, columns);
  } else {
    throw std::invalid_argument("copy_patch has no loop for items of " + std::to_string(item_size) + " bytes");
  }
}

}  // namespace act
