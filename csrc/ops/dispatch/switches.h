// The switches that decide whose kernels run, for the whole process.
//
// Note [A switch between two passes]
// A checkpoint's recomputation must run the kernels that its forward pass ran: autograd pairs the saved tensors of
// the two by their order alone. So each thread notes from which of its nodes on it saw which switches, and a
// forward operator that runs within a backward pass goes by the note for the running node.
#pragma once

#include <atomic>
#include <cstdint>

#include "ops/dispatch/passes.h"

namespace act {

enum class Takeover : std::uint8_t { kNone, kInference, kTraining };

struct alignas(2) Switches {
  Takeover takeover = Takeover::kNone;
  bool native_autograd = false;

  bool operator==(const Switches&) const = default;
  bool reach_training() const { return takeover == Takeover::kTraining || native_autograd; }
};

namespace detail {

struct Note;
extern std::atomic<Switches> switches;
// A list that only grows needs no lock, which a fork could leave locked.
extern std::atomic<const Note*> newest_note;

}  // namespace detail

// These throw within a recomputation, unless they change nothing.
void set_takeover(Takeover takeover);
void set_native_autograd(bool is_native);

inline Switches current_switches() { return detail::switches.load(std::memory_order_relaxed); }

// Whether any call could be taken over, counting the recomputation of an earlier one.
inline bool may_take_over() {
  return current_switches().takeover != Takeover::kNone ||
         detail::newest_note.load(std::memory_order_relaxed) != nullptr;
}

// For a forward operator that is called now.
Switches switches_for(const Pass& pass);

}  // namespace act
