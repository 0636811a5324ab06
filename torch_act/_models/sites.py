"""What a fused `forward` calls.

A step that could be fused with the next is not run, but returned as `Deferred`. The next step then runs
both in one call, or else the original two in their order. Each looks at its modules and tensors anew.

They run between two matrix products, with cold caches, where each line of Python costs about a microsecond.
"""

import operator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from torch_act import _C
from torch_act._C import are_alike, batch_norm_arguments, count_taken, only_runs_forward
from torch_act._core.catalog import COUNTERS, GATES, Activation
from torch_act._core.guards import are_untracked, suit_our_autograd
from torch_act._formulas.spellings import has_torchs_forward, is_torchs
from torch_act._models.activations import fusable, trains_natively
from torch_act._models.neighbours import fused_call


def _as_torch_wrote_it(cls: Any) -> object:
    """Its `forward`, so that no patch is ever skipped."""
    return cls.forward if has_torchs_forward(cls) else None


# The numbers of dimensions that each takes.
NORMS = {nn.BatchNorm1d: (2, 3), nn.BatchNorm2d: (4,), nn.BatchNorm3d: (5,)}
# Layers that write to no tensor but their result.
PROJECTIONS = {cls: _as_torch_wrote_it(cls) for cls in (nn.Linear, torch.ao.nn.quantized.dynamic.Linear)}
_NORM_FORWARD, _IDENTITY_FORWARD = _as_torch_wrote_it(nn.BatchNorm1d), _as_torch_wrote_it(nn.Identity)
_BATCH_NORM = F.batch_norm if is_torchs(F.batch_norm) else None
_BATCH_NORM_COUNTER = _C.counter_for("batch_norm")
_INNER_BATCH_NORM, _TENSORS_OWN = torch._C._VariableFunctions.batch_norm, vars(Tensor)


class Deferred(tuple[Any, ...]):
    """A function, and then its arguments."""


def resolve(value: Any) -> Any:
    return value[0](*value[1:]) if type(value) is Deferred else value


def _normalize(x: Any, mean: Any, variance: Any, weight: Any, bias: Any, eps: Any) -> Any:
    return F.batch_norm(x, mean, variance, weight, bias, False, 0.0, eps)


def _normalize_and_add(norm: Deferred, other: Any) -> Any:
    return resolve(norm) + other


def _defer_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: Any = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Deferred | None:
    tensors = input, running_mean, running_var, weight, bias
    is_eval = training is False and type(momentum) is type(eps) is float and torch.batch_norm is _INNER_BATCH_NORM
    return Deferred((_normalize, *tensors, eps)) if is_eval and are_untracked(*tensors) else None


def batch_norm(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """`function(*arguments, **keywords)`."""
    is_stock = function is F.batch_norm is _BATCH_NORM
    return (is_stock and _defer_norm(*arguments, **keywords)) or function(*arguments, **keywords)


def call(module: Any, value: Any) -> Any:
    """`module(value)`, where an activation may follow."""
    forward = getattr(kind := type(module), "forward", kind)
    if forward is _NORM_FORWARD:
        x = resolve(value) if type(value) is Deferred else value
        if (
            (arguments := batch_norm_arguments(module))
            and are_untracked(x, *arguments[:4])
            and x.dim() in NORMS.get(kind, ())
            and F.batch_norm is _BATCH_NORM
            and torch.batch_norm is _INNER_BATCH_NORM
        ):
            return Deferred((_normalize, x, *arguments))
        return module(x)
    if forward is _IDENTITY_FORWARD and kind is nn.Identity and only_runs_forward(module):
        return value
    return activate(module, value) if type(value) is Deferred else module(value)


def _defer_sum(step: Any, method: str, a: Any, b: Any) -> Any:
    if method not in _TENSORS_OWN:  # where a patch would put it
        norm, other = (a, b) if type(a) is Deferred else (b, a)
        # No other code has seen a deferred norm's result, so none can see whether it is overwritten.
        if (
            type(norm) is Deferred
            and (norm is a or step is operator.add)
            and are_untracked(other)
            and are_alike(norm[1], other)
            # A sum has the layout of its first term, and a norm keeps only these two.
            and (norm is a or other.is_contiguous() or other.is_contiguous(memory_format=torch.channels_last))
        ):
            return Deferred((_normalize_and_add, norm, other))
        if are_untracked(a, b) and are_alike(a, b):
            return Deferred((step, a, b))
    return step(resolve(a), resolve(b))


def add(a: Any, b: Any) -> Any:
    """`a + b`."""
    return _defer_sum(operator.add, "__add__", a, b)


def add_in_place(a: Any, b: Any) -> Any:
    """`a += b`."""
    return _defer_sum(operator.iadd, "__iadd__", a, b)


def activate(layer: Any, value: Any) -> Any:
    """`layer(value)`."""
    if type(value) is Deferred and (found := fusable(layer)):
        (_, in_place, alone, after_a_sum, counter), step = found, value[0]
        try:
            if step is _normalize or step is _normalize_and_add:
                norm, then = (value, (alone, ())) if step is _normalize else (value[1], (after_a_sum, value[2:]))
                result = _C._batch_norm_then(*norm[1:], *then, (), False)  # type: ignore[call-arg]
                count_taken(_BATCH_NORM_COUNTER, counter)
                return result
            # An alias of `a` would see the sum, unless the activation overwrites that too.
            if in_place or step is operator.add:
                result = _C._chain(value[1], after_a_sum, value[2:], (), None, step is operator.iadd)  # type: ignore[arg-type]
                count_taken(counter)
                return result
        except (RuntimeError, TypeError):
            pass  # nothing was written, and the original steps will give their own result or error
    return layer(resolve(value))


def _activated(activation: Activation, x: Any, _trains: bool) -> Any:
    return getattr(_C, activation.name)(x, *activation.parameters, False)


def _only_projects(layer: Any) -> bool:
    return PROJECTIONS.get(type(layer)) is getattr(type(layer), "forward", _only_projects) and only_runs_forward(layer)


def gate(layer: Any, x: Any, *called_meanwhile: Any) -> Any:
    """`layer(x)`, where nothing but these layers could write to x before the product."""
    if (found := fusable(layer)) and not found[1] and all(map(_only_projects, called_meanwhile)):
        if are_untracked(x):
            return Deferred((_activated, found[0], x, False))
        if suit_our_autograd(x) and found[0].name in GATES and trains_natively(layer):
            return Deferred((_activated, found[0], x, True))
    return layer(x)


def multiply(a: Any, b: Any) -> Any:
    """`a * b`."""
    deferred, up = (a, b) if type(a) is Deferred else (b, a)
    if type(deferred) is Deferred and "__mul__" not in _TENSORS_OWN:
        _, activation, x, trains = deferred
        if are_alike(x, up) and (suit_our_autograd if trains else are_untracked)(up):
            name, arguments = fused_call(activation, x, [up], "", "mul")
            if name != "chain":
                return getattr(_C, name)(*arguments, False)
            result = _C._chain(*arguments, False)  # type: ignore[call-arg]
            count_taken(COUNTERS[activation.name])
            return result
    return resolve(a) * resolve(b)
