// Max and average pooling. See Note [One binary, many instruction sets].
//
// Each lane holds a channel, and meets the pixels of a window in the order in which ATen does. So results have ATen's
// bits. Planes are turned into such pixels and back, which fills the lanes whatever their size and the window's stride.
#include "kernels/api/pooling.h"

#include "kernels/simd/transpose.h"
#include "kernels/units/row_passes.h"

namespace act::ACT_ISA {
namespace {

using Index = std::ptrdiff_t;
constexpr auto kWidth = static_cast<Index>(kPairLanes);
constexpr auto kSquare = static_cast<Index>(kLanes);

Index lesser(Index a, Index b) { return a < b ? a : b; }

// The inputs under a window, along one dimension.
struct Reach {
  Index first;
  Index end;
  Index counted;  // in an average's divisor

  Reach(const Slide& slide, Index output, bool counts_padding) : first((output * slide.stride) - slide.padding) {
    const Index padded_end = lesser(first + ((slide.window - 1) * slide.dilation) + 1, slide.inputs + slide.padding);
    counted = padded_end - first;
    end = lesser(padded_end, slide.inputs);
    while (first < 0) {
      first += slide.dilation;
    }
    counted = counts_padding ? counted : end - first;
  }
};

// pixel(i) loads pixel number i of the plane.
void for_each_tap(const Pooling& pooling, const Reach& down, const Reach& across, const auto& pixel, const auto& take) {
  for (Index row = down.first; row < down.end; row += pooling.down.dilation) {
    for (Index column = across.first; column < across.end; column += pooling.across.dilation) {
      take(pixel((row * pooling.across.inputs) + column));
    }
  }
}

constexpr auto kPlus = [](Vec a, Vec b) { return a + b; };

struct Average {
  static Pair of(const Pooling& pooling, const Reach& down, const Reach& across, const auto& pixel) {
    Pair sum = {0.0f, 0.0f};
    for_each_tap(pooling, down, across, pixel, [&](Pair x) { sum = both(kPlus, sum, x); });
    const Vec divisor = pooling.divisor != 0 ? pooling.divisor : static_cast<float>(down.counted * across.counted);
    return {sum.low / divisor, sum.high / divisor};
  }
};

// The first of equal values wins, which shows in the sign of a zero, and the last NaN. A sum finds NaNs sooner than
// comparisons would, since it runs on other ports.
struct Largest {
  static Pair of(const Pooling& pooling, const Reach& down, const Reach& across, const auto& pixel) {
    Pair largest = {-kInfinity, -kInfinity};
    Pair sum = {0.0f, 0.0f};
    for_each_tap(pooling, down, across, pixel, [&](Pair x) {
      largest = both([](Vec most, Vec next) { return first_largest(most, next); }, largest, x);
      sum = both(kPlus, sum, x);
    });
    if (const Vec all = sum.low + sum.high; differ(all, all)) [[unlikely]] {
      for_each_tap(pooling, down, across, pixel, [&](Pair x) {
        largest = both([](Vec most, Vec next) { return select(next == next, most, next); }, largest, x);
      });
    }
    return largest;
  }
};

template <class Kind, class T>
[[gnu::flatten]] void pool_pixels(const Pooling& given, std::byte* out, const std::byte* in, std::size_t channel_count,
                                  std::size_t first, std::size_t end) {
  const Pooling pooling = given;
  const auto channels = static_cast<Index>(channel_count);
  const Index sample = pooling.down.inputs * pooling.across.inputs * channels;
  T* to = reinterpret_cast<T*>(out) + (first * pooling.across.outputs * channels);
  for (auto row = static_cast<Index>(first), last = static_cast<Index>(end); row < last; ++row) {
    const T* from = reinterpret_cast<const T*>(in) + (row / pooling.down.outputs * sample);
    const Reach down(pooling.down, row % pooling.down.outputs, pooling.counts_padding);
    for (Index column = 0; column < pooling.across.outputs; ++column, to += channels) {
      const Reach across(pooling.across, column, pooling.counts_padding);
      if (channels < kWidth) {
        const auto pixel = [&](Index i) { return load_some(from + (i * channels), channels, from + sample); };
        detail::store_short(to, Kind::of(pooling, down, across, pixel), channels);
        continue;
      }
      // The last pair overlaps the one before.
      for (Index next = 0; next < channels; next += kWidth) {
        const Index at = lesser(next, channels - kWidth);
        store(to + at, Kind::of(pooling, down, across, [&](Index i) { return load(from + at + (i * channels)); }));
      }
    }
  }
}

// A power of two that holds the rows under a window, and what is read ahead.
std::size_t ring_size(const Pooling& pooling) {
  const Index rows = lesser(((pooling.down.window - 1) * pooling.down.dilation) + 1, pooling.down.inputs);
  std::size_t size = kPairLanes;
  while (size < (rows * pooling.across.inputs) + kPairLanes) {
    size *= 2;
  }
  return size;
}

// The latest pixels of up to a pair of planes.
template <class T>
class PixelRing {
 public:
  PixelRing(const Pooling& pooling, const T* planes, Index count, const T* limit, float* scratch)
      : planes_(planes),
        count_(count),
        limit_(limit),
        size_(pooling.down.inputs * pooling.across.inputs),
        ring_(scratch),
        mask_(static_cast<Index>(ring_size(pooling)) - 1) {}

