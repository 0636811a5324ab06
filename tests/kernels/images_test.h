#pragma once

namespace act::test {

// On the active instruction set.
void check_images();

}  // namespace act::test
