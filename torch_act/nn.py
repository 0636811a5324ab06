"""Drop-in replacements for the activation layers of `torch.nn`.

A layer with a namesake in `torch.nn` is a subclass of it, with the same `state_dict`.
"""

import torch
from torch import Tensor
from torch.jit import is_scripting

from torch_act import functional

# Begin the public names, written by `make generate`.
__all__ = [
    "CELU",
    "ELU",
    "GEGLU",
    "GELU",
    "GLU",
    "SELU",
    "Abs",
    "Affine",
    "Ceil",
    "Cos",
    "Erf",
    "Exp",
    "Expm1",
    "Floor",
    "GroupNorm",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LayerNorm",
    "LeakyReLU",
    "Log",
    "Log1p",
    "Log2",
    "Log10",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "Pow",
    "QuickGELU",
    "RMSNorm",
    "RReLU",
    "ReGLU",
    "ReLU",
    "ReLU6",
    "Round",
    "Rsqrt",
    "SiLU",
    "Sigmoid",
    "Sign",
    "Sin",
    "Softmax",
    "Softmax2d",
    "Softmin",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Sqrt",
    "Square",
    "SquaredReLU",
    "SwiGLU",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "Threshold",
]
# End the public names.


class _Inplace(torch.nn.Module):
    """Gives `inplace` to a layer whose namesake lacks it."""

    inplace: bool

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def extra_repr(self) -> str:
        return self._describe(super().extra_repr())

    def _describe(self, parameters: str) -> str:
        return ", ".join(filter(None, [parameters, "inplace=True" if self.inplace else ""]))


class ReLU6(torch.nn.ReLU6):
    """x, clamped to [0, 6]."""

    def forward(self, input: Tensor) -> Tensor:
        # The namesake is a Hardtanh, and honours a change to its bounds.
        if self.min_val != 0 or self.max_val != 6:
            if is_scripting():
                return functional.hardtanh(input, float(self.min_val), float(self.max_val), self.inplace)
            return functional.hardtanh(input, self.min_val, self.max_val, self.inplace)
        return functional.relu6(input, self.inplace)


class PReLU(_Inplace, torch.nn.PReLU):
    """x where x > 0, else weight·x, with one weight or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        inplace: bool = False,
    ) -> None:
        torch.nn.PReLU.__init__(self, num_parameters, init, device, dtype)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.prelu(input, self.weight, self.inplace)


class RReLU(torch.nn.RReLU):
    """A leaky ReLU with the mean of the two slopes, or in training with a random one for each element."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.rrelu(input, float(self.lower), float(self.upper), self.training, self.inplace)


class SwiGLU(torch.nn.Module):
    """silu(gate)·up."""

    def forward(self, gate: Tensor, up: Tensor) -> Tensor:
        return functional.swiglu(gate, up)


class GEGLU(torch.nn.Module):
    """gelu(gate, approximate)·up."""

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, gate: Tensor, up: Tensor) -> Tensor:
        return functional.geglu(gate, up, self.approximate)

    def extra_repr(self) -> str:
        return f"approximate={self.approximate!r}"


class ReGLU(torch.nn.Module):
    """relu(gate)·up."""

    def forward(self, gate: Tensor, up: Tensor) -> Tensor:
        return functional.reglu(gate, up)


class GLU(torch.nn.GLU):
    """a·σ(b), where a and b are the first and second halves of the input along `dim`."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.glu(input, self.dim)


class Softmax2d(_Inplace, torch.nn.Softmax2d):
    """softmax over the channels of each pixel."""

    def forward(self, input: Tensor) -> Tensor:
        # An fx proxy has no rank to check.
        if isinstance(input, Tensor) and input.dim() not in (3, 4):
            raise ValueError(f"Softmax2d: expected input to be 3D or 4D, got {input.dim()}D instead")
        return functional.softmax(input, -3, inplace=self.inplace)


class GroupNorm(_Inplace, torch.nn.GroupNorm):
    """(x - mean) / √(variance + eps)·weight + bias, over each of a sample's `num_groups` groups of channels."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        inplace: bool = False,
        *,
        bias: bool = True,
    ) -> None:
        torch.nn.GroupNorm.__init__(self, num_groups, num_channels, eps, affine, device, dtype)
        self.inplace = inplace
        if not bias:  # older releases of torch lack the argument
            self.register_parameter("bias", None)

    def forward(self, input: Tensor) -> Tensor:
        return functional.group_norm(input, self.num_groups, self.weight, self.bias, self.eps, self.inplace)


