"""Writes a graph as a program. csrc/kernels/programs/parser.h describes the text."""

from collections.abc import Iterable
from typing import NamedTuple

import torch

from torch_act._formulas.nodes import Node
from torch_act._formulas.operations import COMPARISONS, CONDITIONS, FACTORS, promoted
from torch_act._formulas.values import Known, ancestry, is_literal

_JUMPS = *COMPARISONS, "round", "floor", "ceil", "sign", "remainder", "threshold", "hardshrink"
# In 16 bits, torch rounds inside these, or rounds their parameters.
_ROUNDED_INSIDE = {"pow", "softsign", "tanhshrink", "softshrink", "power", "logaddexp", *FACTORS} - {"mul", "div"}
# The others refuse a number that their dtype cannot hold.
_TAKE_ANY_NUMBER = *COMPARISONS, "add", "sub", "mul", "div"


class Program(NamedTuple):
    text: str
    # Expressions: its tensors and numbers, and what must be true of the numbers.
    arguments: list[str]
    conditions: list[str]


def _is_square(node: Node) -> bool:
    return node.operation == "square" or (node.operation == "pow" and is_literal(node.parameters[0], 2, 2.0))


def _jumps(node: Node) -> bool:
    is_logical = node.operation in COMPARISONS and not _computes_in(node).is_floating_point
    has_threshold = node.operation == "softplus" and not is_literal(node.parameters[1], 20, 20.0)
    return (node.operation in _JUMPS and not is_logical) or has_threshold


def _computes_in(node: Node) -> torch.dtype:
    """torch converts a step's operands to this."""
    operands = node.operands[:-1] if node.operation in ("add_scaled", "addcmul", "addcdiv") else node.operands
    has_floats = any(isinstance(each, Node) and each.dtype.is_floating_point for each in operands)
    return promoted(*operands) if has_floats else node.dtype


def _is_float64(node: Node) -> bool:
    return torch.float64 in (node.dtype, _computes_in(node))


def prefers_float64(nodes: list[Node]) -> bool:
    """A program has one precision, which is that of most of its steps. Those on single numbers count least."""
    votes = [
        (node.has_dimensions, 1 if _is_float64(node) else -1) for node in nodes if _computes_in(node).is_floating_point
    ]
    return (sum(vote for counts, vote in votes if counts), sum(vote for _, vote in votes)) > (0, 0)


def fits(node: Node, is_float64: bool) -> bool:
    if node.operation == "input" or _computes_in(node) is torch.bool:
        return True
    return _is_float64(node) and node.dtype in (torch.float64, torch.bool) if is_float64 else not _is_float64(node)


def with_stocks_bits(nodes: list[Node], passed_on: Iterable[Node]) -> set[Node]:
    """All before a jump, and before a value that is passed on to steps that may jump."""
    return set(
        ancestry([*passed_on, *(source for node in nodes if _jumps(node) for source in node.sources())], Node.sources)
    )


def is_rounded_inside(node: Node) -> bool:
    return node.dtype.itemsize == 2 and node.operation in _ROUNDED_INSIDE and not _is_square(node)


def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class _Writer:
    def __init__(self, rounded: set[Node], has_writes: bool) -> None:
        self.rounded, self.has_writes = rounded, has_writes
        self.steps: dict[str, str] = {}  # one that is written twice runs once
        self.tensors: dict[str, str] = {}
        self.numbers: dict[str, str] = {}
        self.sources: dict[Node, str] = {}
        self.conditions: dict[str, None] = {}

    def source_of(self, operand: Node | Known) -> str:
        if isinstance(operand, Known):
            is_choice = isinstance(operand.value, str)
            return operand.value if is_choice else self.numbers.setdefault(operand.path, f"n{len(self.numbers)}")
        if operand.operation == "input":
            return self.tensors.setdefault(operand.path, f"t{len(self.tensors)}")
        return self.sources[operand]

    def step(self, name: str, *sources: str) -> str:
        return self.steps.setdefault(f"{name}<{','.join(sources)}>", f"s{len(self.steps)}")

    def converted(self, node: Node, place: int) -> str:
        operand, common = node.operands[place], _computes_in(node)
        source, dtype = self.source_of(operand), getattr(operand, "dtype", None)
        is_taken_as_it_is = CONDITIONS.get(node.operation) == place or (node.operation, place) in (
            ("to", 0),
            ("full_like", 0),
        )
        if dtype is common or is_taken_as_it_is:
            return source
        is_exact = dtype is torch.bool or FACTORS.get(node.operation) == place
        if node in self.rounded and common.itemsize == 2 and not is_exact:
            return self.step(_name_of(common), source)
        return source if dtype is None else source.upper()

    def add(self, node: Node) -> None:
        is_16_bit = node.dtype.itemsize == 2
        name = (_name_of(node.dtype) if is_16_bit else "identity") if node.operation == "to" else node.operation
        # The same bits in one step, unless a write could come between the two.
        if _is_square(node) and (first := node.sources()[0]).operation == "relu" and not self.has_writes:
            name, parameters, sources = "squared_relu", "", [self.source_of(first.operands[0])]
        else:
            parameters = f"({','.join(map(self.source_of, node.parameters))})" if node.parameters else ""
            sources = [self.converted(node, place) for place in range(len(node.operands))]
        self.sources[node] = self.step(name + "_" * node.is_in_place + parameters, *sources)
        if is_16_bit and node in self.rounded and node.operation != "to":
            self.sources[node] = self.step(_name_of(node.dtype) + "_", self.sources[node])
        for number in (*node.operands, *node.parameters):
            if isinstance(number, Node) or is_literal(number, number.value):
                continue
            if node.operation not in _TAKE_ANY_NUMBER and node.dtype.is_floating_point:
                limit = torch.finfo(node.dtype).max
                self.conditions[f"not {limit} < _abs(_float({number.path})) < 1e999"] = None


def program_for(nodes: list[Node], results: list[Node], exact: set[Node]) -> Program:
    """`nodes` are in the order of their steps, since no read may follow a write that it came before.

    A 16-bit value stays in float32, unless it is `exact`, or its rounding would show in a wider result.
    """
    wide = ancestry((node for node in results if node.dtype.itemsize > 2), Node.sources)
    writer = _Writer({*exact, *wide, *filter(_jumps, nodes)}, any(node.is_in_place for node in nodes))
    for node in nodes:
        writer.add(node)
    writer.step("return", *map(writer.source_of, results))
    return Program(";".join(writer.steps), [*writer.tensors, *writer.numbers], [*writer.conditions])
