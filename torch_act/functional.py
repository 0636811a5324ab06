"""Drop-in replacements for the activations of `torch.nn.functional`.

They run our kernels on dense float32, float16 and bfloat16 CPU tensors, and but for gates and rows on float64 ones.
Any other input, and any that requires grad, goes to PyTorch's operators. Each `NAME_` is `NAME` with `inplace=True`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.jit import is_scripting

from torch_act import _C
from torch_act._core.routing import (
    deliver,
    direct,
    direct_if_narrow,
    direct_into,
    is_exporting,
    is_number,
    refuse_inplace,
    scalar,
    served,
    served_if_narrow,
    softmax_dim,
    source,
)

# Begin the public names, written by `make generate`.
__all__ = [
    "abs",
    "abs_",
    "affine",
    "affine_",
    "ceil",
    "ceil_",
    "celu",
    "celu_",
    "cos",
    "cos_",
    "elu",
    "elu_",
    "erf",
    "erf_",
    "exp",
    "exp_",
    "expm1",
    "expm1_",
    "floor",
    "floor_",
    "geglu",
    "gelu",
    "gelu_",
    "glu",
    "group_norm",
    "group_norm_",
    "hardshrink",
    "hardshrink_",
    "hardsigmoid",
    "hardsigmoid_",
    "hardswish",
    "hardswish_",
    "hardtanh",
    "hardtanh_",
    "identity",
    "identity_",
    "layer_norm",
    "layer_norm_",
    "leaky_relu",
    "leaky_relu_",
    "log",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log10",
    "log10_",
    "log_",
    "log_softmax",
    "log_softmax_",
    "logsigmoid",
    "logsigmoid_",
    "mish",
    "mish_",
    "pow",
    "pow_",
    "prelu",
    "prelu_",
    "quick_gelu",
    "quick_gelu_",
    "reglu",
    "relu",
    "relu6",
    "relu6_",
    "relu_",
    "rms_norm",
    "rms_norm_",
    "round",
    "round_",
    "rrelu",
    "rrelu_",
    "rsqrt",
    "rsqrt_",
    "selu",
    "selu_",
    "sigmoid",
    "sigmoid_",
    "sign",
    "sign_",
    "silu",
    "silu_",
    "sin",
    "sin_",
    "softmax",
    "softmax_",
    "softmin",
    "softmin_",
    "softplus",
    "softplus_",
    "softshrink",
    "softshrink_",
    "softsign",
    "softsign_",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "squared_relu",
    "squared_relu_",
    "swiglu",
    "swish",
    "swish_",
    "tanh",
    "tanh_",
    "tanhshrink",
    "tanhshrink_",
    "threshold",
    "threshold_",
]
# End the public names.

_act = torch.ops.act


def prelu(input: Tensor, weight: Tensor, inplace: bool = False) -> Tensor:
    """x where x > 0, else weight·x, with one weight or one for each channel."""
    if not is_scripting() and direct(input) and direct(weight):
        return _C.prelu(input, weight, inplace)
    if served("prelu", input) and (input.is_quantized or served("prelu", weight)):
        return _act.prelu_(input, weight) if inplace else _act.prelu(input, weight)
    if not is_scripting():  # noqa: SIM102 (TorchScript skips only the body of such an if)
        if inplace and torch.is_autocast_enabled("cpu"):
            # In place the input's dtype stays, and the weight follows it.
            with torch.autocast("cpu", enabled=False):
                return prelu(input, weight.to(input.dtype), True)
    return deliver(input, F.prelu(source(input, inplace), weight), inplace)


def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, inplace: bool = False
) -> Tensor:
    """`leaky_relu` with the mean of the two slopes. In training PyTorch's operator draws a slope for each element."""
    if not training:
        if not is_scripting() and direct(input):
            return _C.rrelu(input, lower, upper, inplace)
        if served("rrelu", input):
            low, high = scalar(lower), scalar(upper)
            return _act.rrelu_(input, low, high) if inplace else _act.rrelu(input, low, high)
        # The same bits, from an operator that ONNX can export.
        if not is_scripting() and is_exporting():
            result = F.leaky_relu(input, (lower + upper) / 2, inplace)
            return result if inplace else result.contiguous()
    return F.rrelu(input, lower, upper, training, inplace)


