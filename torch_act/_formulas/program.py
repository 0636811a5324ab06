"""Writes a graph as a program for `act::_formula`. csrc/ops/programs/parser.h describes the text."""

from typing import NamedTuple

import torch

from torch_act._formulas.nodes import Known, Node, Unreadable, literal
from torch_act._formulas.operations import COMPARISONS, promoted

MOST_STEPS, MOST_TENSORS = 64, 12
_JUMPS = *COMPARISONS, "round", "threshold", "hardshrink"
# In 16 bits, torch rounds inside these, or rounds their parameters.
_ROUNDED_INSIDE = "pow", "softsign", "tanhshrink", "softshrink"


class Program(NamedTuple):
    text: str
    # Expressions for its arguments.
    tensors: list[str]
    numbers: list[str]


def _is_square(node: Node) -> bool:
    return node.operation == "square" or (node.operation == "pow" and node.parameters == (literal(2),))


def _jumps(node: Node) -> bool:
    return node.operation in _JUMPS or (node.operation == "softplus" and node.parameters[1].value != 20)


def _rounded_as_in_torch(result: Node) -> set[Node]:
    """A 16-bit value stays in float32, unless that would show: beyond a jump, or in a float32 result."""
    jumps = [node for node in result.ancestry() if _jumps(node)]
    before = {source for jump in jumps for source in jump.ancestry()[:-1]}
    for node in before:
        if node.dtype.itemsize == 2 and node.operation in _ROUNDED_INSIDE and not _is_square(node):
            raise Unreadable(f"it compares or rounds a 16-bit {node.operation}, which PyTorch computes its own way")
    return set(result.ancestry()) if result.dtype is torch.float32 else before | set(jumps)


def program_for(result: Node) -> Program:
    if result.operation == "input" or not result.dtype.is_floating_point:
        raise Unreadable("it does not return a float tensor that it has computed")
    steps: dict[str, str] = {}  # one that is written twice runs once
    tensors: dict[str, str] = {}
    numbers: dict[str, str] = {}
    sources: dict[Node, str] = {}
    rounded = _rounded_as_in_torch(result)

    def source_of(operand: Node | Known) -> str:
        if isinstance(operand, Node):
            return sources[operand]
        return operand.value if isinstance(operand.value, str) else numbers.setdefault(operand.path, f"n{len(numbers)}")

    def add_step(name: str, *operands: str) -> str:
        return steps.setdefault(f"{name}<{','.join(operands)}>", f"s{len(steps)}")

    def name_of(dtype: torch.dtype) -> str:
        return str(dtype).removeprefix("torch.")

    def converted(node: Node, place: int) -> str:
        """torch converts operands to their common dtype, but for a condition, and for a factor that is one number."""
        operand, source = node.operands[place], source_of(node.operands[place])
        has_floats = any(isinstance(each, Node) and each.dtype.is_floating_point for each in node.operands)
        common = promoted(*node.operands) if has_floats else node.dtype
        if getattr(operand, "dtype", None) is common or (node.operation, place) in (("where", 1), ("to", 0)):
            return source
        is_exact = getattr(operand, "dtype", None) is torch.bool or (node.operation in ("mul", "div") and place == 1)
        if node in rounded and common.itemsize == 2 and not is_exact:
            return add_step(name_of(common), source)
        return source.replace("t", "c")

    for node in result.ancestry():
        if node.operation == "mean":
            raise Unreadable("a mean is not elementwise")
        if node.operation == "input":
            sources[node] = tensors.setdefault(node.path, f"t{len(tensors)}")
            continue
        is_16_bit, first = node.dtype.itemsize == 2, node.operands[0]
        parameters = f"({','.join(map(source_of, node.parameters))})" if node.parameters else ""
        name = (name_of(node.dtype) if is_16_bit else "identity") if node.operation == "to" else node.operation
        if _is_square(node) and isinstance(first, Node) and first.operation == "relu" and not first.is_in_place:
            sources[node] = add_step("squared_relu", source_of(first.operands[0]))  # the same bits, in one step
        else:
            operands = [converted(node, place) for place in range(len(node.operands))]
            sources[node] = add_step(name + "_" * node.is_in_place + parameters, *operands)
        if is_16_bit and node in rounded and node.operation != "to":
            sources[node] = add_step(name_of(node.dtype) + "_", sources[node])
    if len(steps) > MOST_STEPS or len(tensors) > MOST_TENSORS:
        raise Unreadable(f"it has more than {MOST_STEPS} steps or {MOST_TENSORS} tensors")
    return Program(";".join(steps), list(tensors), list(numbers))
