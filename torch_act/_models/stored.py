"""Opens the pickles of optimized models from earlier releases. They name modules and classes that have moved."""

import sys
from dataclasses import dataclass
from typing import Any

from torch.nn import Module

from torch_act._models import blends
from torch_act._models.blends import Mixin, Recipe, set_class
from torch_act._models.fuse import Fused
from torch_act._models.replace import Native, Replaced
from torch_act._models.written_out import PReLU, QuantizedELU, QuantizedHardswish, QuantizedLeakyReLU, QuantizedSigmoid

__all__ = ["Fused", "Native", "Origin", "PReLU", "Replaced", "new_blend"]
__all__ += ["QuantizedELU", "QuantizedHardswish", "QuantizedLeakyReLU", "QuantizedSigmoid"]

# In 0.1.0, a replaced layer held the one that it stood for.
_ORIGIN = "_torch_act_origin"


@dataclass
class Origin:
    layer: Module
    added: tuple[str, ...]  # the attributes that the replacement has over it


def _state_of_original(state: dict[str, Any]) -> dict[str, Any]:
    origin: Origin = state[_ORIGIN]
    return vars(origin.layer) | {name: value for name, value in state.items() if name not in (_ORIGIN, *origin.added)}


class _WithOrigin(Replaced):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_state_of_original(state) if _ORIGIN in state else state)


def _migrated(recipe: Recipe) -> Recipe:
    """In 0.1.0, one of torch_act.nn's layers stood in the place of the mixin."""
    if not isinstance(recipe, tuple):
        return recipe
    return recipe[0] if issubclass(recipe[0], Mixin) else _WithOrigin, _migrated(recipe[1])


def new_blend(mixin: type[Module], theirs: Recipe) -> Module:
    return blends.new_blend(*_migrated((mixin, theirs)))


def has_origin(module: Module) -> bool:
    return _ORIGIN in vars(module)


def return_to_origin(module: Module) -> None:
    if has_origin(module):
        set_class(module, type(vars(module)[_ORIGIN].layer))
        object.__setattr__(module, "__dict__", _state_of_original(vars(module)))


sys.modules.update({f"torch_act._models.{name}": sys.modules[__name__] for name in ("classes", "fusion", "layers")})
