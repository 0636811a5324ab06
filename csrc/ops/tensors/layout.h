// The operands of an elementwise operation, in as few dimensions as their strides allow.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <cstddef>

namespace act {

// Dimensions run from the model's innermost to its outermost. There are at least two:
// the columns and the rows.
struct Layout {
  using Extents = c10::SmallVector<std::int64_t, 5>;

  struct Operand {
    std::byte* data;
    std::int64_t item_size;
    Extents strides;  // in bytes
  };

  Extents sizes;
  c10::SmallVector<Operand, 6> operands;

  Layout(c10::ArrayRef<const at::TensorBase*> tensors, std::size_t outputs);
};

// The first of the largest, whose order of dimensions a traversal follows.
const at::TensorBase& model_among(c10::ArrayRef<const at::TensorBase*> tensors);

inline constexpr std::int64_t kCacheLine = 64;

// The start of the first whole cache line.
inline std::byte* aligned(std::byte* memory) {
  return memory + (-reinterpret_cast<std::uintptr_t>(memory) % kCacheLine);
}

// As as_strided, which through the dispatcher would take longer than all the rest of a small call.
at::Tensor view_of(const at::TensorBase& tensor, c10::IntArrayRef sizes, c10::IntArrayRef strides, std::int64_t offset);

// False once a storage has been freed or cut short, as sharding and offloading do.
[[gnu::always_inline]] inline bool has_its_memory(const at::TensorBase& tensor) {
  std::int64_t last = tensor.storage_offset();
  if (tensor.is_contiguous()) {
    last += tensor.numel() - 1;
  } else {
    for (std::int64_t dim = 0; dim < tensor.dim(); ++dim) {
      last += (tensor.size(dim) - 1) * tensor.stride(dim);
    }
  }
  return tensor.numel() == 0 || (last + 1) * tensor.itemsize() <= tensor.storage().nbytes();
}

// Asking for writable memory would make a copy-on-write input copy itself.
inline std::byte* bytes_of(const at::TensorBase& tensor, bool is_written) {
  TORCH_CHECK(has_its_memory(tensor), "act: a tensor of shape ", tensor.sizes(), " has a storage of only ",
              tensor.storage().nbytes(), " bytes");
  return static_cast<std::byte*>(is_written ? tensor.mutable_data_ptr() : const_cast<void*>(tensor.const_data_ptr()));
}

// Together with the other tensors of a call.
inline bool outgrows_cache(const at::TensorBase& tensor) { return tensor.numel() * tensor.itemsize() > 4 << 20; }

}  // namespace act
