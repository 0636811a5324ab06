"""The operations that a formula may hold, under torch's names, and their dtypes.

Each takes nodes and known numbers. Any argument that it does not list is a TypeError.
"""

import math
from collections.abc import Callable
from functools import partial

import torch

from torch_act._core.catalog import FUNCTIONS, GATES
from torch_act._formulas.nodes import Known, Node, Unreadable, literal

Operand = Node | Known
NARROW_FLOATS = torch.float32, torch.float16, torch.bfloat16
COMPARISONS = "eq", "ne", "lt", "le", "gt", "ge"


def _number(value: object) -> Known:
    if not (isinstance(value, Known) and type(value.value) in (int, float)):
        raise TypeError("a number is needed")
    return value


def _tensor(value: object, dtypes: tuple[torch.dtype, ...] = NARROW_FLOATS) -> Node:
    if not (isinstance(value, Node) and value.dtype in dtypes):
        raise TypeError(f"a {'float' if torch.float32 in dtypes else 'bool'} tensor is needed")
    return value


def promoted(*operands: Operand) -> torch.dtype:
    """As `torch.result_type` has it, which would need tensors."""
    floats = [each for each in operands if isinstance(each, Node) and each.dtype.is_floating_point]
    dtypes = {each.dtype for each in floats if each.has_dimensions} or {each.dtype for each in floats}
    if dtypes:
        return dtypes.pop() if len(dtypes) == 1 else torch.float32
    if not any(isinstance(each, Known) and type(each.value) is float for each in operands):
        raise Unreadable("it computes in integers")
    return torch.get_default_dtype()


def _step(operation: str, dtype: torch.dtype, *operands: Operand) -> Node:
    checked = tuple(each if isinstance(each, Node) else _number(each) for each in operands)
    return Node(operation, dtype, any(isinstance(each, Node) and each.has_dimensions for each in operands), checked)


def _arithmetic(operation: str, input: Operand, other: Operand) -> Node:
    if not (isinstance(input, Node) or isinstance(other, Node)):
        raise TypeError("a tensor is needed")
    if operation == "sub" and any(isinstance(each, Node) and each.dtype is torch.bool for each in (input, other)):
        raise TypeError("a bool tensor cannot be subtracted")
    return _step(operation, promoted(input, other), input, other)


def _extreme(operation: str, input: Operand, other: Operand) -> Node:
    return _arithmetic(operation, _tensor(input), _tensor(other))


def _compare(operation: str, input: Operand, other: Operand) -> Node:
    return _step(operation, torch.bool, _tensor(input), other)


def _logical(operation: str, input: Operand, other: Operand) -> Node:
    return _step(operation, torch.bool, _tensor(input, (torch.bool,)), _tensor(other, (torch.bool,)))


def _where(condition: Operand, input: Operand, other: Operand) -> Node:
    return _step("where", promoted(input, other), input, _tensor(condition, (torch.bool,)), other)


def _function(name: str, input: Operand, *positional: Known, **named: Known) -> Node:
    wanted, x = FUNCTIONS[name], _tensor(input)
    parameters = [*positional, *(named.pop(each.name, literal(each.default)) for each in wanted[len(positional) :])]
    if named or len(parameters) > len(wanted):
        raise TypeError("it has other arguments than ours")
    for parameter, given in zip(wanted, parameters, strict=True):
        if not (isinstance(given, Known) and given.value in parameter.choices):
            _number(None if parameter.choices else given)
    if name == "hardshrink" and x.dtype is not torch.float32:
        return _where(_compare("le", _function("abs", x), parameters[0]), literal(0.0), x)
    return Node(name, x.dtype, x.has_dimensions, (x,), tuple(parameters))


def _gate(name: str, gate: Operand, up: Operand, *positional: Known, **named: Known) -> Node:
    return _arithmetic("mul", _function(name, gate, *positional, **named), _tensor(up))


def _clamp(input: Operand, min: Operand | None = None, max: Operand | None = None) -> Node:
    low, high = (None if isinstance(bound, Known) and bound.value is None else bound for bound in (min, max))
    if low is None and high is None:
        raise TypeError("a bound is needed")
    if not (isinstance(low, Node) or isinstance(high, Node)):
        return _function("hardtanh", input, low or literal(-math.inf), high or literal(math.inf))
    raised = input if low is None else _extreme("max", input, low)
    return _tensor(raised) if high is None else _extreme("min", raised, high)


def _to(input: Operand, dtype: Known) -> Node:
    x = _tensor(input, (*NARROW_FLOATS, torch.bool))
    if not (isinstance(dtype, Known) and dtype.value in NARROW_FLOATS):
        raise Unreadable("it converts to something other than float32, float16 or bfloat16")
    return x if x.dtype is dtype.value else _step("to", dtype.value, x)


def _mean(input: Operand, dim: Known, keepdim: Known) -> Node:
    if (dim.value, keepdim.value) != (-1, True):
        raise Unreadable("it takes a mean other than over the last dimension, with keepdim")
    return _step("mean", _tensor(input).dtype, input)


OPERATIONS: dict[str, Callable[..., Node]] = {
    **{name: partial(_function, name) for name in FUNCTIONS},
    **{gate: partial(_gate, name) for name, gate in GATES.items()},
    **{name: partial(_arithmetic, name) for name in ("add", "sub", "mul", "div")},
    **{name: partial(_compare, name) for name in COMPARISONS},
    "prelu": lambda input, weight: _extreme("prelu", input, weight),
    "neg": lambda input: _arithmetic("mul", _tensor(input), literal(-1)),
    "reciprocal": lambda input: _arithmetic("div", literal(1), _tensor(input)),
    "minimum": partial(_extreme, "min"),
    "maximum": partial(_extreme, "max"),
    "clamp": _clamp,
    "clamp_min": lambda input, min: _clamp(input, min),
    "clamp_max": lambda input, max: _clamp(input, max=max),
    "where": _where,
    "logical_and": partial(_logical, "mul"),
    "logical_or": partial(_logical, "max"),
    "logical_not": lambda input: _step("eq", torch.bool, _tensor(input, (torch.bool,)), literal(0)),
    "to": _to,
    "type_as": lambda input, other: _to(input, Known(_tensor(other).dtype, "")),
    **{name: partial(_to, dtype=Known(getattr(torch, name), "")) for name in ("float", "half", "bfloat16")},
    # For an RMSNorm alone.
    "mean": _mean,
}
