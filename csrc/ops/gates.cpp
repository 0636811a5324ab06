// f(gate)·up in one pass.
#include <ATen/ExpandUtils.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/glu.h>

#include "kernels/catalog.h"
#include "kernels/isa.h"
#include "ops/derivatives.h"
#include "ops/dtype.h"
#include "ops/parameters.h"
#include "ops/stock.h"
#include "ops/traversal.h"

namespace act {
namespace {

class GateTask : public Task {
 public:
  GateTask(const Step& step, at::Tensor gate, at::Tensor up)
      : step_(step), gate_(std::move(gate)), up_(std::move(up)) {}

  ResultType result_type() const override {
    return {at::infer_size_symdimvector(gate_.sym_sizes(), up_.sym_sizes()), gate_.scalar_type(), gate_.device()};
  }

  at::Tensor stock() const override { return stock_of(*step_.function).call(gate_, scalars_of(step_)) * up_; }
  bool is_served() const override { return has_float_kernel(gate_) && gate_.options().type_equal(up_.options()); }

  // The first argument that has the whole shape sets the layout.
  at::Tensor allocate() const override {
    const ResultType result = result_type();
    const c10::SymIntArrayRef sizes(result.sizes);
    if (gate_.sym_sizes() == sizes) {
      return allocate_like(gate_, result.dtype);
    }
    return allocate_like(up_.sym_sizes() == sizes ? up_ : gate_.expand_symint(sizes), result.dtype);
  }

  void run(const at::Tensor& out) const override {
    const Kernel kernel = kernels().floats[float_type(out.scalar_type())]->functions[step_.function->index].gate;
    for_each_block({.operands = {&out, &gate_, &up_}, .cost = step_.function->traits.cost},
                   [&](const Block& block) { kernel(block, step_.params()); });
  }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override { return gate_derivative(step_); }

 private:
  Step step_;
  at::Tensor gate_;
  at::Tensor up_;
};

// The second half of the input gates the first.
class GluTask final : public GateTask {
 public:
  GluTask(const at::Tensor& self, std::int64_t dim, const c10::SymInt& half)
      : GateTask({Step::kFunction, find_function("sigmoid")}, self.narrow_symint(dim, half, half),
                 self.narrow_symint(dim, 0, half)),
        self_(self),
        dim_(dim) {}

  at::Tensor stock() const override { return at::glu(self_, dim_); }
  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override { return glu_derivative(dim_); }

 private:
  const at::Tensor& self_;
  std::int64_t dim_;
};

std::unique_ptr<Task> bind_glu(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  const std::int64_t dim = arguments[1].toInt();
  TORCH_CHECK_INDEX(-self.dim() <= dim && dim < self.dim(), label, "dim must be a dimension of shape ",
                    self.sym_sizes(), ", but is ", dim);
  TORCH_CHECK(self.sym_size(dim) % 2 == 0, label, "dim ", dim, " must have an even size, but the shape is ",
              self.sym_sizes());
  return std::make_unique<GluTask>(self, dim, self.sym_size(dim) / 2);
}

bool broadcast_together(c10::SymIntArrayRef a, c10::SymIntArrayRef b) {
  const auto agree = [](const c10::SymInt& x, const c10::SymInt& y) { return x == 1 || y == 1 || x == y; };
  const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(), agree);
  return in_a == a.rend() || in_b == b.rend();
}

void define_gate(torch::Library& library, const char* name, const Function& function) {
  const auto bind = [&function](Arguments arguments, Label label) -> std::unique_ptr<Task> {
    const at::Tensor& gate = arguments[0].toTensor();
    const at::Tensor& up = arguments[1].toTensor();
    TORCH_CHECK(broadcast_together(gate.sym_sizes(), up.sym_sizes()), label, "up has shape ", up.sym_sizes(),
                ", which does not broadcast with the gate's ", gate.sym_sizes());
    return std::make_unique<GateTask>(parse_parameters(function, arguments.slice(2), label), gate, up);
  };
  define(library, {name, "Tensor self, Tensor up" + parameter_schema(function), bind});
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  define_gate(library, "swiglu", *find_function("silu"));
  define_gate(library, "geglu", *find_function("gelu"));
  define_gate(library, "reglu", *find_function("relu"));
  define(library, {.name = "glu", .parameters = "Tensor self, int dim=-1", .bind = bind_glu, .keeps_shape = false});
}

}  // namespace act
