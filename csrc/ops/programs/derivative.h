#pragma once

#include "kernels/programs/program.h"
#include "ops/dispatch/autograd.h"

namespace act {

// That of any program on floats.
class ProgramDerivative : public Derivative {
 public:
  // Which of the call's inputs one of the program's tensors is.
  struct Origin {
    std::size_t input;
    bool is_along_channels = false;  // of tensor 0, as PReLU's weight is
  };
  using Origins = c10::SmallVector<Origin, 4>;

  // Without origins, they are the inputs in order.
  ProgramDerivative(std::shared_ptr<const Program> program, std::span<const double> numbers, Type precision,
                    Origins origins = {});

  // Whether kernels have the slopes of its functions.
  static bool serves(const Binding& binding);

  Subset reached_by(Subset inputs) const override;
  Tensors backward(const Request& request) const override;
  Tensors stock_backward(const Request& request) const override;

 protected:
  // Writes to the gradients that are defined, which some of `grads` must reach.
  void run_backward(const Tensors& gradients, const Tensors& tensors, at::TensorList grads) const;
  virtual Tensors tensors_from(at::TensorList saved) const;

 private:
  std::shared_ptr<const Program> program_;
  std::vector<double> numbers_;
  Type precision_;
  Origins origins_;
  std::vector<Subset> flow_;
};

}  // namespace act
