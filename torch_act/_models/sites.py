"""What a fused `forward` calls. Each of these does the original steps where the kernels cannot."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_act import _C
from torch_act._C import is_unwatched
from torch_act._models.layers import Native

_GATES = {"silu": (_C.swiglu,), "relu": (_C.reglu,), "gelu(none)": (_C.geglu, "none"), "gelu(tanh)": (_C.geglu, "tanh")}


def _suits_chain(x: Any) -> bool:
    """Chains have no backward kernels."""
    return _C.is_plain(x) and not (x.requires_grad and torch.is_grad_enabled())


def _match(a: Any, b: Any, suits: Callable[[Any], bool] = _suits_chain) -> bool:
    return suits(a) and suits(b) and a.dtype is b.dtype and a.shape == b.shape and a.stride() == b.stride()


def gate(activation: torch.nn.Module, step: str, x: Tensor, up: Tensor, up_comes_first: bool) -> Tensor:
    trains_natively = step in _GATES and (isinstance(activation, Native) or _C.is_autograd_native())
    if not _match(x, up, is_unwatched if trains_natively else _suits_chain):
        return up * activation(x) if up_comes_first else activation(x) * up
    if step in _GATES:
        operator, *parameters = _GATES[step]
        return operator(x, up, *parameters, False)  # type: ignore[operator]
    return _C.chain(x, step + ";mul", [up], [], None, False)


def add_then_activate(activation: torch.nn.Module, step: str, a: Tensor, b: Tensor, in_place: bool) -> Tensor:
    if _match(a, b):
        return _C.chain(a, "add;" + step, [b], [], None, False)
    return activation(a.add_(b) if in_place else a + b)


def normalize_then_activate(
    activation: torch.nn.Module,
    step: str,
    x: Tensor,
    mean: Tensor,
    var: Tensor,
    weight: Tensor,
    bias: Tensor,
    eps: float,
) -> Tensor:
    if not (all(map(_suits_chain, (x, mean, var, weight, bias))) and x.shape[1:2] == mean.shape):
        return activation(F.batch_norm(x, mean, var, weight, bias, False, 0.0, eps))
    return _C._batch_norm_then(x, mean, var, weight, bias, eps, step, False)
