// Written by `make generate`, from torch_act/_core/records.py.
// clang-format off
#include "ops/takeover/hooks.h"

#include <ATen/ops/_log_softmax_ops.h>
#include <ATen/ops/_prelu_kernel_ops.h>
#include <ATen/ops/_safe_softmax_ops.h>
#include <ATen/ops/_slow_conv2d_forward_ops.h>
#include <ATen/ops/_softmax_ops.h>
#include <ATen/ops/addmm_ops.h>
#include <ATen/ops/avg_pool2d_ops.h>
#include <ATen/ops/batch_norm_ops.h>
#include <ATen/ops/celu_ops.h>
#include <ATen/ops/elu_backward_ops.h>
#include <ATen/ops/elu_ops.h>
#include <ATen/ops/gelu_backward_ops.h>
#include <ATen/ops/gelu_ops.h>
#include <ATen/ops/glu_backward_ops.h>
#include <ATen/ops/glu_ops.h>
#include <ATen/ops/group_norm_ops.h>
#include <ATen/ops/hardshrink_backward_ops.h>
#include <ATen/ops/hardshrink_ops.h>
#include <ATen/ops/hardsigmoid_backward_ops.h>
#include <ATen/ops/hardsigmoid_ops.h>
#include <ATen/ops/hardswish_backward_ops.h>
#include <ATen/ops/hardswish_ops.h>
#include <ATen/ops/hardtanh_backward_ops.h>
#include <ATen/ops/hardtanh_ops.h>
#include <ATen/ops/instance_norm_ops.h>
#include <ATen/ops/layer_norm_ops.h>
#include <ATen/ops/leaky_relu_backward_ops.h>
#include <ATen/ops/leaky_relu_ops.h>
#include <ATen/ops/log_sigmoid_ops.h>
#include <ATen/ops/log_softmax_ops.h>
#include <ATen/ops/max_pool2d_ops.h>
#include <ATen/ops/mish_backward_ops.h>
#include <ATen/ops/mish_ops.h>
#include <ATen/ops/mm_ops.h>
#include <ATen/ops/relu_ops.h>
#include <ATen/ops/rms_norm_ops.h>
#include <ATen/ops/rrelu_with_noise_ops.h>
#include <ATen/ops/sigmoid_backward_ops.h>
#include <ATen/ops/sigmoid_ops.h>
#include <ATen/ops/silu_backward_ops.h>
#include <ATen/ops/silu_ops.h>
#include <ATen/ops/softmax_ops.h>
#include <ATen/ops/softplus_backward_ops.h>
#include <ATen/ops/softplus_ops.h>
#include <ATen/ops/softshrink_backward_ops.h>
#include <ATen/ops/softshrink_ops.h>
#include <ATen/ops/tanh_backward_ops.h>
#include <ATen/ops/tanh_ops.h>
#include <ATen/ops/threshold_backward_ops.h>
#include <ATen/ops/threshold_ops.h>

