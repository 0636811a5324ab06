#include "ops/tensors/traversal.h"

#include <algorithm>
#include <span>

#include "kernels/runtime/catalog.h"
#include "kernels/runtime/evaluate.h"
#include "kernels/runtime/patch.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"
#include "ops/tensors/tiling.h"
#include "ops/tensors/totals.h"

namespace act {
namespace {

using std::int64_t;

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

struct Side {
  int64_t size;
  int64_t to_stride;
  int64_t from_stride;
};

// As patches of its first two sides.
void for_each_patch(std::byte* to, std::byte* from, c10::ArrayRef<Side> box, const auto& visit) {
  if (box.size() == 2) {
    visit(Patch{to, box[1].to_stride, box[0].to_stride}, Patch{from, box[1].from_stride, box[0].from_stride},
          box[1].size, box[0].size);
    return;
  }
  const auto [size, to_stride, from_stride] = box.back();
  for (int64_t index = 0; index < size; ++index) {
    for_each_patch(to + (index * to_stride), from + (index * from_stride), box.slice(0, box.size() - 1), visit);
  }
}

// One thread's walk over a run of blocks.
class Walker {
 public:
  using Visit = c10::function_ref<void(const Block&)>;

  Walker(const Layout& layout, const Tiling& tiling, std::size_t outputs, std::span<Totals> totals,
         bool is_beyond_cache)
      : layout_(layout), tiling_(tiling), outputs_(outputs), totals_(totals), is_beyond_cache_(is_beyond_cache) {
    position_.resize(layout.sizes.size());
    streams_.resize(layout.operands.size());
    int64_t bytes = 0;
    for (std::size_t k = 0; k < streams_.size(); ++k) {
      if (tiling.access[k] == Tiling::kPacked) {
        buffers_.push_back({k, bytes});
        const int64_t size = rows_held(k, tiling.rows) * tiling.inner * tiling.cut * layout.operands[k].item_size;
        bytes += divide_up(size, kCacheLine) * kCacheLine;
      }
    }
    memory_.resize_for_overwrite(bytes + kCacheLine);
  }

  void walk(int64_t share, int64_t first, int64_t end, Visit visit) {
    share_ = share;
    const std::size_t last = tiling_.depth - 1;
    seek(first);
    for (int64_t block = first; block < end; ++block, advance()) {
      const auto extent = [&](std::size_t dim) {
        return std::min(tiling_.steps[dim], layout_.sizes[dim] - position_[dim]);
      };
      if (tiling_.down != last) {
        run(extent(tiling_.down), extent(last), 0, visit);
        continue;
      }
      const int64_t rest = extent(last) % tiling_.cut;
      run(extent(last) / tiling_.cut, tiling_.cut, 0, visit);
      run(1, rest, extent(last) - rest, visit);
    }
  }

 private:
  struct Buffer {
    std::size_t operand;
    int64_t offset;
    // What it holds. A broadcast operand, such as a bias, is the same from block to block.
    std::byte* source = nullptr;
    int64_t rows = 0;
    int64_t cut = 0;
  };

  void seek(int64_t block) {
    for (std::size_t dim = 0; dim < position_.size(); ++dim) {
      const int64_t steps = divide_up(layout_.sizes[dim], tiling_.steps[dim]);
      position_[dim] = block % steps * tiling_.steps[dim];
      block /= steps;
    }
  }

  void advance() {
    for (std::size_t dim = 0; dim < position_.size(); ++dim) {
      position_[dim] += tiling_.steps[dim];
      if (position_[dim] < layout_.sizes[dim]) {
        return;
      }
      position_[dim] = 0;
    }
  }

  // `skipped` is how far along the cut dimension the block starts.
  void run(int64_t rows, int64_t cut, int64_t skipped, Visit visit) {
    if (rows == 0 || cut == 0) {
      return;
    }
    for (std::size_t k = 0; k < streams_.size(); ++k) {
      const Layout::Operand& operand = layout_.operands[k];
      std::byte* data = operand.data + (skipped * operand.strides[tiling_.depth - 1]);
      for (std::size_t dim = 0; dim < position_.size(); ++dim) {
        data += position_[dim] * operand.strides[dim];
      }
      const int64_t row_stride = operand.strides[tiling_.down] * (tiling_.down < tiling_.depth ? tiling_.cut : 1);
      streams_[k] = {data, row_stride, tiling_.access[k] == Tiling::kRepeated};
    }
    for (Buffer& buffer : buffers_) {
      pack(buffer, rows, cut);
    }
    visit({static_cast<std::size_t>(rows), static_cast<std::size_t>(tiling_.inner * cut), streams_.data(),
           is_beyond_cache_});
    for (const Buffer& buffer : buffers_) {
      if (buffer.operand < outputs_) {
        transfer(buffer);
      }
    }
  }

