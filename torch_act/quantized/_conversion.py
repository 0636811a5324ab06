"""Tables for `torch.ao.quantization`, which matches layers by their exact type."""

from typing import Any

import torch

from torch_act import nn
from torch_act._core.records import RECORDS
from torch_act.quantized import _layers


def _our_mapping() -> dict[type, type]:
    names = [record.layer for record in RECORDS.values() if record.layer and hasattr(_layers, record.layer)]
    homes = nn, torch.nn
    return {getattr(home, name): getattr(_layers, name) for name in names for home in homes if hasattr(home, name)}


def observed_types() -> set[Any]:
    """The `allow_list` for `torch.ao.quantization.prepare`: the usual types, and every activation."""
    return torch.ao.quantization.get_default_qconfig_propagation_list() | set(_our_mapping())


def module_mapping() -> dict[Any, Any]:
    """The `mapping` for `torch.ao.quantization.convert`: the usual one, with our layers for activations."""
    return torch.ao.quantization.get_default_static_quant_module_mappings() | _our_mapping()
