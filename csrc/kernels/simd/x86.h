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

namespace act::ACT_ISA {

// Note [Subnormals]
// Intel cores take over a hundred cycles for a multiplication that meets a subnormal, and the
// square of 1e-20 is one. So the smooth kernels flush them to zero while they run, and put the
// caller's mode back. That moves no result by as much as the 1e-35 that is always allowed.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(_mm_getcsr()) { set(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushSubnormals() { set(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  // The clobber keeps loads and stores, and so the arithmetic between them, inside the scope.
  static void set(unsigned mode) { asm volatile("vldmxcsr %0" : : "m"(mode) : "memory"); }

  unsigned saved_;
};

}  // namespace act::ACT_ISA
