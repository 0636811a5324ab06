#include "ops/dispatch/switches.h"

#include <utility>

namespace act::switches {

constinit std::atomic<Takeover> takeover = Takeover::kNone;
constinit std::atomic<Takeover> products = Takeover::kNone;
constinit std::atomic<bool> native_autograd = false;

namespace {

constinit thread_local bool native_in_this_layer = false;

}  // namespace

bool exchange_native_in_this_layer(bool is_native) { return std::exchange(native_in_this_layer, is_native); }
bool is_autograd_native() { return native_in_this_layer || native_autograd; }
bool trains_natively() { return is_autograd_native() || takeover == Takeover::kTraining; }

}  // namespace act::switches
