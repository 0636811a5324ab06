// Passes over rows that lie side by side, as the columns of a block. See Note [The bits of a row].
#pragma once

#include "kernels/units/row_passes.h"

namespace act::ACT_ISA {

// A group is a few strips, each one pair wide. Each lane holds a row of its own, so nothing crosses lanes.
// Unless the rows are long, the block must be a whole number of strips, which spares each access a check.
template <class F, class Out, class In, bool kIsLong>
class DownColumns {
 public:
  [[gnu::flatten, gnu::noinline]] static void run(const Block& block, const RowParams& params) {
    DownColumns rows(block, params);
    const std::size_t group =
        kCanKeep && block.rows * kMostRows > kKeptTerms ? kKeptTerms / block.rows / kPairLanes * kPairLanes : kMostRows;
    for (std::size_t first = 0; first < block.columns; first += group) {
      rows.enter(block, first, block.columns - first < group ? block.columns - first : group);
      F::apply(rows, params);
    }
  }

  std::size_t length() const { return length_; }

  PerRow maximum() { return reduce<Maximum, false>(kUnchanged); }
  PerRow sum(const auto& term) { return reduce<Sum, false>(term); }
  PerRow sum_and_keep(const auto& term) { return reduce<Sum, kCanKeep>(term); }
  std::size_t moments(Moments* measured) {
    std::size_t strip = 0;
    for (; strip < count_; strip += kPairLanes) {
      auto next = reader(strip);
      for (std::size_t first = 0; first < length_; first += kMostPerPivot) {
        const std::size_t count = length_ - first < kMostPerPivot ? length_ - first : kMostPerPivot;
        const Wide pivots = widened(next());
        Distances distances;
        for (std::size_t i = 1; i < count; ++i) {
          distances.add(widened(next()), pivots);
        }
        const Distances all = distances;
        for (std::size_t lane = 0; lane < kPairLanes; ++lane) {
          const Moments part =
              moments_from(count, lane_of(pivots, lane), lane_of(all.sums, lane), lane_of(all.squares, lane));
          measured[strip + lane] = first == 0 ? part : merged(measured[strip + lane], part);
        }
      }
    }
    return strip;
  }
  void write(const auto& result) { write_from<false>(result); }

  void write_kept(const auto& term, const auto& result) {
    if constexpr (kCanKeep) {
      write_from<true>(result);
    } else {
      write(compose(result, term));
    }
  }

 private:
  static constexpr bool kCanKeep = F::kKeepsTerms && !kIsLong;
  static constexpr std::size_t kMostPerPivot = 2048;
  // In a larger block the next group is prefetched, since no core follows so many streams by itself.
  static constexpr std::size_t kCachedElements = 1 << 17;

  DownColumns(const Block& block, const RowParams& params)
      : length_(block.rows),
        operands_(params),
        limit_(end_of_input<In>(block)),
        outgrows_cache_(block.rows * block.columns > kCachedElements) {}

  void enter(const Block& block, std::size_t first, std::size_t count) {
    count_ = count;
    out_ = {block.streams[0].data + (first * sizeof(Out)), block.streams[0].row_stride};
    in_ = {block.streams[1].data + (first * sizeof(In)), block.streams[1].row_stride};
  }

  // Here and below, `strip` is the number of the strip's first row.
  static auto formula_for(const auto& make, std::size_t strip) {
    return [low = make([=](const PerRow& each) { return load(each.values + strip).low; }),
            high = make([=](const PerRow& each) { return load(each.values + strip).high; })](auto... x) {
      return Pair{low(x.low...), high(x.high...)};
    };
  }

  // Gives the next element of each row at every call.
  auto reader(std::size_t strip) const {
    return [from = in_.data + (strip * sizeof(In)), stride = in_.row_stride, left = count_ - strip,
            limit = limit_]() mutable {
      const auto* at = reinterpret_cast<const In*>(from);
      from += stride;
      return both(F::input, kIsLong ? load_some(at, left, limit) : load(at));
    };
  }

