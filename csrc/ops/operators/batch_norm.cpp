// An eval-mode BatchNorm, for `enable`; and the same with a chain's steps after it, for `optimize`.
// Both are private, and never reach a saved graph.
#include <ATen/ops/batch_norm.h>

#include "ops/dispatch/output.h"
#include "ops/programs/chain.h"
#include "ops/programs/run.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"

namespace act {
namespace {

// The tensors are x, the mean, the variance, and any weight and bias. Nothing is kept from call to call, so no change
// to them can be missed.
constexpr const char* kBatchNorms[2][2] = {{"add<t2,n0>;sqrt<s0>;div<1,s1>;normalize<t0,t1,s2,0>;return<s3>",
                                            "add<t2,n0>;sqrt<s0>;div<1,s1>;normalize<t0,t1,s2,t3>;return<s3>"},
                                           {"add<t2,n0>;sqrt<s0>;div<t3,s1>;normalize<t0,t1,s2,0>;return<s3>",
                                            "add<t2,n0>;sqrt<s0>;div<t3,s1>;normalize<t0,t1,s2,t4>;return<s3>"}};

class BatchNormTask final : public Task {
 public:
  BatchNormTask(Arguments arguments, Label label)
      : self_(arguments[0].toTensor()),
        vectors_(arguments.slice(1, kVectorCount)),
        eps_(arguments[1 + kVectorCount].toDouble()),
        chain_(arguments.slice(2 + kVectorCount)),
        label_(label),
        bound_(chain_.empty() ? ProgramArguments{.program = chain_program("", label, start()), .tensors = {}}
                              : bind_chain(self_, chain_, {}, nullptr, label, start())) {
    // Stock refuses some of these, and its caller then runs that.
    TORCH_CHECK(eps_ > 0, label, "eps must be positive, but is ", eps_);
    TORCH_CHECK(has(kMean) && has(kVariance), label, "mean and var must be tensors");
    const at::ScalarType dtype = vector(kMean).scalar_type();
    for (const Vector which : {kMean, kVariance, kWeight, kBias}) {
      if (has(which)) {
        TORCH_CHECK(vector(which).scalar_type() == dtype && (dtype == self_.scalar_type() || dtype == at::kFloat),
                    label, "the vectors must all be float32, or all have the input's dtype");
        TORCH_CHECK(self_.dim() > 1 && vector(which).sym_sizes() == self_.sym_sizes().slice(1, 1), label,
                    "a vector has shape ", vector(which).sym_sizes(), ", but the input ", self_.sym_sizes());
      }
    }
  }

  ResultType result_type() const override { return ResultType::of(self_); }

  at::Tensor allocate() const override {
    return allocate_like(self_, self_.scalar_type(),
                         self_.is_contiguous() ? Strides::kContiguous : Strides::kMemoryFormat);
  }

  at::Tensor stock() const override {
    const auto given = [&](Vector which) { return vectors_[which].toOptional<at::Tensor>(); };
    const at::Tensor normalized = at::batch_norm(self_, given(kWeight), given(kBias), given(kMean), given(kVariance),
                                                 /*training=*/false, /*momentum=*/0, eps_, /*cudnn_enabled=*/true);
    return chain_.empty() ? normalized
                          : make_program_task(bind_chain(normalized, chain_, {}, nullptr, label_), label_)->stock();
  }

  bool is_served() const override {
    const auto suits = [](const at::Tensor& tensor) { return has_float_kernel(tensor) && tensor.is_cpu(); };
    // Only for these layouts does the stock result keep the input's.
    const bool is_usual = self_.is_contiguous() || self_.is_contiguous(self_.suggest_memory_format());
    return has_float_kernel(self_) && is_usual && std::ranges::all_of(bound_.tensors, suits) &&
           std::ranges::all_of(vectors_,
                               [&](const c10::IValue& value) { return value.isNone() || suits(value.toTensor()); });
  }

  // A sample of whole planes has a start to repay, and on planes of 16 bits ATen's loop is nearly as fast as ours.
  bool beats_stock() const override {
    const std::int64_t sample = self_.numel() / self_.size(0);
    const bool has_long_planes = self_.stride(1) >= 32;
    if (self_.scalar_type() == at::kFloat) {
      return sample >= 4096 || !has_long_planes;
    }
    return sample >= 16384 && (self_.scalar_type() == at::kBFloat16 || !has_long_planes);
  }

  void run(const at::Tensor& out) const override {
    at::DimVector sizes(self_.dim() - 1, 1);
    at::DimVector strides = sizes;
    sizes.front() = self_.size(1);
    std::array<at::Tensor, kVectorCount> along_channels;
    c10::SmallVector<const at::Tensor*, 8> tensors = {&out, &self_};
    for (const Vector which : {kMean, kVariance, kWeight, kBias}) {
      if (has(which)) {
        strides.front() = vector(which).stride(0);
        tensors.push_back(&(along_channels[which] = view_of(vector(which), sizes, strides, 0)));
      }
    }
    for (std::size_t k = 1; k < bound_.tensors.size(); ++k) {
      tensors.push_back(&bound_.tensors[k]);
    }
    // ATen shares planes among threads, or pixels where channels are adjacent. See Note [Threads and forks].
    const OneThread one_thread(self_.numel() == self_.size(1) || (self_.size(0) == 1 && self_.size(1) == 1));
    run_on_floats(*bound_.program, {&eps_, 1}, tensors);
  }

 private:
  enum Vector : std::uint8_t { kMean, kVariance, kWeight, kBias, kVectorCount };

  bool has(Vector which) const { return !vectors_[which].isNone() && vector(which).defined(); }
  const at::Tensor& vector(Vector which) const { return vectors_[which].toTensor(); }
  const char* start() const { return kBatchNorms[has(kWeight) ? 1 : 0][has(kBias) ? 1 : 0]; }

  const at::Tensor& self_;
  Arguments vectors_;
  double eps_;
  Arguments chain_;
  Label label_;
  ProgramArguments bound_;
};

std::unique_ptr<Task> bind_batch_norm(Arguments arguments, Label label) {
  return std::make_unique<BatchNormTask>(arguments, label);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string parameters = "Tensor self, Tensor mean, Tensor var, Tensor? weight, Tensor? bias, float eps";
  define(library, {"_batch_norm", parameters, bind_batch_norm});
  define(library, {"_batch_norm_then", parameters + kChainSchema, bind_batch_norm});
}

}  // namespace act
