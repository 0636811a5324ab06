"""What one of torch's functions or ours stands for, and which patches would change that."""

import functools
import re
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_act import functional
from torch_act._formulas.operations import CASTS, OPERATIONS
from torch_act._formulas.values import Effect

_BINDINGS = torch._C._VariableFunctions, torch._C._nn, torch._C._special, torch._C._linalg, torch._C._fft  # type: ignore[attr-defined]
_HOMES = F, torch._tensor, torch.functional
# That of the code which `elementwise` puts around a function.
WRAPPER_NAME = "_torch_act_in_passes"
_ALIASES = {
    **{"subtract": "sub", "multiply": "mul", "divide": "div", "true_divide": "div", "negative": "neg", "sgn": "sign"},
    **{"absolute": "abs", "clip": "clamp", "min": "minimum", "max": "maximum", "clone": "identity"},
    **{"greater": "gt", "greater_equal": "ge", "less": "lt", "less_equal": "le", "not_equal": "ne"},
    **{"log_sigmoid": "logsigmoid", "expit": "sigmoid", "_threshold": "threshold"},
    # Python's operators.
    **{"truediv": "div", "mod": "remainder", "pos": "positive", "invert": "logical_not"},
    **{"and": "logical_and", "or": "logical_or", "xor": "logical_xor"},
}
# These write to arguments, though their schemas do not say so.
_KEEP_STATE = re.compile("^_|batch_norm|instance_norm|embedding|fake_quant")


def operation_named(name: str) -> str | None:
    """It ends in an underscore if `name` does."""
    bare = name.removeprefix("special_").removesuffix("_")
    operation = _ALIASES.get(bare, bare)
    return operation + "_" * name.endswith("_") if operation in OPERATIONS or operation in CASTS else None


@functools.cache
def effect_of(name: str, is_in_python: bool) -> tuple[Effect, bool]:
    """Of one of torch's functions or methods without `out` or `inplace`, and whether it returns no tensor."""
    overloads = getattr(torch.ops.aten, name, None)
    if name == "backward" or not isinstance(overloads, torch._ops.OpOverloadPacket):
        return (Effect.WRITES if name.endswith("_") else Effect.COMPUTES) if is_in_python else Effect.ANY, False
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{name}")
    schemas = [each for each in schemas if not any(argument.is_out for argument in each.arguments)]
    schemas = [each for each in schemas if each.arguments and "Tensor" in str(each.arguments[0].type)] or schemas
    if _KEEP_STATE.search(name) or any(each.is_mutable for each in schemas):
        reshapes = any(torch.Tag.inplace_view in getattr(overloads, each).tags for each in overloads.overloads())
        return Effect.ANY if reshapes else Effect.WRITES, False
    is_python = all("Tensor" not in str(result.type) for each in schemas for result in each.returns)
    is_view = any(each.arguments and each.arguments[0].alias_info for each in schemas) or name in (
        "view_as",
        "expand_as",
    )
    return Effect.NONE if is_python or is_view else Effect.COMPUTES, is_python


@functools.cache
def may_be_random(name: str) -> bool:
    overloads = getattr(torch.ops.aten, name, None) if name else None
    if not isinstance(overloads, torch._ops.OpOverloadPacket):
        return hasattr(F, name)
    return any(torch.Tag.nondeterministic_seeded in getattr(overloads, each).tags for each in overloads.overloads())


def is_ours(function: object) -> bool:
    return getattr(function, "__globals__", None) is vars(functional)


def is_decorated(function: object) -> bool:
    """Whether it does just what its `__wrapped__` does."""
    return type(function) is FunctionType and function.__code__.co_name == WRAPPER_NAME


def is_torchs(function: object) -> bool:
    """And not what someone has put in its place."""
    if isinstance(function, BuiltinFunctionType):
        return any(getattr(bindings, function.__name__, None) is function for bindings in _BINDINGS)
    if isinstance(function, MethodDescriptorType | WrapperDescriptorType):
        return function.__objclass__ is torch._C.TensorBase
    return isinstance(function, FunctionType) and any(function.__globals__ is vars(home) for home in _HOMES)


def has_torchs_forward(cls: Any) -> bool:
    """Of one of torch's layers. A patch can copy a function's name and module, but not its globals."""
    return bool(getattr(cls.forward, "__globals__", {}).get("__name__") == cls.__module__)


def called_by(function: object, name: str) -> Iterator[tuple[object, str]]:
    """The owner and the name of what one of torch's Python functions may call to compute `name`."""
    if isinstance(function, FunctionType):
        inner = (each for each in function.__code__.co_names if each.removesuffix("_") == name or operation_named(each))
        owners = torch, torch._C._nn, Tensor
        yield from ((owner, each) for each in inner for owner in owners if callable(getattr(owner, each, None)))
        arithmetic = {"tanhshrink": ("sub",), "softsign": ("add", "truediv"), "softmin": ("neg",)}.get(name, ())
        yield from ((Tensor, f"__{each}__") for each in arithmetic)
