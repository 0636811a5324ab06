#include "ops/dispatch/switches.h"

namespace act::switches {

constinit std::atomic<Takeover> takeover = Takeover::kNone;
constinit std::atomic<Takeover> products = Takeover::kNone;
constinit std::atomic<bool> native_autograd = false;

}  // namespace act::switches
