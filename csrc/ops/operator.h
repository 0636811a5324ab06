// An operator is described once, by the interface below. define() derives from that its three
// overloads and their behaviour under every dispatch key.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <torch/library.h>

#include <memory>
#include <string>
#include <utility>

namespace act {

// The arguments of a call in schema order, `self` first and without `out`.
using Arguments = c10::ArrayRef<c10::IValue>;

// The shape, dtype and device of a result.
struct ResultType {
  c10::SymDimVector sizes;
  at::ScalarType dtype;
  at::Device device;
};

class Operator {
 public:
  // `parameters` is the schema's argument list.
  Operator(std::string name, std::string parameters)
      : name_(std::move(name)), parameters_(std::move(parameters)), label_("act::" + name_ + ": ") {}
  virtual ~Operator() = default;

  const std::string& name() const { return name_; }
  const std::string& parameters() const { return parameters_; }
  // Starts every error message.
  const std::string& label() const { return label_; }

  // Throws on arguments that are bad for any dtype and device.
  virtual void check(Arguments arguments) const = 0;
  // The same computation in stock operators, for gradients and for what no kernel serves.
  virtual at::Tensor stock(Arguments arguments) const = 0;
  // Whether run() can take these tensors, or could if they were on the CPU instead of meta.
  virtual bool serves(Arguments arguments) const = 0;
  virtual ResultType result_type(Arguments arguments) const;
  // An uninitialized result, with the strides that stock() would give it.
  virtual at::Tensor allocate(Arguments arguments) const = 0;
  // `out` has the result's type, and overlaps no input unless it is that input.
  virtual void run(Arguments arguments, const at::Tensor& out) const = 0;
  // Whether each result depends on one element of `self` alone. Such an operator gets its vmap rule
  // from Python, since torch's wheels lack a header that the C++ interface needs.
  virtual bool is_unary() const { return false; }

 private:
  std::string name_;
  std::string parameters_;
  std::string label_;
};

// Defines NAME, NAME_ and NAME.out.
void define(torch::Library& library, std::shared_ptr<const Operator> op);

}  // namespace act
