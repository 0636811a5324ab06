// What this process has done, for `stats`: which calls ran our kernels, why others did not, and the memory that it
// keeps.
//
// It is one block of plain memory, which may be a mapped file. Another process can then read it, however this one ends.
#pragma once

#include <torch_act/enable.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "ops/ledger/thread_mark.h"

namespace act {

enum class Outcome : std::uint8_t {
  kTaken,
  kRequiresGrad,
  kTraining,
  kInsideAutograd,
  kInsideOperator,
  kDispatchMode,
  kWatched,
  kForeignKernel,
  kSubclass,
  kNotDenseOnCpu,
  kEmpty,
  kFloat64,
  kOtherDtype,
  kUnusualArguments,
  kUnusualOutput,
  kUnreadable,
  kUnsettled,
  kChanged,
  kStepByStep,
  kNoOneDnn,
  kOneDnnIsOff,
  kOtherPrecision,
  kNoFaster,
};

// In words that a user can act on.
const char* describe(Outcome outcome);

// Stands for a name, such as "silu", in this process and its forks. Names past the first thousand share one.
using Counter = std::uint32_t;
Counter counter_for(std::string_view name);
std::string_view name_of(Counter counter);

// It takes no lock, and threads seldom share a cache line. A forked child starts from 0.
void count(Counter counter, Outcome outcome);
// For calls that we make for ourselves, or that our caller counts.
using Uncounted = ThreadMark<struct UncountedTag>;
// Another shared library would have a mark of its own.
void run_uncounted(const std::function<void()>& call);

void note_kept_bytes(std::size_t bytes);
// Those of `enable`, whose lock guards them.
torch_act::Settings& noted_settings();

// From now on the ledger is in this memory, which is zeroed, of that size, and never unmapped. Its counts start from 0.
std::size_t ledger_size();
void move_ledger(void* memory);

// Since the last reset. Calls must not overlap.
torch_act::Stats read_own_ledger(bool reset);
// All that a copy of any process's ledger holds, whatever was reset.
torch_act::Stats read_ledger(std::span<const std::byte> copy);

}  // namespace act
