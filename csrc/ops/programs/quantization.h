// The arguments of the `quantized` overloads, and the encodings that follow from them.
#pragma once

#include <optional>

#include "kernels/programs/graph.h"
#include "ops/dispatch/operator.h"

namespace act {

struct Quantization {
  static constexpr const char* kSchema =
      ", float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None"
      ", int? output_min=None, int? output_max=None, ScalarType? output_dtype=None";

  std::optional<double> input_scale;
  std::optional<std::int64_t> input_zero_point;
  std::optional<double> output_scale;
  std::optional<std::int64_t> output_zero_point;
  std::optional<std::int64_t> output_min;
  std::optional<std::int64_t> output_max;
  std::optional<at::ScalarType> output_dtype;

  // Nothing, if `input` is no quantized tensor and none of the arguments (if there are any) is given.
  static std::optional<Quantization> parse(const at::Tensor& input, Arguments arguments);

  // `range` is that of the last function applied.
  Encoding output_encoding(at::ScalarType dtype, const Encoding& input, OutputRange range, Label label) const;
};

// How to read a tensor. Its arguments are called NAME_scale and NAME_zero_point in messages.
Encoding input_encoding(const at::Tensor& tensor, std::optional<double> scale, std::optional<std::int64_t> zero_point,
                        std::string_view name, Label label);

// To and from float64, in stock operators.
at::Tensor decode(const at::Tensor& tensor, const Encoding& encoding);
at::Tensor encode(const at::Tensor& values, const Encoding& encoding);

}  // namespace act
