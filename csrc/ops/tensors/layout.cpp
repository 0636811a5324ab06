#include "ops/tensors/layout.h"

#include <algorithm>

namespace act {

const at::TensorBase& model_among(c10::ArrayRef<const at::TensorBase*> tensors) {
  return **std::ranges::max_element(tensors, {}, [](const at::TensorBase* tensor) { return tensor->numel(); });
}

Layout::Layout(c10::ArrayRef<const at::TensorBase*> tensors, std::size_t outputs) {
  for (const at::TensorBase* tensor : tensors) {
    operands.push_back(
        {bytes_of(*tensor, operands.size() < outputs), static_cast<std::int64_t>(tensor->itemsize()), {}});
  }

  // Negative dimensions count from the right, as broadcasting does.
  const at::TensorBase& out = model_among(tensors);
  Extents order;
  for (std::int64_t dim = -1; dim >= -out.dim(); --dim) {
    if (out.size(dim) > 1) {
      order.push_back(dim);
    }
  }
  std::ranges::sort(order, {}, [&](std::int64_t dim) { return std::pair(out.stride(dim), -dim); });

  for (const std::int64_t dim : order) {
    const auto stride_of = [&](std::size_t k) {
      const bool repeats = -dim > tensors[k]->dim() || tensors[k]->size(dim) == 1;
      return repeats ? 0 : tensors[k]->stride(dim) * operands[k].item_size;
    };
    bool continues_last = !sizes.empty();
    for (std::size_t k = 0; continues_last && k < operands.size(); ++k) {
      continues_last = stride_of(k) == operands[k].strides.back() * sizes.back();
    }
    if (continues_last) {
      sizes.back() *= out.size(dim);
      continue;
    }
    sizes.push_back(out.size(dim));
    for (std::size_t k = 0; k < operands.size(); ++k) {
      operands[k].strides.push_back(stride_of(k));
    }
  }

  while (sizes.size() < 2) {
    for (Operand& operand : operands) {
      operand.strides.push_back(sizes.empty() ? operand.item_size : operand.item_size * sizes.back());
    }
    sizes.push_back(1);
  }
}

at::Tensor view_of(const at::TensorBase& tensor, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                   std::int64_t offset) {
  at::Tensor view = at::detail::make_tensor<c10::TensorImpl>(c10::TensorImpl::VIEW, c10::Storage(tensor.storage()),
                                                             tensor.key_set(), tensor.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, tensor.storage_offset() + offset);
  return view;
}

}  // namespace act
