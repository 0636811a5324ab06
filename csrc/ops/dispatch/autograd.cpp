#include "ops/dispatch/autograd.h"

#include <ATen/EmptyTensor.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>

#include "ops/dispatch/passes.h"
#include "ops/dispatch/stock_only.h"
#include "ops/tensors/dtype.h"

namespace act {
namespace {

struct Plan {
  std::shared_ptr<const Derivative> derivative;
  std::size_t input_count;
  Counter counter;
  bool has_token;
};

// Note [A switch between two passes]
// A checkpoint pairs the saved tensors of its two passes by their order alone, and our nodes save other tensors than
// stock's. So wherever hooks could be a checkpoint's, a node first saves a token, whose shape names the operator. If
// the passes have run different code, for whatever reason, the checkpoint finds that the shapes differ and raises its
// error.
std::array<std::int64_t, 2> token_shape(const Plan& plan) { return {0, plan.counter}; }

void delete_plan(void* plan) { delete static_cast<Plan*>(plan); }

// Compiled autograd hashes all that a node has saved, which a capsule does not allow; but it passes
// tensors on as they are. So a plan travels as the context of an empty tensor's memory.
at::Tensor box(Plan plan) {
  c10::DataPtr owner(nullptr, new Plan(std::move(plan)), delete_plan, at::kCPU);
  return at::detail::make_tensor<c10::TensorImpl>(c10::Storage({}, 0, std::move(owner)), c10::DispatchKey::CPU,
                                                  c10::scalarTypeToTypeMeta(at::kByte));
}

const Plan& unbox(const at::Tensor& tensor) {
  const auto* plan = tensor.storage().data_ptr().cast_context<Plan>(delete_plan);
  TORCH_INTERNAL_ASSERT(plan != nullptr);
  return *plan;
}

// A user's mode may cover just one pass of a checkpoint, and both passes must run the same kernels. So there it gets
// to see our operators. A compiler's or a tracer's mode covers both.
bool mode_needs_stock_operators() {
  using Modes = c10::impl::TorchDispatchModeTLS;
  using Key = c10::impl::TorchDispatchModeKey;
  return c10::impl::dispatch_mode_enabled() && (Pass().hook_count == 0 || Modes::get_mode(Key::FAKE) ||
                                                Modes::get_mode(Key::PROXY) || Modes::get_mode(Key::FUNCTIONAL));
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): its name shows in a result's grad_fn.
class NativeBackward : public torch::autograd::Function<NativeBackward> {
 public:
  struct Work {
    at::Tensor plan;
    at::TensorList saved;  // a copy keeps its own history, through which higher derivatives reach the original
    c10::function_ref<at::Tensor()> forward;
    bool in_place;
    torch::autograd::AutogradContext** marked;  // receives the context, if that has a dirty input
  };

  static at::Tensor forward(torch::autograd::AutogradContext* context, at::TensorList /*inputs*/, const Work& work) {
    at::Tensor result = work.forward();
    if (work.in_place) {
      context->mark_dirty({result});
      *work.marked = context;
    }
    const Plan& plan = unbox(work.plan);
    std::vector saved = plan.derivative->saves() == Saves::kOutput ? std::vector{result} : work.saved.vec();
    if (plan.has_token) {
      saved.insert(saved.begin(), at::detail::empty_cpu(token_shape(plan), at::kFloat));
    }
    context->save_for_backward(std::move(saved));
    context->saved_data["plan"] = work.plan;
    return result;
  }

