#include "ops/takeover/dispatch_table.h"

#include <algorithm>

#include "ops/dispatch/private_member.h"

namespace act {

struct DefinitionOfHandle {  // NOLINT(misc-use-internal-linkage): its friend must be the one that Expose defines
  friend auto member(DefinitionOfHandle /*tag*/);
};
template struct Expose<DefinitionOfHandle, &c10::OperatorHandle::operatorDef_>;

const c10::KernelFunction& kernel_for(const c10::OperatorHandle& handle, c10::DispatchKeySet keys) {
  return (handle.*member(DefinitionOfHandle()))->op.lookup(keys);
}

TableEntry::TableEntry(const c10::OperatorHandle& handle, c10::DispatchKey key)
    : kernel_(kernel_for(handle, c10::DispatchKeySet(key))), handle_(handle), key_(key) {}

bool TableEntry::look_again(std::uint64_t mark) const {
  if (mark == foreign_mark_) {
    return false;
  }
  const bool is_foreign = foreign_origin().has_value();
  // Unless it has changed meanwhile.
  if (mark == mark_of(kernel_)) {
    (is_foreign ? foreign_mark_ : stock_mark_) = mark;
  }
  return !is_foreign;
}

// From a line such as "CPU: registered at /pytorch/build/aten/src/ATen/RegisterCPU_0.cpp:1309 [kernel]".
std::optional<std::string> TableEntry::foreign_origin() const {
  const std::string table = c10::str('\n', handle_.dumpComputedTable());
  const std::string label = c10::str("\n", key_, ": ");
  const std::size_t line = table.find(label);
  if (line == std::string::npos) {
    return std::nullopt;
  }
  const std::size_t start = line + label.size();
  const std::string origin = table.substr(start, table.rfind(" [", table.find('\n', start)) - start);
  constexpr std::array kKnown = {"/src/ATen/Register", "/autograd/generated/VariableType", "FallbackKernel.cpp",
                                 kOurOrigin};
  const bool is_known = std::any_of(kKnown.begin(), kKnown.end(),
                                    [&](const char* part) { return origin.find(part) != std::string::npos; });
  return is_known ? std::nullopt : std::optional(origin);
}

}  // namespace act
