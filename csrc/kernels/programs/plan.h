// A program in float32, cut into pieces that each run as one loop.
#pragma once

#include <array>

#include "kernels/api/fused.h"
#include "kernels/programs/program.h"

namespace act {

class Plan {
 public:
  // The output, and then inputs: a formula's may each come from a part that was computed beforehand.
  static constexpr std::size_t kMostStreams = kMostSteps + 4;

  explicit Plan(const Program& program);

  // If so, run_one_loop() may be called.
  bool is_one_loop() const;
  // On any block, but for an output of codes on at most kQuantizedBlock elements.
  void run_one_loop(const Block& block) const;

  // On one row of at most longest_block() elements.
  void run(const Block& block) const;
  std::size_t longest_block() const { return longest_block_; }

  Cost cost() const { return cost_; }

 private:
  class Pass;

  // A source, with a number's value in place and kPrevious resolved.
  struct Input {
    Source::Kind kind;
    std::uint8_t index;
    float number;
  };

  struct Piece {
    const Step* last;       // its result is the piece's
    const Step* function;   // or null
    Input inputs[kResult];  // by Slot if it is fused, and else just the sources of its one step
    std::uint8_t next;      // the first slot that a further step could fill
    bool is_fused;
    bool has_several_steps;
    bool is_absorbed;  // a later piece has grown from it
    std::uint8_t buffer;

    Unary unary() const;
  };

  Input input_of(std::size_t step, std::size_t which) const;
  bool leads_to_function(std::size_t step) const;
  bool try_to_grow(Piece& piece, std::size_t step, std::size_t running) const;
  Piece piece_for(std::size_t step, std::span<const std::uint8_t> uses);
  void assign_buffers();

  const Program& program_;
  std::array<Piece, kMostSteps> pieces_;            // by their last step
  std::array<std::uint8_t, kMostStreams> decoded_;  // the buffer of each stream of codes
  std::size_t longest_block_ = kProgramBlock;
  Cost cost_ = Cost::kMemoryBound;
};

// Codes are made in a second loop, over this many floats in L1. Behind a function in the same loop, quantizing would
// fill the core's window, and take twice as long.
inline constexpr std::size_t kQuantizedBlock = 4096;
inline constexpr std::size_t kScratchFloats = 16 * kProgramBlock;
// For values that one step needs as plain floats.
inline constexpr std::size_t kSpareBuffers = 3;

}  // namespace act
