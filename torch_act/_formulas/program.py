"""Writes a graph as a program for `act::_formula`. csrc/ops/programs/parser.h describes the text."""

from typing import NamedTuple

import torch

from torch_act._formulas.nodes import Known, Node, Unreadable

MOST_STEPS, MOST_TENSORS = 64, 12


class Program(NamedTuple):
    text: str
    # Expressions for its arguments.
    tensors: list[str]
    numbers: list[str]


def program_for(result: Node) -> Program:
    if result.operation == "input" or not result.dtype.is_floating_point:
        raise Unreadable("it does not return a float tensor that it has computed")
    steps: dict[str, str] = {}  # one that is written twice runs once
    tensors: dict[str, str] = {}
    numbers: dict[str, str] = {}
    sources: dict[Node, str] = {}

    def source_of(operand: Node | Known) -> str:
        if isinstance(operand, Node):
            return sources[operand]
        return operand.value if isinstance(operand.value, str) else numbers.setdefault(operand.path, f"n{len(numbers)}")

    def add_step(name: str, *operands: str) -> str:
        return steps.setdefault(f"{name}<{','.join(operands)}>", f"s{len(steps)}")

    for node in result.ancestry():
        if node.operation == "mean":
            raise Unreadable("a mean is not elementwise")
        if node.operation == "input":
            sources[node] = tensors.setdefault(node.path, f"t{len(tensors)}")
            continue
        is_16_bit, rounding = node.dtype.itemsize == 2, str(node.dtype).removeprefix("torch.")
        parameters = f"({','.join(map(source_of, node.parameters))})" if node.parameters else ""
        name = (rounding if is_16_bit else "identity") if node.operation == "to" else node.operation
        sources[node] = add_step(name + "_" * node.is_in_place + parameters, *map(source_of, node.operands))
        # A float32 result would show that a 16-bit value had not been rounded.
        if is_16_bit and result.dtype is torch.float32 and node.operation != "to":
            sources[node] = add_step(rounding + "_", sources[node])
    if len(steps) > MOST_STEPS or len(tensors) > MOST_TENSORS:
        raise Unreadable(f"it has more than {MOST_STEPS} steps or {MOST_TENSORS} tensors")
    return Program(";".join(steps), list(tensors), list(numbers))
