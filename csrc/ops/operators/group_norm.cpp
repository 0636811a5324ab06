// GroupNorm; and for `enable` InstanceNorm, which has a group for each channel.
#include <ATen/ops/group_norm.h>

#include "kernels/api/groups.h"
#include "kernels/runtime/isa.h"
#include "ops/dispatch/output.h"
#include "ops/operators/norm_arguments.h"
#include "ops/tensors/as_floats.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

// On two dense tensors of one layout, which may be the same.
class GroupNorm {
 public:
  GroupNorm(const at::Tensor& out, const at::Tensor& in, const Grouping& grouping)
      : kernels_(kernels().groups[float_type(in.scalar_type())]),
        grouping_(grouping),
        out_(bytes_of(out, true)),
        in_(bytes_of(in, false)),
        item_size_(in.element_size()),
        samples_(in.size(0)),
        channels_(in.size(1)),
        pixels_(in.numel() / (samples_ * channels_)),
        threads_(threads_for(in.numel(), kLeastPerThread)),
        is_beyond_cache_(outgrows_cache(out)) {}

  void on_planes() const {
    const auto length = pixels_ * static_cast<std::int64_t>(grouping_.width);
    share(samples_ * static_cast<std::int64_t>(grouping_.groups), threads_, [&](std::int64_t first, std::int64_t end) {
      const std::array streams = streams_at(first * length, length);
      kernels_.normalize_planes(
          {static_cast<std::size_t>(end - first), static_cast<std::size_t>(length), streams.data(), is_beyond_cache_},
          grouping_, first);
    });
  }

  // A sample is measured in parts that depend on its shape alone, so threads change no bit.
  void on_pixels() const {
    const std::int64_t part = std::max(kLeastPixels, kPartElements / channels_);
    const std::int64_t parts = divide_up(pixels_, part);
    // ATen shares samples and groups among threads. See Note [Threads and forks].
    const std::int64_t threads = samples_ * grouping_.groups > 1 || pixels_ >= kManyPixels ? threads_ : 1;
    const bool shares_samples = samples_ >= 4 * threads || samples_ % threads == 0 || parts == 1;
    share(samples_, shares_samples ? threads : 1, [&](std::int64_t first_sample, std::int64_t end_sample) {
      std::vector<Moments> measured(parts * grouping_.groups);
      for (std::int64_t sample = first_sample; sample < end_sample; ++sample) {
        const auto on_parts = [&](std::int64_t first, std::int64_t end, const auto& kernel) {
          const std::array streams = streams_at(((sample * pixels_) + (first * part)) * channels_, 0);
          const std::int64_t count = (std::min(end * part, pixels_) - (first * part)) * channels_;
          c10::SmallVector<std::byte, 32768> scratch;
          scratch.resize_for_overwrite(kernels_.scratch_bytes(channels_) + kCacheLine);
          kernel(Block{1, static_cast<std::size_t>(count), streams.data()}, aligned(scratch.data()));
        };
        share(parts, shares_samples ? 1 : threads, [&](std::int64_t first, std::int64_t end) {
          for (std::int64_t i = first; i < end; ++i) {
            on_parts(i, i + 1, [&](const Block& block, void* scratch) {
              kernels_.measure_pixels(block, grouping_, &measured[i * grouping_.groups], scratch);
            });
          }
        });
        share(parts, shares_samples ? 1 : threads, [&](std::int64_t first, std::int64_t end) {
          on_parts(first, end, [&](const Block& block, void* scratch) {
            kernels_.normalize_pixels(block, grouping_, measured.data(), parts, scratch);
          });
        });
      }
    });
  }

 private:
  static constexpr std::int64_t kLeastPerThread = 16384;
  static constexpr std::int64_t kPartElements = 32768;
  static constexpr std::int64_t kLeastPixels = 64;   // repay setting up the sums of each channel
  static constexpr std::int64_t kManyPixels = 1024;  // ATen shares so many even in one group

  std::array<Stream, 2> streams_at(std::int64_t element, std::int64_t row_length) const {
    return {{{out_ + (element * item_size_), row_length * item_size_},
             {in_ + (element * item_size_), row_length * item_size_}}};
  }

  const GroupKernels& kernels_;
  Grouping grouping_;
  std::byte* out_;
  std::byte* in_;
  std::int64_t item_size_;
  std::int64_t samples_;
  std::int64_t channels_;
  std::int64_t pixels_;
  std::int64_t threads_;
  bool is_beyond_cache_;
};

