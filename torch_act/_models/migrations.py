"""Opens the pickles of optimized models from 0.1.0 to 0.3.0, which name private classes of those releases."""

import sys
from dataclasses import dataclass
from typing import Any

import torch
import torch.ao.nn.quantized as stock_quantized
from torch.nn import Module

from torch_act._models.replaced import Replaced as _Replaced
from torch_act._models.subclasses import new_optimized_module, original_class, set_class, subclass_of
from torch_act._models.with_state import WITH_STATE

_OLD_MODULES = "blends", "classes", "fuse", "fusion", "layers", "replace", "stored", "written_out"
# In 0.1.0, a replaced layer held the one that it stood for.
_ORIGIN = "_torch_act_origin"

Fused, Native, Replaced = "fused", "native", "replaced"
PReLU, QuantizedELU, QuantizedHardswish, QuantizedLeakyReLU, QuantizedSigmoid = (
    subclass_of(theirs, WITH_STATE[theirs])
    for theirs in (
        torch.nn.PReLU,
        stock_quantized.ELU,
        stock_quantized.Hardswish,
        stock_quantized.LeakyReLU,
        stock_quantized.Sigmoid,
    )
)


@dataclass
class Origin:
    layer: Module
    added: tuple[str, ...]  # the attributes that the replacement has over it


def _state_of_original(state: dict[str, Any]) -> dict[str, Any]:
    origin: Origin = state[_ORIGIN]
    return vars(origin.layer) | {name: value for name, value in state.items() if name not in (_ORIGIN, *origin.added)}


class _WithOrigin(_Replaced):
    def __setstate__(self, state: dict[str, Any]) -> None:
        set_class(self, subclass_of(original_class(type(self)), _Replaced))
        _Replaced.__setstate__(self, _state_of_original(state) if _ORIGIN in state else state)


def new_blend(mixin: Any, theirs: Any) -> Module:
    """`theirs` is a class, or another such pair. In 0.1.0, one of torch_act.nn's layers stood for `Replaced`."""
    mixins = [mixin]
    while isinstance(theirs, tuple):
        mixin, theirs = theirs
        mixins.append(mixin)
    marker = getattr(theirs, "_torch_act_marker", mixin if isinstance(mixin, str) else Replaced)
    module = new_optimized_module(original_class(theirs), marker, Native in mixins)
    if not isinstance(mixin, str):
        set_class(module, subclass_of(theirs, _WithOrigin))
    return module


def has_origin(module: Module) -> bool:
    return _ORIGIN in vars(module)


def return_to_origin(module: Module) -> None:
    if has_origin(module):
        set_class(module, type(vars(module)[_ORIGIN].layer))
        object.__setattr__(module, "__dict__", _state_of_original(vars(module)))


sys.modules.update({f"torch_act._models.{name}": sys.modules[__name__] for name in _OLD_MODULES})
