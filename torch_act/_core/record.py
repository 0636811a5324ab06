"""What the catalog says of an operator, beyond what its kernel does."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple


class Aten(NamedTuple):
    """Overloads of ATen's that `enable` takes. csrc/ops/takeover/rule.h explains the fields."""

    overloads: str
    # A function of csrc/ops/takeover/translations.h.
    translate: str = "as_given"
    kind: Literal["kForward", "kSameBits", "kComposite", "kCaller", "kBackward"] = "kForward"
    scope: Literal["kKernels", "kInference", "kProducts"] = "kKernels"
    least_values: int = 0


def forward(name: str, translate: str = "as_given", in_place: bool = True) -> Aten:
    return Aten(f"{name} {name}_ {name}_out" if in_place else f"{name} {name}_out", translate)


def backward(name: str, translate: str = "as_given") -> Aten:
    return Aten(f"{name}_backward", translate, "kBackward")


def callers(overloads: str) -> Aten:
    return Aten(overloads, "nullptr", "kCaller")


def both_passes(name: str, translate: str = "as_given", in_place: bool = True) -> tuple[Aten, Aten]:
    return forward(name, translate, in_place), backward(name, translate)


@dataclass(frozen=True)
class Record:
    name: str
    layer: str | None
    doc: str = ""
    # Python source, in x and the parameters, for the inputs that our kernels do not serve. Unless it passes on
    # `inplace` or there is a `stock_in_place`, an in-place call copies its result into x.
    stock: str = ""
    _: KW_ONLY
    stock_in_place: str | None = None
    # PyTorch's function, if that takes `out`. Then ours does too.
    stock_out: str | None = None
    # `torch.nn` has a layer of this name, which ours then derives from. It has `inplace` if `stock` does.
    namesake: bool = False
    # That layer takes quantized tensors.
    takes_codes: bool = False
    # `stock` takes tensors as parameters too, such as learned ones, and such calls are left to it.
    takes_tensors: bool = False
    # For a norm: the parameters of its namesake's `__init__`, as Python declares them.
    layer_parameters: str = ""

    # The same in C++, with the parameters in p, unless that is at::NAME(x, p[0], ...).
    in_cpp: str | None = None
    # How it lays out its result: see csrc/ops/dispatch/output.h.
    strides: Literal["kElementwise", "kPreserved", "kContiguous"] = "kElementwise"
    # The gradient from `grad` and the output y, if the kernel computes it from those.
    backward_in_cpp: str | None = None
    aten: tuple[Aten, ...] = ()

    # General math, and no activation. It may be steep or undefined beside a value, so nothing is fused into it.
    is_math: bool = False
    # Where our kernel saves more than Inductor would by fusing the function into its neighbours. In 16 bits, a frozen
    # graph folds most functions into the matrix product before them.
    beats_inductor: Literal["never", "in float32", "always"] = "never"
