// The one list of functions, joined from those that end each family's header. Kernel tables, operator schemas and the
// tests all follow it.
#pragma once

#include "kernels/activations/exponential.h"
#include "kernels/activations/gaussian.h"
#include "kernels/activations/hard_gates.h"
#include "kernels/activations/logistic.h"
#include "kernels/activations/periodic.h"
#include "kernels/activations/piecewise_linear.h"
#include "kernels/activations/plain.h"
#include "kernels/activations/powers.h"
#include "kernels/activations/saturating.h"

namespace act::ACT_ISA {

using Activations = decltype(PiecewiseLinear() + HardGates() + Logistic() + Saturating() + Gaussian() + Exponential() +
                             Plain() + Powers() + Periodic());

}  // namespace act::ACT_ISA
