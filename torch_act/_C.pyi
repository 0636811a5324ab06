from collections.abc import Callable
from mmap import mmap
from typing import TypeAlias, TypeVar

from torch import Tensor, dtype

_Stats: TypeAlias = tuple[
    tuple[bool, bool, bool, int, bool | None], int, int, dict[str, int], dict[str, dict[str, int]]
]
_T = TypeVar("_T")

HOOKS: tuple[str, ...]

class Reason:
    UNUSUAL_ARGUMENTS: Reason
    UNREADABLE: Reason
    UNSETTLED: Reason
    CHANGED: Reason
    STEP_BY_STEP: Reason

class Obstacle:
    NOT_DENSE: int
    NEEDS_GRAD: int
    NEEDS_STOCKS_GRAD: int
    FLOAT64: int
    NO_FLOAT: int
    DISPATCH_MODE: int
    TRANSFORMED: int
    HIDES_GRAD: int
    WATCHED: int

def isa() -> str: ...
def use_isa(name: str) -> None: ...
def available_isas() -> list[str]: ...
def built_isas() -> list[str]: ...
def functions() -> list[tuple[str, list[tuple[str, str | None, tuple[str, ...]]], str | None]]: ...
def kernel_isa(function: str, dtype: dtype, is_along_rows: bool) -> str | None: ...
def table_cache_stats() -> tuple[int, int]: ...
def check_chain(program: str) -> None: ...
def jumps(name: str, parameters: list[float]) -> bool: ...
def enable(kernels: bool, keep_memory: bool, training: bool, max_kept_bytes: int, matmul: bool | None) -> None: ...
def disable() -> None: ...
def empty_cache() -> None: ...
def stats(reset: bool) -> _Stats: ...
def stats_in(ledger: mmap) -> _Stats: ...
def ledger_size() -> int: ...
def move_ledger(memory: mmap) -> None: ...
def counter_for(name: str) -> int: ...
def count_taken(*counters: int) -> None: ...
def count_left(counter: int, reason: Reason, *arguments: object) -> None: ...
def uncounted(call: Callable[[], _T]) -> _T: ...
def unseen(call: Callable[[], _T]) -> _T: ...
def takes_over() -> bool: ...
def blas_is_narrow() -> bool: ...
def is_enabled() -> bool: ...
def aten_names() -> list[str]: ...
def is_autograd_native() -> bool: ...
def set_native_everywhere(enabled: bool) -> None: ...
def exchange_native_in_this_layer(enabled: bool) -> bool: ...
def guard_against(obstacles: int) -> Callable[..., bool]: ...
def are_alike(*tensors: object) -> bool: ...
def only_runs_forward(module: object) -> bool: ...
def batch_norm_arguments(module: object) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None, float] | None: ...
def suit_formulas(*tensors: object) -> bool: ...
def kinds_of(*objects: object) -> tuple[object, ...]: ...
def describe_kind(kind: int) -> tuple[dtype, bool, bool]: ...
def evaluate_otherwise(text: str, inputs: list[Tensor], by_stock: bool) -> list[Tensor]: ...
def formula(
    text: str, dtypes: list[dtype], is_float64: bool, backward_counter: int
) -> Callable[..., tuple[Tensor | None, ...] | None]: ...

