// Decides at one of our hooks whether a call is ours, and if so runs it. See Note [Two hooks].
#pragma once

#include <optional>

#include "ops/dispatch/stock_only.h"
#include "ops/dispatch/switches.h"
#include "ops/takeover/dispatch_table.h"
#include "ops/takeover/rule.h"
#include "ops/tensors/dtype.h"

namespace act {

enum class Level : std::uint8_t { kAutograd, kBackend };

// One overload of ATen's.
struct AtenOverload {
  AtenOverload(const Rule& rule, const char* name, const char* overload_name);

  // Not if there is a kernel at that level already, whether ours or another library's.
  bool needs_hook(Level level) const;
  void hook(torch::Library& library, Level level, torch::CppFunction kernel) const;
  // Where another library has registered a kernel that runs in the place of ours.
  std::optional<std::string> foreign_origin() const;

  Counter counter_of(const Operator& op) const {
    return rule.kind == Rule::kBackward ? op.backward_counter : op.counter;
  }

  // A first look, which costs next to nothing. If it fails, the call is counted at the last hook that it will reach.
  bool may_suit(Level level, const at::Tensor& self, const auto&... others) const {
    const at::ScalarType dtype = self.scalar_type();
    const bool has_kernel = ours.serves_float64 ? has_elementwise_kernel(dtype) : has_float_kernel(dtype);
    const bool suits = has_kernel && (rule.least_values == 0 || (is_large(self) || ... || is_large(others)));
    if (!suits && (level == Level::kBackend || rule.kind == Rule::kComposite)) {
      count(counter_of(ours), has_kernel ? Outcome::kNoFaster : outcome_for(dtype));
    }
    return suits;
  }

  // What the dispatcher would run at AutogradCPU without our hook.
  const c10::KernelFunction& autograd_kernel() const {
    return rule.kind != Rule::kComposite || cpu.is_stock() ? autograd.kernel() : autograd_kernel_over_foreign();
  }

  const Rule& rule;
  const Operator& ours;
  c10::OperatorHandle handle;
  Form form;
  TableEntry autograd;
  TableEntry backend_select;
  TableEntry cpu;

 private:
  static Outcome outcome_for(at::ScalarType dtype) {
    return dtype == at::kDouble ? Outcome::kFloat64 : Outcome::kOtherDtype;
  }
  static bool is_large(const auto& /*not_a_tensor*/) { return false; }
  // A tensor with symbolic sizes cannot tell.
  bool is_large(const at::Tensor& tensor) const {
    return tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides() || tensor.numel() >= rule.least_values;
  }
  const c10::KernelFunction& autograd_kernel_over_foreign() const;
};

// A call that is not taken must be passed on while this lives.
class Interception {
 public:
  Interception(const AtenOverload& overload, Level level, c10::DispatchKeySet keys);

  bool is_on() const { return takeover_ != Takeover::kNone; }
  // If not, nothing has been written. Only a functional overload gets a result.
  bool take(Arguments arguments, at::Tensor& result);
  // To pass it on with.
  c10::DispatchKeySet keys() const { return keys_; }

 private:
  struct ApprovedTag;
  // The upper hook has found that the call under way takes no part in training.
  using Approved = ThreadMark<ApprovedTag>;

  std::optional<Outcome> objection_of_autograd(Arguments arguments) const;
  bool is_for_lower_hook() const;

  const AtenOverload& overload_;
  Level level_;
  c10::DispatchKeySet keys_;
  Takeover takeover_;
  std::optional<Approved> approved_;
  std::optional<StockOnly> left_;
};

}  // namespace act
