// All kernels here are boxed: one function then serves every schema.
#include "ops/dispatch/operator.h"

#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <map>

#include "kernels/runtime/float_mode.h"
#include "ops/dispatch/autograd.h"
#include "ops/dispatch/output.h"
#include "ops/dispatch/stock_only.h"

namespace act {
namespace {

// Never destroyed, since threads may outlive main().
auto& registry() {
  static auto& by_name = *new std::map<std::string, Operator, std::less<>>();
  return by_name;
}

struct Overload {
  Operator op;
  Form form;
  std::string label;
};

// torch.func.functionalize turns copy_ into an operator that has no derivative. So where autograd
// runs below it, the wrapper is given the new value, as by ATen's own in-place operators.
void overwrite(const at::Tensor& target, const at::Tensor& value) {
  namespace wrappers = at::functionalization::impl;
  if (wrappers::isFunctionalTensor(target) && wrappers::isFunctionalTensor(value)) {
    if (const at::Tensor inner = wrappers::from_functional_tensor(value); is_tracked(inner)) {
      wrappers::replace_(target, inner);
      wrappers::commit_update(target);
      wrappers::sync(target);
      return;
    }
  }
  target.copy_(value);
}

// One call of one overload, as it lies on the dispatcher's stack.
class Call {
 public:
  Call(const Overload& overload, const c10::OperatorHandle& handle, c10::DispatchKeySet keys, c10::Stack& stack)
      : overload_(overload), handle_(handle), keys_(keys), stack_(stack), count_(handle.schema().arguments().size()) {}

  const Operator& op() const { return overload_.op; }
  Form form() const { return overload_.form; }
  Label label() const { return overload_.label; }

  Arguments all() const { return torch::jit::last(stack_, count_); }
  Arguments arguments() const { return all().slice(0, count_ - (form() == Form::kOut ? 1 : 0)); }
  std::unique_ptr<Task> bind() const { return op().bind(arguments(), label()); }

  // The tensor that an in-place or `out` call writes.
  Output output() const {
    const bool is_out = form() == Form::kOut;
    return {(is_out ? all().back() : all().front()).toTensor(), is_out ? "out" : "self", label()};
  }

  void finish(at::Tensor result) {
    torch::jit::drop(stack_, count_);
    stack_.emplace_back(std::move(result));
  }

  // Once the call has been redispatched.
  at::Tensor result() const { return stack_.back().toTensor(); }
  void replace_result(at::Tensor result) { stack_.back() = std::move(result); }

  // Finishes with a result that was computed out of place.
  void deliver(at::Tensor result) {
    if (form() != Form::kFunctional) {
      fit_output(output(), ResultType::of(result), [&] { return result; });
      overwrite(output().tensor, result);
      result = output().tensor;
    }
    finish(std::move(result));
  }

  void redispatch(c10::DispatchKeySet remaining) { handle_.redispatchBoxed(keys_ & remaining, &stack_); }

