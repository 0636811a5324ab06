#include "ops/tensors/tiling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/tensors/parallel.h"

namespace act {
namespace {

using std::int64_t;

// Sizes in elements. Each is a whole number of vectors and of cache lines.
constexpr int64_t kAlignment = 64;
constexpr int64_t kDirectTile = 32768;  // input and output fit in L2
constexpr int64_t kFusedTile = 262144;  // repays repeating a value for each channel
constexpr int64_t kPackedTile = 2048;   // the buffers fit in L1
constexpr int64_t kSummedTile = 4096;   // its terms wait in L1
constexpr int64_t kLongRow = 512;       // repays the start of a loop, or of a block
// Rows shorter than this waste too many lanes.
constexpr int64_t kShortRow = 32;

// The size of equal parts of `total` that are at most `limit` each.
constexpr int64_t even_part(int64_t total, int64_t limit) { return divide_up(total, divide_up(total, limit)); }

bool should_join_rows(const Layout& layout) {
  const int64_t columns = layout.sizes[0];
  const int64_t rows = layout.sizes[1];
  if (rows == 1 || 2 * columns > kPackedTile) {
    return false;
  }
  // An operand that all rows share, such as a bias, is packed only once.
  const auto joins_freely = [&](const Layout::Operand& operand) {
    return operand.strides[1] == 0 || operand.strides[1] == columns * operand.item_size;
  };
  const bool wastes_lanes = columns < kLongRow / 2 || (columns <= kLongRow && columns % kAlignment != 0);
  const bool has_small_planes = layout.sizes.size() > 2 && columns * rows < kLongRow;
  return columns < kShortRow || has_small_planes ||
         (wastes_lanes && std::ranges::all_of(layout.operands, joins_freely));
}

}  // namespace

Tiling::Tiling(const Layout& layout, const Traversal& traversal, int64_t per_thread) {
  const auto share_of = [&](int64_t usual) {
    return divide_up(even_part(per_thread, traversal.sums > 0 ? kSummedTile : usual), kAlignment) * kAlignment;
  };
  if (should_join_rows(layout)) {
    while (depth < layout.sizes.size() && 2 * inner * layout.sizes[depth - 1] <= kPackedTile) {
      inner *= layout.sizes[depth++ - 1];
    }
  }
  choose_access(layout, traversal);
  const int64_t direct = share_of(traversal.repeatable ? kFusedTile : kDirectTile);
  if (depth > 1) {
    cut_joined_rows(layout, direct);
  } else {
    cut_long_rows(layout, std::ranges::count(access, kPacked) > 0 ? share_of(kPackedTile) : direct);
  }
  steps.assign(layout.sizes.size(), 1);
  steps[depth - 1] = cut;
  std::copy_n(layout.sizes.begin(), depth - 1, steps.begin());
  rows = std::clamp<int64_t>(rows, 1, divide_up(layout.sizes[down], steps[down]));
  steps[down] *= rows;
  for (std::size_t dim = depth - 1; dim < steps.size(); ++dim) {
    count *= divide_up(layout.sizes[dim], steps[dim]);
  }
}

void Tiling::choose_access(const Layout& layout, const Traversal& traversal) {
  for (const Layout::Operand& operand : layout.operands) {
    bool is_dense = true;
    bool is_constant = true;
    for (int64_t dim = 0, adjacent = operand.item_size; std::cmp_less(dim, depth); ++dim) {
      is_dense &= operand.strides[dim] == std::exchange(adjacent, adjacent * layout.sizes[dim]);
      is_constant &= operand.strides[dim] == 0;
    }
    const bool may_repeat =
        access.size() >= traversal.outputs && traversal.operands[access.size()]->scalar_type() == traversal.repeatable;
    const Access otherwise = is_constant && may_repeat ? kRepeated : kPacked;
    access.push_back(is_dense && !traversal.is_sum(access.size()) ? kDirect : otherwise);
  }
}

void Tiling::cut_long_rows(const Layout& layout, int64_t limit) {
  // A transposed operand is read in squares, so that each cache line is used whole.
  const bool transposes = std::ranges::any_of(layout.operands, [](const Layout::Operand& operand) {
    return operand.strides[0] > operand.item_size && operand.strides[1] == operand.item_size;
  });
  cut = std::min(layout.sizes[0], transposes ? kAlignment : limit);
  rows = limit / cut;
}

// A block has several rows only along a dimension in which no packed operand varies. One packing then serves them all.
void Tiling::cut_joined_rows(const Layout& layout, int64_t limit) {
  const auto is_shared_along = [&](std::size_t dim) {
    const Access* own = access.begin();
    return std::ranges::all_of(layout.operands, [&](const Layout::Operand& operand) {
      return *own++ != kPacked || operand.strides[dim] == 0;
    });
  };
  down = depth - 1;
  while (!is_shared_along(down) && down + 1 < layout.sizes.size()) {
    ++down;
  }
  const int64_t fitting = std::max<int64_t>(std::min(limit, kPackedTile) / inner, 1);
  const int64_t wanted = is_shared_along(depth - 1) ? std::min(fitting, kLongRow / inner) : fitting;
  const int64_t period = kAlignment / std::gcd(kAlignment, inner);
  cut = std::min(layout.sizes[depth - 1], period <= fitting ? std::max(period, wanted / period * period) : fitting);
  rows = is_shared_along(down) ? limit / (inner * cut) : 1;
}

}  // namespace act
