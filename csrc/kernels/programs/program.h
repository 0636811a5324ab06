#pragma once

#include "kernels/programs/memo.h"
#include "kernels/programs/parser.h"
#include "kernels/programs/plan.h"

namespace act {

// A graph, and what has been worked out from it so far.
struct Program : Parsed {
  Program(Parsed parsed, std::string_view text) : Parsed(std::move(parsed)), text(text) {}

  std::string text;
  Memo<Plan> plans;
  Memo<Program> gradients;
};

}  // namespace act
