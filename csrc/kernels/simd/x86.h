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

// Note [Subnormals]
// Intel cores take over a hundred cycles for a multiplication that meets a subnormal, and the
// square of 1e-20 is one. So the smooth kernels flush them to zero while they run, and put the
// caller's mode back. Where a flushed result would matter, see Note [Tiny results].
class FlushSubnormals {
 public:
  FlushSubnormals() : FlushSubnormals(_MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON, 0) {}
  ~FlushSubnormals() { set(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 protected:
  FlushSubnormals(unsigned on, unsigned off) : saved_(_mm_getcsr()) { set((saved_ | on) & ~off); }

 private:
  // The clobber keeps loads and stores, and so the arithmetic between them, inside the scope.
  static void set(unsigned mode) { asm volatile("vldmxcsr %0" : : "m"(mode) : "memory"); }

  unsigned saved_;
};

// Note [Subnormals beside a function]
// A function may flush subnormals, but a product or a sum beside it must not, and one loop has one mode. So such a
// loop flushes only results, and lets the core note whether it has met or made a subnormal. If it has not, no mode
// would have changed a bit. If it has, which is rare, the steps run again one by one.
class WatchSubnormals : FlushSubnormals {
 public:
  WatchSubnormals() : FlushSubnormals(_MM_FLUSH_ZERO_ON, kFlags) {}

  static bool has_seen_any() {
    unsigned status = 0;  // NOLINT(misc-const-correctness): the instruction writes it
    asm volatile("vstmxcsr %0" : "=m"(status) : : "memory");
    return (status & kFlags) != 0;
  }

 private:
  static constexpr unsigned kFlags = _MM_EXCEPT_DENORM | _MM_EXCEPT_UNDERFLOW;
};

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
