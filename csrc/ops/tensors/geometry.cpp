#include "ops/tensors/geometry.h"

#include <ATen/ExpandUtils.h>
#include <c10/core/Contiguity.h>
#include <c10/core/MemoryFormat.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <numeric>
#include <optional>

namespace act {
namespace {

using std::int64_t;
using Operands = c10::ArrayRef<const Geometry*>;

// Operands of one shape and one dense layout pass that on.
std::optional<at::DimVector> shared_strides(Operands operands) {
  const Geometry& first = *operands.front();
  const c10::IntArrayRef sizes = first.sizes;
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(operands, [&](const Geometry* each) {
      return each->sizes == first.sizes && holds(c10::IntArrayRef(each->strides));
    });
  };
  if (all([&](auto strides) {
        return c10::_compute_contiguous<int64_t>(sizes, strides, c10::multiply_integers(sizes));
      })) {
    return c10::contiguous_strides(sizes);
  }
  if (all([&](auto strides) { return c10::_compute_channels_last_contiguous_2d<int64_t>(sizes, strides); })) {
    return Geometry::channels_last(sizes).strides;
  }
  const auto is_like_first = [&](auto strides) { return strides == c10::IntArrayRef(first.strides); };
  return all(is_like_first) && first.is_dense() ? std::optional(first.strides) : std::nullopt;
}

// Positive if dimension a belongs outside b, negative if inside. The first operand that has an opinion decides.
int compare(Operands operands, c10::IntArrayRef sizes, int64_t a, int64_t b) {
  for (const Geometry* operand : operands) {
    const auto stride = [&](int64_t dim) {
      const int64_t own = dim - std::ssize(sizes) + std::ssize(operand->sizes);
      return own < 0 || operand->sizes[own] != sizes[dim] ? 0 : operand->strides[own];
    };
    if (stride(a) != 0 && stride(b) != 0 && (stride(a) != stride(b) || sizes[a] > sizes[b])) {
      return stride(a) < stride(b) ? -1 : 1;
    }
  }
  return 0;
}

}  // namespace

// Each stride is the number of elements in the dimensions inside it.
bool Geometry::is_dense() const {
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    int64_t inside = 1;
    for (std::size_t other = 0; other < sizes.size(); ++other) {
      inside *= std::pair(strides[other], other) < std::pair(strides[dim], dim) ? sizes[other] : 1;
    }
    if (sizes[dim] > 1 && strides[dim] != inside) {
      return false;
    }
  }
  return true;
}

bool Geometry::is_contiguous() const {
  return c10::_compute_contiguous<int64_t>(sizes, strides, c10::multiply_integers(sizes));
}

bool has_plain_strides(const at::TensorBase& tensor) {
  const c10::IntArrayRef sizes = tensor.sizes();
  const c10::IntArrayRef strides = tensor.strides();
  int64_t inside = 1;
  for (std::size_t dim = sizes.size(); dim-- > 0; inside *= std::max<int64_t>(sizes[dim], 1)) {
    if (strides[dim] != inside) {
      return false;
    }
  }
  return true;
}

Geometry Geometry::copied() const {
  return is_dense() ? *this : Geometry{sizes, at::DimVector(c10::IntArrayRef(at::infer_dense_strides(sizes, strides)))};
}

Geometry Geometry::contiguous(c10::IntArrayRef sizes) { return {at::DimVector(sizes), c10::contiguous_strides(sizes)}; }

Geometry Geometry::channels_last(c10::IntArrayRef sizes) {
  return {at::DimVector(sizes), at::DimVector(c10::IntArrayRef(c10::get_channels_last_strides_2d(sizes)))};
}

Geometry Geometry::of_result(Operands operands) {
  Geometry result;
  for (const Geometry* operand : operands) {
    result.sizes = at::infer_size_dimvector(result.sizes, operand->sizes);
  }
  if (std::optional<at::DimVector> strides = shared_strides(operands)) {
    return {result.sizes, *strides};
  }
  // The comparison is no strict order, so the result depends on this being an insertion sort.
  at::DimVector from_inside(result.sizes.size());
  std::iota(from_inside.rbegin(), from_inside.rend(), 0);
  for (int64_t next = 1; next < std::ssize(from_inside); ++next) {
    for (int64_t moving = next, place = next - 1, order = 0; place >= 0 && order >= 0; --place) {
      if (order = compare(operands, result.sizes, from_inside[place], from_inside[moving]); order > 0) {
        std::swap(from_inside[place], from_inside[std::exchange(moving, place)]);
      }
    }
  }
  if (std::is_sorted(from_inside.rbegin(), from_inside.rend())) {
    return contiguous(result.sizes);
  }
  result.strides.resize(from_inside.size());
  for (int64_t stride = 1; const int64_t dim : from_inside) {
    result.strides[dim] = std::exchange(stride, stride * result.sizes[dim]);
  }
  return result;
}

}  // namespace act
