"""Subclasses made at run time, so that a changed module stays an instance of its own class."""

from typing import Any

import torch

# A class, or a pair of recipes to blend.
Recipe = Any


def recipe_of(cls: type) -> Recipe:
    return vars(cls).get("_torch_act_recipe", cls)


def _reduce(module: torch.nn.Module, _protocol: int) -> tuple[Any, ...]:
    return new_blend, recipe_of(type(module)), module.__getstate__()


_BLENDS: dict[tuple[Recipe, Recipe], type[torch.nn.Module]] = {}


def blend(ours: Recipe, theirs: Recipe) -> type[torch.nn.Module]:
    """A subclass of both under the name of `theirs`, which is left as it is."""
    if (ours, theirs) in _BLENDS:
        return _BLENDS[ours, theirs]
    first, second = (blend(*part) if isinstance(part, tuple) else part for part in (ours, theirs))
    members = {"__module__": second.__module__, "__qualname__": second.__qualname__, "__reduce_ex__": _reduce}
    blended = type(second.__name__, (first, second), members | {"_torch_act_recipe": (ours, theirs)})
    return _BLENDS.setdefault((ours, theirs), blended)


# Pickles refer to this function, and to the classes in a recipe, by name.
def new_blend(ours: Recipe, theirs: Recipe) -> torch.nn.Module:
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
