#pragma once

#include <utility>

namespace act {

// A flag of this thread that is set while an object lives.
template <class Tag>
class ThreadMark {
 public:
  explicit ThreadMark(bool applies = true) : before_(std::exchange(is_active_, is_active_ || applies)) {}
  ~ThreadMark() { is_active_ = before_; }
  ThreadMark(const ThreadMark&) = delete;
  ThreadMark& operator=(const ThreadMark&) = delete;

  static bool is_active() { return is_active_; }

 private:
  static inline thread_local bool is_active_ = false;
  bool before_;
};

}  // namespace act
