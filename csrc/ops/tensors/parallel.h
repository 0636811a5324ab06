// at::parallel_for is a template over OpenMP, so its caller must use the runtime that torch uses.
// GCC's code does. Clang's would start a second one, whose threads all take themselves for the
// first; so there the loop runs inside torch, through its C interface.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>

#ifndef _OPENMP
#include <torch/csrc/stable/c/shim.h>

#include <atomic>
#include <exception>
#endif

#include "kernels/runtime/float_mode.h"
#include "ops/ledger/thread_mark.h"

namespace act {

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

namespace detail {

template <class Body>
void share_among_threads(std::int64_t count, std::int64_t grain, const Body& body) {
#ifdef _OPENMP
  at::parallel_for(0, count, grain, body);
#else
  // The interface would keep an error code of an exception, and lose its message.
  struct Context {
    const Body* body;
    std::atomic_flag has_failed;
    std::exception_ptr error;
  } context{&body, {}, {}};
  const auto run_part = [](std::int64_t first, std::int64_t end, void* opaque) {
    auto& shared = *static_cast<Context*>(opaque);
    try {
      (*shared.body)(first, end);
    } catch (...) {
      if (!shared.has_failed.test_and_set()) {
        shared.error = std::current_exception();
      }
    }
  };
  TORCH_CHECK(torch_parallel_for(0, count, grain, run_part, &context) == AOTI_TORCH_SUCCESS, "act: no threads");
  if (context.error) {
    std::rethrow_exception(context.error);
  }
#endif
}

}  // namespace detail

// Note [Threads and forks]
// OpenMP's threads do not survive a fork, and a child that asks for them waits for ever. So a program that forks
// keeps its work, before the fork or after it, to sizes that ATen runs on one thread. We start threads only where ATen
// does. For most operators that follows from the size. Any other holds this mark where ATen would not share its work.
using OneThread = ThreadMark<struct OneThreadTag>;

inline std::int64_t threads_for(std::int64_t elements, std::int64_t least_per_thread) {
  constexpr std::int64_t kAtensGrain = 32768;
  return elements <= kAtensGrain || OneThread::is_active()
             ? 1
             : std::clamp<std::int64_t>(elements / least_per_thread, 1, at::get_num_threads());
}

// Calls body(first, end) on parts of [0, count) that are at least `grain` long. See Note [The caller's float mode].
template <class Body>
void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  // A thread that starts here inherits the mode, and keeps it for the stock operators that it will serve.
  const CallersFloatMode inherited;
  detail::share_among_threads(count, grain, [&](std::int64_t first, std::int64_t end) {
    const DefaultFloatMode mode;
    body(first, end);
  });
}

// The same in equal parts for so many threads. For one, it starts none.
template <class Body>
void share(std::int64_t count, std::int64_t threads, const Body& body) {
  if (threads > 1 && count > 1) {
    parallel_for(count, divide_up(count, threads), body);
    return;
  }
  const DefaultFloatMode mode;
  body(0, count);
}

}  // namespace act
