// All that is asked of Linux and glibc, beyond POSIX. On another system the answers are no, and the requests do
// nothing.
#pragma once

#include <cstddef>

namespace act {

// The length of this thread's SVE registers, or 0 without SVE.
int sve_bytes();
bool system_has_sve2();

bool malloc_is_glibcs();

// Only advice: where the system declines, small pages serve as well.
void advise_huge_pages(void* data, std::size_t bytes);

}  // namespace act
