"""The calls that a pass may hold, under torch's names, and the nodes that they become.

Each takes nodes and known numbers. Any argument that it does not list is a TypeError.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from torch_act._core.catalog import FUNCTIONS, GATES
from torch_act._formulas.nodes import Node
from torch_act._formulas.values import Known, is_literal, is_number_type, literal

Operand = Node | Known
FLOATS = torch.float32, torch.float16, torch.bfloat16, torch.float64
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
COMPARISONS = (*MIRRORED,)
# As Python's operators, these turn their operands round if a number comes first. Their names then start with "__".
REFLECTED = "add", "mul", "div", *COMPARISONS
# Each is given the dtype that torch gives its result, and may return its input itself.
CASTS = "to", "type", "type_as", "float", "double", "half", "bfloat16", "bool", "positive"
# The shape of their result is that of their first operand.
KEEP_SHAPE = *CASTS, "prelu", "zeros_like", "ones_like", "full_like"
# Which operand of a step only selects, and which is a factor that keeps its digits beside 16-bit tensors.
CONDITIONS = {"where": 0, "masked_fill": 1}
FACTORS = {"mul": 1, "div": 1, "add_scaled": 2, "lerp": 2, "addcmul": 3, "addcdiv": 3}
_NONE, _ZERO, _ONE = literal(None), literal(0), literal(1)


def _number(value: object) -> Known:
    if not (isinstance(value, Known) and is_number_type(type(value.value))):
        raise TypeError("a number is needed")
    return value


def _tensor(value: object, dtypes: tuple[torch.dtype, ...] = FLOATS) -> Node:
    if not (isinstance(value, Node) and value.dtype in dtypes):
        raise TypeError("a tensor of another dtype is needed")
    return value


def _mask(value: object) -> Node:
    return _tensor(value, (torch.bool,))


def promoted(*operands: Operand) -> torch.dtype:
    """The float dtype that torch would compute in."""
    floats = [each for each in operands if isinstance(each, Node) and each.dtype.is_floating_point]
    dtypes = {each.dtype for each in floats if each.has_dimensions} or {each.dtype for each in floats}
    if len(dtypes) > 1:
        return torch.float64 if torch.float64 in dtypes else torch.float32
    return dtypes.pop() if dtypes else torch.get_default_dtype()


def _step(operation: str, *operands: Operand, dtype: torch.dtype | None = None) -> Node:
    checked = tuple(each if isinstance(each, Node) else _number(each) for each in operands)
    dimensions = [each.has_dimensions for each in operands if isinstance(each, Node)]
    if not dimensions:
        raise TypeError("a tensor is needed")
    return Node(operation, dtype or promoted(*operands), any(dimensions), checked)


def _binary(operation: str, input: Operand, other: Operand) -> Node:
    return _step(operation, input, other)


def _add(input: Operand, other: Operand, *, alpha: Operand = _ONE) -> Node:
    if is_literal(alpha, 1):
        return _step("add", input, other)
    return _step("add_scaled", input, other, alpha, dtype=promoted(input, other))


def _sub(input: Operand, other: Operand, *, alpha: Operand = _ONE) -> Node:
    if is_literal(alpha, 1):
        return _step("sub", input, other)
    negated = _step("neg", alpha) if isinstance(alpha, Node) else Known(-_number(alpha).value, f"-{alpha.path}")
    return _add(input, other, alpha=negated)


def _add_term(operation: str, input: Operand, tensor1: Operand, tensor2: Operand, *, value: Operand = _ONE) -> Node:
    tensors = _tensor(input), _tensor(tensor1), _tensor(tensor2)
    return _step(operation, *tensors, value, dtype=promoted(*tensors))


def _compare(operation: str, input: Operand, other: Operand) -> Node:
    return _step(operation, input, other, dtype=torch.bool)


def _logical(operation: str, input: Operand, other: Operand) -> Node:
    return _compare(operation, _mask(input), _mask(other))


def _where(condition: Operand, input: Operand, other: Operand) -> Node:
    return _step("where", _mask(condition), input, other)


def _function(name: str, input: Operand, *positional: Known, **named: Known) -> Node:
    wanted, x = FUNCTIONS[name], _tensor(input)
    parameters = [*positional, *(named.pop(each.name, literal(each.default)) for each in wanted[len(positional) :])]
    if named or len(parameters) > len(wanted):
        raise TypeError("it has other arguments than ours")
    for parameter, given in zip(wanted, parameters, strict=True):
        if not is_literal(given, *parameter.choices):
            _number(None if parameter.choices else given)
    if name == "hardshrink" and x.dtype.itemsize == 2:
        return _where(_compare("le", _function("abs", x), parameters[0]), literal(0.0), x)
    return Node(name, x.dtype, x.has_dimensions, (x,), tuple(parameters))


def _pow(input: Operand, exponent: Operand) -> Node:
    if is_literal(exponent, 0, 0.0):
        return _step("where", _ZERO, _tensor(input), _ONE)  # which, like stock's, passes a gradient of 0
    is_function = isinstance(input, Node) and isinstance(exponent, Known)
    return _function("pow", input, exponent) if is_function else _step("power", input, exponent)  # type: ignore[arg-type]


def _gate(name: str, gate: Operand, up: Operand, *positional: Known, **named: Known) -> Node:
    return _step("mul", _function(name, gate, *positional, **named), _tensor(up))


def _clamp(input: Operand, min: Operand = _NONE, max: Operand = _NONE) -> Node:
    if is_literal(max, None):
        return _step("clamp_min", _tensor(input), min)
    if is_literal(min, None):
        return _step("clamp_max", _tensor(input), max)
    return _step("clamp", _tensor(input), min, max)


def _full_like(input: Operand, fill_value: Operand, *, dtype: Known = _NONE) -> Node:
    x = _tensor(input, (*FLOATS, torch.bool))
    return _tensor(_step("full_like", x, _number(fill_value), dtype=dtype.value or x.dtype))


def _masked_fill(input: Operand, mask: Operand, value: Operand) -> Node:
    return _step("masked_fill", input, mask, value, dtype=_tensor(input).dtype)


def along_channels(weight: Tensor, *inputs: Tensor) -> Tensor | None:
    """None where `prelu` would refuse it for the tensor that these inputs broadcast to."""
    try:
        shape = torch.broadcast_tensors(*inputs)[0].shape if inputs[1:] else inputs[0].shape
    except (RuntimeError, TypeError):
        return None
    if weight.dim() > 1 or weight.numel() not in (1, *shape[1:2]):
        return None
    return weight.view(()) if weight.numel() == 1 else weight.view(-1, *[1] * (len(shape) - 2))


def _prelu(input: Operand, weight: Operand) -> Node:
    x = _tensor(input)
    if not (path := _tensor(weight, (x.dtype,)).path):
        raise TypeError("the weight must be an input")
    paths = ", ".join([path, *(each.path for each in x.ancestry() if each.path)])
    return _step("prelu", x, Node("input", x.dtype, False, path=f"_along_channels({paths})"))


def cast(dtype: torch.dtype, input: Operand, *_: Any, **options: Any) -> Node:
    x = _tensor(input, (*FLOATS, torch.bool))
    if "memory_format" in options:
        raise TypeError("it sets the layout")
    return _compare("ne", x, _ZERO) if dtype is torch.bool else _tensor(_step("to", x, dtype=dtype))


def _operator(name: str, left: Operand, right: Operand) -> Node:
    if isinstance(left, Node) or left.path.endswith(".item()"):
        return OPERATIONS[name](left, right)
    return (
        _step("mul", _step("reciprocal", right), left)
        if name == "div"
        else OPERATIONS[MIRRORED.get(name, name)](right, left)
    )


OPERATIONS: dict[str, Callable[..., Node]] = {
    **{name: partial(_function, name) for name in FUNCTIONS},
    **{gate: partial(_gate, name) for name, gate in GATES.items()},
    **{name: partial(_binary, name) for name in ("mul", "div", "remainder", "logaddexp")},
    **{name: partial(_add_term, name) for name in ("addcmul", "addcdiv")},
    **{name: partial(_compare, name) for name in COMPARISONS},
    **{f"__{name}": partial(_operator, name) for name in REFLECTED},
    "add": _add,
    "sub": _sub,
    "rsub": lambda input, other, **alpha: _sub(other, input, **alpha),
    "pow": _pow,
    "lerp": lambda input, end, weight: _step("lerp", input, end, weight, dtype=promoted(input, end)),
    "prelu": _prelu,
    "neg": lambda input: _step("neg", input),
    "reciprocal": lambda input: _step("reciprocal", input),
    "minimum": lambda input, other: _step("min", _tensor(input), _tensor(other)),
    "maximum": lambda input, other: _step("max", _tensor(input), _tensor(other)),
    "clamp": _clamp,
    "clamp_min": lambda input, min: _clamp(input, min),
    "clamp_max": lambda input, max: _clamp(input, max=max),
    "where": _where,
    "masked_fill": lambda input, mask, value: _masked_fill(input, _mask(mask), value),
    "full_like": _full_like,
    "zeros_like": partial(_full_like, fill_value=_ZERO),
    "ones_like": partial(_full_like, fill_value=_ONE),
    "fill": lambda input, value: _full_like(input, value),
    "zero": lambda input: _full_like(input, _ZERO),
    "copy": lambda input, src: _masked_fill(input, _ONE, _tensor(src)),
    "logical_and": partial(_logical, "mul"),
    "logical_or": partial(_logical, "max"),
    "logical_xor": partial(_logical, "ne"),
    "logical_not": lambda input: _compare("eq", _mask(input), _ZERO),
}
