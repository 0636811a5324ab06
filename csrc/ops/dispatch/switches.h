// The switches that decide whose kernels run, for the whole process. See Note [A switch between two passes].
#pragma once

#include <atomic>
#include <cstdint>

namespace act {

enum class Takeover : std::uint8_t { kNone, kInference, kTraining };

namespace switches {

extern std::atomic<Takeover> takeover;
extern std::atomic<Takeover> products;
extern std::atomic<bool> native_autograd;

// The same for this thread, while a layer runs that `optimize` has told to train natively. It returns the old value.
bool exchange_native_in_this_layer(bool is_native);
bool is_autograd_native();
// Whether any of the three is on. Programs follow this, since they have no operator of ATen's that `enable` could take.
bool trains_natively();

}  // namespace switches
}  // namespace act