class GroupNormTask final : public Task {
 public:
  // `others` are the weight, the bias and eps. Without `groups` it is an InstanceNorm.
  GroupNormTask(const at::Tensor& self, std::optional<std::int64_t> groups, Arguments others, Label label)
      : self_(self),
        groups_(groups),
        others_(others[0], others[1], channels_of(self, label), others[2].toDouble(), label) {
    TORCH_CHECK(!groups || (*groups > 0 && self.sym_size(1) % *groups == 0), label,
                "num_groups must be positive and divide the ", self.sym_size(1), " channels, but is ",
                groups.value_or(0));
  }

  ResultType result_type() const override { return ResultType::of(self_); }

  at::Tensor stock() const override {
    return at::group_norm(groups_ ? self_ : self_.contiguous(), groups(), NormArguments::if_defined(others_.weight()),
                          NormArguments::if_defined(others_.bias()), others_.eps());
  }

  bool is_served() const override { return others_.are_served_with(self_); }

  // Each plane, or with channels last each sample, has a start to repay. ATen's GroupNorm is slow only on narrow
  // groups, except that with channels last it changes its method at 1024 pixels.
  bool beats_stock() const override {
    const std::int64_t pixels = self_.numel() / (self_.size(0) * self_.size(1));
    const std::int64_t width = self_.size(1) / groups();
    if (pixels < 16 || !groups_) {
      return pixels >= 16;
    }
    if (!self_.is_contiguous(format())) {
      return false;
    }
    if (format() == at::MemoryFormat::Contiguous) {
      return pixels >= 64 || width < 8;
    }
    const std::int64_t widest = pixels * self_.size(1) >= 8192 ? 64 : 16;
    return pixels < 1024 ? width < widest : self_.scalar_type() == at::kFloat;
  }

  at::Tensor allocate() const override {
    return allocate_like(self_, self_.scalar_type(), groups_ ? Strides::kMemoryFormat : Strides::kContiguous);
  }

  void run(const at::Tensor& out) const override {
    if (self_.numel() == 0) {
      return;
    }
    const at::MemoryFormat layout = format();
    const at::Tensor result = out.is_contiguous(layout) ? out : allocate();
    const AsFloats weight(others_.weight());
    const AsFloats bias(others_.bias());
    const bool is_readable = self_.is_contiguous(layout);
    if (!is_readable) {
      copy_floats(result, self_);
    }
    const auto count = static_cast<std::size_t>(groups());
    const GroupNorm norm(result, is_readable ? self_ : result,
                         {count, self_.size(1) / count, weight.data(), bias.data(), others_.eps()});
    layout == at::MemoryFormat::Contiguous ? norm.on_planes() : norm.on_pixels();
    if (!result.is_same(out)) {
      copy_floats(out, result);
    }
  }

  std::string name_of(const at::Tensor& input) const override { return others_.name_of(input); }

 private:
  static c10::SymIntArrayRef channels_of(const at::Tensor& self, Label label) {
    TORCH_CHECK(self.dim() >= 2, label, "self must have samples and channels, but has shape ", self.sym_sizes());
    return self.sym_sizes().slice(1, 1);
  }

  std::int64_t groups() const { return groups_ ? *groups_ : self_.size(1); }
  at::MemoryFormat format() const { return groups_ ? self_.suggest_memory_format() : at::MemoryFormat::Contiguous; }

  const at::Tensor& self_;
  std::optional<std::int64_t> groups_;
  NormArguments others_;
};

std::unique_ptr<Task> bind_group_norm(Arguments arguments, Label label) {
  return std::make_unique<GroupNormTask>(arguments[0].toTensor(), arguments[1].toInt(), arguments.slice(2), label);
}

std::unique_ptr<Task> bind_instance_norm(Arguments arguments, Label label) {
  return std::make_unique<GroupNormTask>(arguments[0].toTensor(), std::nullopt, arguments.slice(1), label);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string others = ", Tensor? weight=None, Tensor? bias=None, float eps=1e-05";
  define(library, {"group_norm", "Tensor self, int num_groups" + others, bind_group_norm});
  define(library, {"_instance_norm", "Tensor self" + others, bind_instance_norm});
}

}  // namespace act
