"""Two definitions of each function, in float64 and in mpmath, and the measure of error that the library promises on.

They share no code with the kernels or with the package. The tests check the first against the second.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import mpmath as mp
import torch
import torch.nn.functional as F
from torch import Tensor

GELU_ALLOWANCE = 2e-8
BOUNDS = {torch.float32: 4.0, torch.float16: 0.51, torch.bfloat16: 0.51}

Parameter = float | str


def as_float32(value: float) -> float:
    return torch.tensor(value, dtype=torch.float64).float().item()


def _gated(x: Tensor, gate: Tensor | float) -> Tensor:
    """x·gate, with the limit 0 for an infinite x behind a closed gate."""
    return torch.where(x.isinf() & (gate == 0), 0, x * gate)


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    y = x * beta
    return torch.where(y > threshold, x, (y.clamp(min=0) + (-y.abs()).exp().log1p()) / beta)


def _swish(x: Tensor, alpha: float = 1) -> Tensor:
    return _gated(x, _gated(x, alpha).sigmoid())


def _tanhshrink(x: Tensor) -> Tensor:
    s = x * x
    series = x * s * (1 / 3 - s * (2 / 15 - s * (17 / 315 - s * 62 / 2835)))
    return torch.where(x.abs() < 0.02, series, x - x.tanh())


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        return _gated(x, (math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)).sigmoid())
    return _gated(x, torch.erfc(-x / math.sqrt(2)) / 2)


def _elu(x: Tensor, alpha: float = 1) -> Tensor:
    return torch.where(x > 0, x, alpha * x.expm1())


DEFINITIONS: dict[str, Callable[..., Tensor]] = {
    "relu": lambda x: x.clamp(min=0),
    "relu6": lambda x: x.clamp(0, 6),
    "hardtanh": lambda x, low=-1, high=1: x.clamp(low, high),
    "leaky_relu": lambda x, slope=as_float32(0.01): torch.where(x > 0, x, _gated(x, slope)),  # noqa: B008
    "rrelu": lambda x, lower=1 / 8, upper=1 / 3: torch.where(x > 0, x, _gated(x, as_float32((lower + upper) / 2))),
    "threshold": lambda x, threshold, value: torch.where(x <= threshold, value, x),
    "hardshrink": lambda x, lambd=0.5: torch.where(x.abs() <= lambd, 0, x),
    "softshrink": lambda x, lambd=0.5: torch.where(x.abs() <= lambd, 0, x - lambd * x.sign()),
    "hardsigmoid": lambda x: (x + 3).clamp(0, 6) / 6,
    "hardswish": lambda x: _gated(x, (x + 3).clamp(0, 6)) / 6,
    "sigmoid": torch.sigmoid,
    "logsigmoid": lambda x: -_softplus(-x, 1, math.inf),
    "silu": _swish,
    "swish": _swish,
    "quick_gelu": lambda x: _swish(x, as_float32(1.702)),
    "softplus": _softplus,
    "mish": lambda x: _gated(x, _softplus(x, 1, math.inf).tanh()),
    "tanh": torch.tanh,
    "tanhshrink": _tanhshrink,
    "softsign": lambda x: torch.where(x.isinf(), x.sign(), x / (1 + x.abs())),
    "gelu": _gelu,
    "elu": _elu,
    "celu": lambda x, alpha=1: torch.where(x > 0, x, alpha * (x / alpha).expm1()),
    "selu": lambda x: 1.0507009873554804934 * _elu(x, 1.6732632423543772848),
    "identity": lambda x: x,
    "affine": lambda x, scale=1, shift=0: _gated(x, scale) + shift,
    "abs": torch.abs,
    "square": torch.square,
    "squared_relu": lambda x: x.clamp(min=0).square(),
    "sqrt": torch.sqrt,
    "rsqrt": lambda x: 1 / x.sqrt(),
    "pow": torch.pow,
    "exp": torch.exp,
    "log": torch.log,
    "round": torch.round,
    "expm1": torch.expm1,
    "log1p": torch.log1p,
    "log2": torch.log2,
    "log10": torch.log10,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "sign": torch.sign,
    "erf": torch.erf,
    "sin": torch.sin,
    "cos": torch.cos,
}


def _mp_sigmoid(x: Any) -> Any:
    return 1 / (1 + mp.exp(-x))


def _mp_softplus(x: Any, beta: float = 1, threshold: float = 20) -> Any:
    return x if beta * x > threshold else mp.log1p(mp.exp(beta * x)) / beta


def _mp_gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return x * _mp_sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))
    return x * mp.ncdf(_mp_clamp(x, -100, 100))


def _mp_elu(x: Any, alpha: float = 1) -> Any:
    return x if x > 0 else alpha * mp.expm1(x)


def _mp_clamp(x: Any, low: float, high: float) -> Any:
    return min(max(x, mp.mpf(low)), mp.mpf(high))


def _mp_power(x: Any, exponent: float) -> Any:
    return mp.inf if x == 0 and exponent < 0 else x ** mp.mpf(exponent)


# In mpmath, as a textbook has them. Each takes a finite x, and parameters that are not rounded.
TEXTBOOK: dict[str, Callable[..., Any]] = {
    "relu": lambda x: max(x, 0),
    "relu6": lambda x: _mp_clamp(x, 0, 6),
    "hardtanh": lambda x, low=-1, high=1: _mp_clamp(x, low, high),
    "leaky_relu": lambda x, slope=0.01: x if x > 0 else slope * x,
    "rrelu": lambda x, lower=1 / 8, upper=1 / 3: x if x > 0 else (lower + upper) / 2 * x,
    "threshold": lambda x, threshold, value: x if x > threshold else value,
    "hardshrink": lambda x, lambd=0.5: x if abs(x) > lambd else 0,
    "softshrink": lambda x, lambd=0.5: x - _mp_clamp(x, -lambd, lambd),
    "hardsigmoid": lambda x: _mp_clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * _mp_clamp(x + 3, 0, 6) / 6,
    "sigmoid": _mp_sigmoid,
    "logsigmoid": lambda x: -mp.log1p(mp.exp(-x)),
    "silu": lambda x: x * _mp_sigmoid(x),
    "swish": lambda x, alpha=1: x * _mp_sigmoid(alpha * x),
    "quick_gelu": lambda x: x * _mp_sigmoid(1.702 * x),
    "softplus": _mp_softplus,
    "mish": lambda x: x * mp.tanh(_mp_softplus(x, 1, mp.inf)),
    "tanh": mp.tanh,
    "tanhshrink": lambda x: x - mp.tanh(x),
    "softsign": lambda x: x / (1 + abs(x)),
    "gelu": _mp_gelu,
    "elu": _mp_elu,
    "celu": lambda x, alpha=1: x if x > 0 else alpha * mp.expm1(x / alpha),
    "selu": lambda x: (
        mp.mpf("1.0507009873554804934193349852946") * _mp_elu(x, mp.mpf("1.6732632423543772848170429916717"))
    ),
    "identity": lambda x: x,
    "affine": lambda x, scale=1, shift=0: scale * x + shift,
    "abs": abs,
    "square": lambda x: x * x,
    "squared_relu": lambda x: max(x, 0) ** 2,
    "sqrt": mp.sqrt,
    "rsqrt": lambda x: _mp_power(x, -0.5),
    "pow": _mp_power,
    "exp": mp.exp,
    "log": mp.log,
    "round": mp.nint,
    "expm1": mp.expm1,
    "log1p": mp.log1p,
    "log2": lambda x: mp.log(x, 2),
    "log10": mp.log10,
    "floor": mp.floor,
    "ceil": mp.ceil,
    "sign": mp.sign,
    "erf": lambda x: mp.erf(_mp_clamp(x, -100, 100)),
    "sin": mp.sin,
    "cos": mp.cos,
}

# How a user of PyTorch writes the functions that it lacks.
NOT_IN_PYTORCH: dict[str, Callable[..., Tensor]] = {
    "swish": lambda x, alpha=1.0: x * torch.sigmoid(x * alpha),
    "quick_gelu": lambda x: x * torch.sigmoid(x * 1.702),
    "identity": torch.clone,
    "affine": lambda x, scale=1.0, shift=0.0: x * scale + shift,
    "squared_relu": lambda x: x.relu().square(),
}


def ulp_error(result: Tensor, truth: Tensor, allowance: Tensor | float = 0) -> Tensor:
    """How far `result` is from the float64 `truth`, beyond `allowance`, in steps of result's dtype."""
    info = torch.finfo(result.dtype)
    binade = (truth.abs().view(torch.int64) & 0x7FF << 52).view(torch.float64)
    step = binade.clamp(info.smallest_normal, 2.0 ** math.floor(math.log2(info.max))) * info.eps
    distance = (result.double() - truth).abs()
    error = (distance - allowance).clamp(min=0) / step
    # Infinity is right only where the truth itself rounds to it.
    same_infinity = result.isinf() & (result == truth.to(result.dtype))
    both_nan = result.isnan() & truth.isnan()
    return torch.where(same_infinity | both_nan, 0, error.nan_to_num(math.inf, math.inf))


