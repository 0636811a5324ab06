"""What a fused `forward` calls. Each of these does the original steps where the kernels cannot."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_act import _C
from torch_act._C import are_alike, are_plain, are_untracked
from torch_act._models.layers import Native

_GATES = {"silu": (_C.swiglu,), "relu": (_C.reglu,), "gelu(none)": (_C.geglu, "none"), "gelu(tanh)": (_C.geglu, "tanh")}


def gate(activation: torch.nn.Module, step: str, x: Tensor, up: Tensor, up_comes_first: bool) -> Tensor:
    if are_alike(x, up):
        # Gates have backward kernels, and chains have none.
        if step in _GATES and (are_plain(x, up) or isinstance(activation, Native)):
            operator, *parameters = _GATES[step]
            return operator(x, up, *parameters, False)  # type: ignore[operator]
        if are_untracked(x, up):
            return _C.chain(x, step + ";mul", [up], [], None, False)
    return up * activation(x) if up_comes_first else activation(x) * up


def add_then_activate(activation: torch.nn.Module, step: str, a: Tensor, b: Tensor, in_place: bool) -> Tensor:
    if are_alike(a, b) and are_untracked(a, b):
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
    if not (are_untracked(x, mean, var, weight, bias) and x.shape[1:2] == mean.shape):
        return activation(F.batch_norm(x, mean, var, weight, bias, False, 0.0, eps))
    return _C._batch_norm_then(x, mean, var, weight, bias, eps, step, False)
