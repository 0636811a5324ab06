// What the dispatcher would run for one of ATen's operators, and whether that is still torch's own.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>

namespace act {

// The kernel for the highest of these keys. The reference lasts, and follows later registrations.
const c10::KernelFunction& kernel_for(const c10::OperatorHandle& handle, c10::DispatchKeySet keys);

// One entry of an operator's dispatch table, which any library may change at any time.
class TableEntry {
 public:
  TableEntry(const c10::OperatorHandle& handle, c10::DispatchKey key);

  const c10::KernelFunction& kernel() const { return kernel_; }
  // Quick, unless the entry has changed since the last call.
  bool is_stock() const {
    const std::uint64_t mark = mark_of(kernel_);
    return mark == stock_mark_.load(std::memory_order_relaxed) || look_again(mark);
  }
  // Where the kernel was registered, if it is neither torch's nor ours.
  std::optional<std::string> foreign_origin() const;

 private:
  // A kernel is a few pointers, of which one is particular to its code.
  static std::uint64_t mark_of(const c10::KernelFunction& kernel) {
    constexpr std::size_t kBytes = sizeof kernel;
    std::array<std::uint64_t, kBytes / sizeof(std::uint64_t)> words;
    std::memcpy(words.data(), static_cast<const void*>(&kernel), sizeof words);
    return std::reduce(words.begin(), words.end());
  }

  bool look_again(std::uint64_t mark) const;

  const c10::KernelFunction& kernel_;
  mutable std::atomic<std::uint64_t> stock_mark_ = 0;
  mutable std::atomic<std::uint64_t> foreign_mark_ = 0;
  c10::OperatorHandle handle_;
  c10::DispatchKey key_;
};

// What our hooks are registered under, in the place of a file's name.
inline constexpr const char* kOurOrigin = "torch_act.enable()";

}  // namespace act
