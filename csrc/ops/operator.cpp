// All kernels here are boxed: one function then serves every schema.
#include "ops/operator.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "ops/output.h"

namespace act {
namespace {

enum class Form : std::uint8_t { kFunctional, kInPlace, kOut };

// One call of one overload, as it lies on the dispatcher's stack.
class Call {
 public:
  Call(const Operator& op, Form form, const c10::OperatorHandle& handle, c10::DispatchKeySet keys, c10::Stack& stack)
      : op(op), form(form), handle_(handle), keys_(keys), stack_(stack), count_(handle.schema().arguments().size()) {}

  const Operator& op;
  const Form form;

  Arguments all() const { return torch::jit::last(stack_, count_); }
  Arguments arguments() const { return all().slice(0, count_ - (form == Form::kOut ? 1 : 0)); }

  // The tensor that an in-place or `out` call writes.
  Output output() const {
    return form == Form::kOut ? Output{all().back().toTensor(), "out"} : Output{all().front().toTensor(), "self"};
  }

  void finish(at::Tensor result) {
    torch::jit::drop(stack_, count_);
    stack_.emplace_back(std::move(result));
  }

  // Finishes with a result that was computed out of place.
  void deliver(at::Tensor result) {
    if (form != Form::kFunctional) {
      fit_output(op, output(), {c10::SymDimVector(result.sym_sizes()), result.scalar_type(), result.device()},
                 [&] { return result; });
      result = output().tensor.copy_(result);
    }
    finish(std::move(result));
  }

  void redispatch(c10::DispatchKeySet remaining) { handle_.redispatchBoxed(keys_ & remaining, &stack_); }

 private:
  const c10::OperatorHandle& handle_;
  c10::DispatchKeySet keys_;
  c10::Stack& stack_;
  std::size_t count_;
};

template <class Predicate>
bool any_tensor(Arguments arguments, Predicate holds) {
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor() ? holds(argument.toTensor())
                            : argument.isList() && any_tensor(argument.toListRef(), holds)) {
      return true;
    }
  }
  return false;
}

void refuse_overlap(const Call& call) {
  any_tensor(call.arguments(), [&](const at::Tensor& input) {
    refuse_partial_overlap(call.op, call.output(), input);
    return false;
  });
}

void compute(Call& call) {
  const Operator& op = call.op;
  op.check(call.arguments());
  if (!op.serves(call.arguments())) {
    if (call.form != Form::kFunctional) {
      refuse_overlap(call);
    }
    call.deliver(op.stock(call.arguments()));
    return;
  }
  at::Tensor out = call.form == Form::kFunctional ? op.allocate(call.arguments()) : call.output().tensor;
  if (call.form != Form::kFunctional) {
    fit_output(op, call.output(), op.result_type(call.arguments()), [&] { return op.allocate(call.arguments()); });
    refuse_overlap(call);
  }
  if (!out.is_meta()) {
    op.run(call.arguments(), out);
  }
  call.finish(std::move(out));
}

bool is_differentiated(const at::Tensor& tensor) {
  return tensor.defined() && ((tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined());
}

// Stock operators know their derivatives of every order, in both modes and under torch.func.
void differentiate(Call& call) {
  if (!any_tensor(call.all(), is_differentiated)) {
    const at::AutoDispatchBelowAutograd below;
    call.redispatch(c10::after_autograd_keyset);
    return;
  }
  TORCH_CHECK(call.form != Form::kOut, call.op.label(),
              "functions with out=... arguments don't support automatic differentiation, but one of the arguments "
              "requires grad");
  call.op.check(call.arguments());
  c10::Stack arguments = call.arguments().vec();
  if (call.form == Form::kInPlace) {
    // Backward needs the values that are about to be overwritten.
    arguments.front() = call.output().tensor.clone();
  }
  call.deliver(call.op.stock(arguments));
}

// Without the bump, backward would use an overwritten tensor and raise no error.
void bump_version(Call& call) {
  const at::Tensor written = call.output().tensor;
  TORCH_CHECK(!written.is_inference() || c10::InferenceMode::is_enabled(), call.op.label(), call.output().name,
              " is an inference tensor, which cannot be written outside inference mode");
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    call.redispatch(c10::after_ADInplaceOrView_keyset);
  }
  written.unsafeGetTensorImpl()->bump_version();
}

// Compilers and vmap understand a functional call and a copy, in every version of torch.
void compute_then_copy(Call& call) {
  c10::Stack stack = call.arguments().vec();
  c10::Dispatcher::singleton().findSchemaOrThrow(("act::" + call.op.name()).c_str(), "").callBoxed(stack);
  call.deliver(std::move(stack.back()).toTensor());
}

void decompose(Call& call) {
  call.op.check(call.arguments());
  call.finish(call.op.stock(call.arguments()));
}

class BoxedKernel final : public c10::OperatorKernel {
 public:
  BoxedKernel(std::shared_ptr<const Operator> op, Form form, void (*body)(Call&))
      : op_(std::move(op)), form_(form), body_(body) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, c10::Stack* stack) {
    Call call(*op_, form_, handle, keys, *stack);
    body_(call);
  }

 private:
  std::shared_ptr<const Operator> op_;
  Form form_;
  void (*body_)(Call&);
};

}  // namespace

ResultType Operator::result_type(Arguments arguments) const {
  const at::Tensor& self = arguments.front().toTensor();
  return {c10::SymDimVector(self.sym_sizes()), self.scalar_type(), self.device()};
}

void define(torch::Library& library, std::shared_ptr<const Operator> op) {
  const auto define_form = [&](Form form, const std::string& name, const std::string& signature) {
    using Key = c10::DispatchKey;
    const auto implement = [&](Key key, void (*body)(Call&)) {
      auto kernel = torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedKernel>(op, form, body));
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
    } else if (!op->is_unary()) {
      implement(Key::FuncTorchBatched, decompose);
    }
  };
  const std::string& parameters = op->parameters();
  const std::string after_type = parameters.substr(std::string("Tensor").size());
  define_form(Form::kFunctional, op->name(), "(" + parameters + ") -> Tensor");
  define_form(Form::kInPlace, op->name() + "_", "(Tensor(a!)" + after_type + ") -> Tensor(a!)");
  define_form(Form::kOut, op->name() + ".out", "(" + parameters + ", *, Tensor(a!) out) -> Tensor(a!)");
}

}  // namespace act
