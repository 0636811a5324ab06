// The operators behind torch_act.post_ops.Chain. `accumulate` is the form for chains that read
// their output: compilers take an `out` argument as write-only, but not the `self` of an in-place call.
#include "ops/programs/chain.h"

namespace act {
namespace {

// `arguments` start at the input.
std::unique_ptr<Task> bind_steps(Arguments arguments, bool has_coding, const at::Tensor* accumulator,
                                 std::optional<at::ScalarType> dtype, Label label) {
  const Arguments coding = has_coding ? arguments.slice(1 + kChainArgumentCount) : Arguments();
  ProgramArguments bound = bind_chain(arguments[0].toTensor(), arguments.slice(1), coding, accumulator, label);
  bound.dtype = dtype;
  return make_program_task(std::move(bound), label);
}

std::unique_ptr<Task> bind_plain_chain(Arguments arguments, Label label) {
  return bind_steps(arguments, false, nullptr, arguments.back().toOptional<at::ScalarType>(), label);
}

std::unique_ptr<Task> bind_quantized_chain(Arguments arguments, Label label) {
  return bind_steps(arguments, true, nullptr, std::nullopt, label);
}

std::unique_ptr<Task> bind_accumulate(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  return bind_steps(arguments.slice(1), true, &self, self.scalar_type(), label);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string chain = c10::str("Tensor self", kChainSchema);
  const std::string accumulate = c10::str("Tensor self, Tensor source", kChainSchema);
  const std::string coding = c10::str(kOperandCodingSchema, Quantization::kSchema);
  define(library, {"chain", chain + ", ScalarType? dtype=None", bind_plain_chain});
  define(library, {"_chain", chain + ", ScalarType? dtype=None", bind_plain_chain});
  define(library, {"chain", chain + coding, bind_quantized_chain, "quantized"});
  define(library, {"accumulate", accumulate, bind_accumulate});
  define(library, {"accumulate", accumulate + coding, bind_accumulate, "quantized"});
}

}  // namespace act
