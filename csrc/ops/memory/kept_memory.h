// A fresh page costs more in its fault than any kernel does in arithmetic. So under `enable`, torch's tensors
// come from a pool that keeps freed pages.
#pragma once

#include <cstddef>

namespace act {

// Sets the most that may be idle. 0 gives all of it back, and torch its own allocator once the pool's last tensor is
// freed.
void keep_memory(std::size_t budget);
void empty_kept_memory();
// Whether the pool would keep a tensor of this size.
bool would_keep(std::size_t bytes);

// False if the program has given torch another allocator, or has asked it to fill or place new memory.
bool can_allocate_for_torch();

}  // namespace act
