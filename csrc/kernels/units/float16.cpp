#include "kernels/units/float_kernels.h"

namespace act::ACT_ISA {

extern constinit const FloatKernels kFloat16Kernels = FloatUnit<Float16>::kKernels;

}  // namespace act::ACT_ISA
