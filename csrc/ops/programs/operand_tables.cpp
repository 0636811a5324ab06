#include "ops/programs/operand_tables.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include "kernels/programs/exact.h"
#include "kernels/programs/table.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

constexpr std::int64_t kCodeCount = 256;
constexpr std::int64_t kMostTables = 16384;  // 4 MB
constexpr std::int64_t kLeastPerThread = 65536;

// How many adjacent elements share a value of the operand, or 0 unless both tensors are dense in one order.
std::int64_t plane_of(const at::Tensor& out, const at::Tensor& input, const at::Tensor& operand) {
  if (!input.is_non_overlapping_and_dense() || out.strides() != input.strides()) {
    return 0;
  }
  if (operand.numel() == 1) {
    return input.numel();
  }
  const bool is_along_one_dimension = operand.size(0) == operand.numel();
  return is_along_one_dimension ? input.stride(-operand.dim()) : 0;
}

}  // namespace

bool repays_operand_tables(const Binding& binding, const at::Tensor& input, const at::Tensor& operand) {
  return size_of(binding.of_tensor().type) == 1 && size_of(binding.of_result().type) == 1 && input.numel() > 0 &&
         operand.numel() <= kMostTables && input.numel() >= 2 * kCodeCount * operand.numel();
}

// Nothing is cached, since the operand may change between calls.
void run_by_operand_tables(const Binding& binding, const at::Tensor& out, const at::Tensor& input,
                           const at::Tensor& operand) {
  const at::TensorOptions on_cpu = at::device(at::kCPU);
  const at::Tensor tables = at::empty({operand.numel(), kCodeCount}, on_cpu.dtype(at::kByte));
  const at::Tensor codes = at::arange(kCodeCount, on_cpu.dtype(at::kByte));
  const at::Tensor column = operand.reshape({operand.numel(), 1});
  for_each_block({.operands = {&tables, &codes, &column}, .cost = Cost::kHeavy},
                 [&](const Block& block) { evaluate_exactly(binding, block); });

  const auto* entries = tables.const_data_ptr<std::uint8_t>();
  if (const std::size_t plane = plane_of(out, input, operand); ChannelTables::suit(plane)) {
    const ChannelTables by_channel{entries, static_cast<std::size_t>(operand.numel()), plane};
    auto* results = reinterpret_cast<std::uint8_t*>(bytes_of(out, true));
    const auto* inputs = reinterpret_cast<const std::uint8_t*>(bytes_of(input, false));
    parallel_for(out.numel(), kLeastPerThread,
                 [&](std::int64_t first, std::int64_t end) { by_channel.apply(results, inputs, first, end); });
    return;
  }
  const at::Tensor starts = at::arange(0, tables.numel(), kCodeCount, on_cpu.dtype(at::kInt)).view(operand.sizes());
  const auto look_up = [&](const Block& block) { look_up_from_offsets(block, entries); };
  for_each_block({.operands = {&out, &input, &starts}, .cost = Cost::kModerate}, look_up);
}

}  // namespace act
