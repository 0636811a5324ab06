#include "ops/takeover/attempt.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include <algorithm>
#include <cmath>

#include "kernels/runtime/float_mode.h"
#include "kernels/runtime/isa.h"
#include "ops/dispatch/autograd.h"
#include "ops/dispatch/output.h"
#include "ops/dispatch/recorded.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/overlap.h"

namespace act {
namespace {

std::optional<Outcome> objection_to(const at::Tensor& tensor) {
  if (!is_ordinary_on_cpu(tensor)) {
    return Outcome::kNotDenseOnCpu;
  }
  return tensor.numel() > 0 && has_its_memory(tensor) ? std::nullopt : std::optional(Outcome::kEmpty);
}

std::optional<Outcome> objection_to(const c10::IValue& value) {
  if (value.isTensor()) {
    return objection_to(value.toTensor());
  }
  // Stock refuses some parameters that the tensor's dtype cannot hold. This is float16's limit.
  const bool is_too_large = (value.isDouble() || value.isInt()) && !(std::abs(value.toScalar().toDouble()) <= 65504);
  return is_too_large || value.isComplexDouble() ? std::optional(Outcome::kUnusualArguments) : std::nullopt;
}

// Stock resizes, casts or refuses any other.
bool can_write(const at::Tensor& out, const Task& task, Arguments inputs) {
  const ResultType result = task.result_type();
  const auto is_spoiled = [&](const c10::IValue& input) {
    return input.isTensor() && partly_overwrites(out, input.toTensor());
  };
  return out.scalar_type() == result.dtype && out.sym_sizes() == c10::SymIntArrayRef(result.sizes) &&
         !overlaps_itself(out) && std::none_of(inputs.begin(), inputs.end(), is_spoiled);
}

// A call that has been translated and bound.
struct Bound {
  const AtenCall& aten;
  const Translation& ours;
  const Operator& op;
  const Task& task;

  Outcome run_backward(at::Tensor& result) const {
    const at::Tensor& grad = aten.arguments.front().toTensor();
    const at::Tensor& saved = ours.arguments.front().toTensor();
    const auto derivative = task.derivative(/*in_place=*/ours.is_from_output);
    const ResultType type = task.result_type();
    const bool fits = derivative != nullptr &&
                      derivative->saves() == (ours.is_from_output ? Saves::kOutput : Saves::kInput) &&
                      grad.scalar_type() == type.dtype && grad.sym_sizes() == c10::SymIntArrayRef(type.sizes);
    // Stock's result follows the layout of either, so the two must agree.
    const bool agree = grad.strides() == saved.strides() || (grad.is_contiguous() && saved.is_contiguous());
    if (!fits || !agree) {
      return Outcome::kUnusualArguments;
    }
    const Recorded recorded([&] { return name_of(op.backward_counter); });
    const at::NoGradGuard below_autograd;
    result = derivative->backward({grad, saved}).front();
    return Outcome::kTaken;
  }

  Outcome run_forward(at::Tensor& result) const {
    const Arguments all = aten.arguments;
    const at::Tensor* out =
        aten.form == Form::kFunctional ? nullptr : &(aten.form == Form::kOut ? all.back() : all.front()).toTensor();
    if (out != nullptr && !can_write(*out, task, ours.arguments)) {
      return Outcome::kUnusualOutput;
    }
    if (aten.is_above_autograd && aten.rule.kind == Rule::kComposite && needs_dispatcher(out)) {
      return dispatch(out, result);
    }
    const Recorded recorded([&] { return name_of(op.counter); });
    if (out != nullptr) {
      task.run(*out);
    } else if (const at::Tensor& self = all.front().toTensor(); ours.strides) {
      result = allocate_like(self, self.scalar_type(), *ours.strides);
      task.run(result);
    } else {
      result = task.result();
    }
    return Outcome::kTaken;
  }

 private:
  bool all_tensors(bool (*holds)(const at::Tensor&)) const {
    return std::all_of(aten.arguments.begin(), aten.arguments.end(),
                       [&](const c10::IValue& value) { return !value.isTensor() || holds(value.toTensor()); });
  }

  // For autograd, a dispatch mode or an output's version counter.
  bool needs_dispatcher(const at::Tensor* out) const {
    const auto is_unobserved = [](const at::Tensor& x) { return suits_native_autograd(x) && !is_tracked(x); };
    return out != nullptr || c10::impl::dispatch_mode_enabled() || !all_tensors(is_unobserved);
  }

  Outcome dispatch(const at::Tensor* out, at::Tensor& result) const {
    if (!all_tensors(suits_native_autograd)) {
      return c10::impl::dispatch_mode_enabled() ? Outcome::kDispatchMode : Outcome::kInsideAutograd;
    }
    // Stock has its own errors for these.
    if (out != nullptr && (out->is_inference() || !all_tensors([](const at::Tensor& x) { return !is_tracked(x); }))) {
      return Outcome::kUnusualOutput;
    }
    c10::Stack stack = ours.arguments.vec();
    if (out != nullptr) {
      stack.emplace_back(*out);
    }
    // A mode's own code may run.
    const CallersFloatMode mode;
    const Uncounted by_the_hook;
    c10::Dispatcher::singleton()
        .findSchemaOrThrow(("act::" + op.name).c_str(), out != nullptr ? "out" : "")
        .callBoxed(stack);
    result = std::move(stack.back()).toTensor();
    return Outcome::kTaken;
  }
};

}  // namespace

// Flattened, since a small call spends more time in going from function to function than in its kernel.
[[gnu::flatten]] Outcome attempt(const AtenCall& call, at::Tensor& result, const Operator*& counted) {
  for (const c10::IValue& argument : call.arguments) {
    if (const std::optional<Outcome> objection = objection_to(argument)) {
      return *objection;
    }
  }
  const DefaultFloatMode mode;
  const std::size_t first = call.rule.kind == Rule::kBackward ? 1 : 0;
  const Arguments inputs =
      call.arguments.slice(first, call.arguments.size() - first - (call.form == Form::kOut ? 1 : 0));
  Translation ours{.op = counted};
  std::unique_ptr<Task> task;
  // Stock has its own result or error for whatever we refuse.
  try {
    if (!call.rule.translate(inputs, ours)) {
      return ours.objection;
    }
    task = ours.op->bind(ours.arguments, "");
  } catch (const std::exception&) {
    return Outcome::kUnusualArguments;
  }
  counted = ours.counted;
  if (!task->is_served()) {
    return Outcome::kUnusualArguments;
  }
  // Without vector instructions, ours are the slower.
  if (!task->beats_stock() || (&active_isa() == &built_isas().back() && call.rule.scope != Rule::kProducts)) {
    return Outcome::kNoFaster;
  }
  const Bound bound{call, ours, *ours.op, *task};
  return call.rule.kind == Rule::kBackward ? bound.run_backward(result) : bound.run_forward(result);
}

}  // namespace act
