#include "ops/tensors/traversal.h"

#include <algorithm>
#include <memory>

#include "kernels/runtime/patch.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"

namespace act {
namespace {

using std::int64_t;

// Tile sizes in elements. Each is a whole number of vectors and of cache lines.
constexpr int64_t kAlignment = 64;
constexpr int64_t kDirectTile = 32768;  // input and output fit in L2
constexpr int64_t kFusedTile = 262144;  // repays repeating a value for each channel
constexpr int64_t kPackedTile = 2048;   // the buffers fit in L1
// Rows shorter than this waste too many lanes, so they are packed end to end.
constexpr int64_t kShortRow = 32;
// An output of more bytes is taken to outgrow the cache, together with its inputs.
constexpr std::size_t kCachedOutput = 4 << 20;
// A program of several loops leaves memory idle in between, so it gains from prefetching sooner.
// Any operand counts, since an input may be four times as wide as an output of codes.
constexpr std::size_t kTensorInL2 = 256 << 10;

// Waking a thread takes a microsecond or two, so each gets about that much work at least.
constexpr int64_t least_per_thread(Cost cost) {
  switch (cost) {
    case Cost::kBytes:
      return 65536;
    case Cost::kMemoryBound:
      return 16384;
    case Cost::kModerate:
      return 8192;
    case Cost::kHeavy:
      break;
  }
  return 4096;
}

bool outgrows_cache(const Traversal& traversal) {
  const at::TensorBase& out = *traversal.operands.front();
  const auto outgrows_l2 = [](const at::TensorBase* tensor) {
    return tensor->numel() * tensor->itemsize() > kTensorInL2;
  };
  return traversal.limit > 0 ? std::ranges::any_of(traversal.operands, outgrows_l2)
                             : out.numel() * out.itemsize() > kCachedOutput;
}

// The size of equal parts of `total` that are at most `limit` each.
constexpr int64_t even_part(int64_t total, int64_t limit) { return divide_up(total, divide_up(total, limit)); }

// How the columns and rows of a layout are cut, and which operands need a buffer.
struct Tiling {
  bool joins_rows;  // a tile reaches the kernel as one long row
  c10::SmallVector<bool, 8> packs;
  c10::SmallVector<bool, 8> repeats;
  int64_t rows;
  int64_t columns;
  int64_t count;

  Tiling(const Layout& layout, const Traversal& traversal, int64_t per_thread) {
    const bool is_flat = traversal.is_flat;
    const int64_t all_columns = layout.sizes[0];
    const int64_t all_rows = layout.sizes[1];
    bool transposes = false;
    for (const Layout::Operand& operand : layout.operands) {
      transposes |= operand.strides[0] > operand.item_size && operand.strides[1] == operand.item_size;
    }
    joins_rows = is_flat ? all_columns < traversal.limit / 2 : all_columns < kShortRow && !traversal.takes_repeats;
    for (const Layout::Operand& operand : layout.operands) {
      const bool is_float32 = traversal.operands[packs.size()]->scalar_type() == at::kFloat;
      const bool is_constant = operand.strides[0] == 0 && (!joins_rows || operand.strides[1] == 0);
      repeats.push_back(traversal.takes_repeats && packs.size() >= traversal.outputs && is_float32 && is_constant);
      const bool rows_adjoin = operand.strides[1] == all_columns * operand.item_size;
      packs.push_back(!repeats.back() && (operand.strides[0] != operand.item_size || (joins_rows && !rows_adjoin)));
    }

    const bool packs_any = std::find(packs.begin(), packs.end(), true) != packs.end();
    const int64_t direct_limit = traversal.takes_repeats ? kFusedTile : kDirectTile;
    const int64_t usual_limit = packs_any ? kPackedTile : direct_limit;
    const int64_t limit =
        divide_up(even_part(per_thread, traversal.limit > 0 ? traversal.limit : usual_limit), kAlignment) * kAlignment;
    // A transposed operand is read in squares, so that each cache line is used whole.
    const int64_t widest = transposes && !is_flat ? kAlignment : limit;
    columns = joins_rows ? all_columns : std::min(all_columns, widest);
    rows = is_flat && !joins_rows ? 1 : std::clamp<int64_t>(limit / columns, 1, all_rows);

    count = divide_up(all_columns, columns) * divide_up(all_rows, rows);
    for (std::size_t dim = 2; dim < layout.sizes.size(); ++dim) {
      count *= layout.sizes[dim];
    }
  }
};

// One thread's walk over a run of tiles.
class Walker {
 public:
  Walker(const Layout& layout, const Tiling& tiling, std::size_t outputs)
      : layout_(layout), tiling_(tiling), outputs_(outputs) {
    position_.resize(layout.sizes.size());
    streams_.resize(layout.operands.size());
    for (std::size_t k = 0; k < streams_.size(); ++k) {
      if (tiling.packs[k]) {
        const int64_t size = tiling.rows * tiling.columns * layout.operands[k].item_size;
        buffers_.push_back({k, std::unique_ptr<CacheLine[]>(new CacheLine[divide_up(size, sizeof(CacheLine))])});
      }
    }
  }

