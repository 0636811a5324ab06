// Which float32 matrix products go to the oneDNN inside torch. That depends on the CPU and the arguments alone.
//
// Note [A kernel for each shape]
// oneDNN compiles a kernel for each shape that it meets, which takes about a millisecond, and keeps about a megabyte.
// A service's lengths never repeat. So a length is cut into parts of a few sizes, and only the widths that models
// have, which are round numbers, are passed on as they are.
#pragma once

#include <ATen/core/TensorBase.h>

#include <optional>

#include "ops/ledger/ledger.h"

namespace act {

// Whether PyTorch's BLAS uses half of this core's width.
bool blas_is_narrow();

// oneDNN adds its terms one after another, so its error grows with their number. A sum that is longer than this is cut
// into parts, which costs a copy of both sides.
inline constexpr std::int64_t kLongestSum = 768;
inline constexpr std::int64_t kTermsInPart = 512;

// Of multiplications. With fewer, the call's overhead would show.
inline constexpr std::int64_t kLeastWork = 1 << 21;

bool is_round(std::int64_t width);

// (rows, terms) times (terms, columns).
struct ProductShape {
  std::int64_t rows;
  std::int64_t terms;
  std::int64_t columns;
  bool right_is_by_rows;  // or else by columns, as `linear` has its weight
  bool right_is_dense = true;

  bool wins() const;
};

// From the dtype, the build of torch and the user's settings.
std::optional<Outcome> objection_to_onednn(const at::TensorBase& input);
std::optional<Outcome> objection_to_product(const at::TensorBase& left, const at::TensorBase& right);

}  // namespace act
