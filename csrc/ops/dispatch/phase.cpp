#include "ops/dispatch/phase.h"

#include <ATen/SavedTensorHooks.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <cstddef>

#include "ops/dispatch/private_member.h"

namespace act {

struct HooksOfState {  // NOLINT(misc-use-internal-linkage): its friend must be the one that Expose defines
  friend auto member(HooksOfState /*tag*/);
};
template struct Expose<HooksOfState, &at::ThreadLocalState::saved_tensors_default_hooks_state_>;

namespace {

using torch::autograd::GraphTask;

// torch hands out the addresses of its members, but not the task's own.
const GraphTask& running_task() {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
  constexpr std::size_t kOffset = offsetof(GraphTask, exec_info_);
#pragma GCC diagnostic pop
  const auto* exec_info = reinterpret_cast<const std::byte*>(torch::autograd::get_current_graph_task_exec_info());
  return *reinterpret_cast<const GraphTask*>(exec_info - kOffset);
}

}  // namespace

Phase::Phase() : is_backward(torch::autograd::get_current_graph_task_id() != -1) {
  const c10::AutogradState& autograd = c10::AutogradState::get_tls_state();
  is_grad_enabled = autograd.get_grad_mode();
  is_inference = autograd.get_inference_mode();
  is_custom_forward = !autograd.get_fw_grad_mode() && !is_inference;
  const at::impl::SavedTensorDefaultHooksTLS& hooks = at::SavedTensorDefaultHooks::get_tls_state();
  // torch.func.grad hands kernels the bare tensors. All that shows of it is that it forbids these hooks.
  is_func_grad = hooks.disabled_error_message.has_value();
  hook_count = hooks.stack.size();
}

// Those that were there before, such as save_on_cpu's, show no recomputation.
bool Phase::has_hooks_since_backward_began() const {
  return hook_count > (running_task().thread_locals_.*member(HooksOfState())).stack.size();
}

bool is_in_differentiated_script() {
  const std::vector<torch::jit::StackEntry> frames = torch::jit::currentCallstack();
  return !frames.empty() && frames.back().filename == "<forward op>";
}

}  // namespace act
