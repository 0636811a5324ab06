#include "ops/takeover/enable.h"

#include <pthread.h>

#include <mutex>

#include "ops/memory/kept_memory.h"
#include "ops/products/route.h"
#include "ops/takeover/rules.h"

namespace act {
namespace {

constexpr torch_act::Settings kOff = {.kernels = false, .keep_memory = false, .training = false, .max_kept_bytes = 0};

std::mutex switching;

// A child must not find it locked by a thread that it does not have. Its holder may wait for the pool's lock, which a
// fork holds, so the fork cannot wait for this one.
std::unique_lock<std::mutex> lock_switching() {
  [[maybe_unused]] static const int error = pthread_atfork(nullptr, nullptr, [] { new (&switching) std::mutex(); });
  return std::unique_lock(switching);
}

}  // namespace

void name_foreign_kernels(torch_act::Stats& stats) {
  const auto lock = lock_switching();
  for (const AtenOverload* overload : hooked_overloads()) {
    if (const std::optional<std::string> origin = overload->foreign_origin()) {
      // One that is above our hooks may let no call reach them, and is named all the same.
      auto& reasons = stats.left[std::string(name_of(overload->counter_of(overload->ours)))];
      const auto unnamed = reasons.extract(describe(Outcome::kForeignKernel));
      reasons[c10::str(describe(Outcome::kForeignKernel), ", ", *origin)] += unnamed ? unnamed.mapped() : 0;
    }
  }
}

}  // namespace act

namespace torch_act {

void enable(Settings settings) {
  TORCH_CHECK_VALUE(settings.max_kept_bytes >= 0, "enable: max_kept_bytes must not be negative, but is ",
                    settings.max_kept_bytes);
  const act::Takeover extent = settings.training ? act::Takeover::kTraining : act::Takeover::kInference;
  const bool has_products = settings.matmul ? *settings.matmul : settings.kernels && act::blas_is_narrow();
  const auto lock = act::lock_switching();
  act::switches::takeover = settings.kernels ? extent : act::Takeover::kNone;
  act::switches::products = has_products ? extent : act::Takeover::kNone;
  act::install_hooks();
  act::keep_memory(settings.keep_memory ? settings.max_kept_bytes : 0);
  act::noted_settings() = settings;
}

void disable() { enable(act::kOff); }

bool is_enabled() {
  const auto lock = act::lock_switching();
  return act::noted_settings().kernels || act::noted_settings().keep_memory || act::noted_settings().matmul == true;
}

void empty_cache() { act::empty_kept_memory(); }

Stats stats(bool reset) {
  Stats stats = [&] {
    const auto lock = act::lock_switching();
    return act::read_own_ledger(reset);
  }();
  act::name_foreign_kernels(stats);
  return stats;
}

}  // namespace torch_act
