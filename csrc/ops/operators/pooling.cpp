// Max and average pooling, for `enable`. They are private, and never reach a saved graph.
#include "kernels/api/pooling.h"

#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/max_pool2d.h>

#include "kernels/runtime/isa.h"
#include "ops/dispatch/output.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

// (self, kernel_size, stride, padding), and then (dilation, ceil_mode) for a maximum, or
// (ceil_mode, count_include_pad, divisor_override) for an average.
class PoolingTask final : public Task {
 public:
  PoolingTask(Pooling::Kind kind, Arguments arguments, Label label)
      : kind_(kind), arguments_(arguments), self_(arguments[0].toTensor()) {
    TORCH_CHECK(self_.dim() == 3 || self_.dim() == 4, label, "self must have 3 or 4 dimensions");
    pooling_ = {slide_along(0, label), slide_along(1, label)};
    if (kind == Pooling::kAverage) {
      TORCH_CHECK(arguments[6].toOptional<std::int64_t>() != 0, label, "the divisor must not be 0");
      pooling_.counts_padding = arguments[5].toBool();
      pooling_.divisor = static_cast<float>(arguments[6].toOptional<std::int64_t>().value_or(0));
    }
  }

  ResultType result_type() const override {
    return {c10::SymDimVector(c10::fromIntArrayRefKnownNonNegative(sizes())), self_.scalar_type(), self_.device()};
  }

  at::Tensor stock() const override {
    const auto list = [&](std::size_t which) { return arguments_[which].toIntVector(); };
    return kind_ == Pooling::kMaximum
               ? at::max_pool2d(self_, list(1), list(2), list(3), list(4), rounds_up())
               : at::avg_pool2d(self_, list(1), list(2), list(3), rounds_up(), pooling_.counts_padding,
                                arguments_[6].toOptional<std::int64_t>());
  }

  bool is_served() const override { return self_.is_cpu() && has_float_kernel(self_) && self_.numel() > 0; }

  // Channels or planes must fill some of the lanes. All pixels of a plane are turned, so the windows must not skip too
  // many.
  bool beats_stock() const override {
    const auto& [down, across, counts_padding, divisor] = pooling_;
    const std::int64_t taps =
        down.outputs * across.outputs * std::min(down.window, down.inputs) * std::min(across.window, across.inputs);
    const auto lanes = static_cast<std::int64_t>(own_kernels().planes_at_once);
    return has_channels_last()
               ? self_.size(1) > 1
               : 4 * taps * std::min(planes(), lanes) >= std::max(down.inputs * across.inputs, lanes) * lanes;
  }

  at::Tensor allocate() const override {
    return allocate_as(has_channels_last() ? Geometry::channels_last(sizes()) : Geometry::contiguous(sizes()),
                       self_.scalar_type());
  }

  void run(const at::Tensor& out) const override {
    const auto format = has_channels_last() ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
    if (!out.is_contiguous(format) || out.is_alias_of(self_)) {
      copy_floats(out, result());
      return;
    }
    at::Tensor copy;
    if (!self_.is_contiguous(format)) {
      copy = allocate_like(self_, self_.scalar_type(),
                           has_channels_last() ? Strides::kMemoryFormat : Strides::kContiguous);
      copy_floats(copy, self_);
    }
    const std::byte* from = bytes_of(copy.defined() ? copy : self_, false);
    std::byte* to = bytes_of(out, true);
    // ATen shares every call that has two planes or pixels, so the work may count for the size.
    const std::int64_t work =
        std::max(self_.numel(), out.numel() * std::min(pooling_.down.window, pooling_.down.inputs));
    const std::int64_t threads = threads_for(work, kLeastPerThread);
    if (has_channels_last()) {
      share(out.size(0) * out.size(2), threads, [&](std::int64_t first, std::int64_t end) {
        own_kernels().pixels(pooling_, to, from, out.size(1), first, end);
      });
      return;
    }
    const auto lanes = static_cast<std::int64_t>(own_kernels().planes_at_once);
    share(divide_up(planes(), lanes), threads, [&](std::int64_t first, std::int64_t end) {
      c10::SmallVector<std::byte, 32768> scratch;
      scratch.resize_for_overwrite((own_kernels().scratch_pixels(pooling_) * lanes * sizeof(float)) + kCacheLine);
      const auto start_in = [&](const at::Tensor& x) {
        return first * lanes * x.size(-2) * x.size(-1) * x.element_size();
      };
      own_kernels().planes(pooling_, to + start_in(out), from + start_in(self_),
                           std::min(end * lanes, planes()) - (first * lanes),
                           reinterpret_cast<float*>(aligned(scratch.data())));
    });
  }

