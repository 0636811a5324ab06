#include "kernels/programs/plan.h"

#include <algorithm>
#include <bit>

#include "kernels/runtime/catalog.h"

namespace act {
namespace {

struct Arithmetic {
  const Binary* add = find_binary("add");
  const Binary* sub = find_binary("sub");
  const Binary* mul = find_binary("mul");
  const Function* identity = find_function("identity");
};

const Arithmetic& arithmetic() {
  static const Arithmetic found;
  return found;
}

}  // namespace

Unary Plan::Piece::unary() const { return function != nullptr ? function->unary() : Unary{arithmetic().identity, {}}; }

Plan::Plan(const Program& program) : program_(program) {
  const std::size_t count = program.steps.size();
  // Only a value that has one reader can stay in a register.
  std::array<std::uint8_t, kMostSteps> uses = {};
  for (std::size_t step = 0; step < count; ++step) {
    for (std::size_t which = 0; which < std::size(program.steps[step].sources); ++which) {
      if (const Input input = input_of(step, which); input.kind == Source::kStep) {
        ++uses[input.index];
      }
    }
  }
  for (std::size_t step = 0; step < count; ++step) {
    pieces_[step] = piece_for(step, uses);
    const Step& own = program.steps[step];
    cost_ = std::max({cost_, own.function != nullptr ? own.unary().cost() : cost_, step > 2 ? Cost::kModerate : cost_});
  }
  assign_buffers();
}

Plan::Input Plan::input_of(std::size_t step, std::size_t which) const {
  const Step& own = program_.steps[step];
  const auto [kind, index, is_converted] = own.sources[which];
  if (kind == Source::kPrevious) {
    return step == 0 ? Input{Source::kStream, 1, 0} : Input{Source::kStep, static_cast<std::uint8_t>(step - 1), 0};
  }
  return {kind, index, kind == Source::kNumber ? static_cast<float>(own.arguments[index]) : 0};
}

// Whether a function takes the step's result, at once or after sums.
bool Plan::leads_to_function(std::size_t step) const {
  for (++step; step < program_.steps.size(); ++step) {
    const Step& next = program_.steps[step];
    const Input first = input_of(step, 0);
    if (first.kind != Source::kStep || first.index + 1U != step || next.binary != arithmetic().add) {
      return first.kind == Source::kStep && first.index + 1U == step && next.kind == Step::kFunction;
    }
  }
  return false;
}

// Adds a step to a fused piece, whose result so far is the step's source number `running`.
bool Plan::try_to_grow(Piece& piece, std::size_t step, std::size_t running) const {
  const Step& own = program_.steps[step];
  if (own.kind == Step::kFunction && piece.next <= kGate && piece.function == nullptr && own.unary().vectorizes()) {
    piece.function = &own;
    piece.next = kGate;
    return true;
  }
  // Beside that function a product costs nothing.
  if (own.binary == arithmetic().mul && piece.next > kSecondScale && piece.function == nullptr &&
      leads_to_function(step)) {
    return false;
  }
  Input other = input_of(step, 1 - running);
  const bool subtracts_number = own.binary == arithmetic().sub && running == 0 && other.kind == Source::kNumber;
  const bool adds = own.binary == arithmetic().add || subtracts_number;
  other.number = subtracts_number ? -other.number : other.number;
  for (std::uint8_t slot = piece.next; slot < kResult && (adds || own.binary == arithmetic().mul); ++slot) {
    if (adds != (slot == kScale || slot == kSecondScale || slot == kGate)) {
      piece.inputs[slot] = other;
      piece.next = slot + 1;
      return true;
    }
  }
  return false;
}

Plan::Piece Plan::piece_for(std::size_t step, std::span<const std::uint8_t> uses) {
  const Step& own = program_.steps[step];
  Piece piece = {};
  for (std::size_t running = 0; running < 2; ++running) {
    const Input input = input_of(step, running);
    if (input.kind == Source::kStep && uses[input.index] == 1 && pieces_[input.index].is_fused) {
      if (piece = pieces_[input.index]; try_to_grow(piece, step, running)) {
        pieces_[input.index].is_absorbed = true;
        piece.last = &own;
        piece.has_several_steps = true;
        return piece;
      }
    }
  }
  piece = {};
  piece.last = &own;
  piece.next = kScale;
  const std::size_t running = own.kind == Step::kBinary && input_of(step, 0).kind == Source::kNumber ? 1 : 0;
  piece.inputs[kX] = input_of(step, running);
  piece.is_fused = own.kind == Step::kNormalize || try_to_grow(piece, step, running);
  if (own.kind == Step::kNormalize || !piece.is_fused) {
    constexpr Slot kSlots[] = {kX, kCenter, kScale, kShift};
    for (std::size_t which = 0; which < std::size(own.sources); ++which) {
      piece.inputs[kSlots[which]] = input_of(step, which);
    }
    piece.next = kResidual;
  }
  return piece;
}

// A buffer is free again after its last reader. No piece writes to one that it reads.
void Plan::assign_buffers() {
  std::size_t first = kSpareBuffers;
  for (std::size_t stream = 1; stream < program_.encodings.size(); ++stream) {
    decoded_[stream] = is_float(program_.encodings[stream].type) ? 0 : first++;
  }
  const std::size_t count = program_.steps.size();
  std::uint64_t busy = 0;
  std::uint64_t assigned = 0;
  std::size_t most = 1;
  const auto assign = [&](std::size_t step) {
    if ((assigned >> step & 1) == 0) {
      const auto free = static_cast<std::size_t>(std::countr_one(busy));
      assigned |= std::uint64_t{1} << step;
      busy |= std::uint64_t{1} << free;
      pieces_[step].buffer = first + free;
      most = std::max(most, free + 1);
    }
  };
  for (std::size_t step = count; step-- > 0;) {
    if (const Piece& piece = pieces_[step]; !piece.is_absorbed) {
      assign(step);
      for (const Input& input : piece.inputs) {
        if (input.kind == Source::kStep) {
          assign(input.index);
        }
      }
      busy &= ~(std::uint64_t{1} << (piece.buffer - first));
    }
  }
  constexpr std::size_t kWholeGroups = 64;
  longest_block_ = std::min(kProgramBlock, kScratchFloats / (first + most) / kWholeGroups * kWholeGroups);
}

bool Plan::is_one_loop() const {
  const std::span pieces = std::span(pieces_).first(program_.steps.size());
  if (pieces.empty() || !pieces.back().is_fused) {
    return false;
  }
  const Piece& last = pieces.back();
  const auto is_readable = [&](const Input& input) {
    const Type type = input.kind == Source::kStream ? program_.encodings[input.index].type : kFloat32;
    return is_float(type) || (type == kInt32 && &input == &last.inputs[kX]);
  };
  return std::ranges::all_of(last.inputs, is_readable) &&
         std::all_of(pieces.begin(), pieces.end() - 1, [](const Piece& piece) { return piece.is_absorbed; });
}

}  // namespace act
