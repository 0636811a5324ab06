"""Which function a layer computes."""

import torch

from torch_act import nn
from torch_act._core.catalog import FUNCTIONS, Activation
from torch_act._core.records import RECORDS

_RECORDS = [record for name, record in RECORDS.items() if record.layer and (name in FUNCTIONS or name == "prelu")]

# Our layer for each elementwise function that has one.
LAYERS: dict[str, type[torch.nn.Module]] = {record.name: getattr(nn, str(record.layer)) for record in _RECORDS}

# By exact type, since a subclass may compute anything. The class of a replaced layer equals its original.
FUNCTION_OF: dict[type, str] = {
    **{layer: name for name, layer in LAYERS.items()},
    **{getattr(torch.nn, str(record.layer)): record.name for record in _RECORDS if record.namesake},
}


def activation_of(layer: torch.nn.Module, name: str) -> Activation | None:
    """What a layer of that function computes at present. None if it is random, or has a tensor for a parameter."""
    if name == "rrelu" and layer.training:
        return None
    if isinstance(layer, torch.nn.ReLU6) and (layer.min_val, layer.max_val) != (0, 6):
        name = "hardtanh"
    values = [getattr(layer, parameter.name) for parameter in FUNCTIONS.get(name, ())]
    if any(isinstance(value, torch.Tensor) for value in values):
        return None
    return Activation(name, tuple(value if isinstance(value, str) else float(value) for value in values))
