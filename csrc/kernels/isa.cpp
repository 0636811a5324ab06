#include "kernels/isa.h"

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace act {

// clang-format off
namespace portable { extern const KernelSet kKernels; }
namespace avx2 { extern const KernelSet kKernels; }
namespace avx512 { extern const KernelSet kKernels; }
// clang-format on

namespace {

#ifdef __x86_64__
// The builtin also checks that the operating system saves the wider registers.
bool has_avx2() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c;
}

bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

// Best first.
constexpr Isa kIsas[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, &avx512::kKernels},
    {"avx2", has_avx2, &avx2::kKernels},
#endif
    {"portable", [] { return true; }, &portable::kKernels},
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
