// Runs a list of stages over a block. See Note [Stages].
#pragma once

#include "kernels/units/loop.h"
#include "kernels/units/registers.h"

namespace act::ACT_ISA {

template <class V>
class RoutineRun {
 public:
  // Slots, a buffer for each stream's ragged end, the places, and the numbers.
  static std::size_t scratch_bytes(const Routine& routine) {
    return (routine.slots * kSlotBytes) + (routine.streams * kBufferBytes) + (place_count(routine) * sizeof(Place)) +
           (routine.number_count * sizeof(double));
  }

  [[gnu::flatten]] static void run(const Routine& routine, const Block& block, std::byte* scratch) {
    const RoutineRun self(routine, block, scratch);
    const std::size_t columns = block.columns;
    const bool pairs_rows = columns % (2 * kHalf) != 0 && columns < kLongRow;
    const bool may_repeat = columns % (2 * kHalf) != 0 && !self.writes_an_input();
    const bool may_spill = may_repeat && 2 * columns >= kHalf && self.rows_adjoin();
    for (std::size_t row = 0; row < block.rows; ++row) {
      const bool takes_two = pairs_rows && row + 1 < block.rows;
      const std::size_t step = takes_two ? kHalf : 2 * kHalf;
      self.enter(row, takes_two);
      row += takes_two ? 1 : 0;
      std::size_t column = 0;
      for (; column + step <= columns; column += step) {
        if (block.is_beyond_cache) {
          self.prefetch(column + detail::kPrefetchDistance, step);
        }
        self.call(column);
      }
      // A ragged end overlaps what came before it, or spills into the next row, which is yet to be written.
      if (column == columns) {
        continue;
      }
      if (column > 0 ? may_repeat : may_spill && takes_two && row + 1 < block.rows) {
        self.call(column > 0 ? columns - step : 0);
      } else {
        self.call_through_buffers(column, takes_two);
      }
    }
  }

 private:
  using Real = V::Real;
  static constexpr std::size_t kHalf = Half<V>::kLength;
  static constexpr std::size_t kLongRow = 16 * kHalf;
  static constexpr std::size_t kSlotBytes = sizeof(Group<V>);
  static constexpr std::size_t kBufferBytes = 2 * kHalf * sizeof(double);

  static std::size_t place_count(const Routine& routine) {
    return routine.streams + routine.number_count + routine.slots;
  }

  RoutineRun(const Routine& routine, const Block& block, std::byte* scratch)
      : routine_(routine),
        block_(block),
        buffers_(scratch + (routine.slots * kSlotBytes)),
        places_(reinterpret_cast<Place*>(buffers_ + (routine.streams * kBufferBytes))) {
    Place* next = places_;  // NOLINT(misc-const-correctness): it is written through
    for (std::size_t k = 0; k < routine.streams; ++k) {
      *next++ = {nullptr, 0, ~std::size_t{0}, block.streams[k].is_repeated};
    }
    auto* numbers = reinterpret_cast<Real*>(places_ + place_count(routine));
    for (std::size_t k = 0; k < routine.number_count; ++k) {
      numbers[k] = static_cast<Real>(routine.numbers[k]);
      *next++ = {reinterpret_cast<std::byte*>(numbers + k), 0, 0, true};
    }
    for (std::size_t k = 0; k < routine.slots; ++k) {
      *next++ = {scratch + (k * kSlotBytes), sizeof(Half<V>), 0, false};
    }
  }

  bool writes_an_input() const {
    bool does = false;
    for (std::size_t out = 0; out < routine_.outputs; ++out) {
      for (std::size_t in = routine_.outputs; in < routine_.streams; ++in) {
        does |= block_.streams[out].data == block_.streams[in].data;
      }
    }
    return does;
  }

  bool rows_adjoin() const {
    bool all = true;
    for (std::size_t k = 0; k < routine_.streams; ++k) {
      const Stream stream = block_.streams[k];
      const auto length = static_cast<std::ptrdiff_t>(block_.columns * routine_.item_sizes[k]);
      all &= stream.is_repeated || stream.row_stride == length;
    }
    return all;
  }

  void enter(std::size_t row, bool takes_two) const {
    for (std::size_t k = 0; k < routine_.streams; ++k) {
      const Stream stream = block_.streams[k];
      const auto along = static_cast<std::ptrdiff_t>(stream.is_repeated ? 0 : kHalf * routine_.item_sizes[k]);
      places_[k].data = row_of<std::byte>(stream, row);
      places_[k].to_second_half = takes_two ? stream.row_stride : along;
    }
  }

  void call(std::size_t column) const { call_stage<V>(routine_.stages, places_, column, {}); }

  void prefetch(std::size_t column, std::size_t count) const {
    for (std::size_t k = 0; k < routine_.streams; ++k) {
      const std::size_t size = places_[k].is_number ? 0 : routine_.item_sizes[k];
      for (std::size_t offset = 0; offset < count * size; offset += 64) {
        __builtin_prefetch(places_[k].data + (column * size) + offset);
      }
    }
  }

  [[gnu::noinline]] void call_through_buffers(std::size_t column, bool takes_two) const {
    const std::size_t left = block_.columns - column;
    const std::size_t in_first = left < kHalf ? left : kHalf;
    const std::size_t in_second = takes_two ? left : left - in_first;
    const auto transfer = [&](std::size_t k, const Place& own, bool is_out) {
      const std::size_t size = routine_.item_sizes[k];
      for (std::size_t half = 0; half < 2; ++half) {
        const bool is_second = half != 0;
        auto* held = places_[k].template at<std::byte>(0, is_second);
        auto* home = own.at<std::byte>(column * size, is_second);
        __builtin_memcpy(is_out ? home : held, is_out ? held : home, (is_second ? in_second : in_first) * size);
      }
    };
    auto* homes = static_cast<Place*>(__builtin_alloca(routine_.streams * sizeof(Place)));
    for (std::size_t k = 0; k < routine_.streams; ++k) {
      homes[k] = places_[k];
      if (!homes[k].is_number) {
        places_[k].data = buffers_ + (k * kBufferBytes);
        places_[k].to_second_half = static_cast<std::ptrdiff_t>(kHalf * routine_.item_sizes[k]);
      }
      if (!homes[k].is_number && k >= routine_.outputs) {
        __builtin_memset(places_[k].data, 0, 2 * kHalf * routine_.item_sizes[k]);
        transfer(k, homes[k], false);
      }
    }
    call(0);
    for (std::size_t k = 0; k < routine_.outputs; ++k) {
      transfer(k, homes[k], true);
    }
  }

  const Routine& routine_;
  const Block& block_;
  std::byte* buffers_;
  Place* places_;
};

}  // namespace act::ACT_ISA
