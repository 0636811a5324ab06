#include "ops/tensors/rows.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "kernels/runtime/patch.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"

namespace act {
namespace {

using std::int64_t;

// In elements.
constexpr int64_t kLeastPerThread = 8192;
constexpr int64_t kPackedValues = 4096;      // the buffers fit in L1
constexpr int64_t kSharedRow = 32768;        // repays waking the threads for each pass
constexpr std::size_t kMostTerms = 1 << 18;  // bounds the buffer at a megabyte
// A whole number of the strips that kernels take, and of cache lines.
constexpr int64_t kStrip = 32;

enum Operand : std::uint8_t { kOut, kIn };

struct Dimension {
  int64_t size;
  std::array<int64_t, 2> strides;  // in bytes, by Operand
};

// The dimension along a row, and as few others as the strides allow, from the input's innermost on.
// The first of those leads from a row to its neighbour.
struct RowLayout {
  std::array<std::byte*, 2> data;
  std::array<int64_t, 2> item_sizes;
  bool is_beyond_cache;
  Dimension row;
  c10::SmallVector<Dimension, 4> others;

  RowLayout(const at::TensorBase& out, const at::TensorBase& in, int64_t dim)
      : data{bytes_of(out, true), bytes_of(in, false)},
        item_sizes{static_cast<int64_t>(out.itemsize()), static_cast<int64_t>(in.itemsize())},
        is_beyond_cache(outgrows_cache(out)),
        row{1, item_sizes} {
    c10::SmallVector<Dimension, 4> all;
    for (int64_t d = in.dim() - 1; d >= 0; --d) {
      if (in.size(d) > 1) {
        (d == dim ? row : all.emplace_back()) = {in.size(d),
                                                 {out.stride(d) * item_sizes[kOut], in.stride(d) * item_sizes[kIn]}};
      }
    }
    const auto distance = [](const Dimension& d) {
      return std::pair(d.strides[kIn] == 0 ? std::numeric_limits<int64_t>::max() : d.strides[kIn], d.strides[kOut]);
    };
    std::sort(all.begin(), all.end(), [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
    for (const Dimension& next : all) {
      const auto continues = [&](Operand k) {
        return next.strides[k] == others.back().strides[k] * others.back().size;
      };
      if (!others.empty() && continues(kOut) && continues(kIn)) {
        others.back().size *= next.size;
      } else {
        others.push_back(next);
      }
    }
    if (others.empty()) {
      others.push_back({1, item_sizes});
    }
  }

  Direction direction() const { return row.strides[kIn] == item_sizes[kIn] ? kAlong : kDown; }
  const Dimension& neighbours() const { return others.front(); }
  // As a Block has them.
  const Dimension& columns() const { return direction() == kAlong ? row : neighbours(); }
  const Dimension& rows() const { return direction() == kAlong ? neighbours() : row; }
  bool packs(Operand k) const {
    return (columns().size > 1 && columns().strides[k] != item_sizes[k]) || crowds_cache(k);
  }

  // Elements that lie a multiple of a page apart share a few cache sets, so a row would not last from pass to pass.
  bool crowds_cache(Operand k) const {
    constexpr int64_t kWays = 16;
    return direction() == kDown && row.size > kWays && row.strides[k] > 0 && row.strides[k] % 4096 == 0;
  }
};

// Runs of neighbouring rows, each of which is one Block.
class Tiles {
 public:
  Tiles(const RowLayout& layout, int64_t rows_per_thread) : layout_(layout) {
    const int64_t unit = layout.direction() == kAlong ? 1 : kStrip;
    const bool packs = layout.packs(kOut) || layout.packs(kIn);
    const int64_t most = packs ? std::min(rows_per_thread, packed_rows(layout)) : rows_per_thread;
    const int64_t all = layout.neighbours().size;
    width_ = std::min(all, divide_up(divide_up(all, divide_up(all, most)), unit) * unit);
    count_ = divide_up(all, width_);
    for (std::size_t d = 1; d < layout.others.size(); ++d) {
      count_ *= layout.others[d].size;
    }
  }

  int64_t count() const { return count_; }

  void run(const RowKernel& kernel, RowParams params, int64_t first, int64_t end) const {
    const std::array buffers = {buffer_for(kOut), buffer_for(kIn)};
    const bool is_along = layout_.direction() == kAlong;
    const auto length = static_cast<std::size_t>(layout_.row.size);
    const bool lends_terms = is_along && kernel.wants_terms_from <= length && length <= kMostTerms;
    const auto terms = lends_terms ? std::make_unique_for_overwrite<float[]>(length) : nullptr;
    params.terms = terms.get();
    for (int64_t tile = first; tile < end; ++tile) {
      const auto [data, width] = locate(tile);
      const int64_t rows = is_along ? width : layout_.row.size;
      const int64_t columns = is_along ? layout_.row.size : width;
      std::array<Patch, 2> own{};
      std::array<Patch, 2> seen{};
      for (const Operand k : {kOut, kIn}) {
        const int64_t item_size = layout_.item_sizes[k];
        own[k] = {data[k], layout_.rows().strides[k], layout_.columns().strides[k]};
        seen[k] = buffers[k] ? Patch{buffers[k].get(), columns * item_size, item_size} : own[k];
      }
      if (buffers[kIn]) {
        copy_patch(layout_.item_sizes[kIn], seen[kIn], own[kIn], rows, columns);
      }
      const Stream streams[] = {{seen[kOut].data, seen[kOut].row_stride}, {seen[kIn].data, seen[kIn].row_stride}};
      kernel.run[layout_.direction()](
          {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns), streams, layout_.is_beyond_cache},
          params);
      if (buffers[kOut]) {
        copy_patch(layout_.item_sizes[kOut], own[kOut], seen[kOut], rows, columns);
      }
    }
  }

 private:
  // A transposing copy should use whole cache lines, unless the buffer would then leave L2.
  // A plain copy wants several lines at a time.
  static int64_t packed_rows(const RowLayout& layout) {
    const int64_t length = layout.row.size;
    const int64_t wanted = layout.crowds_cache(kIn) ? 8 * kStrip : kStrip;
    return std::max(kPackedValues / length, std::clamp<int64_t>(kStrip * kPackedValues / length, 1, wanted));
  }

  std::unique_ptr<std::byte[]> buffer_for(Operand k) const {
    const int64_t size = width_ * layout_.row.size * layout_.item_sizes[k];
    return layout_.packs(k) ? std::make_unique_for_overwrite<std::byte[]>(size) : nullptr;
  }

  // Where a tile starts in each operand, and how many rows it has.
  std::pair<std::array<std::byte*, 2>, int64_t> locate(int64_t tile) const {
    std::array data = layout_.data;
    int64_t width = 0;
    for (const Dimension& dimension : layout_.others) {
      const int64_t step = width == 0 ? width_ : 1;
      const int64_t steps = divide_up(dimension.size, step);
      const int64_t position = tile % steps * step;
      tile /= steps;
      width = width == 0 ? std::min(width_, dimension.size - position) : width;
      data[kOut] += position * dimension.strides[kOut];
      data[kIn] += position * dimension.strides[kIn];
    }
    return {data, width};
  }

  const RowLayout& layout_;
  int64_t width_;
  int64_t count_;
};

// How many rows a tile can hold, if the result is contiguous.
int64_t neighbours_of_row(const at::TensorBase& in, int64_t dim) {
  int64_t count = 1;
  int64_t stride = std::numeric_limits<int64_t>::max();
  bool is_joined = false;
  for (int64_t d = in.dim() - 1; d >= 0; --d) {
    if (in.size(d) == 1) {
      continue;
    }
    if (d != dim && in.stride(d) > 0 && in.stride(d) < stride) {
      count = in.size(d);
      stride = in.stride(d);
      is_joined = true;
    } else {
      is_joined = is_joined && d != dim && in.stride(d) == stride * count;
      count *= is_joined ? in.size(d) : 1;
    }
  }
  return count;
}

void share_among_threads(std::size_t parts, Work work, const void* context) {
  parallel_for(static_cast<int64_t>(parts), 1, [&](int64_t first, int64_t end) { work(context, first, end); });
}

}  // namespace

void for_each_row(const RowKernel& kernel, RowParams params, const at::TensorBase& out, const at::TensorBase& in,
                  int64_t dim) {
  const int64_t total = in.numel();
  if (total == 0) {
    return;
  }
  // Planning would cost a small tensor more than its kernel does.
  if (total <= kPackedValues && dim == in.dim() - 1 && in.is_contiguous() && out.is_contiguous()) {
    const int64_t length = in.size(dim);
    const Stream streams[] = {{bytes_of(out, true), length * out.element_size()},
                              {bytes_of(in, false), length * in.element_size()}};
    kernel.run[kAlong]({static_cast<std::size_t>(total / length), static_cast<std::size_t>(length), streams}, params);
    return;
  }
  const RowLayout layout(out, in, dim);
  const int64_t rows = total / layout.row.size;
  // ATen never shares a single row. See Note [Threads and forks].
  int64_t threads = rows == 1 ? 1 : threads_for(total, kLeastPerThread);
  // Too few rows to go round evenly: all threads then work on one at a time.
  if (layout.direction() == kAlong && layout.row.size >= kSharedRow && rows < 2 * threads && rows % threads != 0) {
    params.share = share_among_threads;
    threads = 1;
  }
  const Tiles tiles(layout, divide_up(rows, threads));
  share(tiles.count(), threads, [&](int64_t first, int64_t end) { tiles.run(kernel, params, first, end); });
}

// Each tile has a start to repay. Rows that lie side by side must also fill some of a register, and more of it if they
// are turned on the way out.
bool rows_beat_stock(const at::TensorBase& in, int64_t dim) {
  constexpr int64_t kLeastTile = 96;
  constexpr int64_t kLeastTurned = 12;
  if (in.dim() == 0 || in.size(dim) == 1) {
    return false;
  }
  const bool is_last = dim == in.dim() - 1;
  if (is_last && in.is_contiguous()) {
    return true;
  }
  const int64_t beside = neighbours_of_row(in, dim);
  if (beside * in.size(dim) < kLeastTile) {
    return false;
  }
  if (in.stride(dim) == 1) {
    return is_last || in.size(dim) > 2;
  }
  return is_last ? beside >= kLeastTurned : in.stride(-1) == 1 && beside > 2;
}

}  // namespace act
