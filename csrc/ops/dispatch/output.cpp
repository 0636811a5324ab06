#include "ops/dispatch/output.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/accumulate.h>

#include <string_view>

#include "ops/memory/results.h"
#include "ops/tensors/overlap.h"

namespace act {
namespace {

at::TensorBase allocate_on_cpu(const at::Tensor& input, at::ScalarType dtype, Strides strides) {
  constexpr c10::DispatchKeySet kCpu(c10::DispatchKey::CPU);
  // QNNPACK reads a few bytes around its input, so ATen gives quantized tensors this allocator's guard bytes.
  const bool needs_guards = !at::isFloatingType(dtype) && at::globalContext().qEngine() == at::QEngine::QNNPACK;
  c10::Allocator* allocator =
      needs_guards ? c10::GetDefaultMobileCPUAllocator() : allocator_for(input.numel() * c10::elementSize(dtype));
  if (strides == Strides::kMemoryFormat) {
    return at::detail::empty_generic(input.sizes(), allocator, kCpu, dtype, input.suggest_memory_format());
  }
  if (strides == Strides::kContiguous || (strides == Strides::kElementwise && input.is_contiguous())) {
    return at::detail::empty_generic(input.sizes(), allocator, kCpu, dtype, std::nullopt);
  }
  if (strides == Strides::kElementwise && input.is_contiguous(at::MemoryFormat::ChannelsLast)) {
    return at::detail::empty_generic(input.sizes(), allocator, kCpu, dtype, at::MemoryFormat::ChannelsLast);
  }
  if (input.is_non_overlapping_and_dense()) {
    return at::detail::empty_strided_generic(input.sizes(), input.strides(), allocator, kCpu, dtype);
  }
  return at::detail::empty_strided_generic(input.sizes(), at::infer_dense_strides(input.sizes(), input.strides()),
                                           allocator, kCpu, dtype);
}

bool has_concrete_strides(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && !tensor.is_nested() &&
         !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
}

}  // namespace

[[gnu::flatten]] at::Tensor allocate_like(const at::Tensor& input, at::ScalarType dtype, Strides strides) {
  if (input.is_cpu()) {
    return allocate_on_cpu(input, dtype, strides);
  }
  const auto format = strides == Strides::kContiguous ? at::MemoryFormat::Contiguous : at::MemoryFormat::Preserve;
  return at::empty_like(input, input.options().dtype(dtype),
                        strides == Strides::kMemoryFormat ? input.suggest_memory_format() : format);
}

at::Tensor allocate_as(const Geometry& geometry, at::ScalarType dtype) {
  c10::Allocator* allocator = allocator_for(c10::multiply_integers(geometry.sizes) * c10::elementSize(dtype));
  return at::detail::empty_strided_generic(geometry.sizes, geometry.strides, allocator,
                                           c10::DispatchKeySet(c10::DispatchKey::CPU), dtype);
}

at::Tensor allocate_result(const Geometry& first, const Geometry& second, at::ScalarType dtype) {
  return allocate_as(Geometry::of_result({&first, &second}), dtype);
}

void fit_output(Output output, const ResultType& result, c10::function_ref<at::Tensor()> model) {
  const auto& [tensor, name, label] = output;
  TORCH_CHECK(tensor.scalar_type() == result.dtype, label, name, " must have dtype ", result.dtype, ", but has ",
              tensor.scalar_type());
  TORCH_CHECK(tensor.device() == result.device, label, name, " must be on device ", result.device, ", but is on ",
              tensor.device());
  const c10::SymIntArrayRef sizes(result.sizes);
  if (tensor.sym_sizes() != sizes) {
    TORCH_CHECK(std::string_view(name) == "out" && tensor.sym_numel() == 0, label, name, " must have shape ", sizes,
                ", but has ", tensor.sym_sizes());
    tensor.resize__symint(sizes);
    if (const at::Tensor like = model(); !like.is_contiguous()) {
      tensor.as_strided__symint(sizes, like.sym_strides());
    }
  }
  TORCH_CHECK(!has_concrete_strides(tensor) || !overlaps_itself(tensor), label, name,
              " overlaps itself in memory, with shape ", tensor.sizes(), " and strides ", tensor.strides(),
              "; clone it first");
}

bool partly_overwrites(const at::Tensor& output, const at::Tensor& input) {
  return !output.is_meta() && output.device() == input.device() && has_concrete_strides(output) &&
         has_concrete_strides(input) && overlap_partly(output, input);
}

}  // namespace act
