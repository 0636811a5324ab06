// Puts a call with our own backward kernels into the autograd graph.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <memory>
#include <vector>

#include "kernels/api/function.h"
#include "ops/ledger/ledger.h"

namespace act {

using Gradients = std::vector<at::Tensor>;

// Of a call with one or two tensor inputs. It outlives the call, so it holds no tensor.
class Derivative {
 public:
  virtual ~Derivative() = default;

  virtual Saves saves() const { return Saves::kInput; }
  // On the kernels, for each input. `saved` is the inputs, the output or nothing.
  virtual Gradients backward(const at::Tensor& grad, at::TensorList saved) const = 0;
  // The same in stock operators, for higher derivatives and for gradients that are no plain tensors.
  virtual Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const = 0;
};

// False for tensors that carry a tangent, or belong to torch.func, a compiler or, outside checkpoints, a dispatch mode.
bool suits_native_autograd(const at::Tensor& tensor);

// The first thing about this tensor or thread that keeps some of our kernels from it.
std::optional<Outcome> why_left(const at::Tensor& tensor);

// Calls `forward`, which overwrites the first input if `in_place`, and gives its result a history.
// `counter` is for the backward pass.
at::Tensor record(std::shared_ptr<const Derivative> derivative, Counter counter, at::TensorList inputs, bool in_place,
                  c10::function_ref<at::Tensor()> forward);

// Has autograd differentiate a stock formula, and keeps the graph if grad mode is on.
Gradients differentiate_stock(const at::Tensor& grad, at::TensorList inputs,
                              c10::function_ref<at::Tensor(at::TensorList)> formula);

}  // namespace act
