#include "ops/programs/chain.h"

#include <ATen/ExpandUtils.h>

#include <algorithm>
#include <unordered_map>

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

class ChainBinder {
 public:
  ChainBinder(const at::Tensor& input, Arguments arguments, Arguments coding, Label label, const char* start)
      : input_(input),
        operands_(items_of(arguments[1])),
        weights_(items_of(arguments[2])),
        label_(label),
        bound_{.program = chain_program(arguments[0].toStringRef(), label, start), .tensors = {input}} {
    if (!coding.empty()) {
      scales_ = per_operand(coding[0], "operand_scales");
      zero_points_ = per_operand(coding[1], "operand_zero_points");
      coding = coding.slice(kOperandCodingArguments);
    }
    bound_.quantization = Quantization::parse(input, coding);
    const auto is_quantized = [](const c10::IValue& operand) { return operand.toTensor().is_quantized(); };
    if (!bound_.quantization &&
        (!scales_.empty() || !zero_points_.empty() || std::ranges::any_of(operands_, is_quantized))) {
      bound_.quantization.emplace();
    }
  }

  // The call's inputs are any accumulator, the input, the operands and the weights.
  ProgramArguments bind(const at::Tensor* accumulator) && {
    const std::size_t first = accumulator != nullptr ? 1 : 0;
    bound_.origins = {{first}};
    for (const ChainOperand& wanted : bound_.program->operands) {
      step_ = &wanted.step;
      if (wanted.role == ChainOperand::kAccumulator) {
        bound_.origins.push_back({0});
        take_accumulator(accumulator);
      } else if (wanted.role == ChainOperand::kWeight) {
        bound_.origins.push_back({first + 1 + operands_.size() + next_weight_, /*is_along_channels=*/true});
        take_weight();
      } else {
        bound_.origins.push_back({first + 1 + next_operand_});
        take_operand(wanted.role == ChainOperand::kCondition);
      }
    }
    TORCH_CHECK(next_operand_ == operands_.size() && next_weight_ == weights_.size(), label_, "the steps take ",
                next_operand_, " operands and ", next_weight_, " weights, but got ", operands_.size(), " and ",
                weights_.size());
    return std::move(bound_);
  }

 private:
  std::string context() const { return c10::str(label_, *step_, ": "); }

  void take(const at::Tensor& tensor, const Encoding& encoding) {
    bound_.tensors.push_back(tensor);
    bound_.encodings.push_back(encoding);
  }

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
    if (!bound_.quantization || operand.is_floating_point()) {
      return {float_type_or_unserved(operand.scalar_type())};
    }
    const auto entry = [&](Arguments list) {
      return list.empty() || operand.is_quantized() ? c10::IValue() : list[number];
    };
    return input_encoding(operand, entry(scales_).toOptional<double>(), entry(zero_points_).toOptional<std::int64_t>(),
                          "operand", context());
  }

  void take_operand(bool is_condition) {
    const std::size_t number = next_operand_++;
    TORCH_CHECK(number < operands_.size(), context(), "it needs operands[", number, "], but only ", operands_.size(),
                " were given");
    const at::Tensor& operand = operands_[number].toTensor();
    TORCH_CHECK(at::is_expandable_to(operand.sym_sizes(), input_.sym_sizes()), context(), "operands[", number,
                "] has shape ", operand.sym_sizes(), ", which does not broadcast to the input's ", input_.sym_sizes());
    TORCH_CHECK(operand.device() == input_.device() || (operand.is_cpu() && operand.dim() == 0), context(), "operands[",
                number, "] is on device ", operand.device(), ", but the input on ", input_.device());
    TORCH_CHECK(!is_condition || operand.scalar_type() == at::kBool, context(),
                "its condition must have dtype Bool, but has ", operand.scalar_type());
    take(operand, encoding_of(operand, number));
  }

  void take_weight() {
    TORCH_CHECK(next_weight_ < weights_.size(), context(), "it needs weights[", next_weight_, "], but only ",
                weights_.size(), " were given");
    const at::Tensor& weight = weights_[next_weight_++].toTensor();
    TORCH_CHECK(weight.is_floating_point(), context(), "weight must have a float dtype, but has ",
                weight.scalar_type());
    take(along_channels(input_, weight, context()), {float_type_or_unserved(weight.scalar_type())});
  }

  void take_accumulator(const at::Tensor* accumulator) {
    TORCH_CHECK(accumulator != nullptr, context(), "it needs an out to add to");
    TORCH_CHECK(accumulator->sym_sizes() == input_.sym_sizes(), context(), "out must have shape ", input_.sym_sizes(),
                ", but has ", accumulator->sym_sizes());
    TORCH_CHECK(!start_together(*accumulator, input_), context(), "out must not be the input");
    take(*accumulator,
         {code_type(accumulator->scalar_type()).value_or(float_type_or_unserved(accumulator->scalar_type()))});
  }

  const at::Tensor& input_;
  Arguments operands_, weights_, scales_, zero_points_;
  Label label_;
  ProgramArguments bound_;
  const std::string* step_ = nullptr;
  std::size_t next_operand_ = 0;
  std::size_t next_weight_ = 0;
};

}  // namespace

std::shared_ptr<const Program> chain_program(const std::string& text, Label label, const char* start) {
  constexpr std::size_t kMostKept = 256;
  thread_local std::unordered_map<const char*, std::unordered_map<std::string, std::shared_ptr<const Program>>> caches;
  auto& cache = caches[start];
  if (const auto found = cache.find(text); found != cache.end()) {
    return found->second;
  }
  if (cache.size() == kMostKept) {
    cache.clear();
  }
  try {
    return cache.emplace(text, std::make_shared<const Program>(parse_chain(text, start), text)).first->second;
  } catch (const std::invalid_argument& error) {
    TORCH_CHECK(false, label, error.what());
  }
}

ProgramArguments bind_chain(const at::Tensor& input, Arguments arguments, Arguments coding,
                            const at::Tensor* accumulator, Label label, const char* start) {
  return ChainBinder(input, arguments, coding, label, start).bind(accumulator);
}

}  // namespace act
