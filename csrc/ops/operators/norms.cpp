// The norms over a tensor's last dimensions.
#include <ATen/OpMathType.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>

#include <limits>

#include "kernels/runtime/evaluate.h"
#include "ops/dispatch/output.h"
#include "ops/operators/norm_arguments.h"
#include "ops/tensors/as_floats.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/rows.h"

namespace act {
namespace {

// A row spans the last `rank` dimensions.
class NormTask : public Task {
 public:
  NormTask(const char* kernel, const at::Tensor& self, std::int64_t rank, const c10::IValue& weight,
           const c10::IValue& bias, double eps, Label label, double offset = 0)
      : kernel_(kernel),
        self_(self),
        first_dim_(self.dim() - rank),
        others_(weight, bias, shape(), eps, label),
        offset_(offset) {}

  ResultType result_type() const override { return ResultType::of(self_); }
  bool is_served() const override { return others_.are_served_with(self_); }
  bool beats_stock() const override {
    return first_dim_ == self_.dim() - 1 ? rows_beat_stock(self_, first_dim_) : self_.is_contiguous() && length() > 1;
  }
  std::string name_of(const at::Tensor& input) const override { return others_.name_of(input); }

  void run(const at::Tensor& out) const override {
    const RowKernel& kernel = *row_kernel(kernel_, float_type(self_.scalar_type()));
    const AsFloats weight(others_.weight(), offset_);
    const AsFloats bias(others_.bias());
    const float* operands[] = {weight.data(), bias.data()};
    const RowParams params = {.operands = operands, .eps = others_.eps()};
    if (first_dim_ == self_.dim() - 1) {
      for_each_row(kernel, params, out, self_, first_dim_);
      return;
    }
    const at::Tensor rows = flattened(out);
    for_each_row(kernel, params, rows, flattened(self_), rows.dim() - 1);
    if (!rows.is_alias_of(out)) {
      out.copy_(rows.view(out.sizes()));
    }
  }

 protected:
  c10::SymIntArrayRef shape() const { return self_.sym_sizes().slice(first_dim_); }

  std::int64_t length() const { return c10::multiply_integers(self_.sizes().slice(first_dim_)); }

  // A copy, if its rows do not run at one stride. ATen's own view would cost a small call a fifth of its time.
  at::Tensor flattened(const at::Tensor& tensor) const {
    if (!tensor.is_contiguous()) {
      return tensor.flatten(first_dim_);
    }
    const c10::IntArrayRef batch = self_.sizes().slice(0, first_dim_);
    at::DimVector sizes(batch.begin(), batch.end());
    sizes.push_back(length());
    return view_of(tensor, sizes, Geometry::contiguous(sizes).strides, 0);
  }

  const char* kernel_;
  const at::Tensor& self_;
  std::int64_t first_dim_;
  NormArguments others_;
  double offset_;  // is added to the weight
};

class LayerNormTask final : public NormTask {
 public:
  using NormTask::NormTask;

  at::Tensor stock() const override {
    return at::layer_norm_symint(self_, shape(), NormArguments::if_defined(others_.weight()),
                                 NormArguments::if_defined(others_.bias()), others_.eps());
  }

  at::Tensor allocate() const override { return allocate_like(self_, self_.scalar_type(), Strides::kContiguous); }
};

class RmsNormTask final : public NormTask {
 public:
  // PyTorch's default is the epsilon of the type that it computes in.
  RmsNormTask(const at::Tensor& self, std::int64_t rank, const c10::IValue& weight, std::optional<double> eps,
              Label label, double offset = 0)
      : NormTask("rms_norm", self, rank, weight, {}, eps.value_or(std::numeric_limits<float>::epsilon()), label,
                 offset),
        given_eps_(eps) {}

  at::Tensor stock() const override {
    if (offset_ == 0) {
      return at::rms_norm_symint(self_, shape(), NormArguments::if_defined(others_.weight()), given_eps_);
    }
    const at::ScalarType wide = at::toOpMathType(self_.scalar_type());
    return at::rms_norm_symint(self_.to(wide), shape(), others_.weight().to(wide).add(offset_), given_eps_)
        .to(self_.scalar_type());
  }

  // Stock multiplies by each row's factor and by the weight, and then makes all but channels last contiguous.
  at::Tensor allocate() const override {
    if (!self_.is_cpu() || has_plain_strides(self_)) {
      return allocate_like(self_, self_.scalar_type(), Strides::kMemoryFormat);
    }
    at::DimVector one_for_each_row(self_.sizes());
    std::fill(one_for_each_row.begin() + first_dim_, one_for_each_row.end(), 1);
    const Geometry factors = Geometry::contiguous(one_for_each_row);
    const Geometry x = self_.scalar_type() == at::kFloat ? Geometry::of(self_) : Geometry::of(self_).copied();
    Geometry result = Geometry::of_result({&x, &factors});
    if (others_.weight().defined()) {
      const Geometry weight = Geometry::of(others_.weight());
      result = Geometry::of_result({&result, &weight});
    }
    const bool stays = result.is_contiguous() || self_.suggest_memory_format() != at::MemoryFormat::Contiguous;
    return allocate_as(stays ? result : Geometry::contiguous(self_.sizes()), self_.scalar_type());
  }

 private:
  std::optional<double> given_eps_;
};

// Of (self, normalized_shape, ...).
std::int64_t checked_rank(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  c10::SymDimVector sizes;
  for (const c10::IValue& size : arguments[1].toListRef()) {
    sizes.push_back(size.toSymInt());
  }
  const c10::SymIntArrayRef shape(sizes);
  const auto rank = std::ssize(shape);
  TORCH_CHECK(rank > 0 && rank <= self.dim() && self.sym_sizes().slice(self.dim() - rank) == shape, label,
              "normalized_shape must be one or more of the last sizes in ", self.sym_sizes(), ", but is ", shape);
  return rank;
}

std::unique_ptr<Task> bind_layer_norm(Arguments arguments, Label label) {
  return std::make_unique<LayerNormTask>("layer_norm", arguments[0].toTensor(), checked_rank(arguments, label),
                                         arguments[2], arguments[3], arguments[4].toDouble(), label);
}

std::unique_ptr<Task> bind_rms_norm(Arguments arguments, Label label) {
  return std::make_unique<RmsNormTask>(arguments[0].toTensor(), checked_rank(arguments, label), arguments[2],
                                       arguments[3].toOptional<double>(), label);
}

// x·rsqrt(mean(x²) + eps)·(offset + weight) over the last dimension, for torch_act.optimize.
std::unique_ptr<Task> bind_spelled(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  TORCH_CHECK(self.dim() > 0, label, "self must have a dimension");
  TORCH_CHECK(arguments[1].toTensor().defined(), label, "weight must be a tensor");
  return std::make_unique<RmsNormTask>(self, 1, arguments[1], arguments[2].toDouble(), label, arguments[3].toDouble());
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string weighted = "Tensor self, SymInt[] normalized_shape, Tensor? weight=None, ";
  define(library, {"layer_norm", weighted + "Tensor? bias=None, float eps=1e-05", bind_layer_norm});
  define(library, {"rms_norm", weighted + "float? eps=None", bind_rms_norm});
  define(library, {"_spelled_rms_norm", "Tensor self, Tensor weight, float eps, float offset", bind_spelled});
}

}  // namespace act
