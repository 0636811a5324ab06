// How a layout is cut into blocks.
#pragma once

#include "ops/tensors/layout.h"
#include "ops/tensors/traversal.h"

namespace act {

// A block's row spans the innermost `depth` dimensions: all of each but the last, and `cut` of that. So it is long even
// where the tensors' own rows are short.
struct Tiling {
  enum Access : std::uint8_t {
    kDirect,
    kRepeated,  // one element stands for the row
    kPacked,    // through a buffer
  };

  Tiling(const Layout& layout, const Traversal& traversal, std::int64_t per_thread);

  std::size_t depth = 1;
  std::int64_t inner = 1;  // the elements in the dimensions that a row spans whole
  std::int64_t cut = 1;
  // The dimension along which a block's rows follow each other. It may be the one that is cut.
  std::size_t down = 1;
  std::int64_t rows = 1;
  c10::SmallVector<Access, 8> access;  // by operand
  Layout::Extents steps;               // from block to block, by dimension
  std::int64_t count = 1;

 private:
  void choose_access(const Layout& layout, const Traversal& traversal);
  void cut_long_rows(const Layout& layout, std::int64_t limit);
  void cut_joined_rows(const Layout& layout, std::int64_t limit);
};

}  // namespace act
