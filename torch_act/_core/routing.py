"""Where a call goes. A function takes the first of three routes that is open:

1. `direct`: an ordinary eager call enters the dispatcher from C++, which saves a microsecond.
2. `served`: TorchScript, tracers, compilers and function modes need to see a `torch.ops` call.
3. Anything else goes to PyTorch's own operators.
"""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from torch_act import _C
from torch_act._C import Reason, is_autograd_native, set_native_everywhere, takes_over
from torch_act._core.catalog import COUNTERS
from torch_act._core.guards import are_unwatched, can_call_directly, can_call_directly_if_narrow
from torch_act._core.records import RECORDS

Result = TypeVar("Result")


@torch.jit.unused
def direct(input: Tensor) -> bool:
    return not is_dynamo_compiling() and can_call_directly(input)


@torch.jit.unused
def direct_if_narrow(input: Tensor, other: Tensor | None) -> bool:
    """For gates and rows, which have no float64 kernels."""
    return not is_dynamo_compiling() and can_call_directly_if_narrow(input, input if other is None else other)


@torch.jit.unused
def direct_into(input: Tensor, out: Tensor) -> bool:
    """PyTorch casts to an `out` of another dtype and resizes one of another shape, so those are left to it."""
    return direct(input) and direct(out) and out.dtype == input.dtype and (out.shape == input.shape or not out.numel())


@torch.jit.unused
def unwatched(input: Tensor) -> bool:
    """Like `direct`, for operators that decide for themselves what their kernels serve."""
    return not is_dynamo_compiling() and are_unwatched(input)


@torch.jit.unused
def _is_tensor(parameter: float) -> bool:
    return isinstance(parameter, Tensor)


def is_number(parameter: float) -> bool:
    return torch.jit.is_scripting() or not _is_tensor(parameter)


@torch.jit.unused
def is_exporting() -> bool:
    return torch.compiler.is_exporting() or (torch.jit.is_tracing() and torch.onnx.is_in_onnx_export())


@torch.jit.unused
def wants_stock_operators(input: Tensor) -> bool:
    """Subclasses and fx proxies know stock operators alone, and exported files should need no others."""
    if type(input) is not Tensor and type(input) is not torch.nn.Parameter:
        return True
    if input.is_nested or input.layout != torch.strided:
        return True
    # TorchScript cannot compare schemes, so there the operator refuses per-channel tensors itself.
    if input.is_quantized and input.qscheme() != torch.per_tensor_affine:
        return True
    return is_exporting()


def beats_inductor(function: str, dtype: torch.dtype) -> bool:
    """Whether our kernel saves more than Inductor would by fusing the function into its neighbours."""
    when = RECORDS[function].beats_inductor
    is_16_bit = dtype in (torch.float16, torch.bfloat16)
    return (when == "always" and is_16_bit) or (when != "never" and dtype == torch.float32)


@torch.jit.unused
def _is_left_to_inductor(function: str, input: Tensor) -> bool:
    # flex_attention traces its score function on single numbers, and can compile no operator of ours there.
    return is_dynamo_compiling() and (input.dim() == 0 or not beats_inductor(function, input.dtype))


@torch.jit.unused
def _trains_natively() -> bool:
    """A compiler gets stock operators, since it fuses their derivatives itself."""
    return not is_dynamo_compiling() and is_autograd_native()


def set_native_autograd(enabled: bool) -> None:
    """Makes every function and layer in this process train on our own backward kernels.

    Scripted code ignores it.
    """
    set_native_everywhere(enabled)


def natively(call: Callable[..., Result], /, *arguments: object, **keywords: object) -> Result:
    """As if native autograd were on, for this call alone."""
    before = _C.exchange_native_in_this_layer(True)
    try:
        return call(*arguments, **keywords)
    finally:
        _C.exchange_native_in_this_layer(before)


def count_left(function: str, reason: Reason, *arguments: object) -> None:
    """For a call that is about to run PyTorch's own form of the function. `reason` serves if no tensor shows one."""
    # Under `enable` the hooks count it. ATen spells these two as other functions.
    is_hooked = function in ("relu6", "selu") or (function in RECORDS and RECORDS[function].aten)
    if not (is_hooked and takes_over()):
        _C.count_left(COUNTERS[function], reason, *arguments)


@torch.jit.unused
def _count_eager_call(function: str, input: Tensor) -> None:
    if not torch.compiler.is_compiling() and isinstance(input, Tensor):
        count_left(function, Reason.UNUSUAL_ARGUMENTS, input)


