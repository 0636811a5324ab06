"""Which operation one of torch's functions or ours stands for, and which patches would change that."""

import ast
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_act import functional
from torch_act._formulas.operations import OPERATIONS

_BINDINGS = torch._C._VariableFunctions, torch._C._nn, torch._C._special  # type: ignore[attr-defined]
# That of the code which `elementwise` puts around a function.
WRAPPER_NAME = "_torch_act_in_one_pass"
_ALIASES = {
    **{"subtract": "sub", "multiply": "mul", "divide": "div", "true_divide": "div", "negative": "neg"},
    **{"absolute": "abs", "clip": "clamp", "min": "minimum", "max": "maximum", "clone": "identity"},
    **{"log_sigmoid": "logsigmoid", "expit": "sigmoid"},
}

# Each of Python's operators as an operation, and as the name of its special method.
OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    **{ast.Add: ("add", "add"), ast.Sub: ("sub", "sub"), ast.Mult: ("mul", "mul"), ast.Div: ("div", "truediv")},
    **{ast.Pow: ("pow", "pow"), ast.USub: ("neg", "neg"), ast.Invert: ("logical_not", "invert")},
    **{ast.BitAnd: ("logical_and", "and"), ast.BitOr: ("logical_or", "or")},
    **{ast.Eq: ("eq", "eq"), ast.NotEq: ("ne", "ne"), ast.Lt: ("lt", "lt"), ast.LtE: ("le", "le")},
    **{ast.Gt: ("gt", "gt"), ast.GtE: ("ge", "ge")},
}


def operation_named(name: str) -> str | None:
    """It ends in an underscore if `name` does."""
    bare = name.removeprefix("special").removeprefix("_").removesuffix("_")
    operation = _ALIASES.get(bare, bare)
    return operation + "_" * name.endswith("_") if operation in OPERATIONS else None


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
    return isinstance(function, FunctionType) and any(function.__globals__ is vars(home) for home in (F, torch._tensor))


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
