#include "kernels/units/float_kernels.h"

namespace act::ACT_ISA {

extern constinit const FloatKernels kFloat32Kernels = FloatUnit<float>::kKernels;

}  // namespace act::ACT_ISA
