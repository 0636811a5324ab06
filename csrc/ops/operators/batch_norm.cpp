// An eval-mode BatchNorm, for `enable`; and the same with a chain's steps after it, for `optimize`.
// Both are private, and never reach a saved graph.
#include <ATen/ops/batch_norm.h>

#include <cmath>

#include "kernels/runtime/isa.h"
#include "ops/dispatch/output.h"
#include "ops/programs/post_ops.h"
#include "ops/programs/vector_run.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"

namespace act {
namespace {

class BatchNormTask final : public Task {
 public:
  BatchNormTask(Arguments arguments, Label label)
      : self_(arguments[0].toTensor()),
        vectors_(arguments.slice(1, kVectorCount)),
        eps_(arguments[1 + kVectorCount].toDouble()),
        post_ops_(self_, arguments.slice(2 + kVectorCount), /*own_inputs=*/4, label) {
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
    return post_ops_.stock(at::batch_norm(self_, given(kWeight), given(kBias), given(kMean), given(kVariance),
                                          /*training=*/false, /*momentum=*/0, eps_, /*cudnn_enabled=*/true));
  }

  bool is_served() const override {
    const auto suits = [&](const c10::IValue& value) {
      return value.isNone() || (has_float_kernel(value.toTensor()) && value.toTensor().is_cpu());
    };
    // Only for these layouts does the stock result keep the input's.
    const bool is_usual = self_.is_contiguous() || self_.is_contiguous(self_.suggest_memory_format());
    return has_float_kernel(self_) && is_usual && std::ranges::all_of(vectors_, suits) && post_ops_.is_served();
  }

  // The mean comes off first, since folding it into the shift would cancel where it is large.
  // Nothing is cached, so no change to the statistics or weights can be missed.
  void run(const at::Tensor& out) const override {
    const std::int64_t channels = self_.size(1);
    const at::TensorBase table = scratch_floats({kVectorCount, channels});
    auto* rows = table.mutable_data_ptr<float>();
    for (const Vector which : {kMean, kVariance, kWeight, kBias}) {
      read(which, rows + (which * channels));
    }
    const float* variances = rows + (kVariance * channels);
    float* scales = rows + (kWeight * channels);
    const auto eps = static_cast<float>(eps_);
#pragma omp simd
    for (std::int64_t c = 0; c < channels; ++c) {
      scales[c] /= std::sqrt(variances[c] + eps);
    }
    at::DimVector sizes(self_.dim() - 1, 1);
    const at::DimVector strides = sizes;
    sizes.front() = channels;
    const auto along_channels = [&](Vector which) { return view_of(table, sizes, strides, which * channels); };
    const at::Tensor parts[] = {along_channels(kMean), along_channels(kWeight), along_channels(kBias)};
    // ATen shares planes among threads, or pixels where channels are adjacent. See Note [Threads and forks].
    const std::int64_t pixels = self_.numel() / std::max<std::int64_t>(channels, 1);
    const OneThread one_thread(pixels == 1 || (self_.size(0) == 1 && channels == 1));
    constexpr auto kStream = Source::kStream;
    post_ops_.run_after({.kind = Step::kNormalize, .sources = {{kStream, 1}, {kStream, 2}, {kStream, 3}, {kStream, 4}}},
                        {&out, &self_, &parts[0], &parts[1], &parts[2]});
  }

 private:
  enum Vector : std::uint8_t { kMean, kVariance, kWeight, kBias, kVectorCount };

  bool has(Vector which) const { return !vectors_[which].isNone() && vector(which).defined(); }
  const at::Tensor& vector(Vector which) const { return vectors_[which].toTensor(); }

  void read(Vector which, float* to) const {
    const auto count = static_cast<std::size_t>(self_.size(1));
    if (!has(which)) {
      std::fill_n(to, count, which == kWeight ? 1.0F : 0.0F);
      return;
    }
    const c10::MaybeOwned<at::Tensor> values = vector(which).expect_contiguous();
    run_flat(kernels().floats[float_type(values->scalar_type())]->widen, {}, count, to, bytes_of(*values, false));
  }

  const at::Tensor& self_;
  Arguments vectors_;
  double eps_;
  PostOps post_ops_;
};

std::unique_ptr<Task> bind(Arguments arguments, Label label) {
  return std::make_unique<BatchNormTask>(arguments, label);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string parameters = "Tensor self, Tensor mean, Tensor var, Tensor? weight, Tensor? bias, float eps";
  define(library, {"_batch_norm", parameters, bind});
  define(library, {"_batch_norm_then", parameters + PostOps::kSchema, bind});
}

}  // namespace act
