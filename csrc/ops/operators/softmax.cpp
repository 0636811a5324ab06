// Softmax and its relatives, on floats and on codes.
#include <ATen/ops/log_softmax.h>
#include <ATen/ops/softmax.h>

#include "kernels/runtime/isa.h"
#include "ops/dispatch/output.h"
#include "ops/programs/quantization.h"
#include "ops/programs/quantized_tensor.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/rows.h"

namespace act {
namespace {

using Dtype = std::optional<at::ScalarType>;

struct Variant {
  const char* name;
  at::Tensor (*stock)(const at::Tensor&, std::int64_t, Dtype);
};

constexpr Variant kVariants[] = {
    {"softmax", [](const at::Tensor& x, std::int64_t dim, Dtype dtype) { return at::softmax(x, dim, dtype); }},
    {"log_softmax", [](const at::Tensor& x, std::int64_t dim, Dtype dtype) { return at::log_softmax(x, dim, dtype); }},
    {"softmin", [](const at::Tensor& x, std::int64_t dim, Dtype dtype) { return at::softmax(x.neg(), dim, dtype); }},
};

// A scalar counts as a row of one.
std::int64_t checked_dim(const at::Tensor& self, std::int64_t dim, Label label) {
  const std::int64_t rank = std::max<std::int64_t>(self.dim(), 1);
  TORCH_CHECK_INDEX(-rank <= dim && dim < rank, label, "dim must be in [", -rank, ", ", rank - 1, "], but is ", dim);
  return dim < 0 ? dim + rank : dim;
}

class SoftmaxTask final : public Task {
 public:
  SoftmaxTask(const Variant& variant, Arguments arguments, Label label)
      : variant_(variant),
        self_(arguments[0].toTensor()),
        dim_(checked_dim(self_, arguments[1].toInt(), label)),
        dtype_(arguments[2].toOptional<at::ScalarType>()) {}

  ResultType result_type() const override { return {c10::SymDimVector(self_.sym_sizes()), dtype(), self_.device()}; }
  at::Tensor stock() const override { return variant_.stock(self_, dim_, dtype_); }
  bool is_served() const override { return has_float_kernel(self_) && has_float_kernel(dtype()); }
  bool beats_stock() const override { return rows_beat_stock(self_, dim_); }

  at::Tensor allocate() const override { return allocate_like(self_, dtype(), Strides::kContiguous); }

  void run(const at::Tensor& out) const override {
    // `dtype` casts the input, and the output has room for that.
    const at::Tensor& in = dtype() == self_.scalar_type() ? self_ : out.copy_(self_);
    for_each_row(*row_kernel(variant_.name, float_type(dtype())), {}, out, in, dim_);
  }

 private:
  at::ScalarType dtype() const { return dtype_.value_or(self_.scalar_type()); }

  const Variant& variant_;
  const at::Tensor& self_;
  std::int64_t dim_;
  Dtype dtype_;
};

class QuantizedSoftmaxTask final : public Task {
 public:
  QuantizedSoftmaxTask(const at::Tensor& self, std::int64_t dim, const Quantization& quantization, Label label)
      : self_(self),
        dim_(checked_dim(self, dim, label)),
        dtype_(quantization.output_dtype.value_or(self.scalar_type())),
        input_(input_encoding(self, quantization.input_scale, quantization.input_zero_point, "input", label)),
        output_(quantization.output_encoding(dtype_, input_, OutputRange::kZeroToOne, label)),
        label_(label) {}

  ResultType result_type() const override { return {c10::SymDimVector(self_.sym_sizes()), dtype_, self_.device()}; }

  at::Tensor stock() const override {
    return finish(encode(at::softmax(decode(self_, input_), dim_), output_).to(quantized_tensor::code_dtype(dtype_)));
  }

  bool is_served() const override {
    const auto suits = [](const Encoding& encoding) {
      return size_of(encoding.type) == 1 && encoding.scale > 1 / kWidestScale && encoding.scale < kWidestScale;
    };
    return is_dense_on_cpu(self_) && suits(input_) && suits(output_);
  }

  at::Tensor allocate() const override {
    return finish(allocate_like(self_, quantized_tensor::code_dtype(dtype_), Strides::kContiguous));
  }

  void run(const at::Tensor& out) const override {
    if (out.is_quantized()) {
      quantized_tensor::write_parameters(out, output_, label_);
    }
    const RowParams params = {.input_scale = static_cast<float>(input_.scale), .quantizer = output_.quantizer()};
    for_each_row(kernels().rows->softmax_of_codes[input_.type - kUInt8], params, out, self_, dim_);
  }

 private:
  // The kernel's arithmetic is float32.
  static constexpr double kWidestScale = 1e30;

  at::Tensor finish(const at::Tensor& codes) const {
    return at::isQIntType(dtype_) ? quantized_tensor::wrap(codes, dtype_, output_) : codes;
  }

  const at::Tensor& self_;
  std::int64_t dim_;
  at::ScalarType dtype_;
  Encoding input_;
  Encoding output_;
  Label label_;
};

std::unique_ptr<Task> bind_quantized(Arguments arguments, Label label) {
  const at::Tensor& self = arguments[0].toTensor();
  const Quantization quantization = Quantization::parse(self, arguments.slice(2)).value_or(Quantization{});
  return std::make_unique<QuantizedSoftmaxTask>(self, arguments[1].toInt(), quantization, label);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  const std::string parameters = "Tensor self, int dim";
  for (const Variant& variant : kVariants) {
    const auto bind = [&variant](Arguments arguments, Label label) -> std::unique_ptr<Task> {
      const at::Tensor& self = arguments[0].toTensor();
      if (self.is_quantized() && std::string_view(variant.name) == "softmax") {
        Quantization quantization;
        quantization.output_dtype = arguments[2].toOptional<at::ScalarType>();
        return std::make_unique<QuantizedSoftmaxTask>(self, arguments[1].toInt(), quantization, label);
      }
      return std::make_unique<SoftmaxTask>(variant, arguments, label);
    };
    define(library, {variant.name, parameters + ", ScalarType? dtype=None", bind});
  }
  define(library, {"softmax", parameters + Quantization::kSchema, bind_quantized, "quantized"});
}

}  // namespace act