 private:
  const Overload& overload_;
  const c10::OperatorHandle& handle_;
  c10::DispatchKeySet keys_;
  c10::Stack& stack_;
  std::size_t count_;
};

template <class Visit>
void for_each_tensor(Arguments arguments, const Visit& visit) {
  for (const c10::IValue& argument : arguments) {
    // C++ callers and autograd pass an absent optional tensor as an undefined one.
    if (argument.isTensor() && argument.toTensor().defined()) {
      visit(argument.toTensor());
    } else if (argument.isList()) {
      for_each_tensor(argument.toListRef(), visit);
    }
  }
}

at::Tensor in_stock_operators(const Task& task) {
  const StockOnly stock_only;
  const CallersFloatMode mode;
  return task.stock();
}

// A compiler's calls on fake tensors are not the program's.
void count_call(const Call& call, bool is_taken) {
  const at::Tensor& self = call.arguments().front().toTensor();
  if (call.op().is_private() || self.is_meta() || self.key_set().has(c10::DispatchKey::Python)) {
    return;
  }
  Obstacle obstacle = kNoObstacle;
  if (!is_taken) {
    for_each_tensor(call.arguments(), [&](const at::Tensor& tensor) {
      obstacle = obstacle != kNoObstacle || tensor.scalar_type() == at::kBool ? obstacle : first_obstacle(tensor);
    });
  }
  count(call.op().counter, is_taken ? Outcome::kTaken : outcome_of(obstacle));
}

void refuse_overlap(const Call& call, const Task& task) {
  const Output output = call.output();
  for_each_tensor(call.arguments(), [&](const at::Tensor& input) {
    TORCH_CHECK(!partly_overwrites(output.tensor, input), call.label(), output.name, " partly overlaps ",
                task.name_of(input), " in memory; clone one of them first");
  });
}

// Only once an empty `out` has its shape can it be seen to overlap. It is then made empty again.
void fit_or_refuse(const Call& call, const Task& task) {
  const at::Tensor& out = call.output().tensor;
  const auto empty_sizes = out.is_cpu() && out.numel() == 0 ? std::optional(out.sizes().vec()) : std::nullopt;
  try {
    fit_output(call.output(), task.result_type(), [&] { return task.allocate(); });
    refuse_overlap(call, task);
  } catch (const c10::Error&) {
    if (empty_sizes && out.numel() != 0) {
      out.resize_(*empty_sizes);
    }
    throw;
  }
}

void compute(Call& call) {
  const DefaultFloatMode mode;
  const std::unique_ptr<Task> task = call.bind();
  const bool allocates = call.form() == Form::kFunctional;
  if (!task->is_served()) {
    if (!allocates) {
      refuse_overlap(call, *task);
    }
    count_call(call, /*is_taken=*/false);
    call.deliver(in_stock_operators(*task));
    return;
  }
  at::Tensor out = allocates ? task->allocate() : call.output().tensor;
  if (!allocates) {
    fit_or_refuse(call, *task);
  }
  if (!out.is_meta()) {
    task->run(out);
    count_call(call, /*is_taken=*/true);
  }
  call.finish(std::move(out));
}

bool is_tracked(const Call& call) {
  bool tracked = false;
  for_each_tensor(call.all(), [&](const at::Tensor& tensor) { tracked |= act::is_tracked(tensor); });
  return tracked;
}

bool has_derivative(const Task& task) {
  const at::ScalarType dtype = task.result_type().dtype;
  return at::isFloatingType(dtype) || at::isComplexType(dtype);
}

void refuse_inference_tensor(const Output& output) {
  TORCH_CHECK(!output.tensor.is_inference() || c10::InferenceMode::is_enabled(), output.label, output.name,
              " is an inference tensor, which cannot be written outside inference mode");
}

// False if our backward kernels do not serve the call.
bool differentiate_natively(Call& call, const Task& task) {
  const bool in_place = call.form() == Form::kInPlace;
  std::vector<at::Tensor> inputs;
  for_each_tensor(call.arguments(), [&](const at::Tensor& tensor) { inputs.push_back(tensor); });
  if (!std::all_of(inputs.begin(), inputs.end(), suits_native_autograd)) {
    return false;
  }
  auto derivative = task.is_served() ? task.derivative(in_place) : nullptr;
  if (derivative == nullptr) {
    return false;
  }
  if (in_place) {
    refuse_inference_tensor(call.output());
  }
  call.replace_result(record(std::move(derivative), call.op().backward_counter, inputs, in_place, [&] {
                        // Past bump_version() too, since record() does that.
                        const at::AutoDispatchBelowADInplaceOrView below;
                        call.redispatch(c10::after_ADInplaceOrView_keyset);
                        return Tensors{call.result()};
                      }).front());
  return true;
}

// Backward needs the values that an in-place call is about to overwrite, through whichever argument it reads them.
c10::IValue safe_from(const at::Tensor& written, const c10::IValue& argument) {
  if (argument.isTensorList()) {
    const c10::List<at::Tensor> safe;  // a handle
    for (const c10::IValue& item : argument.toListRef()) {
      safe.push_back(safe_from(written, item).toTensor());
    }
    return safe;
  }
  if (!argument.isTensor()) {
    return argument;
  }
  const at::Tensor& tensor = argument.toTensor();
  const bool have_storage = tensor.has_storage() && written.has_storage();
  return tensor.is_same(written) || (have_storage && tensor.is_alias_of(written)) ? tensor.clone() : tensor;
}

void differentiate(Call& call) {
  const std::unique_ptr<Task> task = is_tracked(call) ? call.bind() : nullptr;
  if (task == nullptr || !has_derivative(*task)) {
    const at::AutoDispatchBelowAutograd below;
    call.redispatch(c10::after_autograd_keyset);
    return;
  }
  TORCH_CHECK(call.form() != Form::kOut, call.label(),
              "functions with out=... arguments don't support automatic differentiation, but one of the arguments "
              "requires grad");
  if (differentiate_natively(call, *task)) {
    return;
  }
  // Stock operators know their derivatives of every order, in both modes and under torch.func.
  count_call(call, /*is_taken=*/false);
  c10::Stack arguments = call.arguments().vec();
  if (call.form() == Form::kInPlace) {
    for (c10::IValue& argument : arguments) {
      argument = safe_from(call.output().tensor, argument);
    }
  }
  call.deliver(in_stock_operators(*call.op().bind(arguments, call.label())));
}

// Without the bump, backward would use an overwritten tensor and raise no error.
void bump_version(Call& call) {
  const at::Tensor written = call.output().tensor;
  refuse_inference_tensor(call.output());
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    call.redispatch(c10::after_ADInplaceOrView_keyset);
  }
  written.unsafeGetTensorImpl()->bump_version();
}

// Compilers and vmap understand a functional call and a copy, in every version of torch.
void compute_then_copy(Call& call) {
  c10::Stack stack = call.arguments().vec();
  // A batched tensor hides that it requires grad, and backward needs the values that the copy overwrites.
  if (call.form() == Form::kInPlace && c10::GradMode::is_enabled() &&
      stack.front().toTensor().key_set().has(c10::DispatchKey::FuncTorchBatched)) {
    stack.front() = stack.front().toTensor().clone();
  }
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(("act::" + call.op().name).c_str(), call.op().overload.c_str())
      .callBoxed(stack);
  call.deliver(std::move(stack.back()).toTensor());
}

void decompose(Call& call) {
  count_call(call, /*is_taken=*/false);
  call.finish(in_stock_operators(*call.bind()));
}

class BoxedKernel final : public c10::OperatorKernel {
 public:
  BoxedKernel(std::shared_ptr<const Overload> overload, void (*body)(Call&))
      : overload_(std::move(overload)), body_(body) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, c10::Stack* stack) {
    Call call(*overload_, handle, keys, *stack);
    body_(call);
  }

