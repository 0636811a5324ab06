// The choice of an instruction set at run time.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kernels/api/kernel_set.h"

namespace act {

struct Isa {
  const char* name;
  bool (*runs_here)();
  KernelSet kernels;
};

// All that the library holds, best first.
std::span<const Isa> built_isas();

// Those that this CPU can run, best first.
std::vector<const Isa*> available_isas();

// The best available one, unless TORCH_ACT_ISA or use_isa() names another.
const Isa& active_isa();

// Throws std::invalid_argument if the name is unknown or this CPU lacks it.
void use_isa(std::string_view name);

bool is_zen5_or_later();

inline const KernelSet& kernels() { return active_isa().kernels; }

}  // namespace act
