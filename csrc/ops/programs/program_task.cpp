#include "ops/programs/program_task.h"

#include <atomic>
#include <bit>

#include "kernels/programs/rounding.h"
#include "kernels/programs/table_cache.h"
#include "kernels/runtime/isa.h"
#include "ops/programs/operand_tables.h"
#include "ops/programs/quantized_tensor.h"
#include "ops/programs/vector_run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

double largest_in(const at::TensorBase& tensor, Type type) {
  const auto kernel = kernels().steps->largest_bits[is_float(type) ? std::size_t{type} : kNarrowTypeCount];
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
  ProgramTask(Recipe recipe, Label label) : recipe_(std::move(recipe)), label_(label) {
    const at::Tensor& input = recipe_.input;
    dtype_ = recipe_.dtype.value_or(input.scalar_type());
    if (const auto& quantization = recipe_.quantization) {
      dtype_ = quantization->output_dtype.value_or(dtype_);
      const Encoding source =
          input_encoding(input, quantization->input_scale, quantization->input_zero_point, "input", label);
      encodings_ = {quantization->output_encoding(dtype_, source, output_range(), label), source};
    } else {
      encodings_ = {Encoding{float_type_or_unserved(dtype_)}, Encoding{float_type_or_unserved(input.scalar_type())}};
    }
    for (const Operand& operand : recipe_.operands) {
      encodings_.push_back(operand.encoding);
    }
  }

  ResultType result_type() const override {
    return {c10::SymDimVector(recipe_.input.sym_sizes()), dtype_, recipe_.input.device()};
  }

  bool is_served() const override {
    const auto suits = [&](at::ScalarType dtype) {
      return has_float_kernel(dtype) || (recipe_.quantization && code_type(dtype));
    };
    const auto is_served_operand = [&](const Operand& operand) {
      const at::Tensor& tensor = operand.tensor;
      return is_dense_on_cpu(tensor) && tensor.device() == recipe_.input.device() &&
             (suits(tensor.scalar_type()) || (tensor.scalar_type() == at::kBool && operand.encoding.type == kUInt8));
    };
    return is_dense_on_cpu(recipe_.input) && suits(recipe_.input.scalar_type()) && suits(dtype_) &&
           std::all_of(recipe_.operands.begin(), recipe_.operands.end(), is_served_operand);
  }

  at::Tensor stock() const override {
    const bool is_coded = recipe_.quantization.has_value();
    std::vector<at::Tensor> operands;
    operands.reserve(recipe_.operands.size());
    for (const Operand& operand : recipe_.operands) {
      operands.push_back(is_coded ? decode(operand.tensor, operand.encoding) : operand.tensor);
    }
    at::Tensor value = is_coded ? decode(recipe_.input, program().input()) : recipe_.input;
    value = run_stock_steps(program().steps, value, operands, /*rounds_arguments=*/is_coded);
    if (is_coded) {
      return finish(encode(value, program().output()).to(quantized_tensor::code_dtype(dtype_)));
    }
    // Integers without a scale keep eager's result, since a cast would truncate it.
    return at::isFloatingType(dtype_) && value.is_floating_point() ? value.to(dtype_) : value;
  }

  at::Tensor allocate() const override {
    return finish(allocate_like(recipe_.input, quantized_tensor::code_dtype(dtype_)));
  }

  void run(const at::Tensor& out) const override {
    const Program program = this->program();
    if (out.is_quantized()) {
      quantized_tensor::write_parameters(out, program.output(), label_);
    }
    c10::SmallVector<const at::TensorBase*, 6> tensors = {&out, &recipe_.input};
    for (const Operand& operand : recipe_.operands) {
      tensors.push_back(&operand.tensor);
    }

    const bool is_tabular = Table::can_hold(program);
    if (const auto table = is_tabular ? table_for(program, out.numel()) : nullptr) {
      for_each_block({.operands = tensors, .cost = table->cost()}, [&](const Block& block) { table->apply(block); });
      return;
    }
    if (recipe_.is_exact && repays_operand_tables(program, recipe_.input, recipe_.operands.front().tensor)) {
      run_by_operand_tables(program, out, recipe_.input, recipe_.operands.front().tensor);
      return;
    }
    const bool wants_exact = is_tabular || recipe_.input.scalar_type() == at::kQInt32 ||
                             (recipe_.is_exact && !is_float(program.input().type));
    const auto scan = [&](std::size_t stream) { return largest_in(*tensors[stream], encodings_[stream].type); };
    if (!wants_exact && fits_float32(program, scan)) {
      run_on_vectors(program, tensors);
      return;
    }
    for_each_block({.operands = tensors, .cost = Cost::kHeavy, .limit = kProgramBlock, .is_flat = true},
                   [&](const Block& block) { run_in_float64(program, block); });
  }

  std::string name_of(const at::Tensor& input) const override {
    for (const Operand& operand : recipe_.operands) {
      if (operand.tensor.const_data_ptr() == input.const_data_ptr()) {
        return "the operand of " + describe_step(operand.step, recipe_.steps[operand.step]);
      }
    }
    return "the input";
  }

 private:
  Program program() const {
    return {{recipe_.steps.data(), recipe_.steps.size()}, {encodings_.data(), encodings_.size()}};
  }

  OutputRange output_range() const {
    const bool ends_in_function = !recipe_.steps.empty() && recipe_.steps.back().kind == Step::kFunction;
    return ends_in_function ? recipe_.steps.back().function->traits.output_range : OutputRange::kAny;
  }

  at::Tensor finish(const at::Tensor& result) const {
    return at::isQIntType(dtype_) ? quantized_tensor::wrap(result, dtype_, program().output()) : result;
  }

  Recipe recipe_;
  Label label_;
  at::ScalarType dtype_;
  c10::SmallVector<Encoding, 4> encodings_;
};

}  // namespace

std::unique_ptr<Task> make_program_task(Recipe recipe, Label label) {
  return std::make_unique<ProgramTask>(std::move(recipe), label);
}

}  // namespace act