 private:
  std::shared_ptr<const Overload> overload_;
  void (*body_)(Call&);
};

void define_overload(torch::Library& library, const Operator& op, Form form, const std::string& name,
                     const std::string& signature) {
  using Key = c10::DispatchKey;
  const auto overload = std::make_shared<const Overload>(Overload{op, form, "act::" + op.name + ": "});
  const auto implement = [&](Key key, void (*body)(Call&)) {
    auto kernel = torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedKernel>(overload, body));
    library.impl(name.c_str(), torch::dispatch(key, std::move(kernel)));
  };
  library.def((name + signature).c_str(), {at::Tag::pt2_compliant_tag});
  for (const Key key : {Key::CPU, Key::Meta, Key::CompositeExplicitAutograd}) {
    implement(key, compute);
  }
  implement(Key::Autograd, differentiate);
  if (form != Form::kFunctional) {
    implement(Key::ADInplaceOrView, bump_version);
    implement(Key::Functionalize, compute_then_copy);
    implement(Key::FuncTorchBatched, compute_then_copy);
  } else if (!op.is_unary) {
    implement(Key::FuncTorchBatched, decompose);
  }
}

}  // namespace

bool is_tracked(const at::Tensor& tensor) {
  return tensor.defined() && tensor.unsafeGetTensorImpl()->autograd_meta() != nullptr &&
         ((tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined());
}

const Operator& operator_named(std::string_view name) {
  const auto found = registry().find(name);
  TORCH_INTERNAL_ASSERT(found != registry().end());
  return found->second;
}

void define(torch::Library& library, Operator op) {
  const std::string known_as = op.name.substr(op.is_private() ? 1 : 0);
  op.counter = counter_for(known_as);
  op.backward_counter = counter_for(known_as + "_backward");
  if (op.overload.empty()) {
    registry().emplace(op.name, op);
  }
  const std::string suffix = op.overload.empty() ? "" : "." + op.overload;
  const std::string after_type = op.parameters.substr(std::string_view("Tensor").size());
  define_overload(library, op, Form::kFunctional, op.name + suffix, "(" + op.parameters + ") -> Tensor");
  if (op.keeps_shape) {
    define_overload(library, op, Form::kInPlace, op.name + "_" + suffix,
                    "(Tensor(a!)" + after_type + ") -> Tensor(a!)");
  }
  define_overload(library, op, Form::kOut, op.name + (suffix.empty() ? ".out" : suffix + "_out"),
                  "(" + op.parameters + ", *, Tensor(a!) out) -> Tensor(a!)");
}

}  // namespace act
