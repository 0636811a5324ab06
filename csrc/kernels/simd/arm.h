// What the Arm instruction sets share.
#pragma once

#include <arm_neon.h>

#include "kernels/api/block.h"
#include "kernels/simd/vec.h"

namespace act::ACT_ISA {

// A lookup of 32 floats takes several instructions here, so polynomials are faster.
inline constexpr bool kHasTables = false;

#if ACT_VECTOR_BYTES == 16
// One instruction looks up 64 entries, and leaves a lane alone if its index is past them.
class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries)
      : quarters_{vld1q_u8_x4(entries), vld1q_u8_x4(entries + 64), vld1q_u8_x4(entries + 128),
                  vld1q_u8_x4(entries + 192)} {}

  Bytes operator()(Bytes x) const {
    const auto from = [&](std::uint8_t first) { return bit_cast<uint8x16_t>(x - first); };
    uint8x16_t result = vqtbl4q_u8(quarters_[0], from(0));
    result = vqtbx4q_u8(result, quarters_[1], from(64));
    result = vqtbx4q_u8(result, quarters_[2], from(128));
    return bit_cast<Bytes>(vqtbx4q_u8(result, quarters_[3], from(192)));
  }

 private:
  uint8x16x4_t quarters_[4];
};
#endif

}  // namespace act::ACT_ISA
