"""Quantized layers. Those with a namesake in `torch.ao.nn.quantized` keep its constructor."""

from typing import Any

import torch
from torch import Tensor

from torch_act import functional
from torch_act._core.routing import softmax_dim
from torch_act.quantized import _functions as functions
from torch_act.quantized._base import Layer, RescalingLayer


class ReLU6(Layer):
    """x, clamped to [0, 6]. It keeps the input's scale and zero point."""

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> "ReLU6":
        return cls(mod.inplace)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.relu6(input, input_scale, input_zero_point, inplace=self.inplace)


class LeakyReLU(RescalingLayer):
    """x where x > 0, else negative_slope·x."""

    _parameter_names = ("negative_slope",)

    def __init__(
        self,
        scale: float,
        zero_point: int,
        negative_slope: float = 0.01,
        inplace: bool = False,
        device: object = None,
        dtype: object = None,
    ) -> None:
        super().__init__(scale, zero_point, inplace)
        self.negative_slope = float(negative_slope)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.leaky_relu(
            input, self.negative_slope, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class PReLU(RescalingLayer):
    """x where x > 0, else weight·x, with one weight or one for each channel."""

    weight: Tensor

    def __init__(
        self, output_scale: float, output_zero_point: int, num_parameters: int = 1, inplace: bool = False
    ) -> None:
        super().__init__(output_scale, output_zero_point, inplace)
        self.num_parameters = num_parameters
        self.register_buffer("weight", torch.full((num_parameters,), 0.25))

    def set_weight(self, w: Tensor) -> None:
        """Takes float or quantized slopes, and keeps them in float32."""
        self.weight = w.dequantize() if w.is_quantized else w.detach().to(torch.float32, copy=True)

    @classmethod
    def from_reference(cls, mod: Any, scale: float, zero_point: int) -> "PReLU":
        layer = cls(scale, zero_point, mod.num_parameters, getattr(mod, "inplace", False))
        layer.set_weight(mod.weight)
        return layer

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.prelu(
            input, self.weight, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Hardswish(RescalingLayer):
    """x·hardsigmoid(x)."""

    def __init__(
        self, scale: float, zero_point: int, device: object = None, dtype: object = None, inplace: bool = False
    ) -> None:
        super().__init__(scale, zero_point, inplace)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.hardswish(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Sigmoid(RescalingLayer):
    """σ(x) = 1 / (1 + e^-x)."""

    def __init__(self, output_scale: float, output_zero_point: int, inplace: bool = False) -> None:
        super().__init__(output_scale, output_zero_point, inplace)

    @property
    def output_scale(self) -> float:
        return self.scale

    @property
    def output_zero_point(self) -> int:
        return self.zero_point

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.sigmoid(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Affine(RescalingLayer):
    """factor·x + shift."""

    _parameter_names = ("factor", "shift")

    def __init__(
        self, scale: float, zero_point: int, factor: float = 1.0, shift: float = 0.0, inplace: bool = False
    ) -> None:
        super().__init__(scale, zero_point, inplace)
        self.factor = float(factor)
        self.shift = float(shift)

    @classmethod
    def from_reference(cls, mod: Any, scale: float, zero_point: int) -> "Affine":
        return cls(scale, zero_point, mod.scale, mod.shift, mod.inplace)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.affine(
            input,
            self.factor,
            self.shift,
            input_scale,
            input_zero_point,
            self.scale,
            self.zero_point,
            inplace=self.inplace,
        )


class Softmax(RescalingLayer):
    """e^x / Σ e^x along `dim`. Without a scale or a zero point, the codes of any dtype cover [0, 1]."""

    _parameter_names = ("dim",)

    def __init__(
        self, dim: int | None = None, scale: float | None = None, zero_point: int | None = None, inplace: bool = False
    ) -> None:
        super().__init__(1 / 256 if scale is None else scale, zero_point or 0, inplace)
        self.dim = dim
        self.follows_dtype = scale is None and zero_point is None

    @classmethod
    def from_reference(cls, mod: Any, scale: float, zero_point: int) -> "Softmax":
        return cls(mod.dim, scale, zero_point, getattr(mod, "inplace", False))

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        dim = softmax_dim("softmax", input, self.dim, 4)
        # A classifier's softmax often follows the step that dequantizes.
        if input.is_floating_point():
            return functional.softmax(input, dim, inplace=self.inplace)
        if self.follows_dtype:
            return functions.softmax(input, dim, input_scale, input_zero_point, inplace=self.inplace)
        return functions.softmax(
            input, dim, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        if not self.follows_dtype:
            super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        self.follows_dtype &= prefix + "scale" not in state_dict
        owner = Layer if self.follows_dtype else RescalingLayer
        owner._load_from_state_dict(self, state_dict, prefix, *rest)


# Begin the regular members, written by `make generate`.


class ReLU(RescalingLayer):
    """max(x, 0)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.relu(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Hardtanh(RescalingLayer):
    """x, clamped to [min_val, max_val]."""

    _parameter_names = ("min_val", "max_val")

    def __init__(
        self, scale: float, zero_point: int, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
    ) -> None:
        super().__init__(scale, zero_point, inplace)
        self.min_val = float(min_val)
        self.max_val = float(max_val)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.hardtanh(
            input,
            self.min_val,
            self.max_val,
            input_scale,
            input_zero_point,
            self.scale,
            self.zero_point,
            inplace=self.inplace,
        )


class RReLU(RescalingLayer):
    """x where x > 0, else x·(lower + upper) / 2."""

    _parameter_names = ("lower", "upper")

    def __init__(
        self,
        scale: float,
        zero_point: int,
        lower: float = 0.125,
        upper: float = 0.3333333333333333,
        inplace: bool = False,
    ) -> None:
        super().__init__(scale, zero_point, inplace)
        self.lower = float(lower)
        self.upper = float(upper)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.rrelu(
            input,
            self.lower,
            self.upper,
            input_scale,
            input_zero_point,
            self.scale,
            self.zero_point,
            inplace=self.inplace,
        )


class Threshold(RescalingLayer):
    """x where x > threshold, else value."""

    _parameter_names = ("threshold", "value")

    def __init__(self, scale: float, zero_point: int, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.threshold = float(threshold)
        self.value = float(value)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.threshold(
            input,
            self.threshold,
            self.value,
            input_scale,
            input_zero_point,
            self.scale,
            self.zero_point,
            inplace=self.inplace,
        )


class Hardshrink(RescalingLayer):
    """x where |x| > lambd, else 0."""

    _parameter_names = ("lambd",)

    def __init__(self, scale: float, zero_point: int, lambd: float = 0.5, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.lambd = float(lambd)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.hardshrink(
            input, self.lambd, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Softshrink(RescalingLayer):
    """x, moved toward 0 by lambd and no further than 0."""

    _parameter_names = ("lambd",)

    def __init__(self, scale: float, zero_point: int, lambd: float = 0.5, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.lambd = float(lambd)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.softshrink(
            input, self.lambd, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Hardsigmoid(RescalingLayer):
    """(x + 3) / 6, clamped to [0, 1]."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.hardsigmoid(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class LogSigmoid(RescalingLayer):
    """log(σ(x))."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.logsigmoid(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class SiLU(RescalingLayer):
    """x·σ(x)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.silu(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Swish(RescalingLayer):
    """x·σ(alpha·x)."""

    _parameter_names = ("alpha",)

    def __init__(self, scale: float, zero_point: int, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.alpha = float(alpha)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.swish(
            input, self.alpha, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class QuickGELU(RescalingLayer):
    """x·σ(1.702·x)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.quick_gelu(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Softplus(RescalingLayer):
    """log(1 + e^(beta·x)) / beta, or x where beta·x > threshold."""

    _parameter_names = ("beta", "threshold")

    def __init__(
        self, scale: float, zero_point: int, beta: float = 1.0, threshold: float = 20.0, inplace: bool = False
    ) -> None:
        super().__init__(scale, zero_point, inplace)
        self.beta = float(beta)
        self.threshold = float(threshold)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.softplus(
            input,
            self.beta,
            self.threshold,
            input_scale,
            input_zero_point,
            self.scale,
            self.zero_point,
            inplace=self.inplace,
        )


class Mish(RescalingLayer):
    """x·tanh(softplus(x))."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.mish(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Tanh(RescalingLayer):
    """The hyperbolic tangent."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.tanh(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Tanhshrink(RescalingLayer):
    """x - tanh(x)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.tanhshrink(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Softsign(RescalingLayer):
    """x / (1 + |x|)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.softsign(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class GELU(RescalingLayer):
    """x·Φ(x), where Φ is the normal distribution function or, with "tanh", its usual approximation."""

    _parameter_names = ("approximate",)

    def __init__(self, scale: float, zero_point: int, approximate: str = "none", inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.approximate = approximate

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.gelu(
            input, self.approximate, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Erf(RescalingLayer):
    """The error function."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.erf(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class ELU(RescalingLayer):
    """x where x > 0, else alpha·(e^x - 1)."""

    _parameter_names = ("alpha",)

    def __init__(self, scale: float, zero_point: int, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.alpha = float(alpha)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.elu(
            input, self.alpha, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class CELU(RescalingLayer):
    """x where x > 0, else alpha·(e^(x/alpha) - 1)."""

    _parameter_names = ("alpha",)

    def __init__(self, scale: float, zero_point: int, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.alpha = float(alpha)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.celu(
            input, self.alpha, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class SELU(RescalingLayer):
    """1.0507·elu(x, 1.6733)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.selu(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Abs(RescalingLayer):
    """|x|."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.abs(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Exp(RescalingLayer):
    """e^x."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.exp(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Expm1(RescalingLayer):
    """e^x - 1."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.expm1(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Log(RescalingLayer):
    """The natural logarithm."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.log(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Log1p(RescalingLayer):
    """log(1 + x)."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.log1p(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Log2(RescalingLayer):
    """The logarithm to base 2."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.log2(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Log10(RescalingLayer):
    """The logarithm to base 10."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.log10(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Floor(RescalingLayer):
    """The largest integer that is not above x."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.floor(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Ceil(RescalingLayer):
    """The least integer that is not below x."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.ceil(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Sign(RescalingLayer):
    """1, -1 or 0. As in PyTorch, it is 0 for NaN."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.sign(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Round(RescalingLayer):
    """The nearest integer, with ties to even."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.round(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Square(RescalingLayer):
    """x²."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.square(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class SquaredReLU(RescalingLayer):
    """max(x, 0)²."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.squared_relu(
            input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Sqrt(RescalingLayer):
    """√x."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.sqrt(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Rsqrt(RescalingLayer):
    """1 / √x."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.rsqrt(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Pow(RescalingLayer):
    """x^exponent."""

    _parameter_names = ("exponent",)

    def __init__(self, scale: float, zero_point: int, exponent: float, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        self.exponent = float(exponent)

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.pow(
            input, self.exponent, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace
        )


class Sin(RescalingLayer):
    """The sine."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.sin(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


class Cos(RescalingLayer):
    """The cosine."""

    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.cos(input, input_scale, input_zero_point, self.scale, self.zero_point, inplace=self.inplace)


# End the regular members.
