// GroupNorm and InstanceNorm. See Note [One binary, many instruction sets].
#include "kernels/api/groups.h"

#include "kernels/units/row_passes.h"

namespace act::ACT_ISA {
namespace {

Standardizer<float> for_channel(const Standardizer<float>& group, const Grouping& grouping, std::size_t channel) {
  const float weight = grouping.weight != nullptr ? grouping.weight[channel] : 1;
  const float bias = grouping.bias != nullptr ? grouping.bias[channel] : 0;
  return {group.unit, group.center, group.scale * weight, (group.shift * weight) + bias};
}

// A ragged plane ends in a pair that overlaps the one before. That is read first, since `out` may be `in`.
template <class T>
void standardize(const Standardizer<Vec>& standardizer, std::size_t count, T* out, const T* in) {
  if (count < kPairLanes) {
    detail::map_row(standardizer, count, false, out, in);
    return;
  }
  const Pair last = both(standardizer, load(in + count - kPairLanes));
  for (std::size_t i = 0; i + kPairLanes < count; i += kPairLanes) {
    store(out + i, both(standardizer, load(in + i)));
  }
  store(out + count - kPairLanes, last);
}

template <class T>
[[gnu::flatten]] void normalize_planes(const Block& block, const Grouping& grouping, std::size_t first) {
  const std::size_t plane = block.columns / grouping.width;
  // Short groups take each step together, since one alone would wait for its square root.
  constexpr std::size_t kMostTogether = 16;
  const std::size_t together = block.columns <= 256 ? kMostTogether : 1;
  for (std::size_t row = 0, group = first % grouping.groups; row < block.rows; row += together) {
    const std::size_t count = block.rows - row < together ? block.rows - row : together;
    Moments measured[kMostTogether];
    Standardizer<float> shared[kMostTogether];
    for (std::size_t i = 0; i < count; ++i) {
      const T* destination = block.is_beyond_cache ? row_of<T>(block.streams[0], row + i) : nullptr;
      measured[i] = moments_of(row_of<const T>(block.streams[1], row + i), block.columns, destination);
    }
    for (std::size_t i = 0; i < count; ++i) {
      shared[i] = standardizer_for(measured[i], grouping.eps);
    }
    for (std::size_t i = 0; i < count; ++i, group = group + 1 < grouping.groups ? group + 1 : 0) {
      for (std::size_t channel = 0; channel < grouping.width; ++channel) {
        const auto [unit, center, scale, shift] = for_channel(shared[i], grouping, (group * grouping.width) + channel);
        standardize({unit, center, scale, shift}, plane, row_of<T>(block.streams[0], row + i) + (channel * plane),
                    row_of<const T>(block.streams[1], row + i) + (channel * plane));
      }
    }
  }
}

// Pixels end to end, as lines that are long enough to fill registers. Each column of a line keeps to one channel.
class Lines {
 public:
  explicit Lines(std::size_t channels) : channels_(channels), length_(channels) {
    while (length_ < kShortest || (length_ % kPairLanes != 0 && length_ < kShortest * 8)) {
      length_ += channels;
    }
  }

  std::size_t length() const { return length_; }
  // Of an array with an entry for each column, up to a whole pair.
  std::size_t room() const { return (length_ + kPairLanes - 1) / kPairLanes * kPairLanes; }

  // From the entries for the first pixel.
  template <class T>
  void repeat(T* entries) const {
    for (std::size_t column = channels_; column < room(); ++column) {
      entries[column] = entries[column - channels_];
    }
  }

