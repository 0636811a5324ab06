"""The quantized functions. The package's docstring describes the arguments that they share."""

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.jit import is_scripting

from torch_act import _C
from torch_act._core.routing import copy_into, output_dtype_for, scalar, scalar_scales, unwatched

_act = torch.ops.act


def prelu(
    input: Tensor,
    weight: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where x > 0, else weight·x, with one weight or one for each channel."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.prelu_quantized(input, weight, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.prelu(input, weight, *coding, out=out)
    return _act.prelu_(input, weight, *coding) if inplace else copy_into(out, _act.prelu(input, weight, *coding))


def softmax(
    input: Tensor,
    dim: int,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """e^x / Σ e^x along `dim`."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.softmax_quantized(input, dim, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.softmax(input, dim, *coding, out=out)
    return _act.softmax_(input, dim, *coding) if inplace else copy_into(out, _act.softmax(input, dim, *coding))


# Begin the regular members, written by `make generate`.


def relu(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """max(x, 0)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.relu_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.relu(input, *coding, out=out)
    return _act.relu_(input, *coding) if inplace else copy_into(out, _act.relu(input, *coding))


def relu6(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x, clamped to [0, 6]."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.relu6_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.relu6(input, *coding, out=out)
    return _act.relu6_(input, *coding) if inplace else copy_into(out, _act.relu6(input, *coding))


def hardtanh(
    input: Tensor,
    min_val: float = -1.0,
    max_val: float = 1.0,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x, clamped to [min_val, max_val]."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.hardtanh_quantized(input, min_val, max_val, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.hardtanh(input, min_val, max_val, *coding, out=out)
    return (
        _act.hardtanh_(input, scalar(min_val), scalar(max_val), *coding)
        if inplace
        else copy_into(out, _act.hardtanh(input, scalar(min_val), scalar(max_val), *coding))
    )


def leaky_relu(
    input: Tensor,
    negative_slope: float = 0.01,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where x > 0, else negative_slope·x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.leaky_relu_quantized(input, negative_slope, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.leaky_relu(input, negative_slope, *coding, out=out)
    return (
        _act.leaky_relu_(input, scalar(negative_slope), *coding)
        if inplace
        else copy_into(out, _act.leaky_relu(input, scalar(negative_slope), *coding))
    )


def rrelu(
    input: Tensor,
    lower: float = 0.125,
    upper: float = 0.3333333333333333,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where x > 0, else x·(lower + upper) / 2."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.rrelu_quantized(input, lower, upper, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.rrelu(input, lower, upper, *coding, out=out)
    return (
        _act.rrelu_(input, scalar(lower), scalar(upper), *coding)
        if inplace
        else copy_into(out, _act.rrelu(input, scalar(lower), scalar(upper), *coding))
    )


def threshold(
    input: Tensor,
    threshold: float,
    value: float,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where x > threshold, else value."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.threshold_quantized(input, threshold, value, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.threshold(input, threshold, value, *coding, out=out)
    return (
        _act.threshold_(input, scalar(threshold), scalar(value), *coding)
        if inplace
        else copy_into(out, _act.threshold(input, scalar(threshold), scalar(value), *coding))
    )


def hardshrink(
    input: Tensor,
    lambd: float = 0.5,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where |x| > lambd, else 0."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.hardshrink_quantized(input, lambd, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.hardshrink(input, lambd, *coding, out=out)
    return (
        _act.hardshrink_(input, scalar(lambd), *coding)
        if inplace
        else copy_into(out, _act.hardshrink(input, scalar(lambd), *coding))
    )


def softshrink(
    input: Tensor,
    lambd: float = 0.5,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x, moved toward 0 by lambd and no further than 0."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.softshrink_quantized(input, lambd, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.softshrink(input, lambd, *coding, out=out)
    return (
        _act.softshrink_(input, scalar(lambd), *coding)
        if inplace
        else copy_into(out, _act.softshrink(input, scalar(lambd), *coding))
    )


def hardsigmoid(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """(x + 3) / 6, clamped to [0, 1]."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.hardsigmoid_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.hardsigmoid(input, *coding, out=out)
    return _act.hardsigmoid_(input, *coding) if inplace else copy_into(out, _act.hardsigmoid(input, *coding))


def hardswish(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x·hardsigmoid(x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.hardswish_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.hardswish(input, *coding, out=out)
    return _act.hardswish_(input, *coding) if inplace else copy_into(out, _act.hardswish(input, *coding))


def sigmoid(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """σ(x) = 1 / (1 + e^-x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.sigmoid_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.sigmoid(input, *coding, out=out)
    return _act.sigmoid_(input, *coding) if inplace else copy_into(out, _act.sigmoid(input, *coding))


def logsigmoid(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """log(σ(x))."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.logsigmoid_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.logsigmoid(input, *coding, out=out)
    return _act.logsigmoid_(input, *coding) if inplace else copy_into(out, _act.logsigmoid(input, *coding))


def silu(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x·σ(x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.silu_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.silu(input, *coding, out=out)
    return _act.silu_(input, *coding) if inplace else copy_into(out, _act.silu(input, *coding))


def swish(
    input: Tensor,
    alpha: float = 1.0,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x·σ(alpha·x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.swish_quantized(input, alpha, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.swish(input, alpha, *coding, out=out)
    return (
        _act.swish_(input, scalar(alpha), *coding)
        if inplace
        else copy_into(out, _act.swish(input, scalar(alpha), *coding))
    )


def quick_gelu(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x·σ(1.702·x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.quick_gelu_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.quick_gelu(input, *coding, out=out)
    return _act.quick_gelu_(input, *coding) if inplace else copy_into(out, _act.quick_gelu(input, *coding))


def softplus(
    input: Tensor,
    beta: float = 1.0,
    threshold: float = 20.0,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """log(1 + e^(beta·x)) / beta, or x where beta·x > threshold."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.softplus_quantized(input, beta, threshold, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.softplus(input, beta, threshold, *coding, out=out)
    return (
        _act.softplus_(input, scalar(beta), scalar(threshold), *coding)
        if inplace
        else copy_into(out, _act.softplus(input, scalar(beta), scalar(threshold), *coding))
    )


def mish(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x·tanh(softplus(x))."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.mish_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.mish(input, *coding, out=out)
    return _act.mish_(input, *coding) if inplace else copy_into(out, _act.mish(input, *coding))


def tanh(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The hyperbolic tangent."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.tanh_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.tanh(input, *coding, out=out)
    return _act.tanh_(input, *coding) if inplace else copy_into(out, _act.tanh(input, *coding))


def tanhshrink(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x - tanh(x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.tanhshrink_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.tanhshrink(input, *coding, out=out)
    return _act.tanhshrink_(input, *coding) if inplace else copy_into(out, _act.tanhshrink(input, *coding))


def softsign(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x / (1 + |x|)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.softsign_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.softsign(input, *coding, out=out)
    return _act.softsign_(input, *coding) if inplace else copy_into(out, _act.softsign(input, *coding))


def gelu(
    input: Tensor,
    approximate: str = "none",
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x·Φ(x), where Φ is the normal distribution function or, with "tanh", its usual approximation."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.gelu_quantized(input, approximate, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.gelu(input, approximate, *coding, out=out)
    return (
        _act.gelu_(input, approximate, *coding) if inplace else copy_into(out, _act.gelu(input, approximate, *coding))
    )


def erf(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The error function."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.erf_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.erf(input, *coding, out=out)
    return _act.erf_(input, *coding) if inplace else copy_into(out, _act.erf(input, *coding))


def elu(
    input: Tensor,
    alpha: float = 1.0,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where x > 0, else alpha·(e^x - 1)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.elu_quantized(input, alpha, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.elu(input, alpha, *coding, out=out)
    return (
        _act.elu_(input, scalar(alpha), *coding) if inplace else copy_into(out, _act.elu(input, scalar(alpha), *coding))
    )


def celu(
    input: Tensor,
    alpha: float = 1.0,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x where x > 0, else alpha·(e^(x/alpha) - 1)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.celu_quantized(input, alpha, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.celu(input, alpha, *coding, out=out)
    return (
        _act.celu_(input, scalar(alpha), *coding)
        if inplace
        else copy_into(out, _act.celu(input, scalar(alpha), *coding))
    )


def selu(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """1.0507·elu(x, 1.6733)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.selu_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.selu(input, *coding, out=out)
    return _act.selu_(input, *coding) if inplace else copy_into(out, _act.selu(input, *coding))


def identity(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """A copy of x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.identity_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.identity(input, *coding, out=out)
    return _act.identity_(input, *coding) if inplace else copy_into(out, _act.identity(input, *coding))


def affine(
    input: Tensor,
    scale: float = 1.0,
    shift: float = 0.0,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """scale·x + shift."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.affine_quantized(input, scale, shift, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.affine(input, scale, shift, *coding, out=out)
    return (
        _act.affine_(input, scalar(scale), scalar(shift), *coding)
        if inplace
        else copy_into(out, _act.affine(input, scalar(scale), scalar(shift), *coding))
    )


def abs(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """|x|."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.abs_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.abs(input, *coding, out=out)
    return _act.abs_(input, *coding) if inplace else copy_into(out, _act.abs(input, *coding))


def exp(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """e^x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.exp_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.exp(input, *coding, out=out)
    return _act.exp_(input, *coding) if inplace else copy_into(out, _act.exp(input, *coding))


def expm1(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """e^x - 1."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.expm1_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.expm1(input, *coding, out=out)
    return _act.expm1_(input, *coding) if inplace else copy_into(out, _act.expm1(input, *coding))


def log(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The natural logarithm."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.log_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.log(input, *coding, out=out)
    return _act.log_(input, *coding) if inplace else copy_into(out, _act.log(input, *coding))


def log1p(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """log(1 + x)."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.log1p_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.log1p(input, *coding, out=out)
    return _act.log1p_(input, *coding) if inplace else copy_into(out, _act.log1p(input, *coding))


def log2(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The logarithm to base 2."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.log2_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.log2(input, *coding, out=out)
    return _act.log2_(input, *coding) if inplace else copy_into(out, _act.log2(input, *coding))


def log10(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The logarithm to base 10."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.log10_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.log10(input, *coding, out=out)
    return _act.log10_(input, *coding) if inplace else copy_into(out, _act.log10(input, *coding))


def floor(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The largest integer that is not above x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.floor_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.floor(input, *coding, out=out)
    return _act.floor_(input, *coding) if inplace else copy_into(out, _act.floor(input, *coding))


def ceil(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The least integer that is not below x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.ceil_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.ceil(input, *coding, out=out)
    return _act.ceil_(input, *coding) if inplace else copy_into(out, _act.ceil(input, *coding))


def sign(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """1, -1 or 0. As in PyTorch, it is 0 for NaN."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.sign_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.sign(input, *coding, out=out)
    return _act.sign_(input, *coding) if inplace else copy_into(out, _act.sign(input, *coding))


def round(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The nearest integer, with ties to even."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.round_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.round(input, *coding, out=out)
    return _act.round_(input, *coding) if inplace else copy_into(out, _act.round(input, *coding))


def square(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x²."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.square_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.square(input, *coding, out=out)
    return _act.square_(input, *coding) if inplace else copy_into(out, _act.square(input, *coding))


def squared_relu(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """max(x, 0)²."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.squared_relu_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.squared_relu(input, *coding, out=out)
    return _act.squared_relu_(input, *coding) if inplace else copy_into(out, _act.squared_relu(input, *coding))


def sqrt(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """√x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.sqrt_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.sqrt(input, *coding, out=out)
    return _act.sqrt_(input, *coding) if inplace else copy_into(out, _act.sqrt(input, *coding))


def rsqrt(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """1 / √x."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.rsqrt_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.rsqrt(input, *coding, out=out)
    return _act.rsqrt_(input, *coding) if inplace else copy_into(out, _act.rsqrt(input, *coding))


def pow(
    input: Tensor,
    exponent: float,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """x^exponent."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.pow_quantized(input, exponent, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.pow(input, exponent, *coding, out=out)
    return (
        _act.pow_(input, scalar(exponent), *coding)
        if inplace
        else copy_into(out, _act.pow(input, scalar(exponent), *coding))
    )


def sin(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The sine."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.sin_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.sin(input, *coding, out=out)
    return _act.sin_(input, *coding) if inplace else copy_into(out, _act.sin(input, *coding))


def cos(
    input: Tensor,
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The cosine."""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.cos_quantized(input, *coding, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.cos(input, *coding, out=out)
    return _act.cos_(input, *coding) if inplace else copy_into(out, _act.cos(input, *coding))


# End the regular members.
