// The part of the SIMD layer that compilers get right from plain operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace act::ACT_ISA {

inline constexpr std::size_t kLanes = ACT_VECTOR_BYTES / sizeof(float);

using Floats = float __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Doubles = double __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Bits = std::uint32_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Bits64 = std::uint64_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Ints = std::int32_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
using Bytes = std::uint8_t __attribute__((vector_size(ACT_VECTOR_BYTES)));
// All ones in the lanes where a comparison holds.
using Mask = Ints;
using Mask64 = decltype(Doubles{} < Doubles{});

template <class T, std::size_t kCount = ACT_VECTOR_BYTES / sizeof(T)>
using Register [[gnu::vector_size(kCount * sizeof(T))]] = T;

// The type of a quantized value.
template <class T>
concept Code = std::is_integral_v<T>;

inline constexpr double kInfinity = __builtin_inf();
inline constexpr float kNaN = __builtin_nanf("");

template <class To, class From>
constexpr To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

struct Binary32 {
  using Real = float;
  using Word = std::uint32_t;
  using Lanes = Floats;
  using Words = Bits;
  using Holds = Mask;
  static constexpr int kMantissaBits = 23;
  static constexpr int kExponentBias = 127;
  static constexpr Real kLargest = __FLT_MAX__;
  static constexpr Real kSmallestNormal = __FLT_MIN__;
};

struct Binary64 {
  using Real = double;
  using Word = std::uint64_t;
  using Lanes = Doubles;
  using Words = Bits64;
  using Holds = Mask64;
  static constexpr int kMantissaBits = 52;
  static constexpr int kExponentBias = 1023;
  static constexpr Real kLargest = __DBL_MAX__;
  static constexpr Real kSmallestNormal = __DBL_MIN__;
};

// One register of floats. A number converts to it, and is rounded then, so formulas can mix the two.
template <class Format>
struct Vector {
  using Real = Format::Real;
  using Word = Format::Word;
  using Lanes = Format::Lanes;
  using Words = Format::Words;
  using Holds = Format::Holds;

  static constexpr int kMantissaBits = Format::kMantissaBits;
  static constexpr int kExponentBias = Format::kExponentBias;
  static constexpr Real kLargest = Format::kLargest;
  static constexpr Real kSmallestNormal = Format::kSmallestNormal;
  static constexpr Word kSignBit = Word{1} << (8 * sizeof(Word) - 1);
  // From here on there are only integers.
  static constexpr auto kNoFraction = static_cast<Real>(Word{1} << kMantissaBits);
  // Adding this rounds to an integer, and leaves that integer in the sum's low bits.
  static constexpr Real kRoundingShift = 3 * kNoFraction / 2;

  Lanes raw;

  Vector() = default;
  Vector(Lanes lanes) : raw(lanes) {}                                // NOLINT(misc-explicit-constructor)
  Vector(double value) : raw(static_cast<Real>(value) - Lanes{}) {}  // NOLINT(misc-explicit-constructor)

  friend Vector operator-(Vector a) { return -a.raw; }
  friend Vector operator+(Vector a, Vector b) { return a.raw + b.raw; }
  friend Vector operator-(Vector a, Vector b) { return a.raw - b.raw; }
  friend Vector operator*(Vector a, Vector b) { return a.raw * b.raw; }
  friend Vector operator/(Vector a, Vector b) { return a.raw / b.raw; }
  friend Holds operator==(Vector a, Vector b) { return a.raw == b.raw; }
  friend Holds operator!=(Vector a, Vector b) { return a.raw != b.raw; }
  friend Holds operator<(Vector a, Vector b) { return a.raw < b.raw; }
  friend Holds operator<=(Vector a, Vector b) { return a.raw <= b.raw; }
  friend Holds operator>(Vector a, Vector b) { return a.raw > b.raw; }
  friend Holds operator>=(Vector a, Vector b) { return a.raw >= b.raw; }

  friend Words bits(Vector x) { return bit_cast<Words>(x.raw); }
  friend Vector abs(Vector x) { return bit_cast<Lanes>(bits(x) & ~kSignBit); }
  // x, negated in the lanes where `sign` is negative.
  friend Vector times_sign(Vector x, Vector sign) { return bit_cast<Lanes>(bits(x) ^ (bits(sign) & kSignBit)); }
};

using Vec = Vector<Binary32>;
using Vec64 = Vector<Binary64>;

template <class V>
inline constexpr bool kIsFloat32 = std::is_same_v<V, Vec>;

// A constant that differs between the two widths.
template <class V>
constexpr V::Real by_width(double in_float32, double in_float64) {
  return static_cast<V::Real>(kIsFloat32<V> ? in_float32 : in_float64);
}

// What an element type is computed in.
template <class T>
using VectorFor = std::conditional_t<std::is_same_v<T, double>, Vec64, Vec>;

// The unit of loads and stores: in float32, as many elements as one register holds of a 16-bit type.
template <class V>
struct PairOf {
  V low;
  V high;
};

using Pair = PairOf<Vec>;

// bfloat16 outputs that allow a cheaper store: no value needs rounding, or few are zero.
enum class ExactBFloat16 : std::uint16_t {};
enum class SeldomZeroBFloat16 : std::uint16_t {};

inline constexpr std::size_t kPairLanes = 2 * kLanes;

inline Vec from_bits(Bits x) { return bit_cast<Floats>(x); }
inline Vec64 from_bits(Bits64 x) { return bit_cast<Doubles>(x); }
inline Vec to_float(Ints x) { return __builtin_convertvector(x, Floats); }

inline Vec select(Mask mask, Vec yes, Vec no) { return mask ? yes.raw : no.raw; }
inline Vec64 select(Mask64 mask, Vec64 yes, Vec64 no) { return mask ? yes.raw : no.raw; }

// Defined only where kHasTables holds.
Vec lookup(const float (&table)[32], Bits index);  // table[index % 32]
Vec times_exp2(Vec x, Vec n);                      // x·2^floor(n)
Vec64 lookup(const double (&table)[16], Bits64 index);
Vec64 times_exp2(Vec64 x, Vec64 n);

// Rounds with the CPU's own instruction, if it has one that is right for these values.
inline bool try_to_store(const void* /*to*/, Pair /*x*/) { return false; }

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
