// Written by `make generate`, from torch_act/_core/records.py.
// clang-format off
#include "ops/stock/functions.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/ceil.h>
#include <ATen/ops/celu.h>
#include <ATen/ops/cos.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/erf.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/expm1.h>
#include <ATen/ops/floor.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/hardshrink.h>
#include <ATen/ops/hardsigmoid.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/hardtanh.h>
#include <ATen/ops/hardtanh_backward.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/leaky_relu_backward.h>
#include <ATen/ops/log.h>
#include <ATen/ops/log10.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/log2.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/relu.h>
#include <ATen/ops/relu6.h>
#include <ATen/ops/round.h>
#include <ATen/ops/rsqrt.h>
#include <ATen/ops/selu.h>
#include <ATen/ops/sigmoid.h>
#include <ATen/ops/sign.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/sin.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/softshrink.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/square.h>
#include <ATen/ops/tanh.h>
#include <ATen/ops/threshold.h>
#include <ATen/ops/threshold_backward.h>

namespace act {

using X = const at::Tensor&;
using P = const Scalars&;

std::span<const Stock> stock_functions() {
  static constexpr Stock kAll[] = {
      {"relu", [](X x, P) { return at::relu(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return at::threshold_backward(grad, y, 0); }},
      {"relu6", [](X x, P) { return at::relu6(x); }, Strides::kPreserved,
       [](X grad, X y, P) { return at::hardtanh_backward(grad, y, 0, 6); }},
      {"hardtanh", [](X x, P p) { return at::hardtanh(x, p[0], p[1]); }, Strides::kPreserved},
      {"leaky_relu", [](X x, P p) { return at::leaky_relu(x, p[0]); }, Strides::kElementwise,
       [](X grad, X y, P p) { return at::leaky_relu_backward(grad, y, p[0], /*self_is_result=*/true); }},
      {"rrelu", [](X x, P p) { return at::leaky_relu(x, mean_of(p)).contiguous(); }, Strides::kContiguous,
       [](X grad, X y, P p) { return at::leaky_relu_backward(grad, y, mean_of(p), /*self_is_result=*/true); }},
      {"threshold", [](X x, P p) { return at::threshold(x, p[0], p[1]); }, Strides::kElementwise},
      {"hardshrink", [](X x, P p) { return at::hardshrink(x, p[0]); }, Strides::kElementwise},
      {"softshrink", [](X x, P p) { return at::softshrink(x, p[0]); }, Strides::kElementwise},
      {"hardsigmoid", [](X x, P) { return at::hardsigmoid(x); }, Strides::kElementwise},
      {"hardswish", [](X x, P) { return at::hardswish(x); }, Strides::kElementwise},
      {"sigmoid", [](X x, P) { return at::sigmoid(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad * (y - y * y); }},
      {"logsigmoid", [](X x, P) { return at::log_sigmoid(x); }, Strides::kContiguous},
      {"silu", [](X x, P) { return at::silu(x); }, Strides::kElementwise},
      {"swish", [](X x, P p) { return x * (x * p[0]).sigmoid(); }, Strides::kElementwise},
      {"quick_gelu", [](X x, P) { return x * (x * 1.702).sigmoid(); }, Strides::kElementwise},
      {"softplus", [](X x, P p) { return at::softplus(x, p[0], p[1]); }, Strides::kElementwise},
      {"mish", [](X x, P) { return at::mish(x); }, Strides::kElementwise},
      {"tanh", [](X x, P) { return at::tanh(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad * (1 - y * y); }},
      {"tanhshrink", [](X x, P) { return x - x.tanh(); }, Strides::kElementwise},
      {"softsign", [](X x, P) { return x / (x.abs() + 1); }, Strides::kElementwise},
      {"gelu", [](X x, P p) { return at::gelu(x, p[0].equal(0) ? "none" : "tanh"); }, Strides::kElementwise},
      {"erf", [](X x, P) { return at::erf(x); }, Strides::kElementwise},
      {"elu", [](X x, P p) { return at::elu(x, p[0]); }, Strides::kElementwise,
       [](X grad, X y, P p) { return grad.where(y > 0, grad * (negative_part(y) + p[0])); }},
      {"celu", [](X x, P p) { return at::celu(x, p[0]); }, Strides::kElementwise,
       [](X grad, X y, P p) { return grad.where(y > 0, grad * (negative_part(y) / p[0] + 1)); }},
      {"selu", [](X x, P) { return at::selu(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad * (negative_part(y) + 1.7580993408473768).masked_fill(y > 0, 1.0507009873554805); }},
      {"identity", [](X x, P) { return x.clone(); }, Strides::kPreserved},
      {"affine", [](X x, P p) { return (x * p[0]) + p[1]; }, Strides::kPreserved},
      {"abs", [](X x, P) { return at::abs(x); }, Strides::kElementwise},
      {"sign", [](X x, P) { return at::sign(x); }, Strides::kElementwise},
      {"exp", [](X x, P) { return at::exp(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad * y; }},
      {"expm1", [](X x, P) { return at::expm1(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad * (y + 1); }},
      {"log", [](X x, P) { return at::log(x); }, Strides::kElementwise},
      {"log2", [](X x, P) { return at::log2(x); }, Strides::kElementwise},
      {"log10", [](X x, P) { return at::log10(x); }, Strides::kElementwise},
      {"log1p", [](X x, P) { return at::log1p(x); }, Strides::kElementwise},
      {"round", [](X x, P) { return at::round(x); }, Strides::kElementwise},
      {"floor", [](X x, P) { return at::floor(x); }, Strides::kElementwise},
      {"ceil", [](X x, P) { return at::ceil(x); }, Strides::kElementwise},
      {"square", [](X x, P) { return at::square(x); }, Strides::kElementwise},
      {"squared_relu", [](X x, P) { return x.relu().square(); }, Strides::kElementwise},
      {"sqrt", [](X x, P) { return at::sqrt(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad / (2 * y); }},
      {"rsqrt", [](X x, P) { return at::rsqrt(x); }, Strides::kElementwise,
       [](X grad, X y, P) { return grad * (-0.5 * y.pow(3)); }},
      {"pow", [](X x, P p) { return x.pow(p[0].toDouble()); }, Strides::kElementwise},
      {"sin", [](X x, P) { return at::sin(x); }, Strides::kElementwise},
      {"cos", [](X x, P) { return at::cos(x); }, Strides::kElementwise},
  };
  return kAll;
}

}  // namespace act
