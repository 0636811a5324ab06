// How a call of one of ATen's operators becomes a call of one of ours.
#pragma once

#include "ops/dispatch/output.h"
#include "ops/dispatch/switches.h"
#include "ops/takeover/borrowed.h"

namespace act {

// A call of one of our operators. For a backward pass, `self` is the tensor that was saved.
struct Translation {
  const Operator* op;
  const Operator* counted = op;  // the function that the user asked for
  Arguments arguments = {};      // ATen's own, or else `others`
  BorrowedArguments<6> others = BorrowedArguments<6>();
  Outcome objection = Outcome::kUnusualArguments;  // if there is no translation
  bool is_from_output = false;
  std::optional<Strides> strides = {};  // if stock lays its result out otherwise than our operator
  at::Tensor made = {};                 // an argument that the caller does not hold

  bool use(const auto&... values) {
    others.add(values...);
    arguments = others.all();
    return true;
  }
};

struct Rule {
  enum Kind : std::uint8_t {
    kForward,
    kSameBits,   // ours has stock's bits, so it needs no upper hook, which would hide a kernel that torch has in Python
    kComposite,  // ATen spells it in other operators before autograd sees it
    kCaller,     // ATen's kernel calls another of these operators, below autograd
    kBackward,   // its first argument is the gradient
  };

  // Which setting of `enable` it follows.
  enum Scope : std::uint8_t {
    kKernels,
    kInference,  // our kernel cannot serve a pass with grad, and so must not serve a checkpoint's other pass
    kProducts,   // nor can these, which have a switch of their own
  };

  Kind kind;
  const char* ours;
  // Fills a call from ATen's arguments, which lack the gradient and `out`. False leaves the call to stock.
  bool (*translate)(Arguments, Translation&) = nullptr;
  Scope scope = kKernels;
  // Unless some tensor has so many, the call is left at first sight: binding it would cost more than it could gain.
  std::int64_t least_values = 0;

  Takeover takeover() const {
    const Takeover now = scope == kProducts ? switches::products : switches::takeover;
    if (kind == kBackward) {
      return now == Takeover::kTraining ? now : Takeover::kNone;
    }
    return scope == kKernels ? now : std::min(now, Takeover::kInference);
  }
};

}  // namespace act
