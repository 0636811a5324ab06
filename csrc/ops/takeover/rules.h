// Which of ATen's operators we take over.
#pragma once

#include <string>
#include <vector>

#include "ops/takeover/interception.h"

namespace act {

// A rule, and the overloads of ATen's that follow it.
struct Taken {
  Rule rule;
  std::span<const char* const> aten_names;
  std::span<const AtenOverload& (*const)(const Rule&, torch::Library&)> installers;
};

// In taken.cpp, which is written from the catalog.
std::span<const Taken> all_taken();

// Hooks all that the switches need and that has no hook yet. Calls must not overlap.
void install_hooks();
const std::vector<const AtenOverload*>& hooked_overloads();

// Such as "aten::silu_", whether hooked or not. Products are not among them.
std::vector<std::string> aten_names();

}  // namespace act
