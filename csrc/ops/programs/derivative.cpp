#include "ops/programs/derivative.h"

#include "ops/dispatch/output.h"
#include "ops/programs/run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/channels.h"

namespace act {

ProgramDerivative::ProgramDerivative(std::shared_ptr<const Program> program, std::span<const double> numbers,
                                     Type precision, Origins origins)
    : program_(std::move(program)),
      numbers_(numbers.begin(), numbers.end()),
      precision_(precision),
      origins_(std::move(origins)),
      flow_(gradient_flow(program_->graph)) {
  while (origins_.size() < program_->graph.tensors.size()) {
    origins_.push_back({origins_.size()});
  }
}

bool ProgramDerivative::serves(const Binding& binding) {
  return std::ranges::all_of(binding.graph.nodes, [&](const Node& node) {
    return node.kind != Node::kSum && (node.function == nullptr || binding.unary(node).vectorizes());
  });
}

Subset ProgramDerivative::reached_by(Subset inputs) const {
  Subset reached = 0;
  for (std::size_t result = 0; result < program_->graph.results.size(); ++result) {
    for (std::size_t tensor = 0; tensor < origins_.size(); ++tensor) {
      const bool passes =
          contains(inputs, origins_[tensor].input) && contains(flow_[program_->graph.results[result]], tensor);
      reached |= static_cast<Subset>(passes) << result;
    }
  }
  return reached;
}

Tensors ProgramDerivative::tensors_from(at::TensorList saved) const {
  Tensors tensors;
  for (const auto [input, is_along_channels] : origins_) {
    tensors.push_back(is_along_channels ? along_channels(tensors.front(), saved[input], "") : saved[input]);
  }
  return tensors;
}

Tensors ProgramDerivative::backward(const Request& request) const {
  Subset reached = 0;
  for (std::size_t result = 0; result < request.grads.size(); ++result) {
    reached |= request.grads[result].defined() ? flow_[program_->graph.results[result]] : 0;
  }
  const Tensors tensors = tensors_from(request.saved);
  Tensors by_tensor(tensors.size());
  Tensors by_input(request.saved.size());
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    if (const auto [input, is_along_channels] = origins_[k]; contains(reached, k) && contains(request.wanted, input)) {
      by_tensor[k] = allocate_like(tensors[k], tensors[k].scalar_type(), Strides::kPreserved);
      by_input[input] = is_along_channels ? by_tensor[k].view(request.saved[input].sizes()) : by_tensor[k];
    }
  }
  run_backward(by_tensor, tensors, request.grads);
  return by_input;
}

void ProgramDerivative::run_backward(const Tensors& gradients, const Tensors& tensors, at::TensorList grads) const {
  c10::SmallVector<const at::Tensor*, 8> all;
  const auto add_defined = [&](at::TensorList some) {
    Subset defined = 0;
    for (std::size_t k = 0; k < some.size(); ++k) {
      if (some[k].defined()) {
        defined |= Subset{1} << k;
        all.push_back(&some[k]);
      }
    }
    return defined;
  };
  const Subset wanted = add_defined(gradients);
  add_defined(tensors);
  const Subset given = add_defined(grads);
  const auto key = std::bit_cast<std::array<char16_t, 8>>(std::array{given, wanted});
  std::unique_ptr<const Program> spare;
  const Program& backward = program_->gradients.get({key.data(), key.size()}, spare, [&] {
    return std::make_unique<Program>(Parsed{gradient_of(program_->graph, given, wanted, kStockBounds), {}}, "");
  });
  run_on_floats(backward, numbers_, all, precision_);
}

// In the precision of the kernels.
Tensors ProgramDerivative::stock_backward(const Request& request) const {
  return differentiate_stock(request, [&](at::TensorList saved) {
    Tensors tensors = tensors_from(saved);
    for (at::Tensor& tensor : tensors) {
      tensor = tensor.to(precision_ == kFloat64 ? at::kDouble : at::kFloat);
    }
    return evaluate_by_stock({program_->graph, numbers_, {}, precision_}, tensors);
  });
}

}  // namespace act