 private:
  static constexpr std::size_t kShortest = 64;
  std::size_t channels_;
  std::size_t length_;
};

std::size_t scratch_bytes(std::size_t channels) { return 3 * sizeof(double) * Lines(channels).room(); }

template <class T>
[[gnu::flatten]] void measure_pixels(const Block& block, const Grouping& grouping, Moments* measured, void* scratch) {
  // So many lines share each visit to the sums, and are still read nearly in order.
  constexpr std::size_t kBand = 32;
  const std::size_t channels = grouping.groups * grouping.width;
  const Lines lines(channels);
  const std::size_t length = lines.length();
  auto* pivots = static_cast<double*>(scratch);
  double* sums = pivots + lines.room();
  double* squares = sums + lines.room();
  const T* in = row_of<const T>(block.streams[1], 0);
  const T* end = in + block.columns;

  for (std::size_t first = 0; first < channels; first += grouping.width) {
    const double pivot = load_some(in + first, 1, end).low.raw[0];
    for (std::size_t i = 0; i < grouping.width; ++i) {
      pivots[first + i] = pivot;
    }
  }
  lines.repeat(pivots);
  __builtin_memset(sums, 0, 2 * lines.room() * sizeof(double));

  // Lanes past the end of a line gather whatever follows it, and are never looked at.
  const auto add = [&](const T* from, std::size_t count, std::size_t column, const auto& load_one) {
    Distances distances = {load_wide(sums + column), load_wide(squares + column)};
    const Wide own_pivots = load_wide(pivots + column);
    for (std::size_t line = 0; line < count; ++line) {
      // In order, which the lines of a band are not read in.
      __builtin_prefetch(from + (kBand * (length + column)) + (line * kPairLanes));
      distances.add(load_one(from + (line * length) + column), own_pivots);
    }
    store(sums + column, distances.sums);
    store(squares + column, distances.squares);
  };
  const T* next = in;
  for (std::size_t left = block.columns / length; left > 0;) {
    const std::size_t count = left < kBand ? left : kBand;
    std::size_t column = 0;
    for (; column + kPairLanes <= length; column += kPairLanes) {
      add(next, count, column, [](const T* from) { return load_wide(from); });
    }
    if (column < length) {
      add(next, count, column, [&](const T* from) { return widened(load_some(from, length - column, end)); });
    }
    next += count * length;
    left -= count;
  }
  for (std::size_t column = 0; next + column < end; column += kPairLanes) {
    const auto left = static_cast<std::size_t>(end - next) - column;
    const Wide last = widened(load_some(next + column, left, end));
    for (std::size_t lane = 0; lane < left && lane < kPairLanes; ++lane) {
      const double distance = lane_of(last, lane) - pivots[column + lane];
      sums[column + lane] += distance;
      squares[column + lane] += distance * distance;
    }
  }

  for (std::size_t group = 0; group < grouping.groups; ++group) {
    double sum = 0;
    double square = 0;
    for (std::size_t first = group * grouping.width; first < length; first += channels) {
      for (std::size_t column = first; column < first + grouping.width; ++column) {
        sum += sums[column];
        square += squares[column];
      }
    }
    measured[group] = moments_from(block.columns / grouping.groups, pivots[group * grouping.width], sum, square);
  }
}

template <class T>
[[gnu::flatten]] void normalize_pixels(const Block& block, const Grouping& grouping, const Moments* measured,
                                       std::size_t parts, void* scratch) {
  const Lines lines(grouping.groups * grouping.width);
  auto* floats = static_cast<float*>(scratch);
  const Standardizer<float*> all = {floats, floats + lines.room(), floats + (2 * lines.room()),
                                    floats + (3 * lines.room())};
  for (std::size_t group = 0; group < grouping.groups; ++group) {
    Moments whole = measured[group];
    for (std::size_t part = 1; part < parts; ++part) {
      whole = merged(whole, measured[(part * grouping.groups) + group]);
    }
    const Standardizer<float> shared = standardizer_for(whole, grouping.eps);
    for (std::size_t channel = group * grouping.width; channel < (group + 1) * grouping.width; ++channel) {
      const auto [unit, center, scale, shift] = for_channel(shared, grouping, channel);
      all.unit[channel] = unit;
      all.center[channel] = center;
      all.scale[channel] = scale;
      all.shift[channel] = shift;
    }
  }
  lines.repeat(all.unit);
  lines.repeat(all.center);
  lines.repeat(all.scale);
  lines.repeat(all.shift);
  const T* in = row_of<const T>(block.streams[1], 0);
  T* out = row_of<T>(block.streams[0], 0);
  const auto apply = [](Vec x, auto... coefficients) { return Standardizer<Vec>{coefficients...}(x); };
  const std::size_t length = lines.length();
  std::size_t first = 0;
  // Two lines share each load of the coefficients.
  for (; length % kPairLanes == 0 && first + (2 * length) <= block.columns; first += 2 * length) {
    for (std::size_t column = 0; column < length; column += kPairLanes) {
      const auto on_two_lines = [&, at = first + column](auto... coefficients) {
        store(out + at, both(apply, load(in + at), coefficients...));
        store(out + at + length, both(apply, load(in + at + length), coefficients...));
      };
      on_two_lines(load(all.unit + column), load(all.center + column), load(all.scale + column),
                   load(all.shift + column));
    }
  }
  for (; first < block.columns; first += length) {
    const std::size_t left = block.columns - first;
    detail::map_row(apply, left < length ? left : length, false, out + first, in + first, all.unit, all.center,
                    all.scale, all.shift);
  }
}

template <class T>
constexpr GroupKernels kKernels = {normalize_planes<T>, measure_pixels<T>, normalize_pixels<T>, scratch_bytes};

}  // namespace

extern constinit const GroupKernels kGroupKernels[] = {kKernels<float>, kKernels<Float16>, kKernels<BFloat16>};

}  // namespace act::ACT_ISA
