#include "ops/dispatch/obstacles.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include <bit>

#include "ops/dispatch/phase.h"
#include "ops/dispatch/switches.h"
#include "ops/tensors/dtype.h"

namespace act {
namespace {

// A user's mode may cover just one pass of a checkpoint, and both passes must run the same kernels. So there it gets
// to see our operators. A compiler's or a tracer's mode covers both.
bool mode_needs_stock_operators() {
  using Modes = c10::impl::TorchDispatchModeTLS;
  using Key = c10::impl::TorchDispatchModeKey;
  return c10::impl::dispatch_mode_enabled() && (Phase().hook_count == 0 || Modes::get_mode(Key::FAKE) ||
                                                Modes::get_mode(Key::PROXY) || Modes::get_mode(Key::FUNCTIONAL));
}

bool is_transformed(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kInTransform(
      {c10::DispatchKey::FuncTorchDynamicLayerFrontMode, c10::DispatchKey::FuncTorchDynamicLayerBackMode});
  const bool has_tangent = tensor.unsafeGetTensorImpl()->autograd_meta() != nullptr && tensor._fw_grad(0).defined();
  return !(tensor.key_set() & at::kTensorSubclassLike).empty() || tensor.is_neg() || tensor._is_zerotensor() ||
         has_tangent || c10::impl::tls_local_dispatch_key_set().included_.has_any(kInTransform);
}

}  // namespace

Obstacle first_obstacle(const at::Tensor& tensor, Obstacles asked) {
  const auto needs_grad = [&] { return tensor.requires_grad() && c10::GradMode::is_enabled(); };
  Obstacle found = kNoObstacle;
  const auto is = [&](Obstacle obstacle, const auto& holds) {
    found = (asked & obstacle) != 0 && holds() ? obstacle : kNoObstacle;
    return found != kNoObstacle;
  };
  const bool is_any =
      is(kIsNotDense, [&] { return !tensor.is_cpu() || !is_dense_on_cpu(tensor); }) || is(kNeedsGrad, needs_grad) ||
      is(kNeedsStocksGrad, [&] { return needs_grad() && !switches::is_autograd_native(); }) ||
      is(kIsFloat64, [&] { return tensor.scalar_type() == at::kDouble; }) ||
      is(kIsNoFloat, [&] { return !has_elementwise_kernel(tensor.scalar_type()); }) ||
      is(kUnderDispatchMode, mode_needs_stock_operators) ||
      is(kIsTransformed, [&] { return is_transformed(tensor); }) || is(kHidesGrad, [] { return Phase().hides_grad(); });
  return is_any ? found : kNoObstacle;
}

Outcome outcome_of(Obstacle obstacle) {
  using enum Outcome;
  constexpr Outcome kByBit[] = {kSubclass,   kNotDenseOnCpu, kRequiresGrad,   kRequiresGrad,   Outcome::kFloat64,
                                kOtherDtype, kDispatchMode,  kInsideAutograd, kInsideAutograd, kWatched};
  return obstacle == kNoObstacle ? kUnusualArguments : kByBit[std::countr_zero<unsigned>(obstacle)];
}

}  // namespace act