# Begin the regular members, written by `make generate`.


class ReLU(torch.nn.ReLU):
    """max(x, 0)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.relu(input, self.inplace)


class Hardtanh(torch.nn.Hardtanh):
    """x, clamped to [min_val, max_val]."""

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.hardtanh(input, float(self.min_val), float(self.max_val), self.inplace)
        return functional.hardtanh(input, self.min_val, self.max_val, self.inplace)


class LeakyReLU(torch.nn.LeakyReLU):
    """x where x > 0, else negative_slope·x."""

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.leaky_relu(input, float(self.negative_slope), self.inplace)
        return functional.leaky_relu(input, self.negative_slope, self.inplace)


class Threshold(torch.nn.Threshold):
    """x where x > threshold, else value."""

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.threshold(input, float(self.threshold), float(self.value), self.inplace)
        return functional.threshold(input, self.threshold, self.value, self.inplace)


class Hardshrink(_Inplace, torch.nn.Hardshrink):
    """x where |x| > lambd, else 0."""

    def __init__(self, lambd: float = 0.5, inplace: bool = False) -> None:
        torch.nn.Hardshrink.__init__(self, lambd)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.hardshrink(input, float(self.lambd), self.inplace)
        return functional.hardshrink(input, self.lambd, self.inplace)


class Softshrink(_Inplace, torch.nn.Softshrink):
    """x, moved toward 0 by lambd and no further than 0."""

    def __init__(self, lambd: float = 0.5, inplace: bool = False) -> None:
        torch.nn.Softshrink.__init__(self, lambd)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.softshrink(input, float(self.lambd), self.inplace)
        return functional.softshrink(input, self.lambd, self.inplace)


class Hardsigmoid(torch.nn.Hardsigmoid):
    """(x + 3) / 6, clamped to [0, 1]."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.hardsigmoid(input, self.inplace)


class Hardswish(torch.nn.Hardswish):
    """x·hardsigmoid(x)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.hardswish(input, self.inplace)


class Sigmoid(_Inplace, torch.nn.Sigmoid):
    """σ(x) = 1 / (1 + e^-x)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.sigmoid(input, self.inplace)


class LogSigmoid(_Inplace, torch.nn.LogSigmoid):
    """log(σ(x))."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.logsigmoid(input, self.inplace)


class SiLU(torch.nn.SiLU):
    """x·σ(x)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.silu(input, self.inplace)


class Swish(_Inplace):
    """x·σ(alpha·x)."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def extra_repr(self) -> str:
        return self._describe(f"alpha={self.alpha}")

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.swish(input, float(self.alpha), self.inplace)
        return functional.swish(input, self.alpha, self.inplace)


class QuickGELU(_Inplace):
    """x·σ(1.702·x)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.quick_gelu(input, self.inplace)


class Softplus(_Inplace, torch.nn.Softplus):
    """log(1 + e^(beta·x)) / beta, or x where beta·x > threshold."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0, inplace: bool = False) -> None:
        torch.nn.Softplus.__init__(self, beta, threshold)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.softplus(input, float(self.beta), float(self.threshold), self.inplace)
        return functional.softplus(input, self.beta, self.threshold, self.inplace)


class Mish(torch.nn.Mish):
    """x·tanh(softplus(x))."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.mish(input, self.inplace)


class Tanh(_Inplace, torch.nn.Tanh):
    """The hyperbolic tangent."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.tanh(input, self.inplace)


class Tanhshrink(_Inplace, torch.nn.Tanhshrink):
    """x - tanh(x)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.tanhshrink(input, self.inplace)


class Softsign(_Inplace, torch.nn.Softsign):
    """x / (1 + |x|)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.softsign(input, self.inplace)


class GELU(_Inplace, torch.nn.GELU):
    """x·Φ(x), where Φ is the normal distribution function or, with "tanh", its usual approximation."""

    def __init__(self, approximate: str = "none", inplace: bool = False) -> None:
        torch.nn.GELU.__init__(self, approximate)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.gelu(input, self.approximate, self.inplace)


class Erf(_Inplace):
    """The error function."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.erf(input, self.inplace)


class ELU(torch.nn.ELU):
    """x where x > 0, else alpha·(e^x - 1)."""

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.elu(input, float(self.alpha), self.inplace)
        return functional.elu(input, self.alpha, self.inplace)


class CELU(torch.nn.CELU):
    """x where x > 0, else alpha·(e^(x/alpha) - 1)."""

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.celu(input, float(self.alpha), self.inplace)
        return functional.celu(input, self.alpha, self.inplace)


