"""Subclasses made at run time, so that a changed module stays an instance of its own class."""

import functools
from typing import Any

import torch


@functools.cache
def blend(ours: type, theirs: type) -> type[torch.nn.Module]:
    """A subclass of both under the name of `theirs`, which is left as it is."""

    def reduce(self: torch.nn.Module, _protocol: int) -> tuple[Any, ...]:
        return new_blend, (ours, theirs), self.__getstate__()

    members = {"__module__": theirs.__module__, "__qualname__": theirs.__qualname__, "__reduce_ex__": reduce}
    return type(theirs)(theirs.__name__, (ours, theirs), members)


# Pickles refer to this function and to `ours` by name.
def new_blend(ours: type, theirs: type) -> torch.nn.Module:
    return object.__new__(blend(ours, theirs))


def shallow_copy(module: torch.nn.Module) -> torch.nn.Module:
    """A module with the same parameters, children and hooks. A hook's handle removes it from both."""
    copy = object.__new__(type(module))
    for name, value in vars(module).items():
        is_registry = name in _BOOKKEEPING and isinstance(value, dict | set)
        vars(copy)[name] = value.copy() if is_registry and not ("hooks" in name and value) else value
    return copy


_BOOKKEEPING = frozenset(vars(torch.nn.Module())) - {"training"}


def own_attributes(module: torch.nn.Module) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name not in _BOOKKEEPING}


def has_hooks(module: torch.nn.Module) -> bool:
    return bool(
        module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    )