namespace act {

std::span<const Taken> all_taken() {
  static constexpr Taken kAll[] = {
      take<at::_ops::relu, at::_ops::relu_>({Rule::kForward, "relu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::relu_out>({Rule::kCaller, "relu", nullptr, Rule::kKernels, 0}),
      take<at::_ops::threshold_backward>({Rule::kBackward, "relu", translate::threshold_backward, Rule::kKernels, 0}),
      take<at::_ops::hardtanh, at::_ops::hardtanh_, at::_ops::hardtanh_out>({Rule::kForward, "hardtanh", translate::hardtanh, Rule::kKernels, 0}),
      take<at::_ops::hardtanh_backward>({Rule::kBackward, "hardtanh", translate::hardtanh, Rule::kKernels, 0}),
      take<at::_ops::leaky_relu, at::_ops::leaky_relu_, at::_ops::leaky_relu_out>({Rule::kForward, "leaky_relu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::leaky_relu_backward>({Rule::kBackward, "leaky_relu", translate::leaky_relu_backward, Rule::kKernels, 0}),
      take<at::_ops::rrelu_with_noise, at::_ops::rrelu_with_noise_>({Rule::kCaller, "rrelu", nullptr, Rule::kKernels, 0}),
      take<at::_ops::threshold, at::_ops::threshold_, at::_ops::threshold_out>({Rule::kForward, "threshold", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::hardshrink, at::_ops::hardshrink_out>({Rule::kSameBits, "hardshrink", translate::shrink, Rule::kKernels, 0}),
      take<at::_ops::hardshrink_backward>({Rule::kBackward, "hardshrink", translate::shrink, Rule::kKernels, 0}),
      take<at::_ops::softshrink, at::_ops::softshrink_out>({Rule::kSameBits, "softshrink", translate::shrink, Rule::kKernels, 0}),
      take<at::_ops::softshrink_backward>({Rule::kBackward, "softshrink", translate::shrink, Rule::kKernels, 0}),
      take<at::_ops::hardsigmoid, at::_ops::hardsigmoid_, at::_ops::hardsigmoid_out>({Rule::kForward, "hardsigmoid", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::hardsigmoid_backward>({Rule::kBackward, "hardsigmoid", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::hardswish, at::_ops::hardswish_, at::_ops::hardswish_out>({Rule::kForward, "hardswish", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::hardswish_backward>({Rule::kBackward, "hardswish", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::sigmoid, at::_ops::sigmoid_, at::_ops::sigmoid_out>({Rule::kForward, "sigmoid", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::sigmoid_backward>({Rule::kBackward, "sigmoid", translate::from_output, Rule::kKernels, 0}),
      take<at::_ops::log_sigmoid, at::_ops::log_sigmoid_out>({Rule::kComposite, "logsigmoid", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::silu, at::_ops::silu_, at::_ops::silu_out>({Rule::kForward, "silu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::silu_backward>({Rule::kBackward, "silu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::softplus, at::_ops::softplus_out>({Rule::kForward, "softplus", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::softplus_backward>({Rule::kBackward, "softplus", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::mish, at::_ops::mish_, at::_ops::mish_out>({Rule::kForward, "mish", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::mish_backward>({Rule::kBackward, "mish", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::tanh, at::_ops::tanh_, at::_ops::tanh_out>({Rule::kForward, "tanh", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::tanh_backward>({Rule::kBackward, "tanh", translate::from_output, Rule::kKernels, 0}),
      take<at::_ops::gelu, at::_ops::gelu_, at::_ops::gelu_out>({Rule::kForward, "gelu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::gelu_backward>({Rule::kBackward, "gelu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::elu, at::_ops::elu_, at::_ops::elu_out>({Rule::kForward, "elu", translate::elu, Rule::kKernels, 0}),
      take<at::_ops::elu_backward>({Rule::kBackward, "elu", translate::elu_backward, Rule::kKernels, 0}),
      take<at::_ops::celu, at::_ops::celu_, at::_ops::celu_out>({Rule::kCaller, "celu", nullptr, Rule::kKernels, 0}),
      take<at::_ops::_softmax, at::_ops::_softmax_out>({Rule::kForward, "softmax", translate::softmax, Rule::kKernels, 20}),
      take<at::_ops::softmax_int_out, at::_ops::_safe_softmax>({Rule::kCaller, "softmax", nullptr, Rule::kKernels, 0}),
      take<at::_ops::_log_softmax, at::_ops::_log_softmax_out>({Rule::kForward, "log_softmax", translate::softmax, Rule::kKernels, 20}),
      take<at::_ops::log_softmax_int_out>({Rule::kCaller, "log_softmax", nullptr, Rule::kKernels, 0}),
      take<at::_ops::rms_norm>({Rule::kComposite, "rms_norm", translate::rms_norm, Rule::kInference, 0}),
      take<at::_ops::layer_norm>({Rule::kComposite, "layer_norm", translate::layer_norm, Rule::kInference, 0}),
      take<at::_ops::group_norm>({Rule::kComposite, "group_norm", translate::layer_norm, Rule::kInference, 0}),
      take<at::_ops::_prelu_kernel>({Rule::kForward, "prelu", translate::prelu, Rule::kKernels, 0}),
      take<at::_ops::glu, at::_ops::glu_out>({Rule::kForward, "glu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::glu_backward>({Rule::kBackward, "glu", translate::as_given, Rule::kKernels, 0}),
      take<at::_ops::batch_norm>({Rule::kComposite, "_batch_norm", translate::batch_norm, Rule::kInference, 4096}),
      take<at::_ops::instance_norm>({Rule::kComposite, "_instance_norm", translate::instance_norm, Rule::kInference, 0}),
      take<at::_ops::max_pool2d>({Rule::kComposite, "_max_pool2d", translate::as_given, Rule::kInference, 0}),
      take<at::_ops::avg_pool2d>({Rule::kForward, "_avg_pool2d", translate::as_given, Rule::kInference, 256}),
      take<at::_ops::mm, at::_ops::mm_out>({Rule::kForward, "_matmul", translate::mm, Rule::kProducts, 16384}),
      take<at::_ops::addmm, at::_ops::addmm_out>({Rule::kForward, "_matmul", translate::addmm, Rule::kProducts, 16384}),
      take<at::_ops::_slow_conv2d_forward>({Rule::kForward, "_conv2d", translate::conv2d, Rule::kProducts, 16384}),
  };
  return kAll;
}

}  // namespace act
