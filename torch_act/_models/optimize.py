"""`optimize`, and its undoing."""

import inspect
import weakref
from contextlib import ExitStack, suppress
from typing import TypeVar

from torch.nn import Module
from torch.utils.weak import WeakIdKeyDictionary

from torch_act._core.hooks import has_hooks
from torch_act._formulas.errors import Unreadable
from torch_act._models.choose import Choice, choose
from torch_act._models.find import Obstacles, any_failure_as_a_reason, eager_modules, needs_new_object, slots
from torch_act._models.fused import Fused, obstacle_to_fusion, sites_in
from torch_act._models.migrations import return_to_origin
from torch_act._models.replaced import PROOF, Replaced
from torch_act._models.subclasses import TRAINS_NATIVELY, remove_our_classes, set_class, subclass_of

Model = TypeVar("Model", bound=Module)

# A weak reference to the layer that each replacement stands for. The two share one `__dict__`.
_ORIGINALS = WeakIdKeyDictionary()


def _change_class(module: Module, cls: type[Module], undo: ExitStack) -> None:
    undo.callback(set_class, module, type(module))
    set_class(module, cls)


def _apply(choice: Choice, layer: Module, training: bool, undo: ExitStack) -> None:
    _change_class(layer, choice.cls, undo)
    if isinstance(layer, Replaced) and choice.proof is not None:
        undo.callback(vars(layer).pop, PROOF, None)
        layer._torch_act_adopt(choice.proof)
    if training and choice.can_train and layer not in TRAINS_NATIVELY:
        undo.callback(TRAINS_NATIVELY.pop, layer, None)
        TRAINS_NATIVELY[layer] = True


def _replace_layers(model: Module, training: bool, obstacles: Obstacles, undo: ExitStack) -> None:
    replacements: dict[int, Module] = {}
    for layer in eager_modules(model):
        with suppress(Unreadable):
            is_new = needs_new_object(layer, model)
            if (choice := choose(layer, training, obstacles, is_new)) and is_new:
                replacements[id(layer)] = replacement = object.__new__(choice.cls)
                object.__setattr__(replacement, "__dict__", vars(layer))
                _ORIGINALS[replacement] = weakref.ref(layer)
            if choice:
                _apply(choice, replacements.get(id(layer), layer), training, undo)
    for _, parent, name, layer in slots(model):
        if id(layer) in replacements:
            undo.callback(parent._modules.__setitem__, name, layer)
            parent._modules[name] = replacements[id(layer)]


def _fuse_parents(model: Module, obstacles: Obstacles, undo: ExitStack) -> None:
    for parent in eager_modules(model):
        with suppress(Unreadable), any_failure_as_a_reason():
            forward = inspect.getattr_static(type(parent), "forward")
            if (
                not isinstance(parent, Fused)
                and sites_in(parent, forward)
                and not obstacle_to_fusion(parent, obstacles)
            ):
                _change_class(parent, subclass_of(type(parent), Fused), undo)
            if isinstance(parent, Fused):
                parent._torch_act_add_roles()


def optimize(model: Model, fuse: bool = True, training: bool = False) -> Model:
    """Puts our kernels into `model`, in place, and returns it. Its results change by rounding alone.

    Activation layers are replaced, and so is any other layer whose source is an elementwise formula or an RMSNorm.
    With `fuse`, an activation also absorbs the gate, eval-mode BatchNorm or sum beside it.
    With `training`, this model's layers train on our backward kernels instead of PyTorch's.
    What cannot be changed safely is left, and `summary` says why.
    """
    if not isinstance(model, Module):
        raise TypeError(f"optimize takes a torch.nn.Module, but got {type(model).__name__}")
    obstacles = Obstacles(model)
    # An interrupt leaves the model as it was.
    with ExitStack() as undo:
        _replace_layers(model, training, obstacles, undo)
        if fuse:
            _fuse_parents(model, obstacles, undo)
        undo.pop_all()
    return model


def restore(model: Model) -> Model:
    """Undoes `optimize`, in place, and returns the model."""
    for module in eager_modules(model):
        remove_our_classes(module)
        vars(module).pop(PROOF, None)
        return_to_origin(module)
    for _, parent, name, layer in slots(model):
        original = _ORIGINALS[layer]() if layer in _ORIGINALS else None
        # Hooks that came since know the replacement, which is as good as the original now.
        if type(original) is type(layer) and not has_hooks(layer):
            parent._modules[name] = original
    return model
