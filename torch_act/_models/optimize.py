"""`optimize`, and the functions that explain and undo it."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import torch
from torch.nn import Module

from torch_act._models.classes import blend, shallow_copy
from torch_act._models.fusion import PLAN, Fused
from torch_act._models.layers import (
    ORIGIN,
    Native,
    Unreplaceable,
    computed_by,
    marked_for_training,
    original_of,
    replacement_for,
)
from torch_act._models.patterns import Fuser
from torch_act._models.tracing import Untraceable, trace

Model = TypeVar("Model", bound=Module)


def _slots(model: Module) -> Iterator[tuple[str, Module, str, Module]]:
    """Each child's path, parent and name. Unlike `named_children`, this repeats a layer that is used twice."""
    for path, parent in list(model.named_modules()):
        if not isinstance(parent, torch.jit.ScriptModule):
            for name, child in list(parent._modules.items()):
                if child is not None:
                    yield f"{path}.{name}".lstrip("."), parent, name, child


def _swap_layers(model: Module, swap: Callable[[Module, Module | None], Module | None]) -> None:
    """Calls `swap(layer, parent)` for a replacement. A model that is itself a layer changes in place."""
    swapped: dict[Module, Module] = {}
    for _, parent, name, child in _slots(model):
        if (new := swapped[child] if child in swapped else swap(child, parent)) is not None:
            parent._modules[name] = swapped[child] = new
    if (new := swap(shallow_copy(model), None)) is not None:
        model.__class__, model.__dict__ = type(new), vars(new)


def _replacement_if_safe(layer: Module, parent: Module | None) -> Module | None:
    try:
        return replacement_for(layer, parent)
    except Unreplaceable:
        return None


def _fusions_in(module: Module) -> list[tuple[str, str]]:
    """Those that eval mode allows."""
    in_eval_mode = shallow_copy(module)
    in_eval_mode._modules.update(
        {name: shallow_copy(child) for name, child in module._modules.items() if child is not None}
    )
    for each in (in_eval_mode, *in_eval_mode.children()):
        vars(each)["training"] = False
    return Fuser(in_eval_mode, trace(in_eval_mode)).fusions


def _holds_our_layer(module: Module) -> bool:
    return any(computed_by(child) is not None for child in module.children())


def _can_fuse(module: Module) -> bool:
    has_own_call = any(
        "__call__" in vars(base) for base in type(module).__mro__ if base is not Module and issubclass(base, Module)
    )
    try:
        return (
            _holds_our_layer(module)
            and not has_own_call
            and not torch.nn.utils.parametrize.is_parametrized(module)
            and bool(_fusions_in(module))
        )
    except Untraceable:
        return False


def optimize(model: Model, fuse: bool = True, training: bool = False) -> Model:
    """Puts our kernels into `model`, in place, and returns it.

    Activation layers are replaced, those of other libraries too if a check shows what they compute.
    With `fuse`, an activation also absorbs the gate, eval-mode BatchNorm or sum beside it.
    With `training`, this model's layers train on our backward kernels instead of PyTorch's.
    """
    if not isinstance(model, Module):
        raise TypeError(f"optimize takes a torch.nn.Module, but got {type(model).__name__}")
    _swap_layers(model, _replacement_if_safe)
    if training:
        _swap_layers(model, lambda layer, _: marked_for_training(layer))
    for module in filter(_can_fuse, model.modules() if fuse else ()):
        module.__class__ = blend(Fused, type(module))
    return model


def restore(model: Model) -> Model:
    """Undoes `optimize`, in place, and returns the model."""
    _swap_layers(model, lambda layer, _: original_of(layer) if ORIGIN in vars(layer) else None)
    for module in model.modules():
        if isinstance(module, Fused):
            module.__class__ = type(module).__bases__[1]
            vars(module).pop(PLAN, None)
    return model


def _fate(layer: Module, parent: Module | None, name: str) -> str | None:
    if ORIGIN not in vars(layer) and computed_by(layer) is None:
        try:
            if replacement_for(layer, parent) is not None:
                return "left: optimize has not seen it"
        except Unreplaceable as reason:
            return f"left: {reason}"
        if isinstance(layer, torch.jit.ScriptModule):
            return "left: it is already scripted"
        # A name is enough to owe an explanation, though never to replace a layer.
        sounds_like_one = (
            type(layer).__name__.lower().endswith(("lu", "activation", "swish", "mish", "sigmoid", "tanh"))
        )
        is_ours = type(layer).__module__.startswith("torch_act.")
        return "left: no check shows that it computes one of our functions" if sounds_like_one and not is_ours else None
    fate = f"replaced by {computed_by(layer) or 'a table'}" if ORIGIN in vars(layer) else "ours already"
    fate += ", trains natively" * isinstance(layer, Native)
    try:
        fusions = [] if parent is None else _fusions_in(parent)
    except Untraceable as reason:
        return f"{fate}; not fused, since the parent's forward {reason}"
    partners = sorted({partner for activation, partner in fusions if activation == name})
    return f"{fate}, fused with {' and '.join(partners)}" if partners and isinstance(parent, Fused) else fate


def summary(model: Module) -> str:
    """What `optimize` replaced, fused and left in `model`, and why."""
    groups: dict[str, list[str]] = {}
    for path, parent, name, layer in [("the model", None, "", model), *_slots(model)]:
        if (fate := _fate(layer, parent, name)) is not None:
            groups.setdefault(f"{type(layer).__name__}: {fate}", []).append(path)
    lines = [
        f"{len(paths)} x {text}\n    {', '.join(paths[:3])}{', ...' * (len(paths) > 3)}"
        for text, paths in groups.items()
    ]
    return (
        "\n".join(lines)
        or 'No activation layers. torch.compile(model, backend="torch_act") also reaches function calls.'
    )
