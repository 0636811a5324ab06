#include "ops/programs/run.h"

#include <ATen/ExpandUtils.h>

#include <algorithm>

#include "kernels/programs/exact.h"
#include "ops/dispatch/output.h"
#include "ops/tensors/dtype.h"
#include "ops/tensors/layout.h"
#include "ops/tensors/parallel.h"
#include "ops/tensors/traversal.h"

namespace act {
namespace {

// A ShapeId holds a shape's number in its low bits, and above them along how many dimensions it varies.
constexpr unsigned kNumberBits = 11;
constexpr unsigned kNumberMask = (1 << kNumberBits) - 1;

// In the order of a tensor to which it broadcasts.
Geometry dense_like(const at::TensorBase& model, const at::DimVector& sizes) {
  if (model.is_contiguous()) {
    return Geometry::contiguous(sizes);
  }
  at::DimVector strides(sizes.size());
  for (std::int64_t back = -1; back >= -std::ssize(sizes); --back) {
    const auto order = [&](std::int64_t dim) { return std::pair(-dim <= model.dim() ? model.stride(dim) : 0, -dim); };
    std::int64_t& stride = strides.end()[back] = 1;
    for (std::int64_t other = -1; other >= -std::ssize(sizes); --other) {
      stride *= order(other) < order(back) ? sizes.end()[other] : 1;
    }
  }
  return {sizes, strides};
}

class PlanRun {
 public:
  PlanRun(const Plan& plan, const Binding& binding, const Shapes& shapes, TensorRefs tensors, Evaluator evaluator)
      : plan_(plan),
        binding_(binding),
        shapes_(shapes),
        given_(tensors),
        evaluator_(evaluator),
        temporaries_(plan.temporaries.size()) {}

  void run(const Pass& pass) {
    const std::size_t outputs = pass.graph.results.size();
    c10::SmallVector<const at::TensorBase*, 8> operands;
    c10::SmallVector<Encoding, 8> encodings;
    for (const std::size_t tensor : pass.tensors) {
      operands.push_back(tensor < given_.size() ? given_[tensor] : &temporaries_[tensor - given_.size()]);
      encodings.push_back(tensor < given_.size() ? binding_.encodings[tensor] : Encoding{held_type()});
    }
    const Binding own = {pass.graph, binding_.numbers, {encodings.data(), encodings.size()}, binding_.precision};
    // The totals of every thread would outweigh the terms of a short sum. Those are written out, and ATen sums them.
    const bool writes_terms = allocate_results(pass, operands);
    Traversal traversal = {
        .operands = operands, .cost = Cost::kHeavy, .outputs = outputs, .sums = writes_terms ? 0 : pass.sums};
    if (evaluator_ == Evaluator::kExact) {
      for_each_block(traversal, [&](const Block& block) { evaluate_exactly(own, block); });
    } else {
      const VectorEvaluator on_vectors(own, pass.schedule);
      traversal.cost = on_vectors.cost();
      traversal.repeatable = held_dtype();
      for_each_block(traversal, on_vectors);
    }
    for (std::size_t k = outputs - pass.sums; writes_terms && k < outputs; ++k) {
      at::Tensor& terms = temporaries_[pass.tensors[k] - given_.size()];
      // The nodes of a pass may differ in their leading ones.
      const at::DimVector sizes = sizes_of(pass.tensors[k]);
      terms = terms.sum_to_size(
          c10::IntArrayRef(sizes).slice(sizes.size() - std::min<std::size_t>(sizes.size(), terms.dim())));
    }
  }

 private:
  Type held_type() const { return evaluator_ == Evaluator::kExact ? kFloat64 : binding_.precision; }
  at::ScalarType held_dtype() const { return held_type() == kFloat64 ? at::kDouble : at::kFloat; }
  at::DimVector sizes_of(std::size_t temporary) const {
    return shapes_.sizes_of(plan_.temporaries[temporary - given_.size()]);
  }

  // Those that are temporaries. True if sums get room for their terms.
  bool allocate_results(const Pass& pass, c10::ArrayRef<const at::TensorBase*> operands) {
    const std::size_t outputs = pass.graph.results.size();
    // They get the traversal's order of dimensions, on which totals rely.
    c10::SmallVector<const at::TensorBase*, 8> existing;
    std::ranges::copy_if(operands, std::back_inserter(existing), &at::TensorBase::defined);
    const at::TensorBase* model = existing.empty() ? nullptr : &model_among(existing);
    const auto is_short = [&](std::size_t sum) {
      return 4 * c10::multiply_integers(sizes_of(sum)) * threads_for(model->numel(), 1) > model->numel();
    };
    // A traversal takes its shape from an operand, and in an outer product none has it.
    const auto has_no_model = [&] {
      return model->numel() == 0 || model->numel() != c10::multiply_integers(shapes_.sizes_of(pass.shape_of));
    };
    const std::span sums = std::span(pass.tensors).subspan(outputs - pass.sums, pass.sums);
    const bool writes_terms = !sums.empty() && (has_no_model() || std::ranges::any_of(sums, is_short));
    for (std::size_t k = 0; k < outputs; ++k) {
      const std::size_t tensor = pass.tensors[k];
      if (tensor >= given_.size()) {
        const at::DimVector sizes =
            writes_terms && k + pass.sums >= outputs ? shapes_.sizes_of(pass.shape_of) : sizes_of(tensor);
        temporaries_[tensor - given_.size()] =
            allocate_as(model != nullptr ? dense_like(*model, sizes) : Geometry(), held_dtype());
      }
    }
    return writes_terms;
  }

