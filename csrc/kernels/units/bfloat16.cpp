#include "kernels/units/float_kernels.h"

namespace act::ACT_ISA {

extern constinit const FloatKernels kBFloat16Kernels = FloatUnit<BFloat16>::kKernels;

}  // namespace act::ACT_ISA
