#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>

namespace act {

// Shows a call in PyTorch's profiler as "act::" and name(), although it skips the dispatcher.
class Recorded {
 public:
  explicit Recorded(const auto& name) {
    if (auto callbacks = at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION)) [[unlikely]] {
      record_ = std::make_unique<at::RecordFunction>(std::move(*callbacks));
      record_->before(c10::str("act::", name()).c_str(), c10::ArrayRef<const c10::IValue>());
    }
  }

 private:
  std::unique_ptr<at::RecordFunction> record_;
};

}  // namespace act
