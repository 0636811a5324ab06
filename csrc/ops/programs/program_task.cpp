#include "ops/programs/program_task.h"

#include <atomic>
#include <bit>

#include "kernels/programs/rounding.h"
#include "kernels/programs/table_cache.h"
#include "kernels/runtime/isa.h"
#include "ops/dispatch/switches.h"
#include "ops/programs/operand_tables.h"
#include "ops/programs/quantized_tensor.h"
#include "ops/programs/run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

double largest_in(const at::TensorBase& tensor, Type type) {
  const auto kernel = kernels().reductions->largest_bits[is_float(type) ? std::size_t{type} : kNarrowTypeCount];
  std::atomic<std::int32_t> largest = 0;
  for_each_block({.operands = {&tensor}, .outputs = 0}, [&](const Block& block) {
    const std::int32_t found = kernel(block);
    for (std::int32_t known = largest; known < found && !largest.compare_exchange_weak(known, found);) {
    }
  });
  return std::bit_cast<float>(largest.load());
}

class ProgramTask final : public Task {
 public:
  ProgramTask(ProgramArguments arguments, Label label)
      : given_(std::move(arguments)), label_(label), dtype_(given_.dtype.value_or(input().scalar_type())) {
    if (const auto& quantization = given_.quantization) {
      dtype_ = quantization->output_dtype.value_or(dtype_);
      const Encoding source =
          input_encoding(input(), quantization->input_scale, quantization->input_zero_point, "input", label);
      const Node& last = graph().nodes[graph().results.front()];
      const OutputRange range = last.function != nullptr ? last.function->traits.output_range : OutputRange::kAny;
      encodings_ = {quantization->output_encoding(dtype_, source, range, label), source};
    } else {
      encodings_ = {Encoding{float_type_or_unserved(dtype_)}, Encoding{float_type_or_unserved(input().scalar_type())}};
    }
    encodings_.append(given_.encodings);
  }

  ResultType result_type() const override { return {c10::SymDimVector(input().sym_sizes()), dtype_, input().device()}; }

  bool is_served() const override {
    const auto suits = [&](at::ScalarType dtype) {
      return has_float_kernel(dtype) || (given_.quantization && code_type(dtype));
    };
    const auto is_served_tensor = [&](const at::Tensor& tensor) {
      const bool is_mask = tensor.scalar_type() == at::kBool && &tensor != &input();
      return is_dense_on_cpu(tensor) && tensor.device() == input().device() && (suits(tensor.scalar_type()) || is_mask);
    };
    return suits(dtype_) && std::ranges::all_of(given_.tensors, is_served_tensor);
  }

  at::Tensor stock() const override {
    const bool is_coded = given_.quantization.has_value();
    Tensors tensors;
    for (const at::Tensor& tensor : given_.tensors) {
      tensors.push_back(is_coded ? decode(tensor, binding().of_tensor(tensors.size())) : tensor);
    }
    const at::Tensor value = evaluate_by_stock(binding(), tensors, /*rounds_numbers=*/is_coded).front();
    if (is_coded) {
      return finish(encode(value, binding().of_result()).to(quantized_tensor::code_dtype(dtype_)));
    }
    // Integers without a scale keep eager's result, since a cast would truncate it.
    return at::isFloatingType(dtype_) && value.is_floating_point() ? value.to(dtype_) : value;
  }

  at::Tensor allocate() const override { return finish(allocate_like(input(), quantized_tensor::code_dtype(dtype_))); }

  void run(const at::Tensor& out) const override {
    const Binding binding = this->binding();
    if (out.is_quantized()) {
      quantized_tensor::write_parameters(out, binding.of_result(), label_);
    }
    const bool is_tabular = Table::can_hold(binding);
    if (const auto table = is_tabular ? table_for(given_.program->text, binding, out.numel()) : nullptr) {
      for_each_block({.operands = {&out, &input()}, .cost = table->cost()},
                     [&](const Block& block) { table->apply(block); });
      return;
    }
    if (given_.is_exact && repays_operand_tables(binding, input(), given_.tensors.back())) {
      run_by_operand_tables(binding, out, input(), given_.tensors.back());
      return;
    }
    c10::SmallVector<const at::Tensor*, 8> tensors = {&out};
    std::ranges::transform(given_.tensors, std::back_inserter(tensors),
                           [](const at::Tensor& tensor) { return &tensor; });
    const bool wants_exact =
        is_tabular || input().scalar_type() == at::kQInt32 || (given_.is_exact && !is_float(binding.of_tensor().type));
    const auto scan = [&](std::size_t tensor) {
      return largest_in(given_.tensors[tensor], binding.of_tensor(tensor).type);
    };
    const bool fits = !given_.quantization || (!wants_exact && fits_float32(binding, scan));
    act::run(*given_.program, binding, Shapes(graph(), TensorRefs(tensors).slice(1)), tensors,
             fits ? Evaluator::kVectors : Evaluator::kExact);
  }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override {
    if (given_.quantization || !switches::trains_natively() || !ProgramDerivative::serves(binding())) {
      return nullptr;
    }
    return std::make_shared<ProgramDerivative>(given_.program, binding().numbers, kFloat32, given_.origins);
  }

  std::string name_of(const at::Tensor& tensor) const override {
    const std::vector<ChainOperand>& operands = given_.program->operands;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (given_.tensors[1 + k].const_data_ptr() == tensor.const_data_ptr()) {
        return "the operand of " + operands[k].step;
      }
    }
    return "the input";
  }

 private:
  const at::Tensor& input() const { return given_.tensors.front(); }
  const Graph& graph() const { return given_.program->graph; }
  Binding binding() const { return {graph(), given_.numbers, {encodings_.data(), encodings_.size()}}; }

  at::Tensor finish(const at::Tensor& result) const {
    return at::isQIntType(dtype_) ? quantized_tensor::wrap(result, dtype_, binding().of_result()) : result;
  }

  ProgramArguments given_;
  Label label_;
  at::ScalarType dtype_;
  c10::SmallVector<Encoding, 6> encodings_;
};

}  // namespace

std::unique_ptr<Task> make_program_task(ProgramArguments arguments, Label label) {
  return std::make_unique<ProgramTask>(std::move(arguments), label);
}

}  // namespace act
