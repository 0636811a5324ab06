#include "ops/takeover/interception.h"

#include <algorithm>

#include "ops/dispatch/phase.h"
#include "ops/takeover/attempt.h"

namespace act {
namespace {

using Key = c10::DispatchKey;
using Keys = c10::DispatchKeySet;

// No activation has an autograd kernel just for this device, so its entry holds what serves all devices.
constexpr Key kAnyAutograd = Key::AutogradLazy;

Key key_of(Level level) { return level == Level::kAutograd ? Key::AutogradCPU : Key::BackendSelect; }

Form form_of(const c10::OperatorName& name) {
  if (name.overload_name.ends_with("out")) {
    return Form::kOut;
  }
  return name.name.ends_with('_') ? Form::kInPlace : Form::kFunctional;
}

// Once a composite operator has a CPU kernel, the dispatcher gives it an autograd kernel, or else the fallback.
void run_as_if_not_composite(const c10::OperatorHandle& handle, c10::Stack* stack) {
  handle.callBoxedForDispatchKey(handle.hasKernelForDispatchKey(Key::Autograd) ? Key::Autograd : kAnyAutograd, *stack);
}

}  // namespace

AtenOverload::AtenOverload(const Rule& rule, const char* name, const char* overload_name)
    : rule(rule),
      ours(operator_named(rule.ours)),
      handle(c10::Dispatcher::singleton().findSchemaOrThrow(name, overload_name)),
      form(form_of(handle.operator_name())),
      autograd(handle, kAnyAutograd),
      backend_select(handle, Key::BackendSelect),
      cpu(handle, Key::CPU) {}

bool AtenOverload::needs_hook(Level level) const {
  const bool has_work = level == Level::kBackend ? rule.kind != Rule::kCaller
                                                 : rule.kind != Rule::kBackward && rule.kind != Rule::kSameBits;
  return has_work && !handle.hasKernelForDispatchKey(key_of(level));
}

void AtenOverload::hook(torch::Library& library, Level level, torch::CppFunction kernel) const {
  library.impl(toString(handle.operator_name()).c_str(), torch::dispatch(key_of(level), std::move(kernel)));
}

std::optional<std::string> AtenOverload::foreign_origin() const {
  for (const TableEntry* entry : {&cpu, &backend_select}) {
    if (!entry->is_stock()) {
      return entry->foreign_origin();
    }
  }
  return autograd.is_stock() ? TableEntry(handle, Key::AutogradCPU).foreign_origin() : autograd.foreign_origin();
}

const c10::KernelFunction& AtenOverload::autograd_kernel_over_foreign() const {
  static const auto& not_composite = *new auto(c10::KernelFunction::makeFromBoxedFunction<run_as_if_not_composite>());
  return handle.hasKernelForDispatchKey(Key::CPU) ? not_composite : autograd.kernel();
}

Interception::Interception(const AtenOverload& overload, Level level, Keys keys)
    : overload_(overload), level_(level), keys_(keys), takeover_(overload.rule.takeover()) {}

[[gnu::flatten]] bool Interception::take(Arguments arguments, at::Tensor& result) {
  const Rule& rule = overload_.rule;
  const Operator* counted = &overload_.ours;
  const bool may_train = takeover_ == Takeover::kTraining || rule.kind == Rule::kSameBits;
  std::optional<Outcome> outcome = may_train ? std::nullopt : objection_of_autograd(arguments);
  if (!outcome && is_for_lower_hook()) {
    approved_.emplace();
    return false;
  }
  if (!outcome && !overload_.cpu.is_stock()) {
    outcome = Outcome::kForeignKernel;
  }
  if (!outcome && (keys_.has(Key::PythonDispatcher) || !keys_.has_backend(c10::BackendComponent::CPUBit))) {
    outcome = Outcome::kNotDenseOnCpu;
  }
  if (!outcome) {
    outcome = attempt({rule, overload_.form, arguments, level_ == Level::kAutograd}, result, counted);
  }
  count(overload_.counter_of(*counted), *outcome);
  if (outcome != Outcome::kTaken && level_ == Level::kAutograd) {
    left_.emplace();
    keys_ = overload_.backend_select.is_stock() ? keys_.remove(Key::BackendSelect) : keys_;
  }
  return outcome == Outcome::kTaken;
}

std::optional<Outcome> Interception::objection_of_autograd(Arguments arguments) const {
  const auto needs_grad = [](const c10::IValue& value) { return value.isTensor() && is_tracked(value.toTensor()); };
  if (std::any_of(arguments.begin(), arguments.end(), needs_grad)) {
    return Outcome::kRequiresGrad;
  }
  const at::Tensor& self = arguments.front().toTensor();
  const Phase phase;
  if (phase.hides_grad() || self.key_set().has(Key::FuncTorchGradWrapper)) {
    return Outcome::kInsideAutograd;
  }
  if (!phase.is_grad_enabled) {
    return std::nullopt;
  }
  if (level_ == Level::kAutograd) {
    return is_in_differentiated_script() ? std::optional(Outcome::kRequiresGrad) : std::nullopt;
  }
  const bool has_no_upper_hook = !self.is_cpu() || self.is_inference() || phase.is_inference;
  return Approved::is_active() || has_no_upper_hook ? std::nullopt : std::optional(Outcome::kInsideOperator);
}

// The upper hook runs a call itself if nothing between the two has work to do, or if the call would not get further.
bool Interception::is_for_lower_hook() const {
  if (level_ == Level::kBackend) {
    return false;
  }
  if (overload_.rule.kind == Rule::kCaller || !overload_.autograd.is_stock() || !overload_.backend_select.is_stock()) {
    return true;
  }
  constexpr Keys kNothingBetween({Key::AutogradCPU, Key::BackendSelect, Key::CPU});
  return overload_.rule.kind != Rule::kComposite &&
         (overload_.form != Form::kFunctional || keys_ != kNothingBetween || takeover_ == Takeover::kTraining);
}

}  // namespace act
