// Between floats and integer codes.
#pragma once

#include "kernels/api/kernel_set.h"
#include "kernels/simd/simd.h"

namespace act::ACT_ISA {

inline Vec dequantized(Vec code, const Dequantizer& dequantizer) {
  return (code - dequantizer.zero_point) * dequantizer.scale;
}

// The shift rounds the exact product, and leaves the code in the low bits. Such floats are in the order of their bits,
// so the rest is integer work, for which cores have more ports. The zero point comes last, since an odd one would send
// ties the other way.
class Quantize {
 public:
  explicit Quantize(const Quantizer& quantizer)
      : inverse_scale_(quantizer.inverse_scale),
        zero_point_(Ints{} + quantizer.zero_point),
        low_(bit_cast<Ints>(Vec(Vec::kRoundingShift)) + (quantizer.range.min - quantizer.zero_point)),
        high_(bit_cast<Ints>(Vec(Vec::kRoundingShift)) + (quantizer.range.max - quantizer.zero_point)) {}

  Vec operator()(Vec x) const {
    const auto shifted = bit_cast<Ints>(fma(select(x == x, x, 0.0f), inverse_scale_, Vec::kRoundingShift));
    const Ints raised = shifted > low_ ? shifted : low_;
    return bit_cast<Vec>((raised < high_ ? raised : high_) + zero_point_);
  }

 private:
  Vec inverse_scale_;
  Ints zero_point_;
  Ints low_;
  Ints high_;
};

}  // namespace act::ACT_ISA
