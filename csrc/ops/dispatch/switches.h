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

}  // namespace switches
}  // namespace act
