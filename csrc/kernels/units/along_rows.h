// Passes over rows whose elements are adjacent. See Note [The bits of a row].
#pragma once

#include "kernels/units/down_columns.h"
#include "kernels/units/short_rows.h"

namespace act::ACT_ISA {

// A group of rows takes each pass together. So their reductions share registers, and one row's work
// fills the wait for another's.
//
// A row is its whole pairs and perhaps a tail, which is the pair that ends where the row ends. Tails are
// read before anything is written, and only their `fresh_` lanes count in reductions. A long row is cut
// into parts, which threads can share.
template <class F, class Out, class In, bool kIsLong>
class AlongRows {
 public:
  [[gnu::flatten, gnu::noinline]] static void run(const Block& block, const RowParams& params) {
    AlongRows rows(block, params);
    const std::size_t fitting = block.columns < kGroupElements ? kGroupElements / block.columns : 1;
    const std::size_t group = fitting < kPairLanes ? fitting : kPairLanes;
    for (std::size_t first = 0; first < block.rows; first += group) {
      rows.enter(block, first, block.rows - first < group ? block.rows - first : group);
      F::apply(rows, params);
    }
  }

  std::size_t length() const { return length_; }

  PerRow maximum() { return reduce<Maximum, false>(kUnchanged); }
  PerRow sum(const auto& term) { return reduce<Sum, false>(term); }
  PerRow sum_and_keep(const auto& term) { return reduce<Sum, true>(term); }
  std::size_t moments(Moments* measured) {
    for (std::size_t row = 0; row < count_; ++row) {
      measured[row] =
          moments_of(row_of<const In>(in_, row), length_, is_beyond_cache_ ? row_of<Out>(out_, row) : nullptr);
    }
    return count_;
  }
  void write(const auto& result) { write_from<false>(result); }

  void write_kept(const auto& term, const auto& result) {
    can_keep() ? write_from<true>(result) : write(compose(result, term));
  }

 private:
  // A group's input and output stay in L1 from pass to pass.
  static constexpr std::size_t kGroupElements = 4096;
  static_assert(kGroupElements <= kKeptTerms);
  static constexpr std::size_t kStep = 2 * kPairLanes;
  static constexpr std::size_t kMostParts = 64;
  static constexpr bool kKeepsInOutput = std::is_same_v<Out, float>;
  static constexpr bool kKeepsOnStack = F::kKeepsTerms && !kKeepsInOutput && !kIsLong;

  AlongRows(const Block& block, const RowParams& params)
      : length_(block.columns),
        whole_(length_ - (length_ % kPairLanes)),
        tail_(length_ - kPairLanes),
        is_beyond_cache_(block.is_beyond_cache),
        operands_(params),
        share_(params.share),
        lent_terms_(params.terms) {
    float places[kPairLanes];
    for (std::size_t lane = 0; lane < kPairLanes; ++lane) {
      places[lane] = tail_ + lane >= whole_ ? 1 : 0;
    }
    fresh_ = load(places);
  }

  void enter(const Block& block, std::size_t first, std::size_t count) {
    count_ = count;
    out_ = {row_of<std::byte>(block.streams[0], first), block.streams[0].row_stride};
    in_ = {row_of<std::byte>(block.streams[1], first), block.streams[1].row_stride};
    next_group_ = first + count < block.rows ? count : 0;
    if (has_tail()) {
      for (std::size_t row = 0; row < count; ++row) {
        store(tails_[row], both(F::input, load(row_of<const In>(in_, row) + tail_)));
      }
    }
  }

  bool has_tail() const { return whole_ != length_; }
  bool can_keep() const { return kKeepsInOutput || !kIsLong || lent_terms_ != nullptr; }

  static auto picker(std::size_t row) {
    return [row](const PerRow& each) { return Vec(each.values[row]); };
  }

  float* kept_terms(std::size_t row) {
    if constexpr (kKeepsInOutput) {
      return row_of<float>(out_, row);
    } else {
      return kIsLong ? lent_terms_ : terms_ + (row * whole_);
    }
  }

  // Calls body(part, first, end) on each part of a long row's whole pairs, and returns their number.
  template <class Body>
  std::size_t for_each_part(const Body& body) const {
    const std::size_t size = ((whole_ / (kMostParts * kKeptTerms)) + 1) * kKeptTerms;
    const auto some_parts = [&, whole = whole_](std::size_t first, std::size_t end) {
      for (std::size_t part = first; part < end; ++part) {
        body(part, part * size, (part + 1) * size < whole ? (part + 1) * size : whole);
      }
    };
    const std::size_t parts = (whole_ + size - 1) / size;
    const Work work = call<decltype(some_parts)>;
    share_ != nullptr ? share_(parts, work, &some_parts) : work(&some_parts, 0, parts);
    return parts;
  }

  template <class Closure>
  [[gnu::flatten, gnu::noinline]] static void call(const void* closure, std::size_t first, std::size_t end) {
    (*static_cast<const Closure*>(closure))(first, end);
  }

