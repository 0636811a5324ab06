// Runs a plan on one block.
#include <algorithm>

#include "kernels/programs/plan.h"
#include "kernels/runtime/fused.h"
#include "kernels/runtime/isa.h"

namespace act {
namespace {

std::byte* bytes(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

}  // namespace

class Plan::Pass {
 public:
  Pass(const Plan& plan, const Block& block, float* scratch)
      : plan_(plan), program_(plan.program_), block_(block), kernels_(kernels()), scratch_(scratch) {}

  void run() {
    is_buffered_ = true;
    decode_streams();
    const Type type = program_.output().type;
    const std::size_t count = program_.steps.size();
    for (std::size_t step = 0; step < count; ++step) {
      const Piece& piece = plan_.pieces_[step];
      prefetch_next(step * block_.columns / count, (step + 1) * block_.columns / count);
      if (piece.is_absorbed) {
        continue;
      }
      const bool can_store = type == kFloat32 || (is_float(type) && needs_fused_loop(piece));
      const bool is_final = step + 1 == count && can_store;
      const Part result = is_final ? stream(0) : floats(buffer(piece.buffer));
      if (!needs_fused_loop(piece)) {
        run_alone(piece, reinterpret_cast<float*>(result.data));
      } else {
        run_piece(piece, result);
      }
      if (is_final) {
        return;
      }
    }
    encode(count == 0 ? as_floats({Source::kStream, 1, 0}, 0) : buffer(plan_.pieces_[count - 1].buffer));
  }

  void run_one_loop() const {
    const Piece& piece = plan_.pieces_[program_.steps.size() - 1];
    const bool makes_codes = is_code(program_.output().type);
    run_piece(piece, makes_codes ? floats(scratch_) : stream(0));
    if (makes_codes) {
      encode(scratch_);
    }
  }

 private:
  void run_piece(const Piece& piece, const Part& result) const {
    FusedBlock fused{block_.rows, block_.columns, {}, block_.is_beyond_cache && !is_buffered_};
    std::ranges::transform(piece.inputs, fused.parts, [&](const Input& input) { return part_of(input); });
    fused.parts[kResult] = result;
    if (fused.parts[kX].form == Part::kInt32s) {
      const Encoding& sums = program_.encodings[piece.inputs[kX].index];
      fused.x_scale = static_cast<float>(sums.scale);
      fused.x_zero_point = static_cast<float>(sums.zero_point);
    }
    run_fused(piece.unary(), fused);
  }

  // A repeated stream must be float32.
  Part stream(std::size_t index) const {
    const auto& [data, row_stride, is_repeated] = block_.streams[index];
    return {data, row_stride, is_repeated ? Part::kNumber : form_of(program_.encodings[index].type)};
  }

  static bool needs_fused_loop(const Piece& piece) {
    return piece.has_several_steps || piece.last->kind == Step::kNormalize;
  }
  std::ptrdiff_t row_bytes(Type type) const { return static_cast<std::ptrdiff_t>(block_.columns * size_of(type)); }
  Part floats(const float* data) const { return {bytes(data), row_bytes(kFloat32), Part::kFloats}; }

  // Only the first and last pieces touch memory. So each step asks for its share of the block after this one.
  void prefetch_next(std::size_t first, std::size_t end) const {
    constexpr std::size_t kCacheLine = 64;
    for (std::size_t index = 0; index < program_.encodings.size() && block_.is_beyond_cache; ++index) {
      const std::size_t size = block_.streams[index].is_repeated ? 0 : size_of(program_.encodings[index].type);
      const std::byte* next = block_.streams[index].data + (block_.columns * size);
      for (std::size_t offset = first * size; offset < end * size; offset += kCacheLine) {
        __builtin_prefetch(next + offset);
      }
    }
  }

  float* buffer(std::size_t index) const { return scratch_ + (index * plan_.longest_block_); }

  Part part_of(const Input& input) const {
    switch (input.kind) {
      case Source::kNumber:
        return {bytes(&input.number), 0, Part::kNumber};
      case Source::kStep:
        return floats(buffer(plan_.pieces_[input.index].buffer));
      case Source::kStream:
        return is_buffered_ && is_code(program_.encodings[input.index].type)
                   ? floats(buffer(plan_.decoded_[input.index]))
                   : stream(input.index);
      default:
        return {};
    }
  }

