// A graph's result for every code of an 8- or 16-bit input, or a function's for every 16-bit float.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/programs/graph.h"

namespace act {

class Table {
 public:
  // Whether the graph depends on nothing but one tensor with few enough codes.
  static bool can_hold(const Binding& binding);
  static std::size_t entry_count(Type input) { return std::size_t{1} << (8 * size_of(input)); }

  // `compute` is a kernel from the one type to the other.
  Table(Type input, Type output, const std::function<void(const Block&)>& compute);

  void apply(const Block& block) const;
  std::size_t size_in_bytes() const { return entries_.size(); }
  Cost cost() const;

 private:
  template <class T>
  std::optional<CodeRange> as_clamp() const;

  Type input_;
  Type output_;
  std::vector<std::byte> entries_;
  // Set if the entries are only the codes, clamped. Min and max are faster than a lookup.
  std::optional<CodeRange> clamp_;
};

// A table of 256 bytes for each channel of a dense tensor of 8-bit codes.
struct ChannelTables {
  const std::uint8_t* entries;
  std::size_t channels;
  std::size_t plane;  // how many adjacent elements share a channel

  // Planes of a few elements would not repay loading a table into registers.
  static bool suit(std::size_t plane) { return plane == 1 || plane >= 48; }

  // On the elements from `first` to `end` of the tensors that start at `out` and `in`.
  void apply(std::uint8_t* out, const std::uint8_t* in, std::size_t first, std::size_t end) const;
};

// out = entries[offset + code], from 8-bit codes and 32-bit offsets, each the start of a table.
void look_up_from_offsets(const Block& block, const std::uint8_t* entries);

}  // namespace act
