// What the x86 instruction sets share.
#pragma once

// GCC 12 warns about the deliberately undefined operands in its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kernels/simd/vec.h"

namespace act::ACT_ISA {

inline constexpr int kQuietlyToNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

// A ByteTable from shuffles that know only 16 entries, and give zero for a negative index. Each
// row of the table is kept XORed with the row before. So the XOR of all the rows that an index has
// reached, as 16 is taken off it again and again, is that index's entry.
template <Bytes (*kBroadcast)(const std::uint8_t*), Bytes (*kShuffle)(Bytes row, Bytes index)>
class ShuffleTable {
 public:
  explicit ShuffleTable(const std::uint8_t* entries) {
    for (std::size_t row = 0; row < 2 * kRows; ++row, entries += 16) {
      rows_[row] = row % kRows == 0 ? kBroadcast(entries) : kBroadcast(entries) ^ kBroadcast(entries - 16);
    }
  }

  Bytes operator()(Bytes x) const {
    Bytes index = x & 127;
    Bytes lower = {};
    Bytes upper = {};
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kRows; ++row, index -= 16) {
      lower ^= kShuffle(rows_[row], index);
      upper ^= kShuffle(rows_[kRows + row], index);
    }
    return bit_cast<Register<std::int8_t>>(x) < 0 ? upper : lower;
  }

 private:
  static constexpr std::size_t kRows = 8;  // in each half of the table
  Bytes rows_[2 * kRows];
};

}  // namespace act::ACT_ISA
