// The operator behind torch_act.elementwise. It is private, and never reaches a saved graph.
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/memory/results.h"
#include "ops/programs/parser.h"
#include "ops/programs/vector_run.h"
#include "ops/stock/stock.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/geometry.h"

namespace act {
namespace {

// Which of the result's dimensions a value varies along, as bits from the last dimension on.
struct Extent {
  std::uint64_t dimensions = 0;
  std::size_t rank = 0;

  static Extent of(c10::IntArrayRef sizes) {
    Extent extent{0, sizes.size()};
    for (const std::int64_t size : sizes) {
      extent.dimensions = (extent.dimensions << 1) | (size != 1 ? 1 : 0);
    }
    return extent;
  }

  Extent operator|(Extent other) const { return {dimensions | other.dimensions, std::max(rank, other.rank)}; }
  bool operator==(const Extent&) const = default;
};

class FormulaTask final : public Task {
 public:
  FormulaTask(Arguments arguments, Label label) : dtype_(arguments[4].toScalarType()) {
    tensors_.push_back(&arguments[0].toTensor());
    for (const c10::IValue& operand : arguments[2].toListRef()) {
      tensors_.push_back(&operand.toTensor());
    }
    steps_ = parse_formula(arguments[1].toStringRef(), tensors_.size(), arguments[3].toListRef(), label);
    for (const at::Tensor* tensor : tensors_) {
      sizes_ = at::infer_size_dimvector(sizes_, tensor->sizes());
    }
    TORCH_CHECK(sizes_.size() <= 64, label, "it takes at most 64 dimensions");
    const bool has_float16 = std::ranges::count(tensors_, at::kHalf, &at::Tensor::scalar_type) > 0;
    const auto fits_float16 = [](double value) { return std::abs(value) <= 65504 || std::isinf(value); };
    for (const Step& step : steps_) {
      Extent all;
      for (const Source source : step.sources) {
        all = all | extent_of(source);
      }
      TORCH_CHECK(!step.is_in_place || all == extent_of(step.sources[0]), label,
                  "a step in place would change its shape");
      extents_.push_back(all);
      TORCH_CHECK(step.function == nullptr || !has_float16 || std::ranges::all_of(step.arguments, fits_float16), label,
                  "stock may refuse a parameter that float16 cannot hold");
    }
    TORCH_CHECK(extents_.back() == Extent::of(sizes_), label, "the last step must depend on every tensor");
  }

  ResultType result_type() const override {
    return {c10::SymDimVector(c10::fromIntArrayRefKnownNonNegative(sizes_)), dtype_, at::kCPU};
  }

  at::Tensor stock() const override {
    TORCH_CHECK(false, "act::_formula: run the function as written on these tensors");
  }

  bool is_served() const override {
    const auto suits = [](const at::Tensor* tensor) {
      return tensor->is_cpu() && is_dense_on_cpu(*tensor) &&
             (has_float_kernel(*tensor) || tensor->scalar_type() == at::kBool);
    };
    return has_float_kernel(dtype_) && std::ranges::all_of(tensors_, suits);
  }

  at::Tensor allocate() const override { return allocate_as({sizes_, stock_strides()}, dtype_); }

  void run(const at::Tensor& out) const override { compute(steps_.size() - 1, out); }

 private:
  Extent extent_of(Source source) const {
    if (source.kind == Source::kStream) {
      return Extent::of(tensors_[source.index - 1]->sizes());
    }
    return source.kind == Source::kStep ? extents_[source.index] : Extent();
  }

  static Geometry geometry_after(const Step& step, c10::SmallVector<const Geometry*, 3>& operands) {
    if (step.kind == Step::kWhere) {
      std::swap(operands[0], operands[1]);
    }
    if (step.function != nullptr && stock_of(*step.function).strides == Strides::kContiguous && !step.is_in_place) {
      return Geometry::contiguous(operands[0]->sizes);
    }
    const bool is_copy = step.kind == Step::kRound ||
                         (step.function != nullptr && step.function->traits.name == std::string_view("identity"));
    if (step.is_in_place) {
      return *operands[0];
    }
    return is_copy ? operands[0]->copied() : Geometry::of_result(operands);
  }