def rrelu_(input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False) -> Tensor:
    """`rrelu` in place."""
    return rrelu(input, lower, upper, training, True)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    """silu(gate)·up."""
    if not is_scripting() and direct_if_narrow(gate, up):
        return _C.swiglu(gate, up, False)
    if served_if_narrow("swiglu", gate) and served_if_narrow("swiglu", up):
        return _act.swiglu(gate, up)
    return F.silu(gate) * up


def geglu(gate: Tensor, up: Tensor, approximate: str = "none") -> Tensor:
    """gelu(gate, approximate)·up."""
    if not is_scripting() and direct_if_narrow(gate, up):
        return _C.geglu(gate, up, approximate, False)
    if served_if_narrow("geglu", gate) and served_if_narrow("geglu", up):
        return _act.geglu(gate, up, approximate)
    return F.gelu(gate, approximate=approximate) * up


def reglu(gate: Tensor, up: Tensor) -> Tensor:
    """relu(gate)·up."""
    if not is_scripting() and direct_if_narrow(gate, up):
        return _C.reglu(gate, up, False)
    if served_if_narrow("reglu", gate) and served_if_narrow("reglu", up):
        return _act.reglu(gate, up)
    return F.relu(gate) * up


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """a·σ(b), where a and b are the first and second halves of the input along `dim`."""
    if not is_scripting() and direct_if_narrow(input, None):
        return _C.glu(input, dim, False)
    return _act.glu(input, dim) if served_if_narrow("glu", input) else F.glu(input, dim)


def prelu_(input: Tensor, weight: Tensor) -> Tensor:
    """`prelu` in place."""
    return prelu(input, weight, True)


def round(input: Tensor, inplace: bool = False, decimals: int = 0, out: Tensor | None = None) -> Tensor:
    """The nearest multiple of 10^-decimals, with ties to even. Our kernel serves `decimals=0`."""
    if out is not None:
        refuse_inplace(inplace)
        if decimals != 0:
            return torch.round(input, decimals=decimals, out=out)
        if not is_scripting() and direct_into(input, out):
            return _C.round(input, False, out)
        return torch.round(input, out=out)
    if decimals != 0:
        return input.round_(decimals=decimals) if inplace else torch.round(input, decimals=decimals)
    if not is_scripting() and direct(input):
        return _C.round(input, inplace)
    if served("round", input):
        return _act.round_(input) if inplace else _act.round(input)
    return input.round_() if inplace else torch.round(input)


# TorchScript takes this name for the builtin.
_round = round


def round_(input: Tensor, decimals: int = 0) -> Tensor:
    """`round` in place."""
    return _round(input, True, decimals)


# Begin the regular members, written by `make generate`.


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)."""
    if not is_scripting() and direct(input):
        return _C.relu(input, inplace)
    if served("relu", input):
        return _act.relu_(input) if inplace else _act.relu(input)
    return F.relu(input, inplace)


def relu_(input: Tensor) -> Tensor:
    """`relu` in place."""
    return relu(input, True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """x, clamped to [0, 6]."""
    if not is_scripting() and direct(input):
        return _C.relu6(input, inplace)
    if served("relu6", input):
        return _act.relu6_(input) if inplace else _act.relu6(input)
    return F.relu6(input, inplace)


def relu6_(input: Tensor) -> Tensor:
    """`relu6` in place."""
    return relu6(input, True)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """x, clamped to [min_val, max_val]."""
    if not is_scripting() and direct(input):
        return _C.hardtanh(input, min_val, max_val, inplace)
    if served("hardtanh", input):
        return (
            _act.hardtanh_(input, scalar(min_val), scalar(max_val))
            if inplace
            else _act.hardtanh(input, scalar(min_val), scalar(max_val))
        )
    return F.hardtanh(input, min_val, max_val, inplace)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`hardtanh` in place."""
    return hardtanh(input, min_val, max_val, True)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where x > 0, else negative_slope·x."""
    if not is_scripting() and direct(input):
        return _C.leaky_relu(input, negative_slope, inplace)
    if served("leaky_relu", input):
        return (
            _act.leaky_relu_(input, scalar(negative_slope))
            if inplace
            else _act.leaky_relu(input, scalar(negative_slope))
        )
    return F.leaky_relu(input, negative_slope, inplace)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu` in place."""
    return leaky_relu(input, negative_slope, True)


