#pragma once

#include "ops/ledger/thread_mark.h"

namespace act {

// Calls of ATen are not taken over. They are our own fallback, or parts of a call that was left to stock.
using StockOnly = ThreadMark<struct StockOnlyTag>;

}  // namespace act
