// The functions that the catalog names for Rule::translate.
#pragma once

#include "ops/takeover/rule.h"

namespace act::translate {

bool as_given(Arguments aten, Translation& call);
bool hardtanh(Arguments aten, Translation& call);
bool shrink(Arguments aten, Translation& call);
bool elu(Arguments aten, Translation& call);
bool elu_backward(Arguments aten, Translation& call);
bool leaky_relu_backward(Arguments aten, Translation& call);
bool threshold_backward(Arguments aten, Translation& call);
bool from_output(Arguments aten, Translation& call);
bool prelu(Arguments aten, Translation& call);
bool softmax(Arguments aten, Translation& call);
bool rms_norm(Arguments aten, Translation& call);
bool layer_norm(Arguments aten, Translation& call);
bool instance_norm(Arguments aten, Translation& call);
bool batch_norm(Arguments aten, Translation& call);
bool mm(Arguments aten, Translation& call);
bool addmm(Arguments aten, Translation& call);
bool conv2d(Arguments aten, Translation& call);

}  // namespace act::translate
