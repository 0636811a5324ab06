#include "kernels/runtime/isa.h"

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "kernels/api/groups.h"
#include "kernels/api/pooling.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif
#ifdef ACT_HAS_SVE
#include "kernels/runtime/system.h"
#endif

namespace act {

#define ACT_DECLARE_UNITS(isa)                                                                           \
  namespace isa {                                                                                        \
  extern const FloatKernels kFloat32Kernels, kFloat16Kernels, kBFloat16Kernels, kFloat64Kernels;         \
  extern const TableKernels kTableKernels;                                                               \
  extern const ReductionKernels kReductionKernels;                                                       \
  extern const StageKernels kFloat32Stages, kFloat64Stages;                                              \
  extern const FusedKernels kFusedKernels;                                                               \
  extern const RowKernels kRowKernels;                                                                   \
  extern const GroupKernels kGroupKernels[];                                                             \
  extern const PoolingKernels kPoolingKernels[];                                                         \
  constexpr KernelSet kAll = {{&kFloat32Kernels, &kFloat16Kernels, &kBFloat16Kernels, &kFloat64Kernels}, \
                              &kTableKernels,                                                            \
                              &kReductionKernels,                                                        \
                              &kRowKernels,                                                              \
                              {&kFloat32Stages, &kFloat64Stages},                                        \
                              &kFusedKernels,                                                            \
                              kGroupKernels,                                                             \
                              kPoolingKernels};                                                          \
  }

ACT_DECLARE_UNITS(portable)
#ifdef __x86_64__
ACT_DECLARE_UNITS(avx2)
ACT_DECLARE_UNITS(avx512)
// The later extensions improve one unit each.
namespace avx512_vbmi {
extern const TableKernels kTableKernels;
constexpr KernelSet kAll = [] {
  KernelSet all = avx512::kAll;
  all.tables = &kTableKernels;
  return all;
}();
}  // namespace avx512_vbmi
namespace avx512_bf16 {
extern const FloatKernels kBFloat16Kernels;
constexpr KernelSet kAll = [] {
  KernelSet all = avx512_vbmi::kAll;
  all.floats[kBFloat16] = &kBFloat16Kernels;
  return all;
}();
}  // namespace avx512_bf16
#endif
#ifdef __aarch64__
ACT_DECLARE_UNITS(neon)
#endif
#ifdef ACT_HAS_SVE
ACT_DECLARE_UNITS(sve256)
ACT_DECLARE_UNITS(sve2)
#endif

namespace {

#ifdef __x86_64__
// CPUID is read directly, since GCC 12's __builtin_cpu_supports sees nothing on Hygon's and Zhaoxin's CPUs.
struct Leaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;

  // All zeros if the CPU lacks it.
  explicit Leaf(unsigned number, unsigned part = 0) { __get_cpuid_count(number, part, &eax, &ebx, &ecx, &edx); }
};

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// Which registers the operating system saves. Only a CPU with OSXSAVE can be asked.
unsigned saved_registers() {
  unsigned low = 0;  // NOLINT(misc-const-correctness)
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

bool has_avx2() {
  constexpr unsigned kXmmAndYmm = 0x06;
  return has_all(Leaf(1).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) && has_all(Leaf(7).ebx, bit_AVX2) &&
         has_all(saved_registers(), kXmmAndYmm);
}

bool has_avx512() {
  constexpr unsigned kMasksAndZmm = 0xe0;
  return has_avx2() && has_all(Leaf(7).ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
         has_all(saved_registers(), kMasksAndZmm);
}

bool has_avx512_vbmi() { return has_avx512() && has_all(Leaf(7).ecx, bit_AVX512VBMI); }
bool has_avx512_bf16() { return has_avx512_vbmi() && Leaf(7).eax >= 1 && has_all(Leaf(7, 1).eax, bit_AVX512BF16); }
#endif

#ifdef ACT_HAS_SVE
bool has_sve256() { return sve_bytes() == 32; }
bool has_sve2() { return sve_bytes() == 16 && system_has_sve2(); }
#endif

bool always() { return true; }

// Best first.
constexpr Isa kIsas[] = {
#ifdef __x86_64__
    {"avx512_bf16", has_avx512_bf16, avx512_bf16::kAll},
    {"avx512_vbmi", has_avx512_vbmi, avx512_vbmi::kAll},
    {"avx512", has_avx512, avx512::kAll},
    {"avx2", has_avx2, avx2::kAll},
#endif
#ifdef ACT_HAS_SVE
    {"sve256", has_sve256, sve256::kAll},
    {"sve2", has_sve2, sve2::kAll},
#endif
#ifdef __aarch64__
    {"neon", always, neon::kAll},
#endif
    {"portable", always, portable::kAll},
};

const Isa& find_available(std::string_view name, std::string_view source) {
  std::string choices;
  for (const Isa* isa : available_isas()) {
    if (name == isa->name) {
      return *isa;
    }
    choices += (choices.empty() ? "" : ", ") + std::string(isa->name);
  }
  throw std::invalid_argument(std::string(source) + " is '" + std::string(name) +
                              "', which is not an instruction set that this CPU can run; choose from " + choices);
}

std::atomic<const Isa*>& active() {
  static std::atomic<const Isa*> isa = [] {
    const char* forced = std::getenv("TORCH_ACT_ISA");
    return forced != nullptr && *forced != '\0' ? &find_available(forced, "TORCH_ACT_ISA") : available_isas().front();
  }();
  return isa;
}

}  // namespace

std::span<const Isa> built_isas() { return kIsas; }

bool is_zen5_or_later() {
#ifdef __x86_64__
  const unsigned signature = Leaf(1).eax;
  const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
  return Leaf(0).ebx == signature_AMD_ebx && family >= 0x1a && has_avx512();
#else
  return false;
#endif
}

std::vector<const Isa*> available_isas() {
  std::vector<const Isa*> available;
  for (const Isa& isa : kIsas) {
    if (isa.runs_here()) {
      available.push_back(&isa);
    }
  }
  return available;
}

const Isa& active_isa() { return *active().load(std::memory_order_relaxed); }

void use_isa(std::string_view name) { active().store(&find_available(name, "the name"), std::memory_order_relaxed); }

}  // namespace act
