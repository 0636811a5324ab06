"""Puts one of our layers in the place of another."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
import torch.ao.nn.quantized as stock_quantized
from torch import Tensor

from torch_act import _C, nn, quantized
from torch_act._catalog import FUNCTION_OF, LAYERS, Activation, activation_of, parameter_names
from torch_act._models.classes import blend, own_attributes, recipe_of, shallow_copy
from torch_act._models.tracing import Untraceable, trace
from torch_act._recognition import recognize

ORIGIN = "_torch_act_origin"


class Unreplaceable(Exception):
    """An activation that has to stay, and why."""


@dataclass
class Origin:
    """The layer that a replacement stands for, and the attributes that it has over that one."""

    layer: torch.nn.Module
    added: tuple[str, ...]


class Native(torch.nn.Module):
    """Marks a layer that trains on our backward kernels, whatever `set_native_autograd` says."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling():
            return super().__call__(*arguments, **keywords)
        before = _C.exchange_native_in_this_layer(True)
        try:
            return super().__call__(*arguments, **keywords)
        finally:
            _C.exchange_native_in_this_layer(before)


# These keep their base's attributes and `state_dict`, which differ from torch_act.quantized's.
class QuantizedHardswish(stock_quantized.Hardswish):
    scale: Tensor
    zero_point: Tensor

    def forward(self, input: Tensor) -> Tensor:
        return quantized.hardswish(input, None, None, float(self.scale), int(self.zero_point))


class QuantizedELU(stock_quantized.ELU):
    def forward(self, input: Tensor) -> Tensor:
        return quantized.elu(input, float(self.alpha), None, None, float(self.scale), int(self.zero_point))


class QuantizedLeakyReLU(stock_quantized.LeakyReLU):
    scale: Tensor
    zero_point: Tensor

    def forward(self, input: Tensor) -> Tensor:
        return quantized.leaky_relu(
            input, float(self.negative_slope), None, None, float(self.scale), int(self.zero_point)
        )


class QuantizedSigmoid(stock_quantized.Sigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return quantized.sigmoid(input, None, None, float(self.output_scale), int(self.output_zero_point))


_QUANTIZED = {ours.__base__: ours for ours in (QuantizedHardswish, QuantizedELU, QuantizedLeakyReLU, QuantizedSigmoid)}


def computed_by(layer: torch.nn.Module) -> Activation | None:
    """What one of our float layers computes, also where it stands for a foreign one."""
    ours = recipe_of(type(layer))
    while isinstance(ours, tuple):
        ours = ours[ours[0] is Native]
    is_ours = ours in LAYERS.values() and "forward" not in vars(layer)
    return activation_of(layer, ours) if is_ours else None


def _examine(layer: torch.nn.Module) -> tuple[Activation, bool] | None:
    """What a foreign layer computes and whether it is in place, if it is an activation in both modes."""
    if (
        layer._modules
        or layer._parameters
        or layer._buffers
        or type(layer).__module__.startswith(("torch.", "torch_act."))
    ):
        return None
    if len(inspect.signature(layer.forward).parameters) != 1:
        return None
    findings = set()
    for training in (False, True):
        copy = shallow_copy(layer)
        copy.training = training
        try:
            graph = trace(copy)
        except Untraceable:
            return None
        run = torch.fx.Interpreter(copy, graph=graph).run
        activation = recognize(run, own_attributes(layer))
        if activation is None:
            return None
        probe = torch.ones(2, 2, 2, 2, device="cpu")
        is_in_place = run(probe) is probe
        if not is_in_place and (probe != 1).any():
            return None
        findings.add((activation, is_in_place))
    return findings.pop() if len(findings) == 1 else None


def _choose(layer: torch.nn.Module) -> tuple[type, dict[str, Any]] | None:
    """The class for a replacement, and the attributes that it needs."""
    theirs = type(layer)
    if theirs in _QUANTIZED:
        return _QUANTIZED[theirs], {}
    if theirs in FUNCTION_OF:
        ours = LAYERS[FUNCTION_OF[theirs]]
        return None if ours is theirs else (ours, {} if hasattr(layer, "inplace") else {"inplace": False})
    if ORIGIN in vars(layer) or (found := _examine(layer)) is None:
        return None
    (name, values), is_in_place = found
    return blend(LAYERS[name], theirs), {
        "inplace": is_in_place,
        **dict(zip(parameter_names(name), values, strict=True)),
    }


def replacement_for(layer: torch.nn.Module, parent: torch.nn.Module | None) -> torch.nn.Module | None:
    """A new module, since another model may share the old one. None if `layer` is no activation, or is ours."""
    try:
        choice = _choose(layer)
    except TypeError:
        raise Unreplaceable("its class cannot be combined with ours") from None
    if choice is None:
        return None
    if "forward" in vars(layer):
        raise Unreplaceable("its forward has been replaced on the instance")
    if getattr(layer, "qconfig", None) is not None or isinstance(parent, torch.ao.nn.intrinsic._FusedModule):
        raise Unreplaceable("torch.ao.quantization needs its exact type; optimize after convert")
    if isinstance(parent, torch.nn.TransformerEncoderLayer) and parent.activation_relu_or_gelu:
        raise Unreplaceable("the parent's fast path would not call it")
    replacement = shallow_copy(layer)
    replacement.__class__, attributes = choice
    added = {name: value for name, value in attributes.items() if vars(layer).get(name, ORIGIN) != value}
    vars(replacement).update(added, **{ORIGIN: Origin(layer, tuple(added))})
    try:
        _C.check_chain(str(computed_by(replacement) or ""))
    except RuntimeError:
        raise Unreplaceable("our kernels refuse its parameters") from None
    return replacement


def marked_for_training(layer: torch.nn.Module) -> torch.nn.Module | None:
    """A marked copy of one of our layers, or None for any other module."""
    is_ours = computed_by(layer) is not None or type(layer) in (nn.SwiGLU, nn.GEGLU, nn.ReGLU, nn.GLU)
    if not is_ours or isinstance(layer, Native):
        return None
    marked = shallow_copy(layer)
    marked.__class__ = blend(Native, recipe_of(type(layer)))
    vars(marked).setdefault(ORIGIN, Origin(layer, ()))
    return marked


def original_of(replacement: torch.nn.Module) -> torch.nn.Module:
    """The layer that was replaced, brought up to date with its mode, hooks and parameters."""
    origin: Origin = vars(replacement)[ORIGIN]
    vars(origin.layer).update(
        {name: value for name, value in vars(replacement).items() if name not in (ORIGIN, *origin.added)}
    )
    return origin.layer
