#include "ops/programs/vector_run.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/accumulate.h>

#include <algorithm>

#include "kernels/programs/plan.h"
#include "ops/memory/results.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/traversal.h"

namespace act {

at::TensorBase scratch_floats(c10::IntArrayRef sizes) {
  c10::Allocator* allocator = allocator_for(c10::multiply_integers(sizes) * sizeof(float));
  return at::detail::empty_generic(sizes, allocator, c10::DispatchKeySet(c10::DispatchKey::CPU), at::kFloat,
                                   std::nullopt);
}

void run_on_vectors(const Program& program, c10::ArrayRef<const at::TensorBase*> tensors) {
  const at::TensorBase& out = *tensors.front();
  if (out.numel() == 0) {
    return;
  }
  const Plan plan(program);
  if (plan.is_one_loop()) {
    const std::int64_t limit = is_code(program.output().type) ? kQuantizedBlock : 0;
    for_each_block({.operands = tensors, .cost = plan.cost(), .limit = limit, .takes_repeats = true},
                   [&](const Block& block) { plan.run_one_loop(block); });
    return;
  }
  const auto limit = static_cast<std::int64_t>(plan.longest_block());
  for_each_block({.operands = tensors,
                  .cost = std::max(plan.cost(), Cost::kModerate),
                  .limit = limit,
                  .is_flat = true,
                  .takes_repeats = true},
                 [&](const Block& block) { plan.run(block); });
}

void run_on_floats(c10::ArrayRef<Step> steps, c10::ArrayRef<const at::TensorBase*> tensors) {
  c10::SmallVector<Encoding, 8> encodings;
  for (const at::TensorBase* tensor : tensors) {
    encodings.push_back({tensor->scalar_type() == at::kBool ? kUInt8 : float_type(tensor->scalar_type())});
  }
  run_on_vectors({{steps.data(), steps.size()}, {encodings.data(), encodings.size()}}, tensors);
}

}  // namespace act
