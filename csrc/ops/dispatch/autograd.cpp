#include "ops/dispatch/autograd.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>

#include "kernels/runtime/float_mode.h"
#include "ops/dispatch/phase.h"
#include "ops/dispatch/stock_only.h"

namespace act {
namespace {

struct Recording {
  std::shared_ptr<const Derivative> derivative;
  std::size_t input_count;
  Subset tracked;  // of the inputs
  Counter counter;
  bool has_token;
};

// Note [A switch between two passes]
// A checkpoint pairs the saved tensors of its two passes by their order alone, and our nodes save other tensors than
// stock's. So wherever hooks could be a checkpoint's, a node first saves a token, whose shape names the operator. If
// the passes have run different code, for whatever reason, the checkpoint finds that the shapes differ and raises its
// error.
std::array<std::int64_t, 2> token_shape(const Recording& recording) { return {0, recording.counter}; }

void delete_recording(void* recording) { delete static_cast<Recording*>(recording); }

// Compiled autograd hashes all that a node has saved, which a capsule does not allow; but it passes
// tensors on as they are. So a recording travels as the context of an empty tensor's memory.
at::Tensor box(Recording recording) {
  c10::DataPtr owner(nullptr, new Recording(std::move(recording)), delete_recording, at::kCPU);
  return at::detail::make_tensor<c10::TensorImpl>(c10::Storage({}, 0, std::move(owner)), c10::DispatchKey::CPU,
                                                  c10::scalarTypeToTypeMeta(at::kByte));
}

const Recording& unbox(const at::Tensor& tensor) {
  const auto* recording = tensor.storage().data_ptr().cast_context<Recording>(delete_recording);
  TORCH_INTERNAL_ASSERT(recording != nullptr);
  return *recording;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): its name shows in a result's grad_fn.
class NativeBackward : public torch::autograd::Function<NativeBackward> {
 public:
  struct Work {
    at::Tensor recording;
    at::TensorList saved;  // a copy keeps its own history, through which higher derivatives reach the original
    c10::function_ref<Tensors()> forward;
    bool in_place;
    torch::autograd::AutogradContext** marked;  // receives the context, if that has a dirty input
  };

  static Tensors forward(torch::autograd::AutogradContext* context, at::TensorList /*inputs*/, const Work& work) {
    Tensors results = work.forward();
    if (work.in_place) {
      context->mark_dirty(results);
      *work.marked = context;
    }
    const Recording& recording = unbox(work.recording);
    std::vector saved = recording.derivative->saves() == Saves::kOutput ? results : work.saved.vec();
    if (recording.has_token) {
      saved.insert(saved.begin(), at::detail::empty_cpu(token_shape(recording), at::kFloat));
    }
    context->save_for_backward(std::move(saved));
    context->saved_data["recording"] = work.recording;
    context->set_materialize_grads(false);
    const Subset reached = recording.derivative->reached_by(recording.tracked);
    Tensors constant;
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (!contains(reached, k)) {
        constant.push_back(results[k]);
      }
    }
    context->mark_non_differentiable(constant);
    return results;
  }

  static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& grads) {
    const Recording& recording = unbox(context->saved_data["recording"].toTensor());
    const Derivative& derivative = *recording.derivative;
    std::vector<at::Tensor> saved = context->get_saved_variables();
    if (recording.has_token) {
      TORCH_CHECK(saved.front().sym_numel() == 0,
                  "torch_act was switched between a checkpoint's two passes, which must run the same kernels");
      saved.erase(saved.begin());
    }
    Derivative::Request request = {grads, saved, 0};
    for (std::size_t k = 0; k < recording.input_count; ++k) {
      request.wanted |= contains(recording.tracked, k) && context->needs_input_grad(k) ? Subset{1} << k : 0;
    }
    const auto suits = [](const at::Tensor& tensor) { return !tensor.defined() || suits_native_autograd(tensor); };
    const bool can_use_kernel = !c10::GradMode::is_enabled() && !c10::impl::dispatch_mode_enabled() &&
                                std::ranges::all_of(grads, suits) && std::ranges::all_of(saved, suits);
    Tensors gradients;
    if (request.wanted != 0 && std::ranges::any_of(grads, &at::Tensor::defined)) {
      count(recording.counter, can_use_kernel ? Outcome::kTaken : Outcome::kInsideAutograd);
      if (can_use_kernel) {
        const DefaultFloatMode mode;
        gradients = derivative.backward(request);
      } else {
        gradients = derivative.stock_backward(request);
      }
    }
    gradients.resize(recording.input_count + 1);
    return gradients;
  }
};

Tensors record(std::shared_ptr<const Derivative> derivative, Counter counter, at::TensorList inputs, bool in_place,
               c10::function_ref<Tensors()> forward) {
  // Autograd would refuse a leaf only after it has been overwritten.
  if (in_place) {
    torch::autograd::check_inplace(inputs.front(), /*requires_grad=*/true);
  }
  Tensors saved;
  Subset tracked = 0;
  for (std::size_t k = 0; const at::Tensor& input : inputs) {
    tracked |= static_cast<Subset>(input.requires_grad()) << k++;
    if (derivative->saves() == Saves::kInput) {
      saved.push_back(in_place && input.is_alias_of(inputs.front()) ? input.clone() : input);
    }
  }
  at::Tensor recording = box({std::move(derivative), inputs.size(), tracked, counter, Phase().hook_count > 0});
  torch::autograd::AutogradContext* marked = nullptr;
  Tensors results =
      NativeBackward::apply(inputs, NativeBackward::Work{std::move(recording), saved, forward, in_place, &marked});
  // The mark has done its work. Compiled autograd refuses a node that still bears one, and torch never clears it.
  if (marked != nullptr) {
    marked->mark_dirty({});
  }
  return results;
}

Tensors differentiate_stock(const Derivative::Request& request, c10::function_ref<Tensors(at::TensorList)> forward) {
  const bool keeps_graph = c10::GradMode::is_enabled();
  const at::AutoGradMode recording(true);
  const StockOnly stock_only;
  // Aliases, so that each gradient is a partial one even if one input depends on another.
  Tensors inputs = request.saved.vec();
  Tensors wanted;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (contains(request.wanted, k)) {
      inputs[k] = wanted.emplace_back(inputs[k].requires_grad() ? inputs[k].alias()
                                                                : inputs[k].detach().set_requires_grad(true));
    }
  }
  Tensors results;
  Tensors grads;
  for (std::size_t k = 0; const at::Tensor& result : forward(inputs)) {
    if (const at::Tensor& grad = request.grads[k++]; grad.defined() && result.requires_grad()) {
      results.push_back(result);
      grads.push_back(grad);
    }
  }
  Tensors gradients(inputs.size());
  if (!results.empty()) {
    const Tensors found =
        torch::autograd::grad(results, wanted, grads, keeps_graph, keeps_graph, /*allow_unused=*/true);
    for (std::size_t k = 0, next = 0; k < inputs.size(); ++k) {
      gradients[k] = contains(request.wanted, k) ? found[next++] : at::Tensor();
    }
  }
  return gradients;
}

}  // namespace act
