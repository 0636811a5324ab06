#pragma once

namespace act::test {

// The loop of an activation and its neighbours, on the active instruction set.
void check_programs();

}  // namespace act::test
