// The tally, buffers and number formats of the kernel tests. Nothing here uses the kernels.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string>

#include "kernels/runtime/evaluate.h"
#include "kernels/runtime/isa.h"

namespace act::test {

inline struct Tally {
  int passed = 0;
  int failed = 0;
} tally;

inline void expect(bool holds, const std::string& what) {
  ++(holds ? tally.passed : tally.failed);
  if (!holds) {
    std::printf("FAILED on %s: %s\n", active_isa().name, what.c_str());
  }
}

// Memory between two regions that fault when touched. Its size is a whole number of pages.
class GuardedPage {
 public:
  GuardedPage() : GuardedPage(sysconf(_SC_PAGESIZE)) {}
  explicit GuardedPage(std::size_t size)
      : size_(size),
        base_(static_cast<std::byte*>(mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (mprotect(base_ + size_, size_, PROT_READ | PROT_WRITE) != 0) {
      std::abort();
    }
  }
  ~GuardedPage() { munmap(base_, 3 * size_); }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;

  // Room for `bytes`, against the guard before the page or the one after it.
  std::byte* against_guard(bool at_end, std::size_t bytes) const {
    return base_ + size_ + (at_end ? size_ - bytes : 0);
  }

 private:
  std::size_t size_;
  std::byte* base_;
};

struct Format {
  int fraction_bits;
  int min_exponent;
  int max_exponent;
  double bound;  // in ULP
};

inline constexpr Format kFormats[] = {{23, -126, 127, 4}, {10, -14, 15, 0.51}, {7, -126, 127, 0.51}};
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The helpers below run for every element, also under slow emulators. So they call no library.
inline double two_to(int exponent) { return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52); }
inline int exponent_of(double x) { return static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 52 & 2047) - 1023; }

inline void copy_element(void* to, const void* from, std::size_t size) {
  size == 4 ? std::memcpy(to, from, 4) : size == 2 ? std::memcpy(to, from, 2) : std::memcpy(to, from, 1);
}

// Element `index` of an array of floats or integer codes.
inline double number_at(const void* data, Type type, std::size_t index) {
  std::uint32_t bits = 0;
  copy_element(&bits, static_cast<const std::byte*>(data) + (index * size_of(type)), size_of(type));
  if (type == kFloat32 || type == kBFloat16) {
    return std::bit_cast<float>(type == kFloat32 ? bits : bits << 16);
  }
  if (type != kFloat16) {
    const std::uint32_t sign = type == kUInt8 ? 0 : 1U << (8 * size_of(type) - 1);
    return static_cast<double>(bits ^ sign) - sign;
  }
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const std::uint32_t fraction = bits & 1023;
  double magnitude = (exponent == 0 ? 2 * fraction : 1024 + fraction) * two_to(exponent - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? kInfinity : std::nan("");
  }
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

// How far `result` is from `truth` beyond `allowance`, in ULP of a float type.
inline double ulp_error(double result, double truth, Type type, double allowance) {
  const Format& format = kFormats[type];
  if (std::isnan(result) || std::isnan(truth)) {
    return std::isnan(result) && std::isnan(truth) ? 0 : kInfinity;
  }
  const int exponent = std::clamp(exponent_of(truth), format.min_exponent, format.max_exponent);
  const double step = two_to(exponent - format.fraction_bits);
  if (std::isinf(result)) {
    return truth * std::copysign(1, result) >= two_to(format.max_exponent + 1) - (step / 2) ? 0 : kInfinity;
  }
  return std::max(std::abs(result - truth) - allowance, 0.0) / step;
}

}  // namespace act::test

// On x86 alone. See emulated_avx512.h.
namespace act::emulated_avx512 {
extern const FloatKernels kFloat32Kernels;
}  // namespace act::emulated_avx512
