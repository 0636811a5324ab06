"""Which function a layer computes."""

import inspect
from typing import NamedTuple

import torch

from torch_act import _C, functional, nn


class Activation(NamedTuple):
    """A function of `torch_act.functional`, and the values of its scalar parameters."""

    name: str
    parameters: tuple[float | str, ...] = ()


_CLASS_NAMES = {name.lower(): name for name in nn.__all__}

# Our layer for each function that has one.
LAYERS: dict[str, type[torch.nn.Module]] = {
    name: getattr(nn, _CLASS_NAMES[name.replace("_", "")])
    for name in (*_C.function_names(), "prelu")
    if name != "identity"
}

# By exact type, since a subclass may compute anything.
FUNCTION_OF: dict[type, str] = {
    **{layer: name for name, layer in LAYERS.items()},
    **{getattr(torch.nn, layer.__name__): name for name, layer in LAYERS.items() if hasattr(torch.nn, layer.__name__)},
}


def parameter_names(function: str) -> list[str]:
    return [
        name
        for name in inspect.signature(getattr(functional, function)).parameters
        if name not in ("input", "weight", "inplace")
    ]


def activation_of(layer: torch.nn.Module) -> Activation | None:
    """What one of our activation layers or of `torch.nn`'s computes, or None for any other module."""
    name = FUNCTION_OF.get(type(layer))
    if name is None:
        return None
    values = (getattr(layer, parameter) for parameter in parameter_names(name))
    return Activation(name, tuple(value if isinstance(value, str) else float(value) for value in values))
