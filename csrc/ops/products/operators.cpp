// The operators behind `enable(matmul=...)`. They are private, and never reach a saved graph.
#include <ATen/Context.h>
#include <ATen/ExpandUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/conv2d.h>

#include "ops/dispatch/output.h"
#include "ops/products/multiply.h"
#include "ops/products/route.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"

namespace act {
namespace {

// Of two factors and perhaps an addend.
class ProductTask : public Task {
 public:
  explicit ProductTask(Arguments arguments)
      : self_(arguments[0].toTensor()),
        other_(arguments[1].toTensor()),
        addend_(arguments[2].isNone() ? kNoAddend : arguments[2].toTensor()) {}

  bool is_served() const override {
    const auto suits = [](const at::Tensor& x) {
      return is_ordinary_on_cpu(x) && x.scalar_type() == at::kFloat && x.numel() > 0;
    };
    return at::hasMKLDNN() && suits(self_) && suits(other_) && (!addend_.defined() || suits(addend_));
  }

  ResultType result_type() const override {
    return {c10::SymDimVector(c10::fromIntArrayRefKnownNonNegative(geometry().sizes)), self_.scalar_type(),
            self_.device()};
  }
  at::Tensor allocate() const override { return allocate_as(geometry(), at::kFloat); }
  // oneDNN makes its own result, and `out` may be an input.
  void run(const at::Tensor& out) const override {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    out.copy_(result());
  }

 protected:
  static inline const at::Tensor kNoAddend;

  virtual Geometry geometry() const = 0;

  const at::Tensor& self_;
  const at::Tensor& other_;
  const at::Tensor& addend_;
};

class MatmulTask final : public ProductTask {
 public:
  MatmulTask(Arguments arguments, Label label) : ProductTask(arguments) {
    TORCH_CHECK(self_.dim() == 2 && other_.dim() == 2 && self_.size(1) == other_.size(0) &&
                    (!addend_.defined() || at::is_expandable_to(addend_.sizes(), geometry().sizes)),
                label, "the matrices do not fit each other");
  }

  at::Tensor stock() const override { return addend_.defined() ? at::addmm(addend_, self_, other_) : self_.mm(other_); }
  at::Tensor result() const override { return multiply(self_, other_, addend_); }

 protected:
  Geometry geometry() const override { return Geometry::contiguous({self_.size(0), other_.size(1)}); }
};

// With a window of one pixel, and no stride or padding.
class ConvolutionTask final : public ProductTask {
 public:
  ConvolutionTask(Arguments arguments, Label label) : ProductTask(arguments) {
    TORCH_CHECK(self_.dim() == 4 && other_.dim() == 4 && other_.sizes().slice(1).equals({self_.size(1), 1, 1}) &&
                    (!addend_.defined() || addend_.sizes() == other_.sizes().slice(0, 1)),
                label, "the weight or the bias does not fit the input");
  }

  at::Tensor stock() const override { return at::conv2d(self_, other_, addend_); }

  bool is_served() const override {
    const auto format = has_channels_last() ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
    return ProductTask::is_served() && self_.is_contiguous(format) && other_.is_contiguous();
  }

  bool beats_stock() const override {
    return has_channels_last() ? ProductShape{self_.size(0) * pixels(), inputs(), outputs(), false}.wins()
                               : ProductShape{outputs(), inputs(), pixels(), true}.wins();
  }

  at::Tensor result() const override {
    if (has_channels_last()) {
      at::Tensor y = multiply(view_of(self_, {self_.size(0) * pixels(), inputs()}, {inputs(), 1}, 0),
                              view_of(other_, {inputs(), outputs()}, {1, inputs()}, 0), addend_);
      y.unsafeGetTensorImpl()->set_sizes_and_strides(geometry().sizes, geometry().strides);
      return y;
    }
    const at::Tensor weight = view_of(other_, {outputs(), inputs()}, {inputs(), 1}, 0);
    const at::Tensor bias = addend_.defined() ? view_of(addend_, {outputs(), 1}, {addend_.stride(0), 1}, 0) : addend_;
    at::Tensor y = allocate();
    for (std::int64_t sample = 0; sample < self_.size(0); ++sample) {
      const auto planes_of = [&](const at::Tensor& x) {
        return view_of(x, {x.size(1), pixels()}, {pixels(), 1}, sample * x.size(1) * pixels());
      };
      multiply(weight, planes_of(self_), bias, planes_of(y));
    }
    return y;
  }

 protected:
  Geometry geometry() const override {
    const at::DimVector sizes = {self_.size(0), outputs(), self_.size(2), self_.size(3)};
    return has_channels_last() ? Geometry::channels_last(sizes) : Geometry::contiguous(sizes);
  }

 private:
  std::int64_t inputs() const { return other_.size(1); }
  std::int64_t outputs() const { return other_.size(0); }
  std::int64_t pixels() const { return self_.size(2) * self_.size(3); }

  bool has_channels_last() const {
    return self_.suggest_memory_format() == at::MemoryFormat::ChannelsLast ||
           other_.suggest_memory_format() == at::MemoryFormat::ChannelsLast;
  }
};

template <class Kind>
void define_product(torch::Library& library, const char* name) {
  define(library, {.name = name,
                   .parameters = "Tensor self, Tensor other, Tensor? addend",
                   .bind = [](Arguments arguments, Label label) { return std::make_unique<Kind>(arguments, label); },
                   .keeps_shape = false});
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  define_product<MatmulTask>(library, "_matmul");
  define_product<ConvolutionTask>(library, "_conv2d");
}

}  // namespace act
