#include "ops/products/route.h"

#include <ATen/Context.h>
#include <torch/csrc/api/include/torch/version.h>

#include <bit>
#include <cstdlib>

#include "kernels/runtime/isa.h"

namespace act {
namespace {

bool allows_lower_precision() {
  // oneDNN reads these once, too.
  static const bool by_environment =
      std::getenv("ONEDNN_DEFAULT_FPMATH_MODE") != nullptr || std::getenv("DNNL_DEFAULT_FPMATH_MODE") != nullptr;
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 10
  const auto is_lower = [](const char* operation) {
    const std::string precision = at::globalContext().float32Precision("mkldnn", operation);
    return precision != "none" && precision != "ieee";
  };
  return by_environment || is_lower("matmul") || is_lower("conv");
#else
  const auto is_lower = [](at::Float32Op operation) {
    const at::Float32Precision precision = at::globalContext().float32Precision(at::Float32Backend::MKLDNN, operation);
    return precision != at::Float32Precision::NONE && precision != at::Float32Precision::IEEE;
  };
  return by_environment || is_lower(at::Float32Op::MATMUL) || is_lower(at::Float32Op::CONV);
#endif
}

}  // namespace

bool blas_is_narrow() { return at::hasMKL() && is_zen5_or_later(); }

// Eight in each octave.
bool is_round(std::int64_t width) {
  const auto bits = static_cast<std::uint64_t>(width);
  return width % 8 == 0 && (bits == 0 || bits >> std::countr_zero(bits) < 16);
}

// A call costs about as much as a dozen rows, and so does a copy of the right side.
bool ProductShape::wins() const {
  constexpr std::int64_t kLeastWidth = 32;
  constexpr std::int64_t kVocabulary = 4096;
  const bool copies_right = !right_is_dense || (right_is_by_rows ? !is_round(columns) : terms > kLongestSum);
  const bool has_one_length = is_round(columns) || is_round(rows) || columns >= kVocabulary;
  return rows >= (copies_right ? 32 : 8) && std::min(terms, columns) >= kLeastWidth &&
         is_round(terms > kLongestSum ? terms % kTermsInPart : terms) && has_one_length &&
         static_cast<double>(rows * terms) * static_cast<double>(columns) >= kLeastWork;
}

std::optional<Outcome> objection_to_onednn(const at::TensorBase& input) {
  if (input.scalar_type() != at::kFloat) {
    return Outcome::kOtherDtype;
  }
  if (!at::hasMKLDNN()) {
    return Outcome::kNoOneDnn;
  }
  if (!at::globalContext().userEnabledMkldnn()) {
    return Outcome::kOneDnnIsOff;
  }
  return allows_lower_precision() ? std::optional(Outcome::kOtherPrecision) : std::nullopt;
}

std::optional<Outcome> objection_to_product(const at::TensorBase& left, const at::TensorBase& right) {
  if (left.dim() != 2 || right.dim() != 2) {
    return Outcome::kUnusualArguments;
  }
  const ProductShape shape = {left.size(0), left.size(1), right.size(1), right.stride(1) == 1,
                              right.is_non_overlapping_and_dense()};
  // BLAS reads a transposed left side where it lies, and oneDNN would copy it.
  const bool wins = left.stride(1) == 1 && (right.stride(0) == 1 || right.stride(1) == 1) && shape.wins();
  return wins ? objection_to_onednn(left) : Outcome::kNoFaster;
}

}  // namespace act
