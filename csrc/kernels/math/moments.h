// The mean and variance of floats in one pass, and what it takes to standardize them.
//
// Distances from one of the values, the pivot, are summed in float64. No square overflows or vanishes there, equal
// values give exactly 0, and the variance of n values cancels at most log2(n) of its 53 bits.
#pragma once

#include "kernels/api/groups.h"
#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

inline constexpr std::size_t kWideLanes = kLanes / 2;

// The lanes of a Pair, in float64.
struct Wide {
  Vec64 quarters[4];
};

inline Wide widened(Pair x) {
  const PairOf<Vec64> low = widened(x.low);
  const PairOf<Vec64> high = widened(x.high);
  return {{low.low, low.high, high.low, high.high}};
}

template <class T>
Wide load_wide(const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return {{load(from).low, load(from).high, load(from + kLanes).low, load(from + kLanes).high}};
  } else if constexpr (std::is_same_v<T, float>) {
    return {{load_as_doubles(from), load_as_doubles(from + kWideLanes), load_as_doubles(from + (2 * kWideLanes)),
             load_as_doubles(from + (3 * kWideLanes))}};
  } else {
    return widened(load(from));
  }
}

inline void store(double* to, const Wide& x) {
  store(to, PairOf<Vec64>{x.quarters[0], x.quarters[1]});
  store(to + kLanes, PairOf<Vec64>{x.quarters[2], x.quarters[3]});
}

// For each lane of a Pair.
struct Distances {
  Wide sums = {};
  Wide squares = {};
  // The adders have the conversions and the differences to do. So the sums go to the multipliers, by a factor of 1.
  Vec64 one = opaque(Vec64(1));

  void add(const Wide& x, const Wide& pivots) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) {
      const Vec64 distance = x.quarters[i] - pivots.quarters[i];
      sums.quarters[i] = multiply_add(distance, one, sums.quarters[i]);
      squares.quarters[i] = multiply_add(distance, distance, squares.quarters[i]);
    }
  }
};

inline double lane_of(const Wide& x, std::size_t lane) { return x.quarters[lane / kWideLanes].raw[lane % kWideLanes]; }

inline double total_of(const Wide& x) {
  const Vec64 lanes = (x.quarters[0] + x.quarters[1]) + (x.quarters[2] + x.quarters[3]);
  double total = lanes.raw[0];
#pragma GCC unroll 8
  for (std::size_t lane = 1; lane < kWideLanes; ++lane) {
    total += lanes.raw[lane];
  }
  return total;
}

inline Moments moments_from(std::size_t count, double pivot, double sum, double squares) {
  const double offset = sum / static_cast<double>(count);
  const double scatter = squares - (sum * offset);
  return {static_cast<double>(count), pivot, offset, scatter < 0 ? 0 : scatter};
}

// Chan's rule.
inline Moments merged(const Moments& a, const Moments& b) {
  const double share = b.count / (a.count + b.count);
  const double between = (b.pivot - a.pivot) + (b.offset - a.offset);
  return {a.count + b.count, a.pivot, a.offset + (between * share),
          a.scatter + b.scatter + (between * between * a.count * share)};
}

// The first of so many values, in every lane.
template <class T>
Wide first_of(const T* values, std::size_t count) {
  T padded[kPairLanes] = {*values};
  const Vec64 first = load(count >= kPairLanes ? values : padded).low.raw[0];
  return {{first, first, first, first}};
}

// Fewer values than a pair, and `filler` in the other lanes.
template <class T>
Wide load_last(const T* values, std::size_t count, bool follow_a_pair, const Wide& filler) {
  T padded[kPairLanes] = {};
  if (!follow_a_pair) {
    copy_short(padded + kPairLanes - count, values, count * sizeof(T));
  }
  Wide x = load_wide(follow_a_pair ? values + count - kPairLanes : padded);
  constexpr double kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) {
    const Vec64 lanes = Vec64(read<Doubles>(kNumbers)) + static_cast<double>(i * kWideLanes);
    x.quarters[i] = select(lanes < static_cast<int>(kPairLanes - count), filler.quarters[i], x.quarters[i]);
  }
  return x;
}

// Of adjacent values, of which there is at least one. Each part of a long run has a pivot of its own.
// The start of any `destination` is prefetched meanwhile, since this pass leaves the memory partly idle.
template <class T>
Moments moments_of(const T* values, std::size_t count, const auto* destination) {
  constexpr std::size_t kPart = 16384;
  Moments all = {};
  for (std::size_t first = 0; first < count; first += kPart) {
    const std::size_t end = count - first < kPart ? count : first + kPart;
    const Wide pivots = first_of(values + first, end - first);
    Distances distances;
    std::size_t i = first;
    for (; i + kPairLanes <= end; i += kPairLanes) {
      if (destination != nullptr) {
        __builtin_prefetch(destination + (i - first));
      }
      distances.add(load_wide(values + i), pivots);
    }
    if (i < end) {
      distances.add(load_last(values + i, end - i, i > 0, pivots), pivots);
    }
    const Moments part =
        moments_from(end - first, lane_of(pivots, 0), total_of(distances.sums), total_of(distances.squares));
    all = first == 0 ? part : merged(all, part);
  }
  return all;
}

// (x·unit - center)·scale + shift. The unit is a power of two that keeps the other three in float32's range. The center
// is the float nearest to the mean, so the first step is exact wherever it cancels, and the shift holds the mean's
// rest.
template <class Number>
struct Standardizer {
  Number unit;
  Number center;
  Number scale;
  Number shift;

  Vec operator()(Vec x) const { return fma(fma(x, unit, -center), scale, shift); }
};

inline Standardizer<float> standardizer_for(const Moments& moments, double eps) {
  const double square = (moments.scatter / moments.count) + eps;
  const bool is_tiny = square < 0x1p-120 && __builtin_fabs(moments.pivot) < 1;
  const double unit_unless_huge = is_tiny ? 0x1p64 : 1;
  const double unit = square > 0x1p120 ? 0x1p-64 : unit_unless_huge;
  const auto center = static_cast<float>((moments.pivot + moments.offset) * unit);
  // Only equal values with no eps reach the limit, and they give 0.
  const double factor = 1 / (__builtin_sqrt(square) * unit);
  const auto scale = static_cast<float>(factor > 0x1p110 ? 0x1p110 : factor);
  const double rest = ((moments.pivot * unit) - center) + (moments.offset * unit);
  return {static_cast<float>(unit), center, scale, static_cast<float>(-rest * scale)};
}

}  // namespace act::ACT_ISA