  const float* as_floats(const Input& input, std::size_t spare) const {
    const Part part = part_of(input);
    if (part.form == Part::kFloats) {
      return reinterpret_cast<const float*>(part.data);
    }
    if (part.form == Part::kNumber) {
      std::fill_n(buffer(spare), block_.columns, *reinterpret_cast<const float*>(part.data));
    } else {
      run_flat(kernels_.floats[part.form - Part::kFloats]->widen, {}, block_.columns, buffer(spare), part.data);
    }
    return buffer(spare);
  }

  void decode_streams() const {
    for (std::size_t index = 1; index < program_.encodings.size(); ++index) {
      if (const auto& [type, scale, zero_point, range] = program_.encodings[index]; !is_float(type)) {
        run_flat(kernels_.steps->dequantize[type - kUInt8], {scale, static_cast<double>(zero_point)}, block_.columns,
                 buffer(plan_.decoded_[index]), block_.streams[index].data);
      }
    }
  }

  void encode(const float* values) const {
    const auto& [type, scale, zero_point, range] = program_.output();
    const Stream streams[] = {block_.streams[0], {bytes(values), row_bytes(kFloat32)}};
    const bool rows_adjoin = streams[0].row_stride == row_bytes(type);
    const Block block =
        rows_adjoin ? Block{1, block_.rows * block_.columns, streams} : Block{block_.rows, block_.columns, streams};
    if (is_float(type)) {
      kernels_.floats[type]->narrow(block, {});
    } else {
      kernels_.steps->quantize[size_of(type) / 2](block, {static_cast<float>(1 / scale), zero_point, range});
    }
  }

  // A single step runs on its own kernel, which has less overhead.
  void run_alone(const Piece& piece, float* result) const {
    const Step& step = *piece.last;
    const StepKernels& steps = *kernels_.steps;
    const bool commutes = piece.is_fused && step.sources[1].kind != Source::kNumber;  // a sum or a product
    const auto input = [&](std::size_t which) { return plan_.input_of(&step - program_.steps.data(), which); };
    const auto values = [&](std::size_t which) { return as_floats(input(which), which); };
    const auto run = [&](const auto& kernel, Params params, const auto*... inputs) {
      run_flat(kernel, params, block_.columns, result, inputs...);
    };
    switch (step.kind) {
      case Step::kFunction:
        run([&](const Block& block, Params) { evaluate(step.unary(), kFloat32, block); }, {}, values(0));
        break;
      case Step::kBinary:
        if (const std::size_t which = commutes && part_of(input(0)).form == Part::kNumber ? 0 : 1;
            part_of(input(which)).form == Part::kNumber) {
          const Input other = input(which);
          const float number = *reinterpret_cast<const float*>(part_of(other).data);
          run(steps.binaries[step.binary->index].with_constant, {number, 0}, values(1 - which));
        } else {
          run(steps.binaries[step.binary->index].with_operand, {}, values(0), values(1));
        }
        break;
      case Step::kWhere:
        run(steps.where, {}, values(0), values(1), values(2));
        break;
      case Step::kSum:
        run(steps.sum, step.params(), values(0), values(1));
        break;
      case Step::kRound:
        run_flat(kernels_.floats[step.type]->narrow, {}, block_.columns, buffer(1), values(0));
        run(kernels_.floats[step.type]->widen, {}, buffer(1));
        break;
      case Step::kNormalize:
        break;
    }
  }

  const Plan& plan_;
  const Program& program_;
  const Block& block_;
  const KernelSet& kernels_;
  float* scratch_;
  bool is_buffered_ = false;  // steps and decoded streams then have buffers
};

void Plan::run_one_loop(const Block& block) const {
  alignas(64) float scratch[kQuantizedBlock];
  Pass(*this, block, scratch).run_one_loop();
}

void Plan::run(const Block& block) const {
  alignas(64) float scratch[kScratchFloats];
  Pass(*this, block, scratch).run();
}

}  // namespace act