  template <class Reduction, bool kKeeps>
  Pair reduce_strip(const auto formula, std::size_t strip) {
    auto next = reader(strip);
    const bool prefetches = outgrows_cache_;
    const std::size_t kept = strip * length_;
    const auto finish = [&](std::size_t i, Pair terms) {
      if constexpr (kKeeps) {
        store(terms_ + kept + (i * kPairLanes), terms);
      }
      if (std::is_same_v<Reduction, Sum> && prefetches) {
        __builtin_prefetch(row_of<In>(in_, i) + strip + count_);
        __builtin_prefetch(row_of<Out>(out_, i) + strip + count_);
      }
    };
    Lagging<Reduction> low;
    Lagging<Reduction> high;
    const auto step = [&](std::size_t i) {
      const Pair x = next();
      const Pair y = next();
      const Pair a = formula(x);
      const Pair b = formula(y);
      finish(i, a);
      finish(i + 1, b);
      low.add(Reduction::combine(a.low, b.low));
      high.add(Reduction::combine(a.high, b.high));
    };
    if (const std::size_t i = accumulate<2>(0, length_, step, low, high); i < length_) {
      const Pair last = formula(next());
      finish(i, last);
      low.add(last.low);
      high.add(last.high);
    }
    return {low.finish().value(), high.finish().value()};
  }

  template <class Reduction, bool kKeeps>
  PerRow reduce(const auto& make) {
    PerRow result;
    result.count = count_;
    for (std::size_t strip = 0; strip < count_; strip += kPairLanes) {
      store(result.values + strip, reduce_strip<Reduction, kKeeps>(formula_for(make, strip), strip));
    }
    return result;
  }

  template <bool kFromKept>
  void write_from(const auto& make) {
    for (std::size_t strip = 0; strip < count_; strip += kPairLanes) {
      const auto formula = formula_for(make, strip);
      const std::size_t left = count_ - strip;
      auto next = reader(strip);
      const float* kept = terms_ + (kFromKept ? strip * length_ : 0);
      const Stream out = out_;
      const Operands<F> operands = operands_;
      for (std::size_t i = 0, length = length_; i < length; ++i) {
        const Pair x = kFromKept ? load(kept + (i * kPairLanes)) : next();
        const Pair results = operands.across(i, [&](auto... others) { return formula(x, others...); });
        Out* to = row_of<Out>(out, i) + strip;
        !kIsLong || left >= kPairLanes ? store(to, results) : detail::store_short(to, results, left);
      }
    }
  }

  std::size_t length_;
  Operands<F> operands_;
  const In* limit_;
  bool outgrows_cache_;

  std::size_t count_ = 0;
  Stream out_ = {};
  Stream in_ = {};
  alignas(Floats) float terms_[kCanKeep ? kKeptTerms : 1];
};

inline constexpr std::size_t kLongColumn = kKeptTerms / kPairLanes;

// Runs a kernel for whole strips on the columns from `first` on, which are fewer than a strip.
template <class T>
[[gnu::noinline]] void run_padded(RowKernel::Run kernel, const Block& block, std::size_t first,
                                  const RowParams& params) {
  alignas(Floats) T strip[kLongColumn][kPairLanes];
  const std::size_t size = (block.columns - first) % kPairLanes * sizeof(T);
  for (std::size_t i = 0; i < block.rows; ++i) {
    __builtin_memset(strip[i], 0, sizeof strip[i]);
    copy_short(strip[i], row_of<const T>(block.streams[1], i) + first, size);
  }
  const Stream own = {reinterpret_cast<std::byte*>(strip), sizeof strip[0]};
  const Stream streams[] = {own, own};
  kernel({block.rows, kPairLanes, streams}, params);
  for (std::size_t i = 0; i < block.rows; ++i) {
    copy_short(row_of<T>(block.streams[0], i) + first, strip[i], size);
  }
}

template <class F, class Out, class In>
void down_columns(const Block& block, const RowParams& params) {
  static_assert(sizeof(Out) == sizeof(In));
  if (block.rows > kLongColumn) {
    DownColumns<F, Out, In, true>::run(block, params);
  } else if (block.rows > 0) {
    const std::size_t whole = block.columns - (block.columns % kPairLanes);
    DownColumns<F, Out, In, false>::run({block.rows, whole, block.streams}, params);
    if (whole != block.columns) {
      run_padded<Out>(DownColumns<F, Out, In, false>::run, block, whole, params);
    }
  }
}

}  // namespace act::ACT_ISA
