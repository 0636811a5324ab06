// Puts our kernels before ATen's, and takes no other kernel's place.
//
// Note [Two hooks]
// Each overload gets kernels at two keys for which ATen registers none:
//
//   AutogradCPU     sees the tensors as the caller gave them. Further down, those of a wrapper subclass, a nested
//                   tensor or torch.func no longer show that they are being trained.
//   BackendSelect   sees all that is about to reach the CPU's kernel: in inference mode, from dispatch modes, and
//                   from within other operators. In grad mode it takes only what the upper hook has approved.
//
// A hook that leaves a call passes it to whatever the dispatch table holds at that moment.
//
// Note [Registering while operators run]
// The dispatcher writes a table entry field by field and without a lock, so another thread may call half of the old
// kernel and half of ours. That is harmless, since both are unboxed and have no state. Removing a hook from
// BackendSelect is not: a call that is under way would meet a fallthrough. So hooks stay, and a flag turns them off.
#pragma once

#include <tuple>
#include <type_traits>

#include "ops/takeover/rules.h"
#include "ops/takeover/translations.h"

namespace act {

// What a hook does, for all overloads of one signature. Unboxed, since boxing would cost a call that we leave a tenth
// of its time.
template <Level kLevel, class Result, class... Args>
class HookBody {
 public:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the types are the operator's
  [[gnu::noinline]] static Result call(const AtenOverload& overload, c10::DispatchKeySet keys, Args... args) {
    const bool is_of_interest =
        overload.rule.takeover() != Takeover::kNone && !StockOnly::is_active() && overload.may_suit(kLevel, args...);
    return is_of_interest ? intercept(overload, keys, args...) : pass_on(overload, keys, args...);
  }

 private:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the operator's signature decides
  [[gnu::noinline]] static Result intercept(const AtenOverload& overload, c10::DispatchKeySet keys, Args... args) {
    Interception interception(overload, kLevel, keys);
    at::Tensor result;
    if (!interception.is_on() || !interception.take(BorrowedArguments<sizeof...(Args)>(args...).all(), result)) {
      return pass_on(overload, interception.keys(), args...);
    }
    if constexpr (std::is_reference_v<Result>) {
      constexpr bool kIsInPlace = std::is_same_v<std::tuple_element_t<0, std::tuple<Args...>>, Result>;
      return std::get<(kIsInPlace ? 0 : sizeof...(Args) - 1)>(std::tie(args...));
    } else {
      return result;
    }
  }

  static Result pass_on(const AtenOverload& overload, c10::DispatchKeySet keys, Args... args) {
    if constexpr (kLevel == Level::kBackend) {
      keys = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
    }
    const c10::KernelFunction& next =
        kLevel == Level::kBackend ? kernel_for(overload.handle, keys) : overload.autograd_kernel();
    return next.call<Result, Args...>(overload.handle, keys, std::forward<Args>(args)...);
  }
};

template <class Op, class Signature = Op::schema>
class Hooks;

template <class Op, class Result, class... Args>
class Hooks<Op, Result(Args...)> {
 public:
  static const AtenOverload& install(const Rule& rule, torch::Library& library) {
    if (overload_ == nullptr) {
      overload_ = new AtenOverload(rule, Op::name, Op::overload_name);
    }
    hook<Level::kBackend>(library);
    hook<Level::kAutograd>(library);
    return *overload_;
  }

 private:
  template <Level kLevel>
  static void hook(torch::Library& library) {
    if (overload_->needs_hook(kLevel)) {
      overload_->hook(library, kLevel, torch::CppFunction(TORCH_FN(call<kLevel>)));
    }
  }

  template <Level kLevel>
  static Result call(c10::DispatchKeySet keys, Args... args) {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): the operator's signature decides
    return HookBody<kLevel, Result, Args...>::call(*overload_, keys, args...);
  }

  // Never destroyed, since threads may outlive main().
  static inline const AtenOverload* overload_ = nullptr;
};

template <class... Ops>
constexpr const char* kNames[] = {Ops::name...};
template <class... Ops>
constexpr const AtenOverload& (*kInstallers[])(const Rule&, torch::Library&) = {Hooks<Ops>::install...};

template <class... Ops>
constexpr Taken take(Rule rule) {
  return {rule, kNames<Ops...>, kInstallers<Ops...>};
}

}  // namespace act
