"""Runs a module on its fused graph for as long as that graph is known to be right."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.compiler import is_dynamo_compiling
from torch.nn.modules import module as module_globals

from torch_act._C import are_unchanged, are_unwatched, class_version
from torch_act._models.patterns import Fuser
from torch_act._models.tracing import Untraceable, trace

PLAN = "_torch_act_plan"

_HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
# Tracing takes a millisecond. A module that keeps changing is traced only once in this many calls.
_CALLS_PER_TRACE = 256
_FREE_TRACES = 16


def _flat(items: Mapping[str, object]) -> tuple[object, ...]:
    return tuple(chain.from_iterable(items.items()))


def _record(module: torch.nn.Module) -> list[object]:
    """The arguments for which `are_unchanged` holds as long as the module stays as it is."""
    # Holding the plan itself would make a cycle, which keeps a deleted model's weights alive.
    attributes = {name: ... if name == PLAN else value for name, value in vars(module).items()}
    record: list[object] = [
        module,
        (class_version(module), *_flat(attributes)),
        module._modules,
        _flat(module._modules),
    ]
    # Tensors are looked up at each call; the graph depends only on which of them are None.
    for tensors in (module._parameters, module._buffers):
        record += tensors, _flat({name: None if tensor is None else ... for name, tensor in tensors.items()})
    return record


def _function_of(graph: fx.Graph) -> Any:
    """A GraphModule would do the same, but never frees its source."""
    code = graph.python_code("self")
    exec(code.src, code.globals)
    return code.globals["forward"]


class _Graph(NamedTuple):
    forward: Any = None
    input_count: int = -1
    # The arguments of `are_unchanged` after the module itself, since shallow copies share a plan.
    record: tuple[object, ...] = ((),)
    # Any hook in these would miss its call.
    hooks: tuple[object, ...] = ()


class _Plan:
    """Holds a module's fused graph, which is made again when something that it assumed has changed."""

    def __init__(self) -> None:
        self.graph = _Graph()
        self._credit = _FREE_TRACES * _CALLS_PER_TRACE

    def renew(self, module: torch.nn.Module) -> _Graph:
        self._credit += 1
        if self._credit < _CALLS_PER_TRACE:
            return _Graph()
        self._credit -= _CALLS_PER_TRACE
        # A BatchNorm in training is watched too, since it can be fused after eval().
        watched: list[torch.nn.Module] = [
            child
            for child in module.children()
            if isinstance(child, torch.nn.modules.batchnorm._BatchNorm) and child.training
        ]
        forward, input_count = None, -1
        try:
            fuser = Fuser(module, trace(module))
        except Untraceable:
            pass
        else:
            watched += fuser.absorbed
            if fuser.fusions and module._compiled_call_impl is None:
                input_count = len(fuser.graph.find_nodes(op="placeholder"))
                forward = _function_of(fuser.graph)
        _, *record = (item for each in (module, *watched) for item in _record(each))
        hooks = [getattr(each, name) for each in (module, *watched) for name in _HOOKS]
        hooks += (getattr(module_globals, "_global" + name) for name in _HOOKS)
        self.graph = graph = _Graph(forward, input_count, tuple(record), tuple(hooks))
        return graph


class Fused(torch.nn.Module):
    """Takes over ordinary eager calls. `forward` is untouched, so graph tools see the module as it was written."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not is_dynamo_compiling() and not keywords and are_unwatched(*arguments):
            plan = self.__dict__.get(PLAN) or self.__dict__.setdefault(PLAN, _Plan())
            forward, input_count, record, hooks = plan.graph
            if not are_unchanged(self, *record):
                forward, input_count, record, hooks = plan.renew(self)
            if len(arguments) == input_count and not any(hooks):
                return forward(self, *arguments)
        return super().__call__(*arguments, **keywords)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != PLAN}
