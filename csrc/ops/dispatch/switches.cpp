#include "ops/dispatch/switches.h"

#include <c10/util/Exception.h>

namespace act {

struct detail::Note {
  Moment from;
  std::atomic<Switches> switches;
  const Note* older;
};

constinit std::atomic<Switches> detail::switches;
constinit std::atomic<const detail::Note*> detail::newest_note = nullptr;

namespace {

using detail::newest_note;
using detail::Note;

thread_local Note* own_note = nullptr;

void take_note(const Pass& pass, Switches switches) {
  const bool has_note = newest_note.load(std::memory_order_relaxed) != nullptr && own_note != nullptr;
  const Switches noted = has_note ? own_note->switches.load(std::memory_order_relaxed) : Switches();
  // So a thread that only serves leaves no notes.
  const bool may_be_recomputed = switches.reach_training() || noted.reach_training() || pass.hook_count > 0;
  if (switches == noted || !may_be_recomputed) {
    return;
  }
  const Moment now = pass.now();
  if (has_note && own_note->from.node == now.node) {
    own_note->switches = switches;
    return;
  }
  own_note = new Note{now, switches, newest_note};
  while (!newest_note.compare_exchange_weak(own_note->older, own_note)) {
  }
}

Switches noted_for(Moment moment) {
  for (const Note* note = newest_note; note != nullptr; note = note->older) {
    if (note->from.thread == moment.thread && note->from.node <= moment.node) {
      return note->switches;
    }
  }
  return {};
}

template <class Value>
void set(Value Switches::* which, Value value) {
  const Pass pass;
  Switches before = current_switches();
  TORCH_CHECK(
      before.*which == value || !pass.is_recomputing(),
      "torch_act cannot be switched inside a checkpointed function, whose two passes must run the same kernels");
  Switches after;
  do {
    after = before;
    after.*which = value;
  } while (!detail::switches.compare_exchange_weak(before, after));
  take_note(pass, after);
}

}  // namespace

void set_takeover(Takeover takeover) { set(&Switches::takeover, takeover); }
void set_native_autograd(bool is_native) { set(&Switches::native_autograd, is_native); }

[[gnu::flatten]] Switches switches_for(const Pass& pass) {
  const std::optional<Moment> moment = pass.is_backward ? Pass::moment_of_running_node() : std::nullopt;
  const Switches switches = moment ? noted_for(*moment) : current_switches();
  take_note(pass, switches);
  return switches;
}

}  // namespace act
