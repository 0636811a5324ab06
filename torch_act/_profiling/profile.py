"""Measures what `enable` and `optimize` would gain on a model."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch.autograd import profiler_legacy
from torch.nn import Module
from torch.utils._pytree import tree_map_only

from torch_act import _C
from torch_act._core.enable import disable, enable, is_enabled
from torch_act._core.stats import stats
from torch_act._models.optimize import optimize, restore
from torch_act._models.replaced import Replaced
from torch_act._models.subclasses import Mixin
from torch_act._profiling.processes import Gain, Timed, forked, time_in_processes

_BUDGET_SECONDS = 10.0
_WORTHWHILE = 1.03
_LAYER = "torch_act::layer"
_OPERATORS = {_LAYER, *_C.aten_names()}


@dataclass(frozen=True)
class Profile:
    """Seconds for one call, without and with `optimize` alone, and the share of the former that our kernels can take.

    `memory`, `kernels` and `optimize` are what each gains on top of those before it, `enable` the first two
    together, and `total` all three.
    `products` is what `enable(matmul=True)` gains on top of `kernels`. Where it is the default, `enable` has it.
    `optimize` and `optimize_alone` are None where there was no module to optimize.
    """

    stock_seconds: float
    optimized_seconds: float
    activation_share: float
    memory: Gain
    kernels: Gain
    optimize: Gain | None
    total: Gain
    optimize_alone: Gain | None
    enable: Gain
    was_enabled: bool = False
    was_optimized: bool = False
    products: Gain | None = None
    has_products: bool = True  # by default, or by this process's choice

    @property
    def gain(self) -> float:
        """Of `optimize` without `enable`."""
        return self.stock_seconds / self.optimized_seconds

    @property
    def ceiling(self) -> float:
        """The gain if activations took no time. Kept memory and fusion can pass it, as they remove other work too."""
        return 1 / (1 - self.activation_share)

    def _advice(self) -> str:
        steps = {"torch_act.enable()": self.enable, "torch_act.optimize(model)": self.optimize}
        has_it = self.was_enabled, self.was_optimized
        gains = {step: gain for (step, gain), has in zip(steps.items(), has_it, strict=True) if gain and not has}
        # One line divides yes from no, so two runs can disagree only if an interval has missed the truth.
        paying = [step for step, gain in gains.items() if gain.low > _WORTHWHILE]
        unsure = [step for step, gain in gains.items() if gain.low <= _WORTHWHILE <= gain.high]
        sentences = ["This process is enabled already."] * self.was_enabled
        if self.products and self.products.low > _WORTHWHILE and not self.has_products:
            paying = ["torch_act.enable(matmul=True)", *(step for step in paying if "enable" not in step)]
        sentences += [f"Call {' and '.join(paying)}."] * bool(paying)
        sentences += [f"Noise hides the answer: cannot tell whether {' or '.join(unsure)} gains 3%."] * bool(unsure)
        return " ".join(sentences + [f"There is nothing {'more ' * any(has_it)}to gain."] * (not paying and not unsure))

    def __str__(self) -> str:
        gains: dict[str, Gain | None] = {"kept memory": self.memory, "then kernels": self.kernels}
        gains |= {"then products" if self.has_products else "matmul=True": self.products} if self.products else {}
        gains |= {"then optimize": self.optimize}
        share = f"{self.activation_share:.0%} of it in activations, norms and pooling"
        lines = [f"stock takes {self.stock_seconds * 1e3:.3g} ms, {share}"]
        for name, gain in (gains | {"in all": self.total, "optimize alone": self.optimize_alone}).items():
            result = f"a gain of {gain}{', within noise' if gain.is_noise else ''}" if gain else "needs a module"
            lines.append(f"  {name:15} {result}")
        return "\n".join([*lines, self._advice()])


def _seconds_in_activations(timed: Timed) -> float:
    def seconds() -> float:
        # Unlike the newer profiler, this one prints nothing and is safe after a fork.
        with profiler_legacy.profile() as record:
            timed()

        def is_activation(event: Any) -> bool:
            return event.name in _OPERATORS or event.name.startswith("act::")

        def is_inside_one(event: Any) -> bool:
            return event.cpu_parent is not None and (is_activation(event.cpu_parent) or is_inside_one(event.cpu_parent))

        events = (event for event in record.function_events if is_activation(event) and not is_inside_one(event))
        return sum(event.cpu_time_total for event in events) / 1e6

    return statistics.median([seconds() for _ in range(3)] if timed() < 1 else [seconds()])


def _mark_spelled_out_layers(module: Module) -> None:
    """So that all the operators of such a layer count."""
    paths = [path for path, layer in optimize(module, fuse=False).named_modules() if isinstance(layer, Replaced)]
    for layer in map(restore(module).get_submodule, paths):
        layer.forward = torch.autograd.profiler.record_function(_LAYER)(layer.forward)


def profile(model: Callable[..., Any], *inputs: Any, **keywords: Any) -> Profile:
    """Times `model(*inputs, **keywords)` without grad, for ten seconds or some hundred calls. Print the result.

    `model` is a module or any callable, such as `model.generate`. It runs in forked copies of this process,
    so it and the process's settings stay as they are.
    """
    if not callable(model):
        raise TypeError(f"profile takes a module or a callable, but got {type(model).__name__}")
    owner = model if isinstance(model, Module) else getattr(model, "__self__", None)
    module = owner if isinstance(owner, Module) else None

    def timed() -> float:
        arguments, options = tree_map_only(torch.Tensor, torch.clone, (inputs, keywords))
        torch.default_generator.manual_seed(0)
        start = time.perf_counter()
        model(*arguments, **options)
        return time.perf_counter() - start

    def set_up(settings: Callable[[], None], change: Callable[[Module], object] | None = None) -> Timed:
        torch.set_grad_enabled(False)
        settings()
        if module is not None:
            # A fork copies all other memory.
            for tensor in chain(module.parameters(), module.buffers()):
                if tensor.layout == torch.strided and tensor.is_cpu and tensor.is_shared():
                    tensor.data = tensor.data.clone()
            restore(module)
            if change is not None:
                change(module)
        return timed

    variants: list[tuple[Any, Any]] = [(disable, None), (partial(enable, kernels=False), None)]
    variants += [(partial(enable, matmul=each), None) for each in (False, True)]
    variants += [] if module is None else [(enable, optimize), (disable, optimize)]
    set_ups = [partial(set_up, *variant) for variant in variants]
    stock, with_memory, with_kernels, with_products, *with_optimize = time_in_processes(set_ups, _BUDGET_SECONDS)
    enabled = with_products if _C.blas_is_narrow() else with_kernels
    with forked(partial(set_up, disable, _mark_spelled_out_layers)) as ask:
        in_activations = ask(_seconds_in_activations)

    everything, optimized = with_optimize or (enabled, stock)
    stock_seconds = statistics.median(stock)
    return Profile(
        stock_seconds,
        stock_seconds / Gain.between(stock, optimized).ratio,
        # The two are measured apart, so noise could carry their ratio past 1.
        min(in_activations / stock_seconds, 0.99),
        memory=Gain.between(stock, with_memory),
        kernels=Gain.between(with_memory, with_kernels),
        products=Gain.between(with_kernels, with_products),
        has_products=_C.blas_is_narrow() or stats().settings["matmul"] is True,
        optimize=Gain.between(enabled, everything) if with_optimize else None,
        total=Gain.between(stock, everything),
        enable=Gain.between(stock, enabled),
        was_enabled=is_enabled(),
        was_optimized=module is not None and any(isinstance(each, Mixin) for each in module.modules()),
        optimize_alone=Gain.between(stock, optimized) if with_optimize else None,
    )