 private:
  static constexpr std::int64_t kLeastPerThread = 16384;

  const PoolingKernels& own_kernels() const {
    return kernels().poolings[(2 * float_type(self_.scalar_type())) + kind_];
  }
  bool rounds_up() const { return arguments_[kind_ == Pooling::kMaximum ? 5 : 4].toBool(); }
  bool has_channels_last() const {
    return self_.dim() == 4 && self_.suggest_memory_format() == at::MemoryFormat::ChannelsLast;
  }
  std::int64_t planes() const { return self_.numel() / (pooling_.down.inputs * pooling_.across.inputs); }

  at::DimVector sizes() const {
    at::DimVector all(self_.sizes().slice(0, self_.dim() - 2));
    all.append({pooling_.down.outputs, pooling_.across.outputs});
    return all;
  }

  Slide slide_along(std::size_t axis, Label label) const {
    const auto entry = [&](std::size_t which, std::int64_t least) {
      const Arguments list = arguments_[which].toListRef();
      TORCH_CHECK(list.size() == 1 || list.size() == 2, label, "a list must have one entry or two");
      const std::int64_t value = list[axis % list.size()].toInt();
      TORCH_CHECK(value >= least && value <= INT32_MAX, label, "an entry of a list is out of range: ", value);
      return value;
    };
    Slide slide = {.inputs = self_.size(static_cast<std::int64_t>(axis) - 2),
                   .outputs = 0,
                   .window = entry(1, 1),
                   .stride = entry(arguments_[2].toListRef().empty() ? 1 : 2, 1),
                   .padding = entry(3, 0),
                   .dilation = kind_ == Pooling::kMaximum ? entry(4, 1) : 1};
    const std::int64_t room = slide.inputs + (2 * slide.padding) - ((slide.window - 1) * slide.dilation) - 1 +
                              (rounds_up() ? slide.stride - 1 : 0);
    TORCH_CHECK(2 * slide.padding <= slide.window && room >= 0, label, "the window does not fit");
    slide.outputs = (room / slide.stride) + 1;
    // No window starts in the padding at the end.
    slide.outputs -= rounds_up() && (slide.outputs - 1) * slide.stride >= slide.inputs + slide.padding ? 1 : 0;
    return slide;
  }

  Pooling::Kind kind_;
  Arguments arguments_;
  const at::Tensor& self_;
  Pooling pooling_ = {};
};

void define_pooling(torch::Library& library, const char* name, Pooling::Kind kind, const std::string& last_parameters) {
  define(library, {.name = name,
                   .parameters = "Tensor self, int[] kernel_size, int[] stride, int[] padding, " + last_parameters,
                   .bind = [kind](Arguments arguments,
                                  Label label) { return std::make_unique<PoolingTask>(kind, arguments, label); },
                   .keeps_shape = false});
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  define_pooling(library, "_max_pool2d", Pooling::kMaximum, "int[] dilation, bool ceil_mode");
  define_pooling(library, "_avg_pool2d", Pooling::kAverage,
                 "bool ceil_mode, bool count_include_pad, int? divisor_override");
}

}  // namespace act