def threshold(
    input: Tensor, threshold: float, value: float, inplace: bool = False, out: Tensor | None = None
) -> Tensor:
    """x where x > threshold, else value."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.threshold(input, threshold, value, False, out)
        return torch.threshold(input, threshold=threshold, value=value, out=out)
    if not is_scripting() and direct(input):
        return _C.threshold(input, threshold, value, inplace)
    if served("threshold", input):
        return (
            _act.threshold_(input, scalar(threshold), scalar(value))
            if inplace
            else _act.threshold(input, scalar(threshold), scalar(value))
        )
    return F.threshold(input, threshold, value, inplace)


# A parameter hides this name.
_threshold = threshold


def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """`threshold` in place."""
    return _threshold(input, threshold, value, True)


def hardshrink(input: Tensor, lambd: float = 0.5, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """x where |x| > lambd, else 0."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.hardshrink(input, lambd, False, out)
        return F.hardshrink(input, lambd=lambd, out=out)
    if not is_scripting() and direct(input):
        return _C.hardshrink(input, lambd, inplace)
    if served("hardshrink", input):
        return _act.hardshrink_(input, scalar(lambd)) if inplace else _act.hardshrink(input, scalar(lambd))
    return deliver(input, F.hardshrink(source(input, inplace), lambd), inplace)


def hardshrink_(input: Tensor, lambd: float = 0.5) -> Tensor:
    """`hardshrink` in place."""
    return hardshrink(input, lambd, True)


