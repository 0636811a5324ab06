"""Shows that a formula is one of our functions, by multiplying both out.

This is weaker than school algebra on purpose. Like terms are never added up and nothing cancels,
since in floats (x + 1e8) - 1e8 is not x, and x / x is not 1.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from torch_act._core import catalog
from torch_act._core.catalog import FUNCTIONS, Activation
from torch_act._formulas.errors import Unreadable
from torch_act._formulas.nodes import Node

_FLOAT32_ROUNDING, _FLOAT64_ROUNDING = 2.0**-23, 2.0**-52
# Scaling by more than this and back again could clamp or flush values, in float16 above all.
LARGEST_FACTOR = 256
_MOST_TERMS, _MOST_SYMBOLS = 16, 256
# Stock operators refuse a parameter that the tensor's dtype cannot hold.
_LARGEST_PARAMETER = 65504


_ANOTHER_FUNCTION = "its formula is not exactly one of our functions"


@dataclass(frozen=True)
class Formula:
    """A sum of terms (factors, coefficient). A factor is a variable, or a name, an argument and parameters."""

    terms: tuple[tuple[tuple[Any, ...], float], ...]

    @staticmethod
    def of(terms: list[tuple[tuple[Any, ...], float]]) -> "Formula":
        is_tame = all(1 / LARGEST_FACTOR <= abs(coefficient) <= LARGEST_FACTOR for _, coefficient in terms)
        if not is_tame or len(dict(terms)) < len(terms) or len(terms) > _MOST_TERMS:
            raise Unreadable(_ANOTHER_FUNCTION)
        return Formula(tuple(sorted(terms)))

    def __add__(self, other: "Formula | float") -> "Formula":
        match self.terms:
            # An RMSNorm's epsilon is no term like others, but a parameter.
            case (((("mean", squares, 0.0),), 1.0),) if not isinstance(other, Formula):
                return _apply("mean", Formula(squares), other)
        return Formula.of([*self.terms, *_lift(other).terms])

    def __mul__(self, other: "Formula | float") -> "Formula":
        return Formula.of([(tuple(sorted(f + g)), a * b) for f, a in self.terms for g, b in _lift(other).terms])

    def __truediv__(self, other: "Formula | float") -> "Formula":
        return self * (_apply("reciprocal", other) if isinstance(other, Formula) else 1 / other)

    def __pow__(self, exponent: float) -> "Formula":
        if exponent == -0.5:
            return 1 / _apply("sqrt", self)
        if exponent not in (2, 3):
            return _apply("pow", self, exponent)
        return self * self if exponent == 2 else self * self * self

    def __neg__(self) -> "Formula":
        return self * -1

    def __sub__(self, other: "Formula | float") -> "Formula":
        return self + -other

    def __rsub__(self, other: float) -> "Formula":
        return -self + other

    def __rtruediv__(self, other: float) -> "Formula":
        return _lift(other) / self

    __radd__, __rmul__ = __add__, __mul__


X, WEIGHT = (Formula(((((name,),), 1.0),)) for name in ("x", "weight"))


def _lift(value: Formula | float) -> Formula:
    return value if isinstance(value, Formula) else Formula((((), value * 1.0),))


def _apply(name: str, argument: Formula, *parameters: float) -> Formula:
    return Formula(((((name, argument.terms, *(value * 1.0 for value in parameters)),), 1.0),))


def _clamp(x: Formula, low: float, high: float = math.inf) -> Formula:
    return _apply("hardtanh", x, float(low), float(high))


def _sigmoid(x: Formula) -> Formula:
    return 1 / (1 + _apply("exp", -x))


def _gelu(x: Formula, approximate: str = "none") -> Formula:
    if {"none": False, "tanh": True}[approximate]:
        return x / 2 * (1 + _apply("tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + _apply("erf", x / math.sqrt(2)))


# Arithmetic, and the functions that people spell out. Any other function is only itself.
_DEFINITIONS: dict[str, Callable[..., Formula]] = {
    "add": lambda x, other: x + other,
    "sub": lambda x, other: x - other,
    "mul": lambda x, other: x * other,
    "div": lambda x, other: x / other,
    "neg": lambda x: -x,
    "reciprocal": lambda x: 1 / x,
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, -math.inf, high),
    "to": lambda x: x,
    "mean": lambda x: _apply("mean", x, 0),
    "pow": lambda x, exponent: x**exponent,
    "square": lambda x: x**2,
    "rsqrt": lambda x: x**-0.5,
    "relu": lambda x: _clamp(x, 0),
    "relu6": lambda x: _clamp(x, 0, 6),
    "squared_relu": lambda x: _clamp(x, 0) ** 2,
    "hardsigmoid": lambda x: _clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * _clamp(x + 3, 0, 6) / 6,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "quick_gelu": lambda x: x * _sigmoid(1.702 * x),
    "swish": lambda x, alpha: x * _sigmoid(alpha * x),
    "mish": lambda x: x * _apply("tanh", _apply("softplus", x, 1, 20)),
    "tanhshrink": lambda x: x - _apply("tanh", x),
    "softsign": lambda x: x / (1 + _apply("abs", x)),
    "gelu": _gelu,
    "selu": lambda x: _apply("elu", x, 1.6732632423543772) * 1.0507009873554805,
}


def _define(name: str, *arguments: Any) -> Formula:
    try:
        if name in _DEFINITIONS:
            return _lift(_DEFINITIONS[name](*arguments))
        if name in FUNCTIONS:
            return _apply(name, *arguments)
    except (ArithmeticError, TypeError):
        pass
    raise Unreadable(_ANOTHER_FUNCTION)


def _symbols_in(part: object) -> int:
    return sum(map(_symbols_in, part)) if isinstance(part, tuple) else 1


def activation_at(node: Node) -> Activation:
    return Activation(node.operation, tuple(each.value for each in node.parameters))


def jumps(node: Node) -> bool:
    return catalog.jumps(activation_at(node))


def formulas_up_to(result: Node, variables: dict[Node, Formula]) -> dict[Node, Formula]:
    formulas = dict(variables)
    for node in (each for each in result.ancestry() if each not in variables):
        operands = [formulas[each] if isinstance(each, Node) else each.value for each in node.operands]
        formulas[node] = _define(node.operation, *operands, *activation_at(node).parameters)
        # Arithmetic before a jump may round across it, even if it multiplies out to nothing.
        is_moved = jumps(node) and _without_conversions(node.operands[0]) not in variables
        if is_moved or _symbols_in(formulas[node].terms) > _MOST_SYMBOLS:
            raise Unreadable(_ANOTHER_FUNCTION)
    return formulas


def _without_conversions(node: Any) -> Any:
    return _without_conversions(node.operands[0]) if getattr(node, "operation", None) == "to" else node


def _match(a: object, b: object, rounding: float = _FLOAT32_ROUNDING) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(_match(x, y, rounding) for x, y in zip(a, b, strict=True))
    return math.isclose(a, b, rel_tol=rounding) if isinstance(a, float) and isinstance(b, float) else a == b


def _with_parameters_from(terms: tuple[Any, ...]) -> Iterator[Activation]:
    for factors, _ in terms:
        for name, argument, *parameters in (factor for factor in factors if len(factor) > 1):
            if parameters:
                yield Activation(name, tuple(parameters))
            if name == "exp":
                yield Activation("swish", (-argument[0][1],))
            yield from _with_parameters_from(argument)


_WITHOUT_NUMBERS = [
    *(Activation(name) for name, parameters in FUNCTIONS.items() if not parameters),
    *(Activation("gelu", (form,)) for form in ("none", "tanh")),
]


def identify(formula: Formula) -> Activation:
    """The function of ours that `formula` is, with constants equal within float32 rounding."""
    for candidate in (*_WITHOUT_NUMBERS, *_with_parameters_from(formula.terms)):
        if candidate.name in FUNCTIONS and _match(
            formula.terms, _define(candidate.name, X, *candidate.parameters).terms
        ):
            _check_parameters(candidate)
            return candidate
    raise Unreadable(_ANOTHER_FUNCTION)


def holds_in_float64(formula: Formula, activation: Activation) -> bool:
    """Whether the constants of what `identify` found are equal within float64 rounding too."""
    return _match(formula.terms, _define(activation.name, X, *activation.parameters).terms, _FLOAT64_ROUNDING)


def identify_rms_norm(formula: Formula) -> Activation:
    """With the parameters eps and offset of x·rsqrt(mean(x²) + eps)·(offset + weight)."""
    for name, (eps, *_) in _with_parameters_from(formula.terms):
        normal = X * _apply("mean", X**2, float(eps)) ** -0.5
        for offset, weight in ((0.0, WEIGHT), (1.0, 1 + WEIGHT)):
            if name == "mean" and _match(formula.terms, (normal * weight).terms):
                return Activation("rms_norm", (eps, offset))
    raise Unreadable(_ANOTHER_FUNCTION)


def _check_parameters(activation: Activation) -> None:
    # lambd is rounded to a 16-bit input's dtype, unless the layer casts that first. Eight digits fit both dtypes.
    if activation.name == "hardshrink" and math.frexp(float(activation.parameters[0]))[0] * 256 % 1:
        raise Unreadable("where it jumps depends on the dtype that it computes in")
    if not all(isinstance(value, str) or abs(value) <= _LARGEST_PARAMETER for value in activation.parameters):
        raise Unreadable("our kernels refuse its parameters")
