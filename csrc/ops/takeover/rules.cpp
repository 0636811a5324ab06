#include "ops/takeover/rules.h"

#include <algorithm>

namespace act {
namespace {

std::vector<const AtenOverload*>& hooked() {
  static auto& all = *new std::vector<const AtenOverload*>();
  return all;
}

}  // namespace

void install_hooks() {
  static auto& library = *new torch::Library(torch::Library::IMPL, "aten", std::nullopt, kOurOrigin, 0);
  for (const Taken& entry : all_taken()) {
    if (entry.rule.takeover() == Takeover::kNone) {
      continue;
    }
    for (const auto install : entry.installers) {
      if (const AtenOverload* overload = &install(entry.rule, library); std::ranges::count(hooked(), overload) == 0) {
        hooked().push_back(overload);
      }
    }
  }
}

const std::vector<const AtenOverload*>& hooked_overloads() { return hooked(); }

std::vector<std::string> aten_names() {
  std::vector<std::string> names;
  for (const Taken& entry : all_taken()) {
    if (entry.rule.scope != Rule::kProducts) {
      names.insert(names.end(), entry.aten_names.begin(), entry.aten_names.end());
    }
  }
  return names;
}

}  // namespace act