  // Follows the layout from step to step.
  at::DimVector stock_strides() const {
    if (std::ranges::all_of(tensors_, [](const at::Tensor* tensor) { return has_plain_strides(*tensor); })) {
      return Geometry::contiguous(sizes_).strides;
    }
    std::vector<Geometry> values(1);  // a number, the tensors, and then the steps' results
    values.reserve(1 + tensors_.size() + steps_.size());
    std::vector<Geometry> copies;
    copies.reserve(tensors_.size());
    for (const at::Tensor* tensor : tensors_) {
      values.push_back(Geometry::of(*tensor));
      copies.push_back(values.back().copied());
    }
    for (const Step& step : steps_) {
      c10::SmallVector<const Geometry*, 3> operands;
      for (const auto [kind, index, is_converted] : step.sources) {
        if (is_converted) {
          operands.push_back(&copies[index - 1]);
        } else if (kind != Source::kNone) {
          operands.push_back(
              &values[kind == Source::kNumber ? 0 : index + (kind == Source::kStep ? 1 + tensors_.size() : 0)]);
        }
      }
      values.push_back(geometry_after(step, operands));
    }
    return values.back().strides;
  }

  // Runs the steps that lead to `last`. Any of them that varies along fewer dimensions is computed first, at its size.
  void compute(std::size_t last, const at::TensorBase& out) const {
    std::array<bool, kMostSteps> is_needed = {};
    is_needed[last] = true;
    const auto is_smaller = [&](std::size_t step) { return extents_[step].dimensions != extents_[last].dimensions; };
    for (std::size_t step = last + 1; step-- > 0;) {
      for (const Source source : steps_[step].sources) {
        if (is_needed[step] && !is_smaller(step) && source.kind == Source::kStep) {
          is_needed[source.index] = true;
        }
      }
    }
    Steps steps;
    c10::SmallVector<const at::TensorBase*, 8> streams = {&out};
    const auto stream_for = [&](const at::TensorBase* tensor) {
      const auto index =
          static_cast<std::size_t>(std::find(streams.begin() + 1, streams.end(), tensor) - streams.begin());
      streams.resize(std::max(streams.size(), index + 1), tensor);
      return Source{Source::kStream, static_cast<std::uint8_t>(index)};
    };
    std::array<at::TensorBase, kMostSteps> smaller;
    std::array<Source, kMostSteps> renamed;
    for (std::size_t step = 0; step <= last; ++step) {
      if (is_needed[step] && is_smaller(step)) {
        smaller[step] = scratch_floats(sizes_of(extents_[step]));
        compute(step, smaller[step]);
        renamed[step] = stream_for(&smaller[step]);
      } else if (is_needed[step]) {
        renamed[step] = {Source::kStep, static_cast<std::uint8_t>(steps.size())};
        for (Source& source : steps.emplace_back(steps_[step]).sources) {
          if (source.kind == Source::kStep || source.kind == Source::kStream) {
            source = source.kind == Source::kStep ? renamed[source.index] : stream_for(tensors_[source.index - 1]);
          }
        }
      }
    }
    TORCH_CHECK(streams.size() <= kMostSteps, "act::_formula: it has too many operands");
    run_on_floats(steps, streams);
  }

  at::DimVector sizes_of(Extent extent) const {
    at::DimVector sizes(sizes_.end() - extent.rank, sizes_.end());
    for (std::size_t back = 0; back < extent.rank; ++back) {
      sizes.rbegin()[static_cast<std::ptrdiff_t>(back)] =
          (extent.dimensions >> back & 1) != 0 ? sizes_.rbegin()[static_cast<std::ptrdiff_t>(back)] : 1;
    }
    return sizes;
  }

  at::ScalarType dtype_;
  c10::SmallVector<const at::Tensor*, 4> tensors_;
  Steps steps_;
  at::DimVector sizes_;
  c10::SmallVector<Extent, 16> extents_;
};

}  // namespace

TORCH_LIBRARY_FRAGMENT(act, library) {
  define(library,
         {.name = "_formula",
          .parameters = "Tensor self, str program, Tensor[] operands, float[] numbers, ScalarType dtype",
          .bind = [](Arguments arguments, Label label) { return std::make_unique<FormulaTask>(arguments, label); },
          .keeps_shape = false});
}

}  // namespace act
