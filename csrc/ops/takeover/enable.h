// What the Python package needs beyond <torch_act/enable.h>.
#pragma once

#include <torch_act/enable.h>

namespace act {

// Says where each kernel was registered that runs in the place of ours.
void name_foreign_kernels(torch_act::Stats& stats);

}  // namespace act
