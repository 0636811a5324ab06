// Where the results of our own operators get their memory.
#pragma once

#include <c10/core/Allocator.h>

namespace act {

// A small result comes straight from malloc. A large one gets huge pages, unless TORCH_ACT_HUGE_PAGES is 0 or
// its memory will be kept. Both are only for glibc's malloc, and torch's allocator as it comes.
c10::Allocator* allocator_for(std::size_t bytes);

// Throws if the variable is neither 0 nor 1.
bool huge_pages_are_wanted();

}  // namespace act
