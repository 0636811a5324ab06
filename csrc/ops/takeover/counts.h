// How many calls were taken, and how many were left to stock and why.
#pragma once

#include <c10/util/FunctionRef.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "ops/dispatch/operator.h"

namespace act {

enum class Outcome : std::uint8_t {
  kTaken,
  kRequiresGrad,
  kTraining,
  kInsideAutograd,
  kInsideOperator,
  kDispatchMode,
  kForeignKernel,
  kNotDenseOnCpu,
  kEmpty,
  kFloat64,
  kOtherDtype,
  kUnusualArguments,
  kUnusualOutput,
  kNoFaster,
};

// In words that a user can act on.
const char* describe(Outcome outcome);
// Such as "silu" or "silu_backward".
std::string counted_name(const Operator& op, bool is_backward);

// It takes no lock, and threads seldom share a cache line. A forked child starts from 0.
void count(const Operator& op, bool is_backward, Outcome outcome);
// Once, before the first count.
void prepare_counts();

// Several processes may also add their counts to one piece of shared memory, which is zeroed, of this size, and never
// unmapped.
std::size_t shared_counts_size();
void share_counts(void* memory);

enum class Reading : std::uint8_t { kOwn, kOwnThenReset, kShared };

// Calls `visit` with the parts of each count that are not 0.
void read_counts(Reading reading, c10::function_ref<void(const std::string& name, Outcome, std::uint64_t)> visit);

}  // namespace act
