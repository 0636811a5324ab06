"""What a layer of ours, or a replaced one, computes at present."""

from typing import Any

from torch.nn import Module

from torch_act import _C, nn
from torch_act._C import only_runs_forward
from torch_act._core.catalog import Activation
from torch_act._layer_catalog import LAYERS, activation_of
from torch_act._models.neighbours import Fusable, as_fusable
from torch_act._models.replaced import Replaced
from torch_act._models.subclasses import TRAINS_NATIVELY
from torch_act._models.with_state import PReLU

OUR_LAYERS: tuple[type[Module], ...] = tuple(getattr(nn, name) for name in nn.__all__)
_OUR_FORWARDS: dict[Any, str] = {ours.forward: name for name, ours in LAYERS.items()} | {PReLU.forward: "prelu"}


def is_ours(module: Any) -> bool:
    """Whether it is one of our float activation layers, or a replacement."""
    is_float_layer = getattr(type(module), "forward", None) in _OUR_FORWARDS and isinstance(
        module, (*OUR_LAYERS, PReLU)
    )
    return is_float_layer or isinstance(module, Replaced)


def computed_by(layer: Any) -> tuple[Activation, bool] | None:
    """What the `forward` of such a layer computes, and whether it is in place."""
    cls = type(layer)
    if issubclass(cls, Replaced):
        proof = layer._torch_act_proven()
        return (proof.activation, proof.in_place) if cls.forward is cls._our_forward and proof.holds(layer) else None
    activation = activation_of(layer, _OUR_FORWARDS[cls.forward]) if is_ours(layer) else None
    return activation and (activation, getattr(layer, "inplace", False))


def fusable(layer: Any) -> Fusable | None:
    """What a call of the layer would compute, if that call may be left out."""
    cls = type(layer)
    if not only_runs_forward(layer) or cls.__call__ is not Module.__call__:
        return None
    if issubclass(cls, Replaced) and (proof := layer._torch_act_proof):
        return proof.fusable if cls.forward is cls._our_forward and proof.holds(layer) else None
    return as_fusable(*found) if (found := computed_by(layer)) else None


def trains_natively(layer: Module) -> bool:
    has_our_gradient = not isinstance(layer, Replaced) or layer._torch_act_proven().has_our_gradient
    return has_our_gradient and (_C.is_autograd_native() or layer in TRAINS_NATIVELY)
