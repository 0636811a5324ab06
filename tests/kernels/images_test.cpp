// Tests pooling and GroupNorm in both layouts against plain loops, between guard pages.
#include "images_test.h"

#include <random>
#include <utility>
#include <vector>

#include "kernels/api/groups.h"
#include "kernels/api/pooling.h"
#include "support.h"

namespace act::test {
namespace {

using Index = std::ptrdiff_t;

// One sample, against a guard page.
class Image {
 public:
  Image(const GuardedPage& page, bool at_end, Type type, bool has_channels_last, Index channels, Index pixels)
      : data(page.against_guard(at_end, channels * pixels * size_of(type))),
        type_(type),
        channel_step_(has_channels_last ? 1 : pixels),
        pixel_step_(has_channels_last ? channels : 1),
        count_(channels * pixels) {}

  void fill(const auto& draw) const {
    std::vector<float> values(count_);
    std::generate(values.begin(), values.end(), draw);
    run_flat(kernels().floats[type_]->narrow, {}, values.size(), data, values.data());
  }

  double at(Index channel, Index pixel) const {
    return number_at(data, type_, (channel * channel_step_) + (pixel * pixel_step_));
  }

  std::byte* data;

 private:
  Type type_;
  Index channel_step_;
  Index pixel_step_;
  Index count_;
};

const GuardedPage& page(std::size_t which) {
  static const GuardedPage pages[] = {GuardedPage(1 << 20), GuardedPage(1 << 20), GuardedPage(1 << 20)};
  return pages[which];
}

Slide random_slide(std::minstd_rand& random, Index window, bool dilates) {
  const auto up_to = [&](Index most) { return static_cast<Index>(random() % (most + 1)); };
  Slide slide = {0, 0, window, 1 + up_to(2), up_to(window / 2), 1 + up_to(dilates ? 1 : 0)};
  const Index span = ((window - 1) * slide.dilation) + 1;
  slide.inputs = std::max<Index>(1, span - slide.padding) + up_to(6);
  slide.outputs = ((slide.inputs + (2 * slide.padding) - span) / slide.stride) + 1;
  return slide;
}

double pooled(Pooling::Kind kind, const Pooling& pooling, const Image& in, Index channel, Index output) {
  const auto& [down, across, counts_padding, divisor] = pooling;
  double largest = -kInfinity;
  float sum = 0;
  Index count = 0;
  for (Index tap = 0; tap < down.window * across.window; ++tap) {
    const Index row = (output / across.outputs * down.stride) - down.padding + (tap / across.window * down.dilation);
    const Index column =
        (output % across.outputs * across.stride) - across.padding + (tap % across.window * across.dilation);
    const bool is_inside = row >= 0 && row < down.inputs && column >= 0 && column < across.inputs;
    count += is_inside || counts_padding ? 1 : 0;
    if (is_inside) {
      const double x = in.at(channel, (row * across.inputs) + column);
      largest = x > largest || std::isnan(x) ? x : largest;
      sum += static_cast<float>(x);
    }
  }
  return kind == Pooling::kMaximum ? largest : sum / static_cast<float>(count);
}

bool pooling_holds(Pooling::Kind kind, Type type, bool has_channels_last, Index size) {
  std::minstd_rand random(size);
  // Either the window or the number of channels has that size.
  const bool is_window = random() % 2 == 0;
  const Index channels = is_window ? 1 + (size % 19) : size;
  const Pooling pooling = {random_slide(random, 1 + (size % 3), kind == Pooling::kMaximum),
                           random_slide(random, is_window ? size : 1 + (size % 4), kind == Pooling::kMaximum),
                           size % 5 < 2};
  const Index outputs = pooling.down.outputs * pooling.across.outputs;
  const Image in(page(0), size % 3 != 0, type, has_channels_last, channels,
                 pooling.down.inputs * pooling.across.inputs);
  const Image out(page(1), size % 3 != 0, type, has_channels_last, channels, outputs);
  constexpr float kValues[] = {0.0f, -0.0f, -0.0f, -1, -2.5f, 0.3f, 7, -INFINITY, NAN};
  in.fill([&] { return kValues[random() % (random() % 16 == 0 ? std::size(kValues) : 6)]; });

  const PoolingKernels& own = kernels().poolings[(2 * type) + kind];
  if (has_channels_last) {
    own.pixels(pooling, out.data, in.data, channels, 0, pooling.down.outputs);
  } else {
    std::byte* scratch = page(2).against_guard(true, own.scratch_pixels(pooling) * own.planes_at_once * sizeof(float));
    own.planes(pooling, out.data, in.data, channels, reinterpret_cast<float*>(scratch));
  }
  bool holds = true;
  for (Index i = 0; i < channels * outputs; ++i) {
    const double truth = pooled(kind, pooling, in, i / outputs, i % outputs);
    const double result = out.at(i / outputs, i % outputs);
    holds &= ulp_error(result, truth, type, 0) <= (type == kFloat32 || kind == Pooling::kMaximum ? 0 : 0.5) &&
             (std::isnan(truth) || std::signbit(result) == std::signbit(truth));
  }
  return holds;
}

double error_of_group_norm(Type type, bool has_channels_last, std::size_t groups, std::size_t width, Index pixels) {
  std::minstd_rand random(pixels);
  const auto channels = static_cast<Index>(groups * width);
  const Image in(page(0), pixels % 3 != 0, type, has_channels_last, channels, pixels);
  const Image out(page(1), pixels % 3 != 0, type, has_channels_last, channels, pixels);
  in.fill([&] { return static_cast<float>(pixels % 2 * 100) + std::uniform_real_distribution<float>(-2, 2)(random); });
  const Grouping grouping = {groups, width, nullptr, nullptr, 1e-5};
  const GroupKernels& own = kernels().groups[type];
  const std::size_t length = width * pixels;
  const auto stride = static_cast<Index>(length * size_of(type));
  const Stream streams[] = {{out.data, stride}, {in.data, stride}};
  if (has_channels_last) {
    std::vector<Moments> measured(groups);
    std::byte* scratch = page(2).against_guard(true, own.scratch_bytes(channels));
    own.measure_pixels({1, groups * length, streams}, grouping, measured.data(), scratch);
    own.normalize_pixels({1, groups * length, streams}, grouping, measured.data(), 1, scratch);
  } else {
    own.normalize_planes({groups, length, streams}, grouping, 0);
  }
  double worst = 0;
  for (Index first = 0; first < channels; first += static_cast<Index>(width)) {
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      for (Index i = 0; std::cmp_less(i, length); ++i) {
        sum += term(first + (i / pixels), i % pixels);
      }
      return sum / static_cast<double>(length);
    };
    const double mean = mean_of([&](Index c, Index p) { return in.at(c, p); });
    const double root = std::sqrt(
        grouping.eps + mean_of([&](Index c, Index p) { return (in.at(c, p) - mean) * (in.at(c, p) - mean); }));
    mean_of([&](Index c, Index p) {
      return worst = std::max(worst, ulp_error(out.at(c, p), (in.at(c, p) - mean) / root, type, 1e-9));
    });
  }
  return worst;
}

}  // namespace

void check_images() {
  for (const Type type : {kFloat32, kFloat16, kBFloat16}) {
    for (const bool has_channels_last : {false, true}) {
      for (Index size = 1; size <= 67; ++size) {
        const std::string what = " of size " + std::to_string(size) + " on type " + std::to_string(type) +
                                 (has_channels_last ? ", channels last" : "");
        expect(pooling_holds(Pooling::kMaximum, type, has_channels_last, size), "max pooling" + what);
        expect(pooling_holds(Pooling::kAverage, type, has_channels_last, size), "average pooling" + what);
        const double error =
            std::max(error_of_group_norm(type, has_channels_last, 1 + (size % 3), 1 + (size % 4), size),
                     error_of_group_norm(type, has_channels_last, 1 + (size % 2), size, 1 + (size % 23)));
        expect(error <= kFormats[type].bound, "group_norm" + what + " is " + std::to_string(error) + " off");
      }
    }
  }
}

}  // namespace act::test
