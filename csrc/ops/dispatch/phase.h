// Which part of a training step the calling thread is in.
#pragma once

#include <cstddef>

namespace act {

// Reads torch's thread-local state once, since each part of it takes a call.
struct Phase {
  Phase();

  // Whether this is the second pass of a non-reentrant checkpoint.
  bool is_recomputing() const { return is_backward && hook_count > 0 && has_hooks_since_backward_began(); }
  // Where tensors that take part in training look as if they did not. It is the same in both passes of a checkpoint.
  bool hides_grad() const { return is_custom_forward || is_func_grad || (is_backward && !is_recomputing()); }

  bool is_grad_enabled;
  bool is_inference;
  bool is_custom_forward;  // as a reentrant checkpoint's first pass is
  bool is_func_grad;
  bool is_backward;
  std::size_t hook_count;  // for saved tensors. A non-reentrant checkpoint has one in both of its passes.

 private:
  bool has_hooks_since_backward_began() const;
};

// TorchScript hides grad too: it detaches the inputs of a part that it has differentiated.
bool is_in_differentiated_script();

}  // namespace act