  void walk(int64_t first, int64_t end, bool is_beyond_cache, c10::function_ref<void(const Block&)> visit) {
    seek(first);
    for (int64_t tile = first; tile < end; ++tile, advance()) {
      const int64_t columns = std::min(tiling_.columns, layout_.sizes[0] - position_[0]);
      const int64_t rows = std::min(tiling_.rows, layout_.sizes[1] - position_[1]);
      for (std::size_t k = 0; k < streams_.size(); ++k) {
        const Patch patch = patch_of(k);
        streams_[k] = {patch.data, patch.row_stride, tiling_.repeats[k]};
      }
      for (Buffer& buffer : buffers_) {
        pack(buffer, rows, columns);
      }
      const auto height = static_cast<std::size_t>(tiling_.joins_rows ? 1 : rows);
      const auto width = static_cast<std::size_t>(tiling_.joins_rows ? rows * columns : columns);
      visit({height, width, streams_.data(), is_beyond_cache});
      for (const Buffer& buffer : buffers_) {
        if (const std::size_t k = buffer.operand; k < outputs_) {
          copy_patch(layout_.operands[k].item_size, patch_of(k), packed(buffer, columns), rows, columns);
        }
      }
    }
  }

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  struct Buffer {
    std::size_t operand;
    std::unique_ptr<CacheLine[]> lines;
    // What it holds. A broadcast operand, such as a bias, is the same from tile to tile.
    const std::byte* source = nullptr;
    int64_t rows = 0;
    int64_t columns = 0;
  };

  int64_t step(std::size_t dim) const {
    if (dim >= 2) {
      return 1;
    }
    return dim == 0 ? tiling_.columns : tiling_.rows;
  }

  void seek(int64_t tile) {
    for (std::size_t dim = 0; dim < position_.size(); ++dim) {
      const int64_t steps = divide_up(layout_.sizes[dim], step(dim));
      position_[dim] = tile % steps * step(dim);
      tile /= steps;
    }
  }

  void advance() {
    for (std::size_t dim = 0; dim < position_.size(); ++dim) {
      position_[dim] += step(dim);
      if (position_[dim] < layout_.sizes[dim]) {
        return;
      }
      position_[dim] = 0;
    }
  }

  Patch patch_of(std::size_t k) const {
    const Layout::Operand& operand = layout_.operands[k];
    std::byte* data = operand.data;
    for (std::size_t dim = 0; dim < position_.size(); ++dim) {
      data += position_[dim] * operand.strides[dim];
    }
    return {data, operand.strides[1], operand.strides[0]};
  }

  Patch packed(const Buffer& buffer, int64_t columns) const {
    const int64_t item_size = layout_.operands[buffer.operand].item_size;
    return {reinterpret_cast<std::byte*>(buffer.lines.get()), columns * item_size, item_size};
  }

  void pack(Buffer& buffer, int64_t rows, int64_t columns) {
    const std::size_t k = buffer.operand;
    const Patch source = patch_of(k);
    const Patch target = packed(buffer, columns);
    const bool holds_it = source.data == buffer.source && rows <= buffer.rows &&
                          (rows == 1 ? columns <= buffer.columns : columns == buffer.columns);
    if (k >= outputs_ && !holds_it) {
      copy_patch(layout_.operands[k].item_size, target, source, rows, columns);
      buffer.source = source.data;
      buffer.rows = rows;
      buffer.columns = columns;
    }
    streams_[k] = {target.data, target.row_stride};
  }

  const Layout& layout_;
  const Tiling& tiling_;
  std::size_t outputs_;
  Layout::Extents position_;
  c10::SmallVector<Stream, 8> streams_;
  c10::SmallVector<Buffer, 4> buffers_;
};

}  // namespace

void for_each_block(const Traversal& traversal, c10::function_ref<void(const Block&)> visit) {
  const auto& [operands, cost, outputs, limit, is_flat, takes_repeats] = traversal;
  const int64_t total = operands.front()->numel();
  if (total == 0) {
    return;
  }
  const int64_t threads = threads_for(total, least_per_thread(cost));
  const bool is_beyond_cache = outgrows_cache(traversal);

  // Planning would cost a small tensor more than its kernel does.
  const auto is_one_row = [&](const at::TensorBase* tensor) {
    return tensor->is_contiguous() && tensor->numel() == total;
  };
  if (threads == 1 && (limit == 0 || total <= limit) && std::all_of(operands.begin(), operands.end(), is_one_row)) {
    c10::SmallVector<Stream, 8> streams;
    for (const at::TensorBase* tensor : operands) {
      streams.push_back({bytes_of(*tensor, streams.size() < outputs), 0});
    }
    const DefaultFloatMode mode;
    visit({1, static_cast<std::size_t>(total), streams.data(), is_beyond_cache});
    return;
  }

  const Layout layout(operands, outputs);
  const Tiling tiling(layout, traversal, divide_up(total, threads));
  const auto walk = [&](int64_t first, int64_t end) {
    Walker(layout, tiling, traversal.outputs).walk(first, end, is_beyond_cache, visit);
  };
  if (threads == 1) {
    const DefaultFloatMode mode;
    walk(0, tiling.count);
  } else {
    parallel_for(tiling.count, divide_up(tiling.count, threads), walk);
  }
}

}  // namespace act
