#include "kernels/units/stages.h"

namespace act::ACT_ISA {

extern constinit const StageKernels kFloat32Stages = StageUnit<Vec>::kKernels;

}  // namespace act::ACT_ISA
