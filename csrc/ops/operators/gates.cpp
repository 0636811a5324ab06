// f(gate)·up in one pass.
#include <ATen/ExpandUtils.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/glu.h>

#include "kernels/runtime/catalog.h"
#include "kernels/runtime/fused.h"
#include "ops/dispatch/autograd.h"
#include "ops/programs/parameters.h"
#include "ops/programs/vector_run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

// Both kernels run on each block while it is in L1, so memory is passed over once.
void run_gate_backward(const Step& step, const at::Tensor& for_gate, const at::Tensor& for_up, const at::Tensor& grad,
                       const at::Tensor& gate, const at::Tensor& up) {
  const Type type = float_type(grad.scalar_type());
  const FunctionKernels& function = kernels_of(*step.function, type);
  const auto run = [&](const Block& block) {
    const Stream* all = block.streams;
    const Stream to_gate[] = {all[0], all[2], all[3], all[4]};
    function.gate_backward({block.rows, block.columns, to_gate}, step.params());
    FusedBlock to_up{block.rows, block.columns, {}};
    for (const auto& [slot, stream] : {std::pair(kResult, all[1]), {kX, all[3]}, {kGate, all[2]}}) {
      to_up.parts[slot] = {stream.data, stream.row_stride, form_of(type)};
    }
    run_fused(step.unary(), to_up);
  };
  for_each_block({.operands = {&for_gate, &for_up, &grad, &gate, &up},
                  .cost = Cost::kHeavy,
                  .outputs = 2,
                  .limit = kProgramBlock,
                  .is_flat = true},
                 run);
}

class GateDerivative final : public Derivative {
 public:
  explicit GateDerivative(const Step& step) : step_(step) {}

  // Autograd sums these over any dimensions that were broadcast.
  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const at::Tensor& model = saved[0].sizes() == grad.sizes() ? saved[0] : grad;
    Gradients gradients = {allocate_like(model, grad.scalar_type()), allocate_like(model, grad.scalar_type())};
    run_gate_backward(step_, gradients[0], gradients[1], grad, saved[0], saved[1]);
    return gradients;
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    return differentiate_stock(grad, saved,
                               [&](at::TensorList inputs) { return stock_call(step_, inputs[0]) * inputs[1]; });
  }

 private:
  Step step_;
};

const Step& sigmoid_step() {
  static const Step step{Step::kFunction, find_function("sigmoid")};
  return step;
}

class GluDerivative final : public Derivative {
 public:
  explicit GluDerivative(std::int64_t dim) : dim_(dim) {}

  Gradients backward(const at::Tensor& grad, at::TensorList saved) const override {
    const auto half = [&](const at::Tensor& whole, std::int64_t which) {
      return whole.narrow(dim_, which * grad.size(dim_), grad.size(dim_));
    };
    const at::Tensor result = allocate_like(saved[0], grad.scalar_type());
    run_gate_backward(sigmoid_step(), half(result, 1), half(result, 0), grad, half(saved[0], 1), half(saved[0], 0));
    return {result};
  }

  Gradients stock_backward(const at::Tensor& grad, at::TensorList saved) const override {
    return differentiate_stock(grad, saved, [&](at::TensorList inputs) { return at::glu(inputs[0], dim_); });
  }

 private:
  std::int64_t dim_;
};

class GateTask final : public Task {
 public:
  GateTask(const Step& step, const at::Tensor& gate, const at::Tensor& up) : step_(step), gate_(gate), up_(up) {}

  ResultType result_type() const override {
    return {at::infer_size_symdimvector(gate_.sym_sizes(), up_.sym_sizes()), gate_.scalar_type(), gate_.device()};
  }

  at::Tensor stock() const override { return stock_call(step_, gate_) * up_; }
  bool is_served() const override { return has_float_kernel(gate_) && gate_.options().type_equal(up_.options()); }

  at::Tensor allocate() const override {
    if (gate_.is_cpu() && !(has_plain_strides(gate_) && has_plain_strides(up_))) {
      const Geometry gate = Geometry::of(gate_);
      return allocate_result(Geometry::of_result({&gate}), Geometry::of(up_), gate_.scalar_type());
    }
    // The first argument that has the whole shape sets the layout.
    const ResultType result = result_type();
    const c10::SymIntArrayRef sizes(result.sizes);
    if (gate_.sym_sizes() == sizes) {
      return allocate_like(gate_, result.dtype);
    }
    return allocate_like(up_.sym_sizes() == sizes ? up_ : gate_.expand_symint(sizes), result.dtype);
  }