  template <class Reduction, bool kKeeps, class Formula>
  Reduction reduce_pairs(const Formula formula, std::size_t row, std::size_t first, std::size_t end) {
    const In* in = row_of<const In>(in_, row);
    const In* next = row_of<const In>(in_, row + next_group_);
    const Out* out = row_of<Out>(out_, row);
    float* kept = kKeeps ? kept_terms(row) : nullptr;
    const bool keeps = can_keep();
    const auto terms_at = [&](std::size_t i) { return both(formula, both(F::input, load(in + i))); };
    const auto finish = [&](std::size_t i, Pair terms) {
      if (kKeeps && keeps) {
        store(kept + i, terms);
      }
      return Reduction::combine(terms.low, terms.high);
    };
    Lagging<Reduction> reduction;
    const auto step = [&](std::size_t i) {
      // The next group arrives while there is arithmetic to hide it behind, and so does a long row's output.
      if (std::is_same_v<Reduction, Sum> && F::kIsHeavy && (!kIsLong || next != in)) {
        detail::prefetch_two_pairs(next + i);
        if constexpr (kIsLong) {
          detail::prefetch_two_pairs(out + i + detail::kPrefetchDistance);
        }
      }
      const Pair a = terms_at(i);
      const Pair b = terms_at(i + kPairLanes);
      reduction.add(Reduction::combine(finish(i, a), finish(i + kPairLanes, b)));
    };
    if (const std::size_t i = accumulate<kStep>(first, end, step, reduction); i < end) {
      reduction.add(finish(i, terms_at(i)));
    }
    return reduction.finish();
  }

  template <class Reduction, bool kKeeps>
  Reduction reduce_row(const auto& formula, std::size_t row) {
    Reduction reduction;
    if constexpr (kIsLong) {
      Uninitialized<Reduction, kMostParts> each;
      const std::size_t parts = for_each_part([&](std::size_t part, std::size_t first, std::size_t end) {
        each.items[part] = reduce_pairs<Reduction, kKeeps>(formula, row, first, end);
      });
      for (std::size_t part = 0; part < parts; ++part) {
        reduction = Reduction::merge(reduction, each.items[part]);
      }
    } else {
      reduction = reduce_pairs<Reduction, kKeeps>(formula, row, 0, whole_);
    }
    if (has_tail()) {
      const Pair terms = both(formula, load(tails_[row]));
      if (kKeeps && can_keep()) {
        store(tails_[row], terms);
      }
      reduction.add(Reduction::combine(select(fresh_.low != 0.0f, terms.low, Reduction::kNeutral),
                                       select(fresh_.high != 0.0f, terms.high, Reduction::kNeutral)));
    }
    return reduction;
  }

  template <class Reduction, bool kKeeps>
  PerRow reduce(const auto& make) {
    Uninitialized<Reduction, kPairLanes> each;
    for (std::size_t row = 0; row < count_; ++row) {
      each.items[row] = reduce_row<Reduction, kKeeps>(make(picker(row)), row);
    }
    for (std::size_t row = count_; row % kLanes != 0; ++row) {
      each.items[row] = {};
    }
    PerRow result;
    result.count = count_;
    const Vec low = across_lanes(each.items);
    store(result.values, {low, count_ > kLanes ? across_lanes(each.items + kLanes) : low});
    return result;
  }

  template <bool kFromKept, class Formula>
  void write_pairs(const Formula formula, std::size_t row, std::size_t first, std::size_t end) {
    const In* in = row_of<const In>(in_, row);
    const float* kept = kFromKept ? kept_terms(row) : nullptr;
    const Operands<F> operands = operands_;
    Out* out = row_of<Out>(out_, row);
    const auto results_at = [&](std::size_t i) {
      const Pair x = kFromKept ? load(kept + i) : both(F::input, load(in + i));
      return operands.along(i, [&](auto... others) { return both(formula, x, others...); });
    };
    std::size_t i = first;
    for (; i + kStep <= end; i += kStep) {
      const Pair a = results_at(i);
      const Pair b = results_at(i + kPairLanes);
      store(out + i, a);
      store(out + i + kPairLanes, b);
    }
    if (i < end) {
      store(out + i, results_at(i));
    }
  }

  template <bool kFromKept>
  void write_from(const auto& make) {
    for (std::size_t row = 0; row < count_; ++row) {
      const auto formula = make(picker(row));
      if constexpr (kIsLong) {
        for_each_part([&](std::size_t /*part*/, std::size_t first, std::size_t end) {
          write_pairs<kFromKept>(formula, row, first, end);
        });
      } else {
        write_pairs<kFromKept>(formula, row, 0, whole_);
      }
      if (has_tail()) {
        const auto results = [&](auto... others) { return both(formula, load(tails_[row]), others...); };
        store(row_of<Out>(out_, row) + tail_, operands_.along(tail_, results));
      }
    }
  }

  std::size_t length_;
  std::size_t whole_;  // the elements in whole pairs
  std::size_t tail_;   // where the tail starts
  bool is_beyond_cache_;
  Operands<F> operands_;
  Share share_;
  float* lent_terms_;
  Pair fresh_;

  std::size_t count_ = 0;
  std::size_t next_group_ = 0;  // how many rows on it starts
  Stream out_ = {};
  Stream in_ = {};
  alignas(Floats) float tails_[kPairLanes][kPairLanes];
  alignas(Floats) float terms_[kKeepsOnStack ? kKeptTerms : 1];
};

template <class F, class Out, class In>
void along_rows(const Block& block, const RowParams& params) {
  if (block.columns > kKeptTerms) {
    AlongRows<F, Out, In, true>::run(block, params);
  } else if (block.columns >= kPairLanes) {
    AlongRows<F, Out, In, false>::run(block, params);
  } else if (block.columns > 0) {
    short_rows<Out, In>(DownColumns<F, float, float, false>::run, block, params);
  }
}

}  // namespace act::ACT_ISA