def softshrink(input: Tensor, lambd: float = 0.5, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """x, moved toward 0 by lambd and no further than 0."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.softshrink(input, lambd, False, out)
        return F.softshrink(input, lambd=lambd, out=out)  # type: ignore[call-arg]
    if not is_scripting() and direct(input):
        return _C.softshrink(input, lambd, inplace)
    if served("softshrink", input):
        return _act.softshrink_(input, scalar(lambd)) if inplace else _act.softshrink(input, scalar(lambd))
    return deliver(input, F.softshrink(source(input, inplace), lambd), inplace)


def softshrink_(input: Tensor, lambd: float = 0.5) -> Tensor:
    """`softshrink` in place."""
    return softshrink(input, lambd, True)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """(x + 3) / 6, clamped to [0, 1]."""
    if not is_scripting() and direct(input):
        return _C.hardsigmoid(input, inplace)
    if served("hardsigmoid", input):
        return _act.hardsigmoid_(input) if inplace else _act.hardsigmoid(input)
    return F.hardsigmoid(input, inplace)


def hardsigmoid_(input: Tensor) -> Tensor:
    """`hardsigmoid` in place."""
    return hardsigmoid(input, True)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x·hardsigmoid(x)."""
    if not is_scripting() and direct(input):
        return _C.hardswish(input, inplace)
    if served("hardswish", input):
        return _act.hardswish_(input) if inplace else _act.hardswish(input)
    return F.hardswish(input, inplace)


def hardswish_(input: Tensor) -> Tensor:
    """`hardswish` in place."""
    return hardswish(input, True)


def sigmoid(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """σ(x) = 1 / (1 + e^-x)."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.sigmoid(input, False, out)
        return torch.sigmoid(input, out=out)
    if not is_scripting() and direct(input):
        return _C.sigmoid(input, inplace)
    if served("sigmoid", input):
        return _act.sigmoid_(input) if inplace else _act.sigmoid(input)
    return input.sigmoid_() if inplace else torch.sigmoid(input)


def sigmoid_(input: Tensor) -> Tensor:
    """`sigmoid` in place."""
    return sigmoid(input, True)


def logsigmoid(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """log(σ(x))."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.logsigmoid(input, False, out)
        return F.logsigmoid(input, out=out)  # type: ignore[call-arg]
    if not is_scripting() and direct(input):
        return _C.logsigmoid(input, inplace)
    if served("logsigmoid", input):
        return _act.logsigmoid_(input) if inplace else _act.logsigmoid(input)
    return deliver(input, F.logsigmoid(source(input, inplace)), inplace)


def logsigmoid_(input: Tensor) -> Tensor:
    """`logsigmoid` in place."""
    return logsigmoid(input, True)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x·σ(x)."""
    if not is_scripting() and direct(input):
        return _C.silu(input, inplace)
    if served("silu", input):
        return _act.silu_(input) if inplace else _act.silu(input)
    return F.silu(input, inplace)


def silu_(input: Tensor) -> Tensor:
    """`silu` in place."""
    return silu(input, True)


def swish(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x·σ(alpha·x)."""
    if not is_scripting() and direct(input) and is_number(alpha):
        return _C.swish(input, alpha, inplace)
    if served("swish", input) and is_number(alpha):
        return _act.swish_(input, scalar(alpha)) if inplace else _act.swish(input, scalar(alpha))
    x = source(input, inplace)
    return deliver(input, x * torch.sigmoid(x * alpha), inplace)


def swish_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`swish` in place."""
    return swish(input, alpha, True)


def quick_gelu(input: Tensor, inplace: bool = False) -> Tensor:
    """x·σ(1.702·x)."""
    if not is_scripting() and direct(input):
        return _C.quick_gelu(input, inplace)
    if served("quick_gelu", input):
        return _act.quick_gelu_(input) if inplace else _act.quick_gelu(input)
    x = source(input, inplace)
    return deliver(input, x * torch.sigmoid(x * 1.702), inplace)


def quick_gelu_(input: Tensor) -> Tensor:
    """`quick_gelu` in place."""
    return quick_gelu(input, True)


def softplus(
    input: Tensor, beta: float = 1.0, threshold: float = 20.0, inplace: bool = False, out: Tensor | None = None
) -> Tensor:
    """log(1 + e^(beta·x)) / beta, or x where beta·x > threshold."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.softplus(input, beta, threshold, False, out)
        return F.softplus(input, beta=beta, threshold=threshold, out=out)  # type: ignore[call-arg]
    if not is_scripting() and direct(input):
        return _C.softplus(input, beta, threshold, inplace)
    if served("softplus", input):
        return (
            _act.softplus_(input, scalar(beta), scalar(threshold))
            if inplace
            else _act.softplus(input, scalar(beta), scalar(threshold))
        )
    return deliver(input, F.softplus(source(input, inplace), beta, threshold), inplace)


def softplus_(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`softplus` in place."""
    return softplus(input, beta, threshold, True)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x·tanh(softplus(x))."""
    if not is_scripting() and direct(input):
        return _C.mish(input, inplace)
    if served("mish", input):
        return _act.mish_(input) if inplace else _act.mish(input)
    return F.mish(input, inplace)


def mish_(input: Tensor) -> Tensor:
    """`mish` in place."""
    return mish(input, True)


def tanh(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.tanh(input, False, out)
        return torch.tanh(input, out=out)
    if not is_scripting() and direct(input):
        return _C.tanh(input, inplace)
    if served("tanh", input):
        return _act.tanh_(input) if inplace else _act.tanh(input)
    return input.tanh_() if inplace else torch.tanh(input)


def tanh_(input: Tensor) -> Tensor:
    """`tanh` in place."""
    return tanh(input, True)


def tanhshrink(input: Tensor, inplace: bool = False) -> Tensor:
    """x - tanh(x)."""
    if not is_scripting() and direct(input):
        return _C.tanhshrink(input, inplace)
    if served("tanhshrink", input):
        return _act.tanhshrink_(input) if inplace else _act.tanhshrink(input)
    return deliver(input, F.tanhshrink(source(input, inplace)), inplace)


def tanhshrink_(input: Tensor) -> Tensor:
    """`tanhshrink` in place."""
    return tanhshrink(input, True)


def softsign(input: Tensor, inplace: bool = False) -> Tensor:
    """x / (1 + |x|)."""
    if not is_scripting() and direct(input):
        return _C.softsign(input, inplace)
    if served("softsign", input):
        return _act.softsign_(input) if inplace else _act.softsign(input)
    return deliver(input, F.softsign(source(input, inplace)), inplace)


def softsign_(input: Tensor) -> Tensor:
    """`softsign` in place."""
    return softsign(input, True)


def gelu(input: Tensor, approximate: str = "none", inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """x·Φ(x), where Φ is the normal distribution function or, with "tanh", its usual approximation."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.gelu(input, approximate, False, out)
        return F.gelu(input, approximate=approximate, out=out)  # type: ignore[call-arg]
    if not is_scripting() and direct(input):
        return _C.gelu(input, approximate, inplace)
    if served("gelu", input):
        return _act.gelu_(input, approximate) if inplace else _act.gelu(input, approximate)
    return deliver(input, F.gelu(source(input, inplace), approximate=approximate), inplace)


def gelu_(input: Tensor, approximate: str = "none") -> Tensor:
    """`gelu` in place."""
    return gelu(input, approximate, True)


def erf(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The error function."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.erf(input, False, out)
        return torch.erf(input, out=out)
    if not is_scripting() and direct(input):
        return _C.erf(input, inplace)
    if served("erf", input):
        return _act.erf_(input) if inplace else _act.erf(input)
    return input.erf_() if inplace else torch.erf(input)


def erf_(input: Tensor) -> Tensor:
    """`erf` in place."""
    return erf(input, True)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where x > 0, else alpha·(e^x - 1)."""
    if not is_scripting() and direct(input):
        return _C.elu(input, alpha, inplace)
    if served("elu", input):
        return _act.elu_(input, scalar(alpha)) if inplace else _act.elu(input, scalar(alpha))
    return F.elu(input, alpha, inplace)


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`elu` in place."""
    return elu(input, alpha, True)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where x > 0, else alpha·(e^(x/alpha) - 1)."""
    if not is_scripting() and direct(input):
        return _C.celu(input, alpha, inplace)
    if served("celu", input):
        return _act.celu_(input, scalar(alpha)) if inplace else _act.celu(input, scalar(alpha))
    return F.celu(input, alpha, inplace)


def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`celu` in place."""
    return celu(input, alpha, True)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """1.0507·elu(x, 1.6733)."""
    if not is_scripting() and direct(input):
        return _C.selu(input, inplace)
    if served("selu", input):
        return _act.selu_(input) if inplace else _act.selu(input)
    return F.selu(input, inplace)


def selu_(input: Tensor) -> Tensor:
    """`selu` in place."""
    return selu(input, True)


def identity(input: Tensor, inplace: bool = False) -> Tensor:
    """A copy of x."""
    if not is_scripting() and direct(input):
        return _C.identity(input, inplace)
    if served("identity", input):
        return _act.identity_(input) if inplace else _act.identity(input)
    return input if inplace else input.clone()


def identity_(input: Tensor) -> Tensor:
    """`identity` in place."""
    return identity(input, True)


def affine(input: Tensor, scale: float = 1.0, shift: float = 0.0, inplace: bool = False) -> Tensor:
    """scale·x + shift."""
    if not is_scripting() and direct(input) and is_number(scale) and is_number(shift):
        return _C.affine(input, scale, shift, inplace)
    if served("affine", input) and is_number(scale) and is_number(shift):
        return (
            _act.affine_(input, scalar(scale), scalar(shift))
            if inplace
            else _act.affine(input, scalar(scale), scalar(shift))
        )
    return input.mul_(scale).add_(shift) if inplace else input * scale + shift


def affine_(input: Tensor, scale: float = 1.0, shift: float = 0.0) -> Tensor:
    """`affine` in place."""
    return affine(input, scale, shift, True)


def abs(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """|x|."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.abs(input, False, out)
        return torch.abs(input, out=out)
    if not is_scripting() and direct(input):
        return _C.abs(input, inplace)
    if served("abs", input):
        return _act.abs_(input) if inplace else _act.abs(input)
    return input.abs_() if inplace else torch.abs(input)


# TorchScript takes this name for the builtin.
_abs = abs


def abs_(input: Tensor) -> Tensor:
    """`abs` in place."""
    return _abs(input, True)


def exp(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """e^x."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.exp(input, False, out)
        return torch.exp(input, out=out)
    if not is_scripting() and direct(input):
        return _C.exp(input, inplace)
    if served("exp", input):
        return _act.exp_(input) if inplace else _act.exp(input)
    return input.exp_() if inplace else torch.exp(input)


def exp_(input: Tensor) -> Tensor:
    """`exp` in place."""
    return exp(input, True)


def expm1(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """e^x - 1."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.expm1(input, False, out)
        return torch.expm1(input, out=out)
    if not is_scripting() and direct(input):
        return _C.expm1(input, inplace)
    if served("expm1", input):
        return _act.expm1_(input) if inplace else _act.expm1(input)
    return input.expm1_() if inplace else torch.expm1(input)


def expm1_(input: Tensor) -> Tensor:
    """`expm1` in place."""
    return expm1(input, True)


def log(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The natural logarithm."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.log(input, False, out)
        return torch.log(input, out=out)
    if not is_scripting() and direct(input):
        return _C.log(input, inplace)
    if served("log", input):
        return _act.log_(input) if inplace else _act.log(input)
    return input.log_() if inplace else torch.log(input)


def log_(input: Tensor) -> Tensor:
    """`log` in place."""
    return log(input, True)


def log1p(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """log(1 + x)."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.log1p(input, False, out)
        return torch.log1p(input, out=out)
    if not is_scripting() and direct(input):
        return _C.log1p(input, inplace)
    if served("log1p", input):
        return _act.log1p_(input) if inplace else _act.log1p(input)
    return input.log1p_() if inplace else torch.log1p(input)


def log1p_(input: Tensor) -> Tensor:
    """`log1p` in place."""
    return log1p(input, True)


def log2(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 2."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.log2(input, False, out)
        return torch.log2(input, out=out)
    if not is_scripting() and direct(input):
        return _C.log2(input, inplace)
    if served("log2", input):
        return _act.log2_(input) if inplace else _act.log2(input)
    return input.log2_() if inplace else torch.log2(input)


def log2_(input: Tensor) -> Tensor:
    """`log2` in place."""
    return log2(input, True)


def log10(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 10."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.log10(input, False, out)
        return torch.log10(input, out=out)
    if not is_scripting() and direct(input):
        return _C.log10(input, inplace)
    if served("log10", input):
        return _act.log10_(input) if inplace else _act.log10(input)
    return input.log10_() if inplace else torch.log10(input)


def log10_(input: Tensor) -> Tensor:
    """`log10` in place."""
    return log10(input, True)


def floor(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The largest integer that is not above x."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.floor(input, False, out)
        return torch.floor(input, out=out)
    if not is_scripting() and direct(input):
        return _C.floor(input, inplace)
    if served("floor", input):
        return _act.floor_(input) if inplace else _act.floor(input)
    return input.floor_() if inplace else torch.floor(input)


def floor_(input: Tensor) -> Tensor:
    """`floor` in place."""
    return floor(input, True)


def ceil(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The least integer that is not below x."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.ceil(input, False, out)
        return torch.ceil(input, out=out)
    if not is_scripting() and direct(input):
        return _C.ceil(input, inplace)
    if served("ceil", input):
        return _act.ceil_(input) if inplace else _act.ceil(input)
    return input.ceil_() if inplace else torch.ceil(input)


def ceil_(input: Tensor) -> Tensor:
    """`ceil` in place."""
    return ceil(input, True)


def sign(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """1, -1 or 0. As in PyTorch, it is 0 for NaN."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.sign(input, False, out)
        return torch.sign(input, out=out)
    if not is_scripting() and direct(input):
        return _C.sign(input, inplace)
    if served("sign", input):
        return _act.sign_(input) if inplace else _act.sign(input)
    return input.sign_() if inplace else torch.sign(input)


def sign_(input: Tensor) -> Tensor:
    """`sign` in place."""
    return sign(input, True)


def square(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """x²."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.square(input, False, out)
        return torch.square(input, out=out)
    if not is_scripting() and direct(input):
        return _C.square(input, inplace)
    if served("square", input):
        return _act.square_(input) if inplace else _act.square(input)
    return input.square_() if inplace else torch.square(input)


def square_(input: Tensor) -> Tensor:
    """`square` in place."""
    return square(input, True)


def squared_relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)²."""
    if not is_scripting() and direct(input):
        return _C.squared_relu(input, inplace)
    if served("squared_relu", input):
        return _act.squared_relu_(input) if inplace else _act.squared_relu(input)
    return deliver(input, torch.square(F.relu(input)), inplace)


def squared_relu_(input: Tensor) -> Tensor:
    """`squared_relu` in place."""
    return squared_relu(input, True)


def sqrt(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """√x."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.sqrt(input, False, out)
        return torch.sqrt(input, out=out)
    if not is_scripting() and direct(input):
        return _C.sqrt(input, inplace)
    if served("sqrt", input):
        return _act.sqrt_(input) if inplace else _act.sqrt(input)
    return input.sqrt_() if inplace else torch.sqrt(input)


def sqrt_(input: Tensor) -> Tensor:
    """`sqrt` in place."""
    return sqrt(input, True)


def rsqrt(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """1 / √x."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.rsqrt(input, False, out)
        return torch.rsqrt(input, out=out)
    if not is_scripting() and direct(input):
        return _C.rsqrt(input, inplace)
    if served("rsqrt", input):
        return _act.rsqrt_(input) if inplace else _act.rsqrt(input)
    return input.rsqrt_() if inplace else torch.rsqrt(input)


def rsqrt_(input: Tensor) -> Tensor:
    """`rsqrt` in place."""
    return rsqrt(input, True)


def pow(input: Tensor, exponent: float, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """x^exponent."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out) and is_number(exponent):
            return _C.pow(input, exponent, False, out)
        return torch.pow(input, exponent=exponent, out=out)
    if not is_scripting() and direct(input) and is_number(exponent):
        return _C.pow(input, exponent, inplace)
    if served("pow", input) and is_number(exponent):
        return _act.pow_(input, scalar(exponent)) if inplace else _act.pow(input, scalar(exponent))
    return input.pow_(exponent) if inplace else torch.pow(input, exponent)


# TorchScript takes this name for the builtin.
_pow = pow


def pow_(input: Tensor, exponent: float) -> Tensor:
    """`pow` in place."""
    return _pow(input, exponent, True)


def sin(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The sine."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.sin(input, False, out)
        return torch.sin(input, out=out)
    if not is_scripting() and direct(input):
        return _C.sin(input, inplace)
    if served("sin", input):
        return _act.sin_(input) if inplace else _act.sin(input)
    return input.sin_() if inplace else torch.sin(input)


def sin_(input: Tensor) -> Tensor:
    """`sin` in place."""
    return sin(input, True)


def cos(input: Tensor, inplace: bool = False, out: Tensor | None = None) -> Tensor:
    """The cosine."""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out):
            return _C.cos(input, False, out)
        return torch.cos(input, out=out)
    if not is_scripting() and direct(input):
        return _C.cos(input, inplace)
    if served("cos", input):
        return _act.cos_(input) if inplace else _act.cos(input)
    return input.cos_() if inplace else torch.cos(input)


def cos_(input: Tensor) -> Tensor:
    """`cos` in place."""
    return cos(input, True)


def softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """e^x / Σ e^x along `dim`."""
    if out is not None:
        refuse_inplace(inplace)
        along = softmax_dim("softmax", input, dim, _stacklevel)
        if not is_scripting() and dtype is None and direct_into(input, out) and direct_if_narrow(input, None):
            return _C.softmax(input, along, None, False, out)
        return torch.softmax(input, along, dtype, out=out)
    if not is_scripting() and direct_if_narrow(input, None):
        return _C.softmax(input, softmax_dim("softmax", input, dim, _stacklevel), dtype, inplace)
    if served_if_narrow("softmax", input):
        along = softmax_dim("softmax", input, dim, _stacklevel)
        return _act.softmax_(input, along, dtype) if inplace else _act.softmax(input, along, dtype)
    return deliver(input, F.softmax(input, dim, _stacklevel + 1, dtype), inplace)


def softmax_(input: Tensor, dim: int) -> Tensor:
    """`softmax` in place."""
    return softmax(input, dim, inplace=True)


def log_softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x - log(Σ e^x) along `dim`."""
    if out is not None:
        refuse_inplace(inplace)
        along = softmax_dim("log_softmax", input, dim, _stacklevel)
        if not is_scripting() and dtype is None and direct_into(input, out) and direct_if_narrow(input, None):
            return _C.log_softmax(input, along, None, False, out)
        return torch.log_softmax(input, along, dtype, out=out)
    if not is_scripting() and direct_if_narrow(input, None):
        return _C.log_softmax(input, softmax_dim("log_softmax", input, dim, _stacklevel), dtype, inplace)
    if served_if_narrow("log_softmax", input):
        along = softmax_dim("log_softmax", input, dim, _stacklevel)
        return _act.log_softmax_(input, along, dtype) if inplace else _act.log_softmax(input, along, dtype)
    return deliver(input, F.log_softmax(input, dim, _stacklevel + 1, dtype), inplace)


def log_softmax_(input: Tensor, dim: int) -> Tensor:
    """`log_softmax` in place."""
    return log_softmax(input, dim, inplace=True)


def softmin(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """softmax(-x) along `dim`."""
    if out is not None:
        refuse_inplace(inplace)
        along = softmax_dim("softmin", input, dim, _stacklevel)
        if not is_scripting() and dtype is None and direct_into(input, out) and direct_if_narrow(input, None):
            return _C.softmin(input, along, None, False, out)
        return torch.softmax(-input, along, dtype, out=out)
    if not is_scripting() and direct_if_narrow(input, None):
        return _C.softmin(input, softmax_dim("softmin", input, dim, _stacklevel), dtype, inplace)
    if served_if_narrow("softmin", input):
        along = softmax_dim("softmin", input, dim, _stacklevel)
        return _act.softmin_(input, along, dtype) if inplace else _act.softmin(input, along, dtype)
    return deliver(input, F.softmin(input, dim, _stacklevel + 1, dtype), inplace)


def softmin_(input: Tensor, dim: int) -> Tensor:
    """`softmin` in place."""
    return softmin(input, dim, inplace=True)


def rms_norm(
    input: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None = None,
    eps: float | None = None,
    inplace: bool = False,
) -> Tensor:
    """x / √(mean(x²) + eps)·weight, where the mean is over the last dimensions, of `normalized_shape`."""
    if not is_scripting() and direct_if_narrow(input, weight):
        return _C.rms_norm(input, normalized_shape, weight, eps, inplace)
    if served_if_narrow("rms_norm", input) and (weight is None or served_if_narrow("rms_norm", weight)):
        if inplace:
            return _act.rms_norm_(input, normalized_shape, weight, eps)
        return _act.rms_norm(input, normalized_shape, weight, eps)
    return deliver(input, F.rms_norm(source(input, inplace), normalized_shape, weight, eps), inplace)


def rms_norm_(
    input: Tensor, normalized_shape: list[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """`rms_norm` in place."""
    return rms_norm(input, normalized_shape, weight, eps, inplace=True)


def layer_norm(
    input: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
    inplace: bool = False,
) -> Tensor:
    """(x - mean) / √(variance + eps)·weight + bias, over the last dimensions, of `normalized_shape`."""
    if not is_scripting() and direct_if_narrow(input, weight) and direct_if_narrow(input, bias):
        return _C.layer_norm(input, normalized_shape, weight, bias, eps, inplace)
    if (
        served_if_narrow("layer_norm", input)
        and (weight is None or served_if_narrow("layer_norm", weight))
        and (bias is None or served_if_narrow("layer_norm", bias))
    ):
        if inplace:
            return _act.layer_norm_(input, normalized_shape, weight, bias, eps)
        return _act.layer_norm(input, normalized_shape, weight, bias, eps)
    return deliver(input, F.layer_norm(source(input, inplace), normalized_shape, weight, bias, eps), inplace)


def layer_norm_(
    input: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """`layer_norm` in place."""
    return layer_norm(input, normalized_shape, weight, bias, eps, inplace=True)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
    inplace: bool = False,
) -> Tensor:
    """(x - mean) / √(variance + eps)·weight + bias, over each of a sample's `num_groups` groups of channels."""
    if not is_scripting() and direct_if_narrow(input, weight) and direct_if_narrow(input, bias):
        return _C.group_norm(input, num_groups, weight, bias, eps, inplace)
    if (
        served_if_narrow("group_norm", input)
        and (weight is None or served_if_narrow("group_norm", weight))
        and (bias is None or served_if_narrow("group_norm", bias))
    ):
        if inplace:
            return _act.group_norm_(input, num_groups, weight, bias, eps)
        return _act.group_norm(input, num_groups, weight, bias, eps)
    return deliver(input, F.group_norm(source(input, inplace), num_groups, weight, bias, eps), inplace)


def group_norm_(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-05
) -> Tensor:
    """`group_norm` in place."""
    return group_norm(input, num_groups, weight, bias, eps, inplace=True)


# End the regular members.
