// What `torch_act.elementwise` holds of a run of elementwise steps. It never reaches a saved graph.
#pragma once

#include <optional>

#include "ops/dispatch/autograd.h"
#include "ops/programs/run.h"

namespace act {

class Formula {
 public:
  // `dtypes` are those of the results. Its backward passes are counted under `counter`. Throws if the text does not
  // parse.
  Formula(const std::string& text, std::vector<at::ScalarType> dtypes, bool is_float64, Counter counter);

  const Graph& graph() const { return program_->graph; }

  // Nothing, if stock might raise an error or do otherwise. Then nothing has been written.
  std::optional<Tensors> operator()(TensorRefs tensors, std::span<const double> numbers) const;

 private:
  bool can_run(const Binding& binding, TensorRefs tensors, bool is_tracked) const;
  Tensors run(std::span<const double> numbers, TensorRefs tensors, const Shapes& shapes) const;
  // The tensor that a result overwrites, if any.
  const at::Tensor* target_of(std::size_t result, TensorRefs tensors) const;

  std::shared_ptr<const Program> program_;
  std::vector<at::ScalarType> dtypes_;
  Type precision_;
  Counter counter_;
  std::vector<std::size_t> writes_;  // by result: how often stock would bump its version
};

}  // namespace act
