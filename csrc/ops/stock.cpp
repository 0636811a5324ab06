#include "ops/stock.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/celu.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/hardsigmoid.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/hardtanh.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/relu6.h>
#include <ATen/ops/selu.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/softshrink.h>
#include <ATen/ops/threshold.h>

#include <string_view>

namespace act {
namespace {

using X = const at::Tensor&;
using P = Arguments;

constexpr Stock kStock[] = {
    {"relu", [](X x, P) { return x.relu(); }},
    {"relu6", [](X x, P) { return at::relu6(x); }, Strides::kPreserved},
    {"hardtanh", [](X x, P p) { return at::hardtanh(x, p[0].toScalar(), p[1].toScalar()); }, Strides::kPreserved},
    {"leaky_relu", [](X x, P p) { return at::leaky_relu(x, p[0].toScalar()); }},
    {"threshold", [](X x, P p) { return at::threshold(x, p[0].toScalar(), p[1].toScalar()); }},
    {"hardshrink", [](X x, P p) { return x.hardshrink(p[0].toScalar()); }},
    {"softshrink", [](X x, P p) { return at::softshrink(x, p[0].toScalar()); }},
    {"hardsigmoid", [](X x, P) { return at::hardsigmoid(x); }},
    {"hardswish", [](X x, P) { return at::hardswish(x); }},
    {"sigmoid", [](X x, P) { return x.sigmoid(); }},
    {"logsigmoid", [](X x, P) { return at::log_sigmoid(x); }, Strides::kContiguous},
    {"silu", [](X x, P) { return at::silu(x); }},
    {"swish", [](X x, P p) { return x * (x * p[0].toScalar()).sigmoid(); }},
    {"quick_gelu", [](X x, P) { return x * (x * 1.702).sigmoid(); }},
    {"softplus", [](X x, P p) { return at::softplus(x, p[0].toScalar(), p[1].toScalar()); }},
    {"mish", [](X x, P) { return at::mish(x); }},
    {"tanh", [](X x, P) { return x.tanh(); }},
    {"tanhshrink", [](X x, P) { return x - x.tanh(); }},
    {"softsign", [](X x, P) { return x / (x.abs() + 1); }},
    {"gelu", [](X x, P p) { return at::gelu(x, p[0].toStringRef()); }},
    {"elu", [](X x, P p) { return at::elu(x, p[0].toScalar()); }},
    {"celu", [](X x, P p) { return at::celu(x, p[0].toScalar()); }},
    {"selu", [](X x, P) { return at::selu(x); }},
    {"identity", [](X x, P) { return x.clone(); }, Strides::kPreserved},
    {"affine", [](X x, P p) { return (x * p[0].toScalar()) + p[1].toScalar(); }, Strides::kPreserved},
    {"abs", [](X x, P) { return x.abs(); }},
    {"square", [](X x, P) { return x.square(); }},
    {"squared_relu", [](X x, P) { return x.relu().square(); }},
    {"sqrt", [](X x, P) { return x.sqrt(); }},
    {"exp", [](X x, P) { return x.exp(); }},
    {"log", [](X x, P) { return x.log(); }},
    {"round", [](X x, P) { return x.round(); }},
};

}  // namespace

const Stock& stock_of(const Function& function) {
  for (const Stock& stock : kStock) {
    if (std::string_view(stock.name) == function.traits.name) {
      return stock;
    }
  }
  TORCH_CHECK(false, "stock.cpp has no entry for ", function.traits.name);
}

}  // namespace act
