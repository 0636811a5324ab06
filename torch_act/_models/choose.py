"""Decides what `optimize` makes of a layer."""

import inspect
from typing import NamedTuple

from torch.nn import Module

from torch_act._formulas.errors import Unreadable
from torch_act._formulas.spellings import is_decorated
from torch_act._layer_catalog import FUNCTION_OF
from torch_act._models.activations import OUR_LAYERS
from torch_act._models.find import Obstacles, any_failure_as_a_reason
from torch_act._models.prove import ROW_LAYERS, Proof, prove, stock_conditions
from torch_act._models.replaced import Replaced
from torch_act._models.subclasses import Mixin, can_be_subclassed, original_class, subclass_of
from torch_act._models.with_state import WITH_STATE, Native, PReLU


class Choice(NamedTuple):
    cls: type[Module]
    proof: Proof | None = None

    @property
    def can_train(self) -> bool:
        return issubclass(self.cls, Native) or (self.proof is not None and self.proof.run is None)


def _choose(layer: Module, training: bool) -> Choice | None:
    theirs = original_class(type(layer))
    if theirs in OUR_LAYERS or (is_decorated(inspect.getattr_static(theirs, "forward")) and can_be_subclassed(theirs)):
        return Choice(subclass_of(theirs, Native)) if training else None
    if mixin := WITH_STATE.get(theirs):
        stock_conditions(theirs, "prelu" if mixin is PReLU else None)
        return Choice(subclass_of(theirs, mixin))
    is_ours_or_torchs = theirs.__module__.startswith(("torch.", "torch_act."))
    is_another_layer = is_ours_or_torchs and theirs not in FUNCTION_OF and theirs not in ROW_LAYERS
    if is_another_layer or layer._modules or issubclass(theirs, (Mixin, *OUR_LAYERS)):
        return None
    if not can_be_subclassed(theirs):
        raise Unreadable("its class has a metaclass, slots or a way of being copied of its own")
    proof = prove(layer, theirs)
    return Choice(subclass_of(theirs, Replaced), proof)


def choose(layer: Module, training: bool, obstacles: Obstacles, needs_new_object: bool) -> Choice | None:
    """None, or `Unreadable` with a reason, if the layer is to stay as it is."""
    with any_failure_as_a_reason():
        if choice := _choose(layer, training):
            obstacles.check(layer, needs_new_object)
        return choice
