"""A chain's steps as a program, and what must stay the same for that program to hold."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torch_act import functional
from torch_act._core.catalog import FUNCTIONS, Activation
from torch_act._core.hooks import GLOBAL_HOOKS, has_hooks, hooks_of
from torch_act._core.routing import scalar
from torch_act._layer_catalog import FUNCTION_OF, activation_of
from torch_act.post_ops import _steps
from torch_act.post_ops._steps import Binary, Sum

_PARAMETERS = {"constant", "scale", "zero_point", *(each.name for all in FUNCTIONS.values() for each in all)}


def _instruction(index: int, step: Module) -> Activation | None:
    """None if the step must run by itself."""
    kind = type(step)
    if kind is torch.nn.Identity:
        instruction: Activation | None = Activation("identity")
    elif kind is getattr(_steps, kind.__name__, None):
        constants = (step.scale, step.zero_point) if isinstance(step, Sum) else ()
        constants = (step.constant,) if isinstance(step, Binary) and step.constant is not None else constants  # type: ignore[assignment]
        has_tensors = any(isinstance(value, Tensor) for value in constants)
        instruction = None if has_tensors else Activation(kind.__name__.lower(), tuple(map(float, constants)))
    elif kind in FUNCTION_OF:
        instruction = activation_of(step, FUNCTION_OF[kind])
    else:
        raise TypeError(
            f"step {index} ({kind.__name__}) is neither an activation layer nor a step from torch_act.post_ops"
        )
    return None if has_hooks(step) or "forward" in vars(step) else instruction


def program_of(steps: Iterable[Module]) -> str | None:
    words = []
    for instruction in [_instruction(index, step) for index, step in enumerate(steps)]:
        if instruction is None:
            return None
        values = [value if isinstance(value, str) else str(scalar(value)) for value in instruction.parameters]
        words.append(f"{instruction.name}({','.join(values)})" if values else instruction.name)
    return ";".join(words)


def run_step(index: int, step: Any, value: Tensor) -> Tensor:
    """Of an activation layer, and never in place."""
    if (instruction := _instruction(index, step)) is None or any(GLOBAL_HOOKS):
        return step(value.clone() if getattr(step, "inplace", False) else value)
    name, parameters = instruction
    return getattr(functional, name)(value, *([step.weight] if name == "prelu" else parameters))


class Watched:
    """Entries of dictionaries, which are much quicker to look at than a layer's attributes."""

    def __init__(self, entries: list[tuple[Any, str, object]], hooks: list[Any], steps: Any, usual: str | None) -> None:
        self._entries, self._hooks, self._steps = entries, hooks, steps
        self._sizes = len(steps), any(hooks)
        # The program, if it takes no weights.
        self.usual = usual

    def has_changed(self) -> bool:
        for holder, key, value in self._entries:
            if holder.get(key) is not value:
                return True
        return (len(self._steps), any(self._hooks)) != self._sizes


def watched_in(chain: Module, usual: str | None) -> Any:
    steps = chain.get_submodule("steps")
    entries: list[tuple[Any, str, object]] = [(chain._modules, "steps", steps)]
    entries += [(steps._modules, name, step) for name, step in steps._modules.items()]
    for step in steps.children():
        names = _PARAMETERS | {"training"} if isinstance(step, torch.nn.RReLU) else _PARAMETERS
        entries += [(vars(step), name, vars(step).get(name)) for name in names if hasattr(step, name)]
        entries.append((vars(step), "forward", vars(step).get("forward")))
    hooks = [each for step in steps.children() for each in hooks_of(step)]
    return Watched(entries, hooks, steps._modules, usual)