@dataclass(frozen=True)
class Case:
    """A function with its parameters."""

    name: str
    parameters: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})" if self.parameters else self.name

    def __call__(self, x: Tensor) -> Tensor:
        result: Tensor = getattr(torch.ops.act, self.name)(x, *self.parameters)
        return result

    def bind(self, function: Callable[..., Tensor]) -> Callable[[Tensor], Tensor]:
        """`function` with these parameters, and no more calls in between than need be."""
        if not self.parameters:
            return function
        if self.name == "gelu":
            return partial(function, approximate=self.parameters[0])
        return lambda x: function(x, *self.parameters)

    def stock(self) -> Callable[[Tensor], Tensor]:
        """The same in PyTorch's own operators."""
        if self.name in NOT_IN_PYTORCH:
            return self.bind(NOT_IN_PYTORCH[self.name])
        # The torch.nn.functional forms of these two only add a Python call.
        is_in_torch = self.name in ("sigmoid", "tanh") or not hasattr(F, self.name)
        return self.bind(getattr(torch if is_in_torch else F, self.name))

    def truth(self, x: Tensor) -> Tensor:
        # rrelu rounds the mean of its parameters.
        rounded = (p if isinstance(p, str) or self.name == "rrelu" else as_float32(p) for p in self.parameters)
        return DEFINITIONS[self.name](x.double(), *rounded)

    def allowance(self, x: Tensor) -> Tensor | float:
        return (x < -1) * GELU_ALLOWANCE if self.name == "gelu" else 0

    def error(self, x: Tensor, result: Tensor) -> Tensor:
        return ulp_error(result, self.truth(x), self.allowance(x))


_REQUIRED: dict[str, tuple[Parameter, ...]] = {"threshold": (0.5, -2.0), "pow": (1.5,)}
# Every function at its defaults, and both forms of GELU.
CASES = [
    *(Case(name, _REQUIRED.get(name, ())) for name in DEFINITIONS),
    Case("gelu", ("tanh",)),
]
