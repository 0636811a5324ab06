// torch_act.enable() for C++ programs. docs/serving.md says what each part does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace torch_act {

struct Settings {
  bool kernels = true;      // PyTorch's own CPU activations run our kernels
  bool keep_memory = true;  // freed tensor memory stays in the process for the next call
  bool training = false;    // the kernels also serve calls with grad, and their backward passes
  std::int64_t max_kept_bytes = std::int64_t{512} << 20;
  // Whether oneDNN runs float32 matrix products. By default it does with `kernels`, on the CPUs where that wins.
  std::optional<bool> matmul = std::nullopt;
};

// For the whole process, in the place of any earlier settings. Other threads may be computing.
void enable(Settings settings = {});
void disable();
bool is_enabled();

// Gives kept memory back to the system, and leaves the settings as they are.
void empty_cache();

struct Stats {
  using Counts = std::map<std::string, std::uint64_t>;

  Settings settings;
  std::size_t kept_bytes = 0;
  std::size_t most_kept_bytes = 0;          // since the process started
  Counts taken = {};                        // by function
  std::map<std::string, Counts> left = {};  // by function, and then by reason
};

// The calls of this process, since it started or since the last reset.
Stats stats(bool reset = false);

}  // namespace torch_act
