"""Runs a module on its fused graph for as long as that graph is known to be right."""

import operator
from typing import Any

import torch
from torch import fx
from torch.compiler import is_compiling
from torch.nn.modules import module as module_globals

from torch_act._C import is_unwatched
from torch_act._models.classes import has_hooks
from torch_act._models.patterns import Fuser
from torch_act._models.tracing import Untraceable, trace

PLAN = "_torch_act_plan"


def _state_of(modules: list[torch.nn.Module]) -> list[object]:
    state: list[object] = []
    for module in modules:
        state += vars(module).values()
        state += module._modules.values()
        # Tensors are looked up at each call; the graph depends only on which of them are None.
        state += map(type, module._parameters.values())
        state += map(type, module._buffers.values())
    return state


class Plan:
    """A module's fused `forward`, made again whenever something that it assumed has changed."""

    def __init__(self) -> None:
        # One tuple, so that another thread never sees half of an update.
        self._current: tuple[list[torch.nn.Module], list[object], int, Any] = [], [], 0, None

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, ()

    def forward_for(self, module: torch.nn.Module, argument_count: int) -> Any:
        watched, state, *_ = self._current
        now = _state_of([module, *watched])
        if len(now) != len(state) or not all(map(operator.is_, now, state)):
            self._make(module)
        watched, _, input_count, forward = self._current
        return None if argument_count != input_count or any(map(has_hooks, watched)) else forward

    def _make(self, module: torch.nn.Module) -> None:
        # A BatchNorm in training is watched too, since it can be fused after eval().
        watched: list[torch.nn.Module] = [
            child
            for child in module.children()
            if isinstance(child, torch.nn.modules.batchnorm._BatchNorm) and child.training
        ]
        input_count, forward = 0, None
        try:
            fuser = Fuser(module, trace(module))
        except Untraceable:
            pass
        else:
            watched += fuser.absorbed
            if fuser.fusions:
                input_count = len(fuser.graph.find_nodes(op="placeholder"))
                forward = type(fx.GraphModule(module, fuser.graph)).forward
        self._current = watched, _state_of([module, *watched]), input_count, forward


class Fused(torch.nn.Module):
    """Takes over ordinary eager calls. `forward` is untouched, so graph tools see the module as it was written."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not is_compiling() and not keywords and all(map(is_unwatched, arguments)) and not _is_observed(self):
            plan = vars(self).get(PLAN) or vars(self).setdefault(PLAN, Plan())
            if (forward := plan.forward_for(self, len(arguments))) is not None:
                return forward(self, *arguments)
        return super().__call__(*arguments, **keywords)


def _is_observed(module: torch.nn.Module) -> bool:
    hooks = (
        module_globals._global_forward_hooks,
        module_globals._global_forward_pre_hooks,
        module_globals._global_backward_hooks,
    )
    return has_hooks(module) or any(hooks) or module._compiled_call_impl is not None
