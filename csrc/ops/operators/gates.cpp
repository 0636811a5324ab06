// f(gate)·up in one pass.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/glu.h>

#include "ops/programs/derivative.h"
#include "ops/programs/parameters.h"
#include "ops/programs/run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"

namespace act {
namespace {

using SharedProgram = std::shared_ptr<const Program>;

SharedProgram gate_program(const Function& function) { return program_of(function, "mul<s0,t1>;return<s1>"); }

class GateTask final : public Task {
 public:
  GateTask(const SharedProgram& program, Params params, const at::Tensor& gate, const at::Tensor& up)
      : program_(program), numbers_{params.first, params.second}, gate_(gate), up_(up) {}

  ResultType result_type() const override {
    return {at::infer_size_symdimvector(gate_.sym_sizes(), up_.sym_sizes()), gate_.scalar_type(), gate_.device()};
  }

  at::Tensor stock() const override { return evaluate_by_stock({program_->graph, numbers_, {}}, {gate_, up_}).front(); }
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

  void run(const at::Tensor& out) const override { run_on_floats(*program_, numbers_, {&out, &gate_, &up_}); }

  std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const override {
    return std::make_shared<ProgramDerivative>(program_, numbers_, kFloat32);
  }

 private:
  const SharedProgram& program_;
  std::array<double, kMaxParameters> numbers_;
  const at::Tensor& gate_;
  const at::Tensor& up_;
};

const SharedProgram& glu_program() {
  static const auto& program = *new auto(gate_program(*find_function("sigmoid")));
  return program;
}

// Both halves of the gradient lie in one tensor.
class GluDerivative final : public ProgramDerivative {
 public:
  explicit GluDerivative(std::int64_t dim) : ProgramDerivative(glu_program(), {}, kFloat32), dim_(dim) {}

  Tensors backward(const Request& request) const override {
    const at::Tensor gradient = allocate_like(request.saved[0], request.saved[0].scalar_type());
    run_backward(tensors_from(gradient), tensors_from(request.saved), request.grads);
    return {gradient};
  }

 protected:
  Tensors tensors_from(at::TensorList whole) const override {
    const c10::SymInt size = whole[0].sym_size(dim_) / 2;
    return {whole[0].narrow_symint(dim_, size, size), whole[0].narrow_symint(dim_, 0, size)};
  }

 private:
  std::int64_t dim_;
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
  void run(const at::Tensor& out) const override { GateTask(glu_program(), {}, half(1), half(0)).run(out); }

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
  const auto bind = [&function, program = gate_program(function)](Arguments arguments,
                                                                  Label label) -> std::unique_ptr<Task> {
    const at::Tensor& gate = arguments[0].toTensor();
    const at::Tensor& up = arguments[1].toTensor();
    TORCH_CHECK(broadcast_together(gate.sym_sizes(), up.sym_sizes()), label, "up has shape ", up.sym_sizes(),
                ", which does not broadcast with the gate's ", gate.sym_sizes());
    return std::make_unique<GateTask>(program, parse_parameters(function, arguments.slice(2), label), gate, up);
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