  static Gradients backward(torch::autograd::AutogradContext* context, const Gradients& incoming) {
    const Plan& plan = unbox(context->saved_data["plan"].toTensor());
    const Derivative& derivative = *plan.derivative;
    std::vector<at::Tensor> saved = context->get_saved_variables();
    if (plan.has_token) {
      TORCH_CHECK(saved.front().sym_numel() == 0,
                  "torch_act was switched between a checkpoint's two passes, which must run the same kernels");
      saved.erase(saved.begin());
    }
    const at::Tensor& grad = incoming.front();
    const bool can_use_kernel = !c10::GradMode::is_enabled() && !c10::impl::dispatch_mode_enabled() &&
                                suits_native_autograd(grad) &&
                                std::all_of(saved.begin(), saved.end(), suits_native_autograd);
    count(plan.counter, can_use_kernel ? Outcome::kTaken : Outcome::kInsideAutograd);
    Gradients gradients = can_use_kernel ? derivative.backward(grad, saved) : derivative.stock_backward(grad, saved);
    gradients.resize(plan.input_count + 1);
    return gradients;
  }
};

bool suits_native_autograd(const at::Tensor& tensor) {
  const bool is_subclass_like = !(tensor.key_set() & at::kTensorSubclassLike).empty();
  return tensor.is_cpu() && tensor.layout() == at::kStrided && !is_subclass_like && !mode_needs_stock_operators() &&
         !tensor.is_neg() && !tensor._is_zerotensor() && !tensor._fw_grad(0).defined() &&
         !c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerFrontMode) &&
         !c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerBackMode);
}

std::optional<Outcome> why_left(const at::Tensor& tensor) {
  if (!is_dense_on_cpu(tensor) || !tensor.is_cpu()) {
    return Outcome::kNotDenseOnCpu;
  }
  if (tensor.requires_grad() && c10::GradMode::is_enabled()) {
    return Outcome::kRequiresGrad;
  }
  if (!has_float_kernel(tensor.scalar_type()) && tensor.scalar_type() != at::kBool) {
    return tensor.scalar_type() == at::kDouble ? Outcome::kFloat64 : Outcome::kOtherDtype;
  }
  if (mode_needs_stock_operators()) {
    return Outcome::kDispatchMode;
  }
  return suits_native_autograd(tensor) && !Pass().hides_grad() ? std::nullopt : std::optional(Outcome::kInsideAutograd);
}

at::Tensor record(std::shared_ptr<const Derivative> derivative, Counter counter, at::TensorList inputs, bool in_place,
                  c10::function_ref<at::Tensor()> forward) {
  // Autograd would refuse a leaf only after it has been overwritten.
  if (in_place) {
    torch::autograd::check_inplace(inputs.front(), /*requires_grad=*/true);
  }
  std::vector<at::Tensor> saved;
  if (derivative->saves() == Saves::kInput) {
    for (const at::Tensor& input : inputs) {
      saved.push_back(in_place && input.is_alias_of(inputs.front()) ? input.clone() : input);
    }
  }
  at::Tensor plan = box({std::move(derivative), inputs.size(), counter, Pass().hook_count > 0});
  torch::autograd::AutogradContext* marked = nullptr;
  at::Tensor result =
      NativeBackward::apply(inputs, NativeBackward::Work{std::move(plan), saved, forward, in_place, &marked});
  // The mark has done its work. Compiled autograd refuses a node that still bears one, and torch never clears it.
  if (marked != nullptr) {
    marked->mark_dirty({});
  }
  return result;
}

Gradients differentiate_stock(const at::Tensor& grad, at::TensorList inputs,
                              c10::function_ref<at::Tensor(at::TensorList)> formula) {
  const bool keeps_graph = c10::GradMode::is_enabled();
  const at::AutoGradMode recording(true);
  const StockOnly stock_only;
  // Aliases, so that each gradient is a partial one even if one input depends on another.
  std::vector<at::Tensor> aliases;
  aliases.reserve(inputs.size());
  for (const at::Tensor& input : inputs) {
    aliases.push_back(input.requires_grad() ? input.alias() : input.detach().set_requires_grad(true));
  }
  return torch::autograd::grad({formula(aliases)}, aliases, {grad}, /*retain_graph=*/keeps_graph,
                               /*create_graph=*/keeps_graph);
}

}  // namespace act