class SELU(torch.nn.SELU):
    """1.0507·elu(x, 1.6733)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.selu(input, self.inplace)


class Affine(_Inplace):
    """scale·x + shift."""

    def __init__(self, scale: float = 1.0, shift: float = 0.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.scale = scale
        self.shift = shift

    def extra_repr(self) -> str:
        return self._describe(f"scale={self.scale}, shift={self.shift}")

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.affine(input, float(self.scale), float(self.shift), self.inplace)
        return functional.affine(input, self.scale, self.shift, self.inplace)


class Abs(_Inplace):
    """|x|."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.abs(input, self.inplace)


class Exp(_Inplace):
    """e^x."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.exp(input, self.inplace)


class Expm1(_Inplace):
    """e^x - 1."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.expm1(input, self.inplace)


class Log(_Inplace):
    """The natural logarithm."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.log(input, self.inplace)


class Log1p(_Inplace):
    """log(1 + x)."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.log1p(input, self.inplace)


class Log2(_Inplace):
    """The logarithm to base 2."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.log2(input, self.inplace)


class Log10(_Inplace):
    """The logarithm to base 10."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.log10(input, self.inplace)


class Floor(_Inplace):
    """The largest integer that is not above x."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.floor(input, self.inplace)


class Ceil(_Inplace):
    """The least integer that is not below x."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.ceil(input, self.inplace)


class Sign(_Inplace):
    """1, -1 or 0. As in PyTorch, it is 0 for NaN."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.sign(input, self.inplace)


class Round(_Inplace):
    """The nearest integer, with ties to even."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.round(input, self.inplace)


class Square(_Inplace):
    """x²."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.square(input, self.inplace)


class SquaredReLU(_Inplace):
    """max(x, 0)²."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.squared_relu(input, self.inplace)


class Sqrt(_Inplace):
    """√x."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.sqrt(input, self.inplace)


class Rsqrt(_Inplace):
    """1 / √x."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.rsqrt(input, self.inplace)


class Pow(_Inplace):
    """x^exponent."""

    def __init__(self, exponent: float, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.exponent = exponent

    def extra_repr(self) -> str:
        return self._describe(f"exponent={self.exponent}")

    def forward(self, input: Tensor) -> Tensor:
        if is_scripting():
            return functional.pow(input, float(self.exponent), self.inplace)
        return functional.pow(input, self.exponent, self.inplace)


class Sin(_Inplace):
    """The sine."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.sin(input, self.inplace)


class Cos(_Inplace):
    """The cosine."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.cos(input, self.inplace)


class Softmax(_Inplace, torch.nn.Softmax):
    """e^x / Σ e^x along `dim`."""

    def __init__(self, dim: int | None = None, inplace: bool = False) -> None:
        torch.nn.Softmax.__init__(self, dim)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.softmax(input, self.dim, _stacklevel=5, inplace=self.inplace)


class LogSoftmax(_Inplace, torch.nn.LogSoftmax):
    """x - log(Σ e^x) along `dim`."""

    def __init__(self, dim: int | None = None, inplace: bool = False) -> None:
        torch.nn.LogSoftmax.__init__(self, dim)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.log_softmax(input, self.dim, _stacklevel=5, inplace=self.inplace)


class Softmin(_Inplace, torch.nn.Softmin):
    """softmax(-x) along `dim`."""

    def __init__(self, dim: int | None = None, inplace: bool = False) -> None:
        torch.nn.Softmin.__init__(self, dim)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.softmin(input, self.dim, _stacklevel=5, inplace=self.inplace)


class RMSNorm(_Inplace, torch.nn.RMSNorm):
    """x / √(mean(x²) + eps)·weight, where the mean is over the last dimensions, of `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | list[int] | torch.Size,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        inplace: bool = False,
    ) -> None:
        torch.nn.RMSNorm.__init__(self, normalized_shape, eps, elementwise_affine, device, dtype)
        self.inplace = inplace

    def forward(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x, list(self.normalized_shape), self.weight, self.eps, self.inplace)


class LayerNorm(_Inplace, torch.nn.LayerNorm):
    """(x - mean) / √(variance + eps)·weight + bias, over the last dimensions, of `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | list[int] | torch.Size,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        inplace: bool = False,
    ) -> None:
        torch.nn.LayerNorm.__init__(self, normalized_shape, eps, elementwise_affine, bias, device, dtype)
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.layer_norm(input, list(self.normalized_shape), self.weight, self.bias, self.eps, self.inplace)


# End the regular members.
