#pragma once

#include <ATen/core/ivalue.h>

#include <array>

#include "ops/dispatch/operator.h"

namespace act {

// Arguments whose tensors the caller keeps alive. A second reference to a tensor that Python holds would take the GIL.
template <std::size_t kMost>
class BorrowedArguments {
 public:
  explicit BorrowedArguments(const auto&... values) { add(values...); }
  [[gnu::flatten]] ~BorrowedArguments() {
    for (c10::IValue& value : values_) {
      if (value.isTensor()) {
        Traits::destroyBorrow(value.toTensor());
      }
    }
  }
  BorrowedArguments(const BorrowedArguments&) = delete;
  BorrowedArguments& operator=(const BorrowedArguments&) = delete;

  [[gnu::flatten]] void add(const auto&... values) { ((values_.at(count_++) = borrow(values)), ...); }
  Arguments all() const { return Arguments(values_).slice(0, count_); }

 private:
  using Traits = c10::MaybeOwnedTraits<at::Tensor>;

  static c10::IValue borrow(const auto& value) { return value; }
  // Its complex and symbolic kinds are too large to flatten into every caller.
  [[gnu::noinline]] static c10::IValue borrow(const c10::Scalar& number) { return number; }
  static c10::IValue borrow(const at::Tensor& tensor) { return Traits::createBorrow(tensor); }
  static c10::IValue borrow(const std::optional<at::Tensor>& tensor) {
    return tensor && tensor->defined() ? borrow(*tensor) : c10::IValue();
  }
  static c10::IValue borrow(const c10::IValue& value) { return value.isTensor() ? borrow(value.toTensor()) : value; }

  std::array<c10::IValue, kMost> values_;
  std::size_t count_ = 0;
};

}  // namespace act
