"""Tables for `torch.ao.quantization`, which matches layers by their exact type."""

from typing import Any

import torch

from torch_act import nn
from torch_act._core.proven import PROVEN
from torch_act._core.records import RECORDS
from torch_act._layer_catalog import LAYERS
from torch_act.quantized import _layers


class _FromProof:
    @staticmethod
    def from_float(mod: Any, use_precomputed_fake_quant: bool = False) -> torch.nn.Module:
        name, parameters = PROVEN[type(mod)](mod)
        if name not in LAYERS:
            raise ValueError(f"this {type(mod).__name__} is {name}, which has no quantized layer")
        layer: Any = LAYERS[name](*parameters).eval()
        layer.activation_post_process = mod.activation_post_process
        return getattr(_layers, type(layer).__name__).from_float(layer)


def _our_mapping() -> dict[type, type]:
    names = [record.layer for record in RECORDS.values() if record.layer and hasattr(_layers, record.layer)]
    homes = nn, torch.nn
    named = {getattr(home, name): getattr(_layers, name) for name in names for home in homes if hasattr(home, name)}
    return dict.fromkeys(PROVEN, _FromProof) | named


def observed_types() -> set[Any]:
    """The `allow_list` for `torch.ao.quantization.prepare`.

    It has the usual types, every activation, and what `optimize` has proven to be one.
    """
    return torch.ao.quantization.get_default_qconfig_propagation_list() | set(_our_mapping())


def module_mapping() -> dict[Any, Any]:
    """The `mapping` for `torch.ao.quantization.convert`: the usual one, with our layers for activations."""
    return torch.ao.quantization.get_default_static_quant_module_mappings() | _our_mapping()
