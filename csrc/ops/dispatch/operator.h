// An operator is described once, as below. define() derives from that its three overloads and
// their behaviour under every dispatch key.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <torch/library.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ops/ledger/ledger.h"

namespace act {

// The arguments of a call in schema order, `self` first and without `out`.
using Arguments = c10::ArrayRef<c10::IValue>;

// Starts every error message, as in "act::silu: ".
using Label = std::string_view;

// The shape, dtype and device of a result.
struct ResultType {
  c10::SymDimVector sizes;
  at::ScalarType dtype;
  at::Device device;

  static ResultType of(const at::Tensor& tensor) {
    return {c10::SymDimVector(tensor.sym_sizes()), tensor.scalar_type(), tensor.device()};
  }
};

class Derivative;

// The work of one call, whose arguments have been checked. It may refer to them.
class Task {
 public:
  virtual ~Task() = default;

  virtual ResultType result_type() const = 0;
  // The same computation in stock operators, for gradients and for what no kernel serves.
  virtual at::Tensor stock() const = 0;
  // Whether run() can take these tensors, or could if they were on the CPU instead of meta.
  virtual bool is_served() const = 0;
  // Whether run() is also the faster, so that it may take a call of ATen's own operator.
  virtual bool beats_stock() const { return true; }
  // An uninitialized result, with the strides that stock() would give it.
  virtual at::Tensor allocate() const = 0;
  // `out` has the result's type, and overlaps no input unless it is that input.
  virtual void run(const at::Tensor& out) const = 0;
  // A new tensor, with the values of run() and the strides of allocate().
  virtual at::Tensor result() const {
    at::Tensor out = allocate();
    run(out);
    return out;
  }
  // Null if gradients are left to stock().
  virtual std::shared_ptr<const Derivative> derivative(bool /*in_place*/) const { return nullptr; }
  // For messages.
  virtual std::string name_of(const at::Tensor& /*input*/) const { return "an input"; }
};

struct Operator {
  std::string name;
  std::string parameters;  // the schema's argument list, from "Tensor self" on
  // Throws on arguments that are bad for any dtype and device.
  std::function<std::unique_ptr<Task>(Arguments, Label)> bind;
  std::string overload = {};
  // Whether each result depends on one element of `self` alone. Such an operator gets its vmap rule
  // from Python, since torch's wheels lack a header that the C++ interface needs.
  bool is_unary = false;
  // If not, there is no in-place form.
  bool keeps_shape = true;
  // If not, its float kernels are for float32, float16 and bfloat16.
  bool serves_float64 = false;
  // define() fills these in.
  Counter counter = 0;
  Counter backward_counter = 0;

  // Its caller counts a call of it, under the name that the user knows.
  bool is_private() const { return name.starts_with('_'); }
};

enum class Form : std::uint8_t { kFunctional, kInPlace, kOut };

// Defines NAME, NAME_ and NAME.out; or NAME.OVERLOAD, NAME_.OVERLOAD and NAME.OVERLOAD_out.
void define(torch::Library& library, Operator op);

// One that has been defined without an overload's name.
const Operator& operator_named(std::string_view name);

// Whether autograd follows the tensor at present, in either mode.
bool is_tracked(const at::Tensor& tensor);

}  // namespace act
