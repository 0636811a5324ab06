#include "ops/programs/post_ops.h"

#include <ATen/ExpandUtils.h>

#include <algorithm>

#include "ops/programs/vector_run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/channels.h"
#include "ops/tensors/dtype.h"

namespace act {
namespace {

constexpr std::size_t kOperandCodingArguments = 2;

// AOTInductor passes None for an empty list.
Arguments items_of(const c10::IValue& list) { return list.isNone() ? Arguments() : list.toListRef(); }

bool start_together(const at::Tensor& a, const at::Tensor& b) {
  return a.is_same(b) ||
         (a.has_storage() && b.has_storage() && a.is_alias_of(b) && a.sym_storage_offset() == b.sym_storage_offset());
}

// Hands each step its tensors.
class Assembler {
 public:
  Assembler(const at::Tensor& input, Arguments arguments, Arguments coding, Label label, std::uint8_t first_operand = 2)
      : operands_(items_of(arguments[1])), weights_(items_of(arguments[2])), label_(label) {
    recipe_.input = input;
    recipe_.steps = parse_chain(arguments[0].toStringRef(), label, first_operand);
    if (!coding.empty()) {
      scales_ = per_operand(coding[0], "operand_scales");
      zero_points_ = per_operand(coding[1], "operand_zero_points");
      coding = coding.slice(kOperandCodingArguments);
    }
    recipe_.quantization = Quantization::parse(recipe_.input, coding);
    const auto is_quantized = [](const c10::IValue& operand) { return operand.toTensor().is_quantized(); };
    const bool has_coded_operand =
        !scales_.empty() || !zero_points_.empty() || std::any_of(operands_.begin(), operands_.end(), is_quantized);
    if (!recipe_.quantization && has_coded_operand) {
      recipe_.quantization.emplace();
    }
  }

  Recipe assemble(const at::Tensor* accumulator) && {
    std::optional<std::size_t> sum;
    for (index_ = 0; index_ < recipe_.steps.size(); ++index_) {
      const Step& step = recipe_.steps[index_];
      if (step.kind == Step::kBinary && step.sources[1].kind == Source::kStream) {
        std::string_view(step.binary->name) == "prelu" ? take_weight() : take_operand();
      } else if (step.kind == Step::kWhere) {
        take_operand();
        const at::ScalarType condition = recipe_.operands.back().tensor.scalar_type();
        TORCH_CHECK(condition == at::kBool, context(), "its condition must have dtype Bool, but has ", condition);
        take_operand();
      } else if (step.kind == Step::kSum) {
        check_accumulator(accumulator);
        sum = index_;
      }
    }
    TORCH_CHECK(next_operand_ == operands_.size() && next_weight_ == weights_.size(), label_, "the steps take ",
                next_operand_, " operands and ", next_weight_, " weights, but got ", operands_.size(), " and ",
                weights_.size());
    if (sum) {
      const at::ScalarType held = accumulator->scalar_type();
      recipe_.operands.push_back({*accumulator, {code_type(held).value_or(float_type_or_unserved(held))}, *sum});
    }
    return std::move(recipe_);
  }

 private:
  std::string context() const { return std::string(label_) + describe_step(index_, recipe_.steps[index_]) + ": "; }

  Arguments per_operand(const c10::IValue& list, const char* name) const {
    const Arguments entries = items_of(list);
    TORCH_CHECK(list.isNone() || entries.size() == operands_.size(), label_, name, " must have an entry for each of ",
                operands_.size(), " operands, but has ", entries.size());
    return entries;
  }

  Encoding encoding_of(const at::Tensor& operand, std::size_t number) const {
    if (operand.scalar_type() == at::kBool) {
      return {kUInt8};
    }
    if (!recipe_.quantization || operand.is_floating_point()) {
      return {float_type_or_unserved(operand.scalar_type())};
    }
    const auto entry = [&](Arguments list) {
      return list.empty() || operand.is_quantized() ? c10::IValue() : list[number];
    };
    return input_encoding(operand, entry(scales_).toOptional<double>(), entry(zero_points_).toOptional<std::int64_t>(),
                          "operand", context());
  }

