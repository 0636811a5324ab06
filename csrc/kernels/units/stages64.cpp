#include "kernels/units/stages.h"

namespace act::ACT_ISA {

extern constinit const StageKernels kFloat64Stages = StageUnit<Vec64>::kKernels;

}  // namespace act::ACT_ISA