  void read_up_to(Index end) {
    for (; read_ < end; read_ += kWidth) {
      for (Index first = 0; first < kWidth; first += kSquare) {
        Pair loaded[kLanes];
#pragma GCC unroll 16
        for (Index i = 0; i < kSquare; ++i) {
          const T* from = planes_ + (lesser(first + i, count_ - 1) * size_) + read_;
          // No core follows so many streams by itself. After a plane comes its place's in the next group.
          __builtin_prefetch(from + (read_ + kAhead < size_ ? kAhead : kAhead + ((kWidth - 1) * size_)));
          loaded[i] = load_some(from, size_ - read_, limit_);
        }
        float* to = place_of(read_) + first;
        transpose([&](std::size_t i) { return loaded[i].low; },
                  [&](std::size_t i, Vec x) { write(to + (i * kPairLanes), x.raw); });
        transpose([&](std::size_t i) { return loaded[i].high; },
                  [&](std::size_t i, Vec x) { write(to + ((kLanes + i) * kPairLanes), x.raw); });
      }
    }
  }

  Pair operator()(Index pixel) const { return load(place_of(pixel)); }

 private:
  static constexpr Index kAhead = 128;

  float* place_of(Index pixel) const { return ring_ + ((pixel & mask_) * kWidth); }

  const T* planes_;
  Index count_;
  const T* limit_;
  Index size_;
  float* ring_;
  Index mask_;
  Index read_ = 0;
};

// Up to a pair of pixels, to where they belong in `count` planes of `size`.
template <class T>
[[gnu::flatten, gnu::noinline]] void store_turned(T* planes, Index count, Index size, const Pair* pixels,
                                                  Index length) {
  for (Index first = 0; first < count; first += kSquare) {
    const auto half = [&](std::size_t i) { return first == 0 ? pixels[i].low : pixels[i].high; };
    Vec later[kLanes];
    transpose([&](std::size_t i) { return half(kLanes + i); }, [&](std::size_t i, Vec x) { later[i] = x; });
    transpose(half, [&](std::size_t i, Vec x) {
      if (const Index plane = first + static_cast<Index>(i); plane < count) {
        T* to = planes + (plane * size);
        length == kWidth ? store(to, {x, later[i]}) : detail::store_short(to, {x, later[i]}, length);
      }
    });
  }
}

template <class Kind, class T>
[[gnu::flatten]] void pool_planes(const Pooling& given, std::byte* out, const std::byte* in, std::size_t plane_count,
                                  float* scratch) {
  const Pooling pooling = given;
  const auto planes = static_cast<Index>(plane_count);
  const Index inputs = pooling.down.inputs * pooling.across.inputs;
  const Index outputs = pooling.down.outputs * pooling.across.outputs;
  const T* from = reinterpret_cast<const T*>(in);
  Pair results[kPairLanes] = {};
  for (Index first = 0; first < planes; first += kWidth) {
    const Index count = lesser(planes - first, kWidth);
    PixelRing<T> ring(pooling, from + (first * inputs), count, from + (planes * inputs), scratch);
    T* to = reinterpret_cast<T*>(out) + (first * outputs);
    Index held = 0;
    for (Index row = 0; row < pooling.down.outputs; ++row) {
      const Reach down(pooling.down, row, pooling.counts_padding);
      ring.read_up_to(down.end * pooling.across.inputs);
      for (Index column = 0; column < pooling.across.outputs; ++column) {
        results[held++] = Kind::of(pooling, down, Reach(pooling.across, column, pooling.counts_padding), ring);
        if (held == kWidth) {
          store_turned(to, count, outputs, results, kWidth);
          to += kWidth;
          held = 0;
        }
      }
    }
    if (held > 0) {
      store_turned(to, count, outputs, results, held);
    }
  }
}

template <class Kind, class T>
constexpr PoolingKernels kKernels = {pool_pixels<Kind, T>, pool_planes<Kind, T>, kPairLanes, ring_size};

}  // namespace

extern constinit const PoolingKernels kPoolingKernels[] = {kKernels<Largest, float>,    kKernels<Average, float>,
                                                           kKernels<Largest, Float16>,  kKernels<Average, Float16>,
                                                           kKernels<Largest, BFloat16>, kKernels<Average, BFloat16>};

}  // namespace act::ACT_ISA
