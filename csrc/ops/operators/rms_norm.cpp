// RMSNorm, as PyTorch defines it and as language models spell it out.
#include <ATen/OpMathType.h>
#include <ATen/ops/rms_norm.h>

#include <limits>

#include "kernels/runtime/catalog.h"
#include "kernels/runtime/evaluate.h"
#include "kernels/runtime/isa.h"
#include "ops/dispatch/output.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/rows.h"

namespace act {
namespace {

// offset + weight, as the adjacent float32 values that the kernel takes.
class Weights {
 public:
  Weights(const at::Tensor& weight, double offset) {
    if (!weight.defined()) {
      return;
    }
    tensor_ = weight.contiguous();
    const Type type = float_type(tensor_.scalar_type());
    const auto count = static_cast<std::size_t>(tensor_.numel());
    data_ = bytes_of(tensor_, false);
    if (type != kFloat32 || offset != 0) {
      buffer_ = std::make_unique_for_overwrite<float[]>(count);
    }
    const auto transform = [&](Kernel kernel, Params params) {
      run_flat(kernel, params, count, buffer_.get(), data_);
      data_ = buffer_.get();
    };
    if (type != kFloat32) {
      transform(kernels().floats[type]->widen, {});
    }
    if (offset != 0) {
      static const std::size_t add = find_binary("add")->index;
      transform(kernels().steps->binaries[add].with_constant, {static_cast<float>(offset), 0});
    }
  }

  const float* data() const { return static_cast<const float*>(data_); }

 private:
  at::Tensor tensor_;
  std::unique_ptr<float[]> buffer_;
  const void* data_ = nullptr;
};

class RmsNormTask final : public Task {
 public:
  // A row spans the last `rank` dimensions. `weight` may be undefined.
  RmsNormTask(const at::Tensor& self, std::int64_t rank, at::Tensor weight, std::optional<double> eps, double offset,
              Label label)
      : self_(self), first_dim_(self.dim() - rank), weight_(std::move(weight)), eps_(eps), offset_(offset) {
    TORCH_CHECK(!weight_.defined() || weight_.sym_sizes() == shape(), label, "weight must have shape ", shape(),
                ", but has ", weight_.sym_sizes());
    TORCH_CHECK(!eps || (*eps >= 0 && *eps <= std::numeric_limits<float>::max()), label,
                "eps must be finite in float32 and not negative, but is ", eps.value_or(0));
  }

  ResultType result_type() const override { return ResultType::of(self_); }

  at::Tensor stock() const override {
    if (offset_ == 0) {
      return at::rms_norm_symint(self_, shape(), weight_.defined() ? std::optional(weight_) : std::nullopt, eps_);
    }
    const at::ScalarType wide = at::toOpMathType(self_.scalar_type());
    return at::rms_norm_symint(self_.to(wide), shape(), weight_.to(wide).add(offset_), eps_).to(self_.scalar_type());
  }

  bool is_served() const override {
    return has_float_kernel(self_) &&
           (!weight_.defined() || (has_float_kernel(weight_) && weight_.device() == self_.device()));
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
    if (weight_.defined()) {
      const Geometry weight = Geometry::of(weight_);
      result = Geometry::of_result({&result, &weight});
    }
    const bool stays = result.is_contiguous() || self_.suggest_memory_format() != at::MemoryFormat::Contiguous;
    return allocate_as(stays ? result : Geometry::contiguous(self_.sizes()), self_.scalar_type());
  }

  void run(const at::Tensor& out) const override {
    const RowKernel& kernel = *row_kernel("rms_norm", float_type(self_.scalar_type()));
    const Weights weights(weight_, offset_);
    // PyTorch's default is the epsilon of the type that it computes in.
    const RowParams params = {.weight = weights.data(), .eps = eps_.value_or(std::numeric_limits<float>::epsilon())};
    if (first_dim_ == self_.dim() - 1) {
      for_each_row(kernel, params, out, self_, first_dim_);
      return;
    }
    // Flattening copies a tensor whose rows do not run at one stride.
    const at::Tensor rows = out.flatten(first_dim_);
    for_each_row(kernel, params, rows, self_.flatten(first_dim_), first_dim_);
    if (!rows.is_alias_of(out)) {
      out.copy_(rows.view(out.sizes()));
    }
  }

  std::string name_of(const at::Tensor& input) const override { return input.is_same(self_) ? "self" : "weight"; }

 private:
  c10::SymIntArrayRef shape() const { return self_.sym_sizes().slice(first_dim_); }

  const at::Tensor& self_;
  std::int64_t first_dim_;
  at::Tensor weight_;
  std::optional<double> eps_;
  double offset_;
};

std::unique_ptr<Task> bind_rms_norm(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  c10::SymDimVector sizes;
  for (const c10::IValue& size : arguments[1].toListRef()) {
    sizes.push_back(size.toSymInt());
  }
  const c10::SymIntArrayRef shape(sizes);
  const auto rank = std::ssize(shape);
  TORCH_CHECK(rank > 0 && rank <= self.dim() && self.sym_sizes().slice(self.dim() - rank) == shape, label,
              "normalized_shape must be one or more of the last sizes in ", self.sym_sizes(), ", but is ", shape);
  at::Tensor weight = arguments[2].isNone() ? at::Tensor() : arguments[2].toTensor();
  return std::make_unique<RmsNormTask>(self, rank, std::move(weight), arguments[3].toOptional<double>(), 0, label);
}

// x·rsqrt(mean(x²) + eps)·(offset + weight) over the last dimension, for torch_act.optimize.
std::unique_ptr<Task> bind_spelled(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  const at::Tensor& weight = arguments[1].toTensor();
  TORCH_CHECK(self.dim() > 0, label, "self must have a dimension");
  TORCH_CHECK(weight.defined(), label, "weight must be a tensor");
  return std::make_unique<RmsNormTask>(self, 1, weight, arguments[2].toDouble(), arguments[3].toDouble(), label);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string parameters = "Tensor self, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None";
  define(library, {"rms_norm", parameters, bind_rms_norm});
  const std::string spelled_parameters = "Tensor self, Tensor weight, float eps, float offset";
  define(library, {"_spelled_rms_norm", spelled_parameters, bind_spelled});
}

}  // namespace act
