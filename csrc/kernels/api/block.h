// What a kernel is given.
//
// Note [One binary, many instruction sets]
// The files in units/ are compiled once per instruction set. The linker keeps one copy of any inline
// function that two objects share, and may keep the AVX-512 one. So all that a unit includes
// is either plain data, like this header, or lives in the namespace act::ACT_ISA; it calls no
// inline function of the standard library, and has no static initializer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace act {

enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

// Element types. The floats come first, and index the kernels that exist for each.
// kUnserved stands for any other, which only stock operators may be given.
enum Type : std::uint8_t { kFloat32, kFloat16, kBFloat16, kFloat64, kUInt8, kInt8, kInt16, kInt32, kUnserved };
inline constexpr std::size_t kTypeCount = kUnserved;
inline constexpr std::size_t kFloatTypeCount = 4;
// Those that are computed in float32. Only they have rows and pooling.
inline constexpr std::size_t kNarrowTypeCount = 3;

// One operand's part of a block. The elements of a row are adjacent.
struct Stream {
  std::byte* data;
  std::ptrdiff_t row_stride;  // in bytes
  // One element stands for its whole row. Only programs take such a stream.
  bool is_repeated = false;
};

// A rectangle of elements. An output may be an input too, but may not partly overlap one.
struct Block {
  std::size_t rows;
  std::size_t columns;
  const Stream* streams;         // outputs, then inputs
  bool is_beyond_cache = false;  // a hint: the block is part of more data than a cache holds
};

// A function's scalar parameters, in the order of its signature. For all but float64 they are float32 numbers.
struct Params {
  double first;
  double second;
};

using Kernel = void (*)(const Block&, Params);

}  // namespace act
