#include "ops/takeover/enable.h"

#include <pthread.h>

#include <mutex>

#include "ops/memory/kept_memory.h"
#include "ops/takeover/rules.h"

namespace act {
namespace {

constexpr torch_act::Settings kOff = {.kernels = false, .keep_memory = false, .training = false, .max_kept_bytes = 0};

std::mutex switching;
torch_act::Settings current = kOff;

// A child must not find it locked by a thread that it does not have. Its holder may wait for the pool's lock, which a
// fork holds, so the fork cannot wait for this one.
std::unique_lock<std::mutex> lock_switching() {
  [[maybe_unused]] static const int error = pthread_atfork(nullptr, nullptr, [] { new (&switching) std::mutex(); });
  return std::unique_lock(switching);
}

}  // namespace

torch_act::Stats read_stats(Reading reading) {
  const auto lock = lock_switching();
  torch_act::Stats stats = {.settings = current, .kept_bytes = kept_bytes()};
  std::map<std::string, std::string> foreign_kernels;
  for (const AtenOverload* overload : hooked_overloads()) {
    if (const std::optional<std::string> origin = overload->foreign_origin()) {
      const std::string name = counted_name(overload->ours, overload->rule.kind == Rule::kBackward);
      const std::string reason = c10::str(describe(Outcome::kForeignKernel), ", ", *origin);
      // One that is above our hooks may let no call reach them, and is named all the same.
      stats.left[name][reason] = 0;
      foreign_kernels.emplace(name, reason);
    }
  }
  read_counts(reading, [&](const std::string& name, Outcome outcome, std::uint64_t count) {
    if (outcome == Outcome::kTaken) {
      stats.taken[name] += count;
    } else {
      const bool has_origin = outcome == Outcome::kForeignKernel && foreign_kernels.contains(name);
      stats.left[name][has_origin ? foreign_kernels[name] : describe(outcome)] += count;
    }
  });
  return stats;
}

}  // namespace act

namespace torch_act {

void enable(Settings settings) {
  TORCH_CHECK_VALUE(settings.max_kept_bytes >= 0, "enable: max_kept_bytes must not be negative, but is ",
                    settings.max_kept_bytes);
  const act::Takeover extent = settings.training ? act::Takeover::kTraining : act::Takeover::kInference;
  const act::Takeover takeover = settings.kernels ? extent : act::Takeover::kNone;
  const auto lock = act::lock_switching();
  act::install_hooks(takeover);
  act::set_takeover(takeover);
  act::keep_memory(settings.keep_memory ? settings.max_kept_bytes : 0);
  act::current = settings;
}

void disable() { enable(act::kOff); }

bool is_enabled() {
  const auto lock = act::lock_switching();
  return act::current.kernels || act::current.keep_memory;
}

void empty_cache() { act::empty_kept_memory(); }

Stats stats(bool reset) { return act::read_stats(reset ? act::Reading::kOwnThenReset : act::Reading::kOwn); }

}  // namespace torch_act