def can_be_served(function: str, input: Tensor) -> bool:
    if not torch.jit.is_scripting() and (wants_stock_operators(input) or _is_left_to_inductor(function, input)):
        return False
    # A trace must not depend on the grad mode that it was made in. The operator that it records
    # gives right gradients by itself.
    if input.requires_grad and torch.is_grad_enabled() and not torch.jit.is_tracing():  # noqa: SIM102
        if torch.jit.is_scripting() or not _trains_natively():
            return False
    if input.is_quantized:
        return input.is_cpu and input.dtype in (torch.quint8, torch.qint8, torch.qint32)
    is_dense = input.layout == torch.strided and not input.is_nested
    return is_dense and input.is_cpu and input.dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16)


def _counted(function: str, input: Tensor, is_served: bool) -> bool:
    if not torch.jit.is_scripting() and not is_served:
        _count_eager_call(function, input)
    return is_served


def served(function: str, input: Tensor) -> bool:
    """If not, the call is counted as left."""
    return _counted(function, input, can_be_served(function, input))


def served_if_narrow(function: str, input: Tensor) -> bool:
    return _counted(function, input, can_be_served(function, input) and input.dtype != torch.float64)


@torch.jit.unused
def _as_constant(value: float) -> float:
    # Dynamo bakes a changing float into a custom operator's call, and may forget to guard on it.
    value = torch.fx.experimental.symbolic_shapes.guard_scalar(value)
    # AOTInductor cannot load a package that passes an infinity. The float32 kernels round these to one.
    return max(min(value, 1e300), -1e300) if value == value else value


def scalar(value: float) -> float:
    """A parameter, in a form that compilers pass on to our operators rightly."""
    if not torch.jit.is_scripting() and torch.compiler.is_compiling():
        return _as_constant(value)
    return value


def source(input: Tensor, inplace: bool) -> Tensor:
    """What an out-of-place stock operator should read, if its result is to replace `input`."""
    return input.clone() if inplace else input


def scalar_scales(
    coding: tuple[float | None, int | None, float | None, int | None, int | None, int | None, torch.dtype | None],
) -> tuple[float | None, int | None, float | None, int | None, int | None, int | None, torch.dtype | None]:
    """Applies `scalar` to both scales among a quantized call's arguments."""
    input_scale, input_zero_point, output_scale, output_zero_point, low, high, dtype = coding
    if input_scale is not None:
        input_scale = scalar(input_scale)
    if output_scale is not None:
        output_scale = scalar(output_scale)
    return input_scale, input_zero_point, output_scale, output_zero_point, low, high, dtype


@torch.jit.unused
def _is_functionalized(tensor: Tensor) -> bool:
    return not is_dynamo_compiling() and type(tensor) is Tensor and torch._is_functional_tensor(tensor)


def _overwrite(target: Tensor, value: Tensor) -> Tensor:
    # torch.func.functionalize turns copy_ into an operator that has no derivative. Adding to -0 changes no value.
    if not torch.jit.is_scripting() and _is_functionalized(target):
        return target.fill_(-0.0).add_(value)
    return target.copy_(value)


def deliver(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    """`result`, or `input` overwritten with it."""
    if not inplace:
        return result
    # Unlike copy_, this refuses to store a float result in an integer tensor.
    torch._assert(result.dtype == input.dtype, "the result's dtype differs from the input's, so it cannot be in place")
    return _overwrite(input, result)


def refuse_inplace(inplace: bool) -> None:
    if inplace:
        raise ValueError("inplace and out exclude each other")


def softmax_dim(function: str, input: Tensor, dim: int | None, stacklevel: int) -> int:
    """`dim`, or else PyTorch's deprecated guess at it, with its warning."""
    if dim is None:
        return torch.nn.functional._get_softmax_dim(function, input.dim(), stacklevel + 1)  # type: ignore[attr-defined]
    return dim


def output_dtype_for(output_dtype: torch.dtype | None, inplace: bool, out: Tensor | None) -> torch.dtype | None:
    if out is None:
        return output_dtype
    refuse_inplace(inplace)
    return out.dtype if output_dtype is None else output_dtype


def copy_into(out: Tensor | None, result: Tensor) -> Tensor:
    """Stands in for `out=` where that is refused: under autograd, and on a strided `out` under a compiler."""
    if out is None:
        return result
    if out.numel() == 0 and result.numel() != 0:
        out.resize_(result.shape)
    torch._assert(out.shape == result.shape and out.dtype == result.dtype, "out must have the result's shape and dtype")
    return _overwrite(out, result)
