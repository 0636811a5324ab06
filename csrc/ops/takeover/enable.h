// What the Python package needs beyond <torch_act/enable.h>.
#pragma once

#include <torch_act/enable.h>

#include "ops/takeover/counts.h"

namespace act {

torch_act::Stats read_stats(Reading reading);

}  // namespace act