  int64_t rows_held(std::size_t k, int64_t rows) const {
    return k >= outputs_ && layout_.operands[k].strides[tiling_.down] == 0 ? 1 : rows;
  }

  std::byte* start_of(const Buffer& buffer) { return aligned(memory_.data()) + buffer.offset; }

  void pack(Buffer& buffer, int64_t block_rows, int64_t cut) {
    const std::size_t k = buffer.operand;
    const int64_t rows = rows_held(k, block_rows);
    const bool holds_it = k >= outputs_ && streams_[k].data == buffer.source && rows <= buffer.rows &&
                          (rows == 1 ? cut <= buffer.cut : cut == buffer.cut);
    if (!holds_it) {
      buffer = {k, buffer.offset, streams_[k].data, rows, cut};
    }
    if (!holds_it && k >= outputs_) {
      transfer(buffer);
    }
    streams_[k] = {start_of(buffer), rows < block_rows ? 0 : tiling_.inner * cut * layout_.operands[k].item_size};
  }

  // Into the buffer for an input, and out of it for an output.
  void transfer(const Buffer& buffer) {
    const Layout::Operand& operand = layout_.operands[buffer.operand];
    const bool is_out = buffer.operand < outputs_;
    c10::SmallVector<Side, 6> box;
    int64_t adjacent = operand.item_size;
    const auto add = [&](int64_t size, int64_t stride) {
      box.push_back({size, is_out ? stride : adjacent, is_out ? adjacent : stride});
      adjacent *= size;
    };
    for (std::size_t dim = 0; dim < tiling_.depth; ++dim) {
      add(dim + 1 < tiling_.depth ? layout_.sizes[dim] : buffer.cut, operand.strides[dim]);
    }
    add(buffer.rows, operand.strides[tiling_.down]);
    // The fewer patches, the better.
    std::swap(box[1], *std::ranges::max_element(box.begin() + 1, box.end(), {}, &Side::size));
    std::byte* packed = start_of(buffer);
    const std::size_t first_sum = outputs_ - totals_.size();
    for_each_patch(is_out ? buffer.source : packed, is_out ? packed : buffer.source, box, [&](auto... patch) {
      is_out&& buffer.operand >= first_sum ? totals_[buffer.operand - first_sum].add(share_, patch...)
                                           : copy_patch(operand.item_size, patch...);
    });
  }

  const Layout& layout_;
  const Tiling& tiling_;
  std::size_t outputs_;
  std::span<Totals> totals_;
  bool is_beyond_cache_;
  int64_t share_ = 0;
  Layout::Extents position_;
  c10::SmallVector<Stream, 8> streams_;
  c10::SmallVector<Buffer, 4> buffers_;
  c10::SmallVector<std::byte, 32768> memory_;
};

}  // namespace

void for_each_block(const Traversal& traversal, c10::function_ref<void(const Block&)> visit) {
  const c10::ArrayRef<const at::TensorBase*> operands = traversal.operands;
  const std::size_t outputs = traversal.outputs;
  int64_t total = 0;
  bool is_beyond_cache = false;
  bool is_one_row = true;
  for (const at::TensorBase* tensor : operands) {
    if (tensor->numel() == 0) {
      return;
    }
    is_one_row = is_one_row && tensor->is_contiguous() && (total == 0 || tensor->numel() == total);
    total = std::max(total, tensor->numel());
    is_beyond_cache |= outgrows_cache(*tensor);
  }
  const int64_t threads = threads_for(total, least_per_thread(traversal.cost));

  // Planning would cost a small tensor more than its kernel does.
  if (threads == 1 && is_one_row) {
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
  std::vector<Totals> totals;
  for (const at::TensorBase* sum : operands.slice(outputs - traversal.sums, traversal.sums)) {
    totals.emplace_back(*sum, threads);
  }
  const int64_t blocks = divide_up(tiling.count, threads);
  share(divide_up(tiling.count, blocks), threads, [&](int64_t first, int64_t end) {
    for (int64_t own = first; own < end; ++own) {
      Walker(layout, tiling, outputs, totals, is_beyond_cache)
          .walk(own, own * blocks, std::min((own + 1) * blocks, tiling.count), visit);
    }
  });
  std::ranges::for_each(totals, &Totals::write_result);
}

void copy_floats(const at::TensorBase& to, const at::TensorBase& from) {
  static const Function& identity = *find_function("identity");
  const Kernel copy = kernels_of(identity, float_type(to.scalar_type())).forward;
  for_each_block({.operands = {&to, &from}}, [&](const Block& block) { copy(block, {}); });
}

}  // namespace act