  void run(const at::Tensor& out) const override {
    static const Step times_up{
        .kind = Step::kBinary, .binary = find_binary("mul"), .sources = {{Source::kPrevious}, {Source::kStream, 2}}};
    run_on_floats({step_, times_up}, {&out, &gate_, &up_});
  }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override {
    return std::make_shared<GateDerivative>(step_);
  }

 private:
  Step step_;
  const at::Tensor& gate_;
  const at::Tensor& up_;
};

// The second half of the input gates the first.
class GluTask final : public Task {
 public:
  GluTask(const at::Tensor& self, std::int64_t dim) : self_(self), dim_(dim < 0 ? dim + self.dim() : dim) {}

  ResultType result_type() const override {
    ResultType result = ResultType::of(self_);
    result.sizes[dim_] /= 2;
    return result;
  }

  at::Tensor stock() const override { return at::glu(self_, dim_); }
  bool is_served() const override { return has_float_kernel(self_); }
  at::Tensor allocate() const override { return allocate_like(half(1), self_.scalar_type()); }
  void run(const at::Tensor& out) const override { GateTask(sigmoid_step(), half(1), half(0)).run(out); }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override {
    return std::make_shared<GluDerivative>(dim_);
  }

 private:
  const at::Tensor& half(std::int64_t which) const {
    at::Tensor& view = halves_[which];
    if (!view.defined()) {
      const c10::SymInt size = self_.sym_size(dim_) / 2;
      view = self_.is_cpu() ? narrow_quickly(which * size.expect_int(), size.expect_int())
                            : self_.narrow_symint(dim_, size * which, size);
    }
    return view;
  }

  at::Tensor narrow_quickly(std::int64_t start, std::int64_t size) const {
    at::DimVector sizes(self_.sizes());
    sizes[dim_] = size;
    return view_of(self_, sizes, self_.strides(), start * self_.stride(dim_));
  }

  const at::Tensor& self_;
  std::int64_t dim_;
  mutable at::Tensor halves_[2];
};

std::unique_ptr<Task> bind_glu(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  const std::int64_t dim = arguments[1].toInt();
  TORCH_CHECK_INDEX(-self.dim() <= dim && dim < self.dim(), label, "dim must be a dimension of shape ",
                    self.sym_sizes(), ", but is ", dim);
  TORCH_CHECK(self.sym_size(dim) % 2 == 0, label, "dim ", dim, " must have an even size, but the shape is ",
              self.sym_sizes());
  return std::make_unique<GluTask>(self, dim);
}

bool broadcast_together(c10::SymIntArrayRef a, c10::SymIntArrayRef b) {
  const auto agree = [](const c10::SymInt& x, const c10::SymInt& y) { return x == 1 || y == 1 || x == y; };
  const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(), agree);
  return in_a == a.rend() || in_b == b.rend();
}

void define_gate(torch::Library& library, const Function& function) {
  const auto bind = [&function](Arguments arguments, Label label) -> std::unique_ptr<Task> {
    const at::Tensor& gate = arguments[0].toTensor();
    const at::Tensor& up = arguments[1].toTensor();
    TORCH_CHECK(broadcast_together(gate.sym_sizes(), up.sym_sizes()), label, "up has shape ", up.sym_sizes(),
                ", which does not broadcast with the gate's ", gate.sym_sizes());
    return std::make_unique<GateTask>(parse_parameters(function, arguments.slice(2), label), gate, up);
  };
  define(library, {function.traits.gate, "Tensor self, Tensor up" + parameter_schema(function), bind});
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  for (const Function& function : functions()) {
    // glu takes its two operands from one tensor.
    if (function.traits.gate != nullptr && std::string_view(function.traits.gate) != "glu") {
      define_gate(library, function);
    }
  }
  define(library, {.name = "glu", .parameters = "Tensor self, int dim=-1", .bind = bind_glu, .keeps_shape = false});
}

}  // namespace act