  void take_operand() {
    const std::size_t number = next_operand_++;
    TORCH_CHECK(number < operands_.size(), context(), "it needs operands[", number, "], but only ", operands_.size(),
                " were given");
    const at::Tensor& operand = operands_[number].toTensor();
    TORCH_CHECK(at::is_expandable_to(operand.sym_sizes(), recipe_.input.sym_sizes()), context(), "operands[", number,
                "] has shape ", operand.sym_sizes(), ", which does not broadcast to the input's ",
                recipe_.input.sym_sizes());
    TORCH_CHECK(operand.device() == recipe_.input.device() || (operand.is_cpu() && operand.dim() == 0), context(),
                "operands[", number, "] is on device ", operand.device(), ", but the input on ",
                recipe_.input.device());
    recipe_.operands.push_back({operand, encoding_of(operand, number), index_});
  }

  void take_weight() {
    TORCH_CHECK(next_weight_ < weights_.size(), context(), "it needs weights[", next_weight_, "], but only ",
                weights_.size(), " were given");
    const at::Tensor& weight = weights_[next_weight_++].toTensor();
    TORCH_CHECK(weight.is_floating_point(), context(), "weight must have a float dtype, but has ",
                weight.scalar_type());
    recipe_.operands.push_back(
        {along_channels(recipe_.input, weight, context()), {float_type_or_unserved(weight.scalar_type())}, index_});
  }

  void check_accumulator(const at::Tensor* accumulator) const {
    TORCH_CHECK(accumulator != nullptr, context(), "it needs an out to add to");
    TORCH_CHECK(accumulator->sym_sizes() == recipe_.input.sym_sizes(), context(), "out must have shape ",
                recipe_.input.sym_sizes(), ", but has ", accumulator->sym_sizes());
    TORCH_CHECK(!start_together(*accumulator, recipe_.input), context(), "out must not be the input");
  }

  Recipe recipe_;
  Arguments operands_, weights_, scales_, zero_points_;
  Label label_;
  std::size_t index_ = 0;
  std::size_t next_operand_ = 0;
  std::size_t next_weight_ = 0;
};

}  // namespace

Recipe assemble(const at::Tensor& input, Arguments arguments, Arguments coding, const at::Tensor* accumulator,
                Label label) {
  return Assembler(input, arguments, coding, label).assemble(accumulator);
}

PostOps::PostOps(const at::Tensor& like_result, Arguments arguments, std::uint8_t own_inputs, Label label)
    : own_inputs_(own_inputs) {
  if (!arguments.empty()) {
    recipe_ = Assembler(like_result, arguments, {}, label, 1 + own_inputs).assemble(nullptr);
  }
}

bool PostOps::is_served() const {
  const auto suits = [](const Operand& operand) { return has_float_kernel(operand.tensor) && operand.tensor.is_cpu(); };
  return std::ranges::all_of(recipe_.operands, suits);
}

at::Tensor PostOps::stock(const at::Tensor& result) const {
  std::vector<at::Tensor> operands(own_inputs_ - 1);
  for (const Operand& operand : recipe_.operands) {
    operands.push_back(operand.tensor);
  }
  const std::span steps(recipe_.steps.data(), recipe_.steps.size());
  return steps.empty() ? result : run_stock_steps(steps, result, operands, /*rounds_arguments=*/false);
}

void PostOps::run_after(const Step& own, c10::ArrayRef<const at::TensorBase*> own_tensors) const {
  Steps steps = {own};
  steps.append(recipe_.steps);
  c10::SmallVector<const at::TensorBase*, 8> tensors(own_tensors);
  for (const Operand& operand : recipe_.operands) {
    tensors.push_back(&operand.tensor);
  }
  run_on_floats(steps, tensors);
}

}  // namespace act
