// Puts a call with our own backward kernels into the autograd graph.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <memory>
#include <vector>

#include "kernels/programs/gradient.h"
#include "ops/dispatch/obstacles.h"

namespace act {

using Tensors = std::vector<at::Tensor>;

// It outlives the call, so it holds no tensor.
class Derivative {
 public:
  // `grads` are by result, and undefined where one was not used. `saved` is the inputs, the result or nothing.
  struct Request {
    at::TensorList grads;
    at::TensorList saved;
    Subset wanted = 1;  // of the inputs
  };

  virtual ~Derivative() = default;

  virtual Saves saves() const { return Saves::kInput; }
  // The results that have a gradient, if these inputs need one.
  virtual Subset reached_by(Subset /*inputs*/) const { return 1; }
  // On the kernels, for each input.
  virtual Tensors backward(const Request& request) const = 0;
  // The same in stock operators, for higher derivatives and for gradients that are no plain tensors.
  virtual Tensors stock_backward(const Request& request) const = 0;
};

// Calls `forward`, which overwrites the first input if `in_place`, and gives its results a history.
// `counter` is for the backward pass.
Tensors record(std::shared_ptr<const Derivative> derivative, Counter counter, at::TensorList inputs, bool in_place,
               c10::function_ref<Tensors()> forward);

// Has autograd differentiate stock operators on the saved inputs, and keeps the graph if grad mode is on.
Tensors differentiate_stock(const Derivative::Request& request, c10::function_ref<Tensors(at::TensorList)> forward);

}  // namespace act
