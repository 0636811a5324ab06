// Cuts a product to size. See Note [A kernel for each shape].
#include "ops/products/multiply.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <bit>

#include "kernels/runtime/float_mode.h"
#include "ops/dispatch/output.h"
#include "ops/products/route.h"
#include "ops/tensors/layout.h"

namespace act {
namespace {

using std::int64_t;

// Of one dimension. Zeros fill it from `count` to `size`.
struct Part {
  int64_t first;
  int64_t count;
  int64_t size = count;
};

using Parts = c10::SmallVector<Part, 4>;

// The sizes are 8, 16, 24, 32, 48, 64, 96 and so on. Larger ones would gain nothing, and need larger copies.
constexpr int64_t kLongestPart = 2048;

int64_t step_at(int64_t count) {
  return std::max<int64_t>(8, static_cast<int64_t>(std::bit_floor<std::uint64_t>(count) / 2));
}
int64_t size_below(int64_t count) { return std::min(count / step_at(count) * step_at(count), kLongestPart); }
int64_t size_above(int64_t count) { return (count + step_at(count) - 1) / step_at(count) * step_at(count); }

Parts cut_length(int64_t length) {
  // What one more call costs, in rows.
  constexpr int64_t kCall = 16;
  Parts parts;
  for (int64_t first = 0; first < length; first += parts.back().count) {
    const int64_t left = length - first;
    const int64_t whole = size_below(left);
    const bool pads = left <= kLongestPart && size_above(left) <= whole + kCall + size_above(left - whole);
    parts.push_back(pads ? Part{first, left, size_above(left)} : Part{first, whole});
  }
  return parts;
}

Parts cut_sum(int64_t terms) {
  Parts parts;
  for (int64_t first = 0; first < terms; first += parts.back().count) {
    parts.push_back({first, terms > kLongestSum ? std::min(terms - first, kTermsInPart) : terms});
  }
  return parts;
}

at::Tensor window(const at::Tensor& matrix, Part rows, Part columns) {
  return view_of(matrix, {rows.count, columns.count}, matrix.strides(),
                 (rows.first * matrix.stride(0)) + (columns.first * matrix.stride(1)));
}

// In the order that it has. On a matrix with gaps oneDNN is a thousand times slower.
at::Tensor dense_part(const at::Tensor& matrix, Part rows, Part columns) {
  const bool is_padded = rows.size != rows.count || columns.size != columns.count;
  const bool is_by_rows = matrix.stride(1) == 1;
  const at::DimVector strides = {is_by_rows ? columns.size : 1, is_by_rows ? 1 : rows.size};
  at::Tensor part = window(matrix, rows, columns);
  if (!is_padded && part.strides() == c10::IntArrayRef(strides)) {
    return part;
  }
  at::Tensor copy = allocate_as({{rows.size, columns.size}, strides}, at::kFloat);
  window(copy, {0, rows.count}, {0, columns.count}).copy_(part);
  if (is_padded) {
    window(copy, {rows.count, rows.size - rows.count}, {0, columns.size}).zero_();
    window(copy, {0, rows.size}, {columns.count, columns.size - columns.count}).zero_();
  }
  return copy;
}

// x·weightᵀ + bias.
at::Tensor onednn_linear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  static const auto linear = c10::Dispatcher::singleton().findSchemaOrThrow("mkldnn::_linear_pointwise", "");
  c10::Stack stack = {
      x, weight, bias.defined() ? c10::IValue(bias) : c10::IValue(), "none", c10::List<std::optional<at::Scalar>>(),
      ""};
  linear.callBoxed(stack);
  return std::move(stack.back()).toTensor();
}

// A part of the result may have been padded.
void deliver(const at::Tensor& place, const at::Tensor& part, bool is_first) {
  const at::Tensor wanted = window(part, {0, place.size(0)}, {0, place.size(1)});
  is_first ? place.copy_(wanted) : place.add_(wanted);
}

}  // namespace

at::Tensor multiply(const at::Tensor& left, const at::Tensor& right, const at::Tensor& addend, at::Tensor out) {
  const CallersFloatMode as_for_stock;
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  const int64_t width = right.size(1);
  const at::Tensor weight = view_of(right, {width, right.size(0)}, {right.stride(1), right.stride(0)}, 0);
  const Parts all_rows = cut_length(left.size(0));
  const Parts all_columns = is_round(width) ? Parts{{0, width}} : cut_length(width);
  const bool is_bias = addend.defined() && is_round(width) && addend.sizes().equals({width}) && addend.is_contiguous();
  for (const Part& terms : cut_sum(left.size(1))) {
    for (const Part& columns : all_columns) {
      const at::Tensor weights = dense_part(weight, columns, terms);  // NOLINT(readability-suspicious-call-argument)
      for (const Part& rows : all_rows) {
        at::Tensor y =
            onednn_linear(dense_part(left, rows, terms), weights, is_bias && terms.first == 0 ? addend : at::Tensor());
        if (!out.defined() && all_rows.size() * all_columns.size() == 1 && y.numel() == left.size(0) * width) {
          out = std::move(y);
          continue;
        }
        out = out.defined() ? out : allocate_as(Geometry::contiguous({left.size(0), width}), at::kFloat);
        deliver(window(out, rows, columns), y, /*is_first=*/terms.first == 0);
      }
    }
  }
  return addend.defined() && !is_bias ? out.add_(addend) : out;
}

}  // namespace act
