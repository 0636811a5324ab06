// The part of the SIMD layer that compilers get right from plain operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace act::ACT_ISA {

inline constexpr std::size_t kLanes = ACT_VECTOR_BYTES / sizeof(float);

using Floats = float __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Bits = std::uint32_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Ints = std::int32_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Bytes = std::uint8_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Mask = Ints;  // all ones in the lanes where a comparison holds

template <class T, std::size_t kCount = ACT_VECTOR_BYTES / sizeof(T)>
using Register [[gnu::vector_size(kCount * sizeof(T))]] = T;

// The type of a quantized value.
template <class T>
concept Code = std::is_integral_v<T>;

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNaN = __builtin_nanf("");
inline constexpr float kLargest = __FLT_MAX__;
inline constexpr float kSmallestNormal = __FLT_MIN__;
inline constexpr std::uint32_t kSignBit = 0x8000'0000;
inline constexpr int kMantissaBits = 23;
inline constexpr int kExponentBias = 127;
// Adding this rounds to an integer, and leaves that integer in the sum's low bits.
inline constexpr float kRoundingShift = 0x1.8p23f;

template <class To, class From>
constexpr To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

// One register of float32. A float converts to it, so formulas can mix the two.
struct Vec {
  Floats raw;

  Vec() = default;
  Vec(Floats lanes) : raw(lanes) {}            // NOLINT(misc-explicit-constructor)
  Vec(float value) : raw(value - Floats{}) {}  // NOLINT(misc-explicit-constructor)

  friend Vec operator-(Vec a) { return -a.raw; }
  friend Vec operator+(Vec a, Vec b) { return a.raw + b.raw; }
  friend Vec operator-(Vec a, Vec b) { return a.raw - b.raw; }
  friend Vec operator*(Vec a, Vec b) { return a.raw * b.raw; }
  friend Vec operator/(Vec a, Vec b) { return a.raw / b.raw; }
  friend Mask operator==(Vec a, Vec b) { return a.raw == b.raw; }
  friend Mask operator!=(Vec a, Vec b) { return a.raw != b.raw; }
  friend Mask operator<(Vec a, Vec b) { return a.raw < b.raw; }
  friend Mask operator<=(Vec a, Vec b) { return a.raw <= b.raw; }
  friend Mask operator>(Vec a, Vec b) { return a.raw > b.raw; }
  friend Mask operator>=(Vec a, Vec b) { return a.raw >= b.raw; }
};

// The unit of loads and stores: as many elements as one register holds of a 16-bit type.
struct Pair {
  Vec low;
  Vec high;
};

// bfloat16 outputs that allow a cheaper store: no value needs rounding, or subnormals may become zero.
enum class ExactBFloat16 : std::uint16_t {};
enum class FlushedBFloat16 : std::uint16_t {};

inline constexpr std::size_t kPairLanes = 2 * kLanes;

inline Bits bits(Vec x) { return bit_cast<Bits>(x.raw); }
inline Vec from_bits(Bits x) { return bit_cast<Floats>(x); }
inline Vec to_float(Ints x) { return __builtin_convertvector(x, Floats); }

inline Vec select(Mask mask, Vec yes, Vec no) { return mask ? yes.raw : no.raw; }
// Unlike x < 0 it holds for -0 and some NaNs, and a select on it may need no comparison.
inline Mask has_sign_bit(Vec x) { return bit_cast<Ints>(x.raw) < 0; }
inline Vec abs(Vec x) { return from_bits(bits(x) & ~kSignBit); }
// x, negated in the lanes where `sign` is negative.
inline Vec times_sign(Vec x, Vec sign) { return from_bits(bits(x) ^ (bits(sign) & kSignBit)); }

// Defined only where kHasTables holds.
Vec lookup(const float (&table)[32], Bits index);  // table[index % 32]
Vec times_exp2(Vec x, Vec n);                      // x·2^floor(n)

template <class Value>
Value read(const void* from) {
  Value value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class Value>
void write(void* to, Value value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Copies fewer than 2·kChunk bytes in two overlapping moves. A call to memcpy would make the
// loop around it spill its constants.
template <std::size_t kChunk>
void copy_overlapping(void* to, const void* from, std::size_t size) {
  if (size >= kChunk) {
    const std::size_t last = size - kChunk;
    __builtin_memcpy(to, from, kChunk);
    __builtin_memcpy(static_cast<char*>(to) + last, static_cast<const char*>(from) + last, kChunk);
  } else if constexpr (kChunk > 1) {
    copy_overlapping<kChunk / 2>(to, from, size);
  }
}

}  // namespace act::ACT_ISA