  const Plan& plan_;
  const Binding& binding_;
  const Shapes& shapes_;
  TensorRefs given_;
  Evaluator evaluator_;
  c10::SmallVector<at::Tensor, 4> temporaries_;
};

}  // namespace

Shapes::Shapes(const Graph& graph, TensorRefs tensors) : distinct_(1) {
  for (const Node& node : graph.nodes) {
    ShapeId id = node.kind == Node::kTensor ? id_of(tensors[node.index]->sizes()) : 0;
    std::size_t rank = node.kind == Node::kTensor ? tensors[node.index]->dim() : 0;
    for (const NodeId source : node.sources().subspan(node.kind == Node::kSum ? 1 : 0)) {
      const ShapeId other = ids_[source];
      const bool is_known = id == other || id == 0 || other == 0;
      id = is_known ? std::max(id, other)
                    : id_of(at::infer_size_dimvector(distinct_[id & kNumberMask], distinct_[other & kNumberMask]));
      rank = std::max(rank, ranks_[source]);
    }
    const NodeId first = node.all_sources[0];
    TORCH_CHECK(!node.is_in_place || (id == ids_[first] && rank == ranks_[first]),
                "a step in place would change its shape");
    TORCH_CHECK(node.kind != Node::kSum ||
                    at::is_expandable_to(distinct_[id & kNumberMask], distinct_[ids_[first] & kNumberMask]),
                "a sum cannot have that shape");
    ids_.push_back(id);
    ranks_.push_back(rank);
  }
}

ShapeId Shapes::id_of(c10::IntArrayRef sizes) {
  const auto varies = [](std::int64_t size) { return size != 1; };
  sizes = sizes.slice(std::ranges::find_if(sizes, varies) - sizes.begin());
  const auto number = static_cast<std::size_t>(
      std::ranges::find_if(distinct_, [&](const at::DimVector& each) { return sizes.equals(each); }) -
      distinct_.begin());
  if (number == distinct_.size()) {
    distinct_.emplace_back(sizes);
  }
  const auto varying = static_cast<std::size_t>(std::ranges::count_if(sizes, varies));
  TORCH_CHECK(number <= kNumberMask && varying < 32, "there are too many shapes or dimensions");
  return static_cast<ShapeId>(varying << kNumberBits | number);
}

at::DimVector Shapes::sizes_of(NodeId node) const {
  const at::DimVector& last = distinct_[ids_[node] & kNumberMask];
  at::DimVector sizes(ranks_[node] - last.size(), 1);
  sizes.append(last);
  return sizes;
}

Encoding plain_encoding(at::ScalarType dtype) {
  return dtype == at::kBool ? Encoding{kUInt8, 1, 0, {0, 1}} : Encoding{elementwise_type(dtype)};
}

void run(const Program& program, const Binding& binding, const Shapes& shapes, TensorRefs tensors,
         Evaluator evaluator) {
  c10::SmallVector<char16_t, 128> key = {binding.precision};
  key.append(shapes.ids().begin(), shapes.ids().end());
  std::ranges::transform(binding.encodings, std::back_inserter(key), &Encoding::type);
  std::unique_ptr<const Plan> spare;
  const Plan& plan = program.plans.get({key.data(), key.size()}, spare,
                                       [&] { return std::make_unique<Plan>(plan_for(binding, shapes.ids())); });
  PlanRun passes(plan, binding, shapes, tensors, evaluator);
  for (const Pass& pass : plan.passes) {
    passes.run(pass);
  }
}

void run_on_floats(const Program& program, std::span<const double> numbers, TensorRefs tensors, Type precision,
                   const Shapes* shapes) {
  c10::SmallVector<Encoding, 8> encodings;
  for (const at::Tensor* tensor : tensors) {
    encodings.push_back(plain_encoding(tensor->scalar_type()));
  }
  const Binding binding = {program.graph, numbers, {encodings.data(), encodings.size()}, precision};
  shapes != nullptr
      ? run(program, binding, *shapes, tensors)
      : run(program, binding, Shapes(program.graph, tensors.slice(program.graph.results.size())), tensors);
}

}  // namespace act
