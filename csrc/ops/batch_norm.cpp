// An eval-mode BatchNorm and then an activation, for the models that torch_act.optimize has fused.
// It is private, and never reaches a saved graph.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/batch_norm.h>

#include <cmath>

#include "kernels/catalog.h"
#include "kernels/isa.h"
#include "ops/chain_parser.h"
#include "ops/dtype.h"
#include "ops/parallel.h"
#include "ops/prelu.h"
#include "ops/program_task.h"
#include "ops/stock.h"

namespace act {
namespace {

// Below this, a kernel call for each plane costs more than a chain's buffers do.
constexpr std::int64_t kSmallestPlane = 32;
// Planes are activated in groups of about this many elements, which are still in L1.
constexpr std::int64_t kGroup = 4096;
constexpr std::int64_t kWholeVectors = 32;

class BatchNormTask final : public Task {
 public:
  BatchNormTask(Arguments arguments, Label label)
      : self_(arguments[0].toTensor()), vectors_(arguments.slice(1, 4)), eps_(arguments[5].toDouble()), label_(label) {
    const auto steps = parse_chain(arguments[6].toStringRef(), label);
    TORCH_CHECK(steps.size() == 1 && steps[0].kind == Step::kFunction, label, "step must be one function");
    activation_ = steps[0];
    for (const c10::IValue& vector : vectors_) {
      TORCH_CHECK(self_.dim() > 1 && vector.toTensor().sym_sizes() == self_.sym_sizes().slice(1, 1), label,
                  "a vector has shape ", vector.toTensor().sym_sizes(), ", but the input ", self_.sym_sizes());
    }
  }

  ResultType result_type() const override { return ResultType::of(self_); }
  at::Tensor allocate() const override { return allocate_like(self_, self_.scalar_type()); }

  at::Tensor stock() const override {
    const at::Tensor normal = at::batch_norm(self_, vector(kWeight), vector(kBias), vector(kMean), vector(kVariance),
                                             /*training=*/false, /*momentum=*/0, eps_, /*cudnn_enabled=*/true);
    return stock_of(*activation_.function).call(normal, scalars_of(activation_));
  }

  bool is_served() const override {
    const auto suits = [&](const c10::IValue& value) {
      return has_float_kernel(value.toTensor()) && value.toTensor().is_cpu();
    };
    // Only for these layouts does the stock result keep the input's.
    const bool is_usual = self_.is_contiguous() || self_.is_contiguous(at::MemoryFormat::ChannelsLast) ||
                          self_.is_contiguous(at::MemoryFormat::ChannelsLast3d);
    return has_float_kernel(self_) && is_usual && std::all_of(vectors_.begin(), vectors_.end(), suits);
  }

  void run(const at::Tensor& out) const override {
    // Nothing is cached, so no change to the statistics or weights can be missed.
    const std::int64_t channels = self_.size(1);
    const at::Tensor scale = at::detail::empty_cpu({channels}, at::kFloat);
    const at::Tensor shift = at::detail::empty_cpu({channels}, at::kFloat);
    auto* scales = scale.mutable_data_ptr<float>();
    auto* shifts = shift.mutable_data_ptr<float>();
    fold(channels, scales, shifts);

    const std::int64_t plane = out.numel() / std::max<std::int64_t>(1, self_.size(0) * channels);
    const bool has_planes = self_.is_contiguous() && out.is_contiguous() && plane >= kSmallestPlane;
    if (self_.scalar_type() == at::kFloat && has_planes) {
      run_by_plane(out, plane, scales, shifts);
      return;
    }
    Recipe recipe{.input = self_};
    for (const auto& [name, values] : {std::pair("mul", &scale), std::pair("add", &shift)}) {
      recipe.operands.push_back({along_channels(self_, *values, label_), {kFloat32}, recipe.steps.size()});
      recipe.steps.push_back({.kind = Step::kWithOperand, .binary = find_binary(name)});
    }
    recipe.steps.push_back(activation_);
    make_program_task(std::move(recipe), label_)->run(out);
  }

 private:
  enum Vector : std::uint8_t { kMean, kVariance, kWeight, kBias };

  const at::Tensor& vector(Vector which) const { return vectors_[which].toTensor(); }

  at::Tensor in_float32(Vector which) const {
    const at::Tensor& values = vector(which);
    return (values.scalar_type() == at::kFloat ? values : values.to(at::kFloat)).contiguous();
  }

  // The BatchNorm as x·scale + shift.
  void fold(std::int64_t channels, float* scales, float* shifts) const {
    const at::Tensor tensors[] = {in_float32(kMean), in_float32(kVariance), in_float32(kWeight), in_float32(kBias)};
    const auto* means = tensors[kMean].const_data_ptr<float>();
    const auto* variances = tensors[kVariance].const_data_ptr<float>();
    const auto* weights = tensors[kWeight].const_data_ptr<float>();
    const auto* biases = tensors[kBias].const_data_ptr<float>();
    const auto eps = static_cast<float>(eps_);
#pragma omp simd
    for (std::int64_t c = 0; c < channels; ++c) {
      scales[c] = weights[c] / std::sqrt(variances[c] + eps);
      shifts[c] = biases[c] - (means[c] * scales[c]);
    }
  }

  void run_by_plane(const at::Tensor& out, std::int64_t plane, const float* scales, const float* shifts) const {
    static const std::size_t affine_index = find_function("affine")->index;
    const Kernel affine = kernels().floats[kFloat32]->functions[affine_index].forward;
    const auto activate = [unary = activation_.unary()](const Block& block, Params) {
      evaluate(unary, kFloat32, block);
    };
    const auto* x = self_.const_data_ptr<float>();
    auto* y = out.mutable_data_ptr<float>();
    const std::int64_t channels = self_.size(1);
    parallel_for(out.numel(), 4 * kGroup, [&](std::int64_t begin, std::int64_t end) {
      // With this between them, the activation's arithmetic hides the wait for the output's memory.
      alignas(64) float normal[kGroup];
      for (std::int64_t first = begin; first < end; first += kGroup) {
        const std::int64_t last = std::min(first + kGroup, end);
        for (std::int64_t i = first, row = first / plane; i < last; i = ++row * plane) {
          const std::int64_t c = row % channels;
          // Whole vectors are faster than a ragged end, and the next plane overwrites the excess.
          const std::int64_t count = ((((row + 1) * plane) - i + kWholeVectors - 1) / kWholeVectors) * kWholeVectors;
          run_flat(affine, Params{scales[c], shifts[c]}, std::min(count, last - i), normal + (i - first), x + i);
        }
        run_flat(activate, {}, last - first, y + first, normal);
      }
    });
  }

  const at::Tensor& self_;
  Arguments vectors_;
  double eps_;
  Label label_;
  Step activation_{};
};

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  define(library,
         {"_batch_norm_then", "Tensor self, Tensor mean, Tensor var, Tensor weight, Tensor bias, float eps, str step",
          [](Arguments arguments, Label label) { return std::make_unique<BatchNormTask>(arguments, label); }});
}

}  // namespace act
