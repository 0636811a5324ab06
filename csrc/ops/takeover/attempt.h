// Runs a call of ATen's on our operator, if that is sure to answer as stock would and no slower.
#pragma once

#include "ops/takeover/rule.h"

namespace act {

struct AtenCall {
  const Rule& rule;
  Form form;
  Arguments arguments;
  bool is_above_autograd;
};

// Unless the call is taken, nothing has been written. `counted` may be changed to a function that fits it better.
Outcome attempt(const AtenCall& call, at::Tensor& result, const Operator*& counted);

}  // namespace act
