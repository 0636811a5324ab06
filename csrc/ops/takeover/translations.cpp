#include "ops/takeover/translations.h"

#include <cmath>

#include "ops/products/route.h"
#include "ops/tensors/dtype.h"

namespace act::translate {
namespace {

double number(const c10::IValue& value) { return value.toScalar().toDouble(); }

// For an operator of ATen's that stands for several functions.
Translation& as_other(std::string_view name, Translation& call) {
  call.counted = call.op = &operator_named(name);
  return call;
}

// ATen spells SELU and CELU so too.
bool elu_with(const c10::IValue& self, Arguments parameters, Translation& call) {
  const double alpha = number(parameters[0]);
  const double scale = number(parameters[1]);
  const double input_scale = number(parameters[2]);
  if (alpha == 1.6732632423543772 && scale == 1.0507009873554805 && input_scale == 1) {
    return as_other("selu", call).use(self);
  }
  if (scale != 1 || (input_scale != 1 && input_scale != 1 / alpha)) {
    return false;
  }
  return (input_scale == 1 ? call : as_other("celu", call)).use(self, alpha);
}

// Stock takes a weight and a bias of the input's dtype, or both in float32.
bool have_stocks_dtypes(const c10::IValue& self, const c10::IValue& weight, const c10::IValue& bias) {
  const auto are_both = [&](at::ScalarType dtype) {
    return (weight.isNone() || weight.toTensor().scalar_type() == dtype) &&
           (bias.isNone() || bias.toTensor().scalar_type() == dtype);
  };
  return are_both(self.toTensor().scalar_type()) || are_both(at::kFloat);
}

bool suits_onednn(const c10::IValue& a, const c10::IValue& b, Translation& call) {
  const std::optional<Outcome> objection = objection_to_product(a.toTensor(), b.toTensor());
  call.objection = objection.value_or(call.objection);
  return !objection;
}

}  // namespace

bool as_given(Arguments aten, Translation& call) {
  call.arguments = aten;
  return true;
}

bool hardtanh(Arguments aten, Translation& call) {
  const bool is_relu6 = number(aten[1]) == 0 && !std::signbit(number(aten[1])) && number(aten[2]) == 6;
  return is_relu6 ? as_other("relu6", call).use(aten[0]) : as_given(aten, call);
}

// Stock rounds lambd to the tensor's dtype, which moves the jump in the gradient too.
bool shrink(Arguments aten, Translation& call) {
  const auto lambd = static_cast<float>(number(aten[1]));
  return lambd == rounded_if_16_bit(lambd, aten[0].toTensor().scalar_type()) && as_given(aten, call);
}

// (self, alpha, scale, input_scale)
bool elu(Arguments aten, Translation& call) { return elu_with(aten[0], aten.slice(1), call); }

// (alpha, scale, input_scale, is_result, self_or_result)
bool elu_backward(Arguments aten, Translation& call) {
  call.is_from_output = aten[3].toBool();
  return elu_with(aten[4], aten, call);
}

// (self, negative_slope, self_is_result)
bool leaky_relu_backward(Arguments aten, Translation& call) {
  call.is_from_output = aten[2].toBool();
  return as_given(aten.slice(0, 2), call);
}

// (self, threshold), which is ReLU's backward too.
bool threshold_backward(Arguments aten, Translation& call) {
  call.op = &operator_named("threshold");
  call.counted = number(aten[1]) == 0 ? call.counted : call.op;
  return call.use(aten[0], aten[1], 0);
}

bool from_output(Arguments aten, Translation& call) {
  call.is_from_output = true;
  return as_given(aten, call);
}

// (self, weight), where the weight has been shaped to broadcast along the channels. Under vmap it may have any shape.
bool prelu(Arguments aten, Translation& call) {
  const at::Tensor& self = aten[0].toTensor();
  const at::Tensor& weight = aten[1].toTensor();
  if (weight.dim() != self.dim() || weight.scalar_type() != self.scalar_type() || !self.is_contiguous()) {
    return false;
  }
  if (weight.numel() == 1) {
    call.op = &operator_named("leaky_relu");
    call.strides = Strides::kPreserved;
    return call.use(self, weight.item<double>());
  }
  if (weight.dim() < 2 || weight.size(1) != weight.numel()) {
    return false;
  }
  if (self.itemsize() != 2 || self.numel() < 65536) {
    call.objection = Outcome::kNoFaster;
    return false;
  }
  call.made = weight.reshape(-1);
  return call.use(self, call.made);
}

// (self, dim, half_to_float), the last of which stock refuses on a CPU.
bool softmax(Arguments aten, Translation& call) {
  return !aten[2].toBool() && call.use(aten[0], aten[1], c10::IValue());
}

// (input, normalized_shape, weight, eps). Stock warns of a weight of another dtype.
bool rms_norm(Arguments aten, Translation& call) {
  return (aten[2].isNone() || aten[2].toTensor().dtype() == aten[0].toTensor().dtype()) && as_given(aten, call);
}

// (input, normalized_shape or num_groups, weight, bias, eps, cudnn_enabled)
bool layer_norm(Arguments aten, Translation& call) {
  return have_stocks_dtypes(aten[0], aten[2], aten[3]) && as_given(aten.slice(0, 5), call);
}

// (input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, cudnn_enabled)
bool instance_norm(Arguments aten, Translation& call) {
  const bool is_plain = aten[3].isNone() && aten[4].isNone() && aten[5].toBool() && number(aten[7]) > 0;
  return is_plain && have_stocks_dtypes(aten[0], aten[1], aten[2]) && call.use(aten[0], aten[1], aten[2], aten[7]);
}

// (input, weight, bias, running_mean, running_var, training, momentum, eps, cudnn_enabled)
bool batch_norm(Arguments aten, Translation& call) {
  if (aten[5].toBool()) {
    call.objection = Outcome::kTraining;
    return false;
  }
  return call.use(aten[0], aten[3], aten[4], aten[1], aten[2], aten[7]);
}

bool mm(Arguments aten, Translation& call) {
  return suits_onednn(aten[0], aten[1], call) && call.use(aten[0], aten[1], c10::IValue());
}

// (self, mat1, mat2, beta, alpha)
bool addmm(Arguments aten, Translation& call) {
  return suits_onednn(aten[1], aten[2], call) && number(aten[3]) == 1 && number(aten[4]) == 1 &&
         call.use(aten[1], aten[2], aten[0]);
}

// (self, weight, kernel_size, bias, stride, padding)
bool conv2d(Arguments aten, Translation& call) {
  const auto all_are = [](const c10::IValue& list, std::int64_t value) {
    return list.toListRef().size() == 2 && list.toListRef()[0] == value && list.toListRef()[1] == value;
  };
  if (!all_are(aten[2], 1) || !all_are(aten[4], 1) || !all_are(aten[5], 0)) {
    call.objection = Outcome::kNoFaster;
    return false;
  }
  const std::optional<Outcome> objection = objection_to_onednn(aten[0].toTensor());
  call.objection = objection.value_or(call.objection);
  return !objection && call.use(aten[0], aten[1], aten[3]);
}

}  // namespace act::translate
