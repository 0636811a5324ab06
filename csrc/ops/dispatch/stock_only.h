#pragma once

#include <utility>

namespace act {

// A flag of this thread that is set while an object lives.
template <class Tag>
class ThreadMark {
 public:
  ThreadMark() : before_(std::exchange(is_active_, true)) {}
  ~ThreadMark() { is_active_ = before_; }
  ThreadMark(const ThreadMark&) = delete;
  ThreadMark& operator=(const ThreadMark&) = delete;

  static bool is_active() { return is_active_; }

 private:
  static inline thread_local bool is_active_ = false;
  bool before_;
};

// Calls of ATen are not taken over. They are our own fallback, or parts of a call that was left to stock.
using StockOnly = ThreadMark<struct StockOnlyTag>;

}  // namespace act