# Begin the direct calls, written by `make generate`.
def _avg_pool2d(
    self: Tensor,
    kernel_size: list[int],
    stride: list[int],
    padding: list[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def _batch_norm(
    self: Tensor,
    mean: Tensor,
    var: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def _batch_norm_then(
    self: Tensor,
    mean: Tensor,
    var: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    program: str,
    operands: list[Tensor],
    weights: list[Tensor],
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def _chain(
    self: Tensor,
    program: str,
    operands: list[Tensor],
    weights: list[Tensor],
    dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def _conv2d(
    self: Tensor, other: Tensor, addend: Tensor | None, inplace: bool, out: Tensor | None = None, /
) -> Tensor: ...
def _instance_norm(
    self: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float, inplace: bool, out: Tensor | None = None, /
) -> Tensor: ...
def _matmul(
    self: Tensor, other: Tensor, addend: Tensor | None, inplace: bool, out: Tensor | None = None, /
) -> Tensor: ...
def _max_pool2d(
    self: Tensor,
    kernel_size: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def _spelled_rms_norm(
    self: Tensor, weight: Tensor, eps: float, offset: float, inplace: bool, out: Tensor | None = None, /
) -> Tensor: ...
def abs(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def abs_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def accumulate(
    self: Tensor,
    source: Tensor,
    program: str,
    operands: list[Tensor],
    weights: list[Tensor],
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def accumulate_quantized(
    self: Tensor,
    source: Tensor,
    program: str,
    operands: list[Tensor],
    weights: list[Tensor],
    operand_scales: list[float] | None,
    operand_zero_points: list[int] | None,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def affine(self: Tensor, scale: float, shift: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def affine_quantized(
    self: Tensor,
    scale: float,
    shift: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def ceil(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def ceil_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def celu(self: Tensor, alpha: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def celu_quantized(
    self: Tensor,
    alpha: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def chain(
    self: Tensor,
    program: str,
    operands: list[Tensor],
    weights: list[Tensor],
    dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def chain_quantized(
    self: Tensor,
    program: str,
    operands: list[Tensor],
    weights: list[Tensor],
    operand_scales: list[float] | None,
    operand_zero_points: list[int] | None,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def cos(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def cos_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def elu(self: Tensor, alpha: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def elu_quantized(
    self: Tensor,
    alpha: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def erf(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def erf_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def exp(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def exp_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def expm1(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def expm1_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def floor(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def floor_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def geglu(self: Tensor, up: Tensor, approximate: str, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def gelu(self: Tensor, approximate: str, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def gelu_quantized(
    self: Tensor,
    approximate: str,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def glu(self: Tensor, dim: int, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def group_norm(
    self: Tensor,
    num_groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def hardshrink(self: Tensor, lambd: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def hardshrink_quantized(
    self: Tensor,
    lambd: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def hardsigmoid(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def hardsigmoid_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def hardswish(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def hardswish_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def hardtanh(self: Tensor, min_val: float, max_val: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def hardtanh_quantized(
    self: Tensor,
    min_val: float,
    max_val: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def identity(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def identity_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def layer_norm(
    self: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def leaky_relu(self: Tensor, negative_slope: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def leaky_relu_quantized(
    self: Tensor,
    negative_slope: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def log(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def log10(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def log10_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def log1p(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def log1p_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def log2(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def log2_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def log_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def log_softmax(self: Tensor, dim: int, dtype: dtype | None, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def logsigmoid(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def logsigmoid_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def mish(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def mish_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def pow(self: Tensor, exponent: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def pow_quantized(
    self: Tensor,
    exponent: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def prelu(self: Tensor, weight: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def prelu_quantized(
    self: Tensor,
    weight: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def quick_gelu(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def quick_gelu_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def reglu(self: Tensor, up: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def relu(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def relu6(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def relu6_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def relu_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def rms_norm(
    self: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None,
    eps: float | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def round(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def round_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def rrelu(self: Tensor, lower: float, upper: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def rrelu_quantized(
    self: Tensor,
    lower: float,
    upper: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def rsqrt(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def rsqrt_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def selu(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def selu_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def sigmoid(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def sigmoid_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def sign(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def sign_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def silu(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def silu_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def sin(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def sin_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def softmax(self: Tensor, dim: int, dtype: dtype | None, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def softmax_quantized(
    self: Tensor,
    dim: int,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def softmin(self: Tensor, dim: int, dtype: dtype | None, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def softplus(self: Tensor, beta: float, threshold: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def softplus_quantized(
    self: Tensor,
    beta: float,
    threshold: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def softshrink(self: Tensor, lambd: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def softshrink_quantized(
    self: Tensor,
    lambd: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def softsign(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def softsign_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def sqrt(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def sqrt_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def square(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def square_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def squared_relu(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def squared_relu_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def swiglu(self: Tensor, up: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def swish(self: Tensor, alpha: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def swish_quantized(
    self: Tensor,
    alpha: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def tanh(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def tanh_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def tanhshrink(self: Tensor, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def tanhshrink_quantized(
    self: Tensor,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...
def threshold(self: Tensor, threshold: float, value: float, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...
def threshold_quantized(
    self: Tensor,
    threshold: float,
    value: float,
    input_scale: float | None,
    input_zero_point: int | None,
    output_scale: float | None,
    output_zero_point: int | None,
    output_min: int | None,
    output_max: int | None,
    output_dtype: dtype | None,
    inplace: bool,
    out: Tensor | None = None,
    /,
) -> Tensor: ...

# End the direct calls.
