// The one list of functions. Kernel tables, operator schemas and the tests all follow it.
#pragma once

#include "kernels/activations/exponential.h"
#include "kernels/activations/gaussian.h"
#include "kernels/activations/hard_gates.h"
#include "kernels/activations/logistic.h"
#include "kernels/activations/piecewise_linear.h"
#include "kernels/activations/plain.h"
#include "kernels/activations/saturating.h"

namespace act::ACT_ISA {

using Activations = List<Relu, Relu6, Hardtanh, LeakyRelu, Threshold, Hardshrink, Softshrink,  //
                         Hardsigmoid, Hardswish,                                               //
                         Sigmoid, LogSigmoid, Silu, Swish, QuickGelu, Softplus, Mish,          //
                         Tanh, Tanhshrink, Softsign,                                           //
                         Gelu,                                                                 //
                         Elu, Celu, Selu,                                                      //
                         Identity, Affine, Abs, Square, SquaredRelu, Sqrt, Exp, Log, Round>;

}  // namespace act::ACT_ISA
