"""Turns elementwise steps into nodes.

Each step is first run as written, on stand-ins of one element. So torch itself says what it refuses, which dtype it
gives, and whether it returns an operand.
"""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor

from torch_act._C import unseen
from torch_act._formulas.errors import MISMATCHES
from torch_act._formulas.nodes import Node
from torch_act._formulas.operations import CASTS, FLOATS, OPERATIONS, cast
from torch_act._formulas.values import Known, Value, is_number_type, literal


def stand_in(dtype: torch.dtype, has_dimensions: bool = True, requires_grad: bool = False) -> Tensor:
    return unseen(lambda: torch.ones([1] * has_dimensions, dtype=dtype, device="cpu", requires_grad=requires_grad))


class Lowering:
    """`constants` are the globals of the steps' code."""

    def __init__(self, constants: dict[str, Any], inputs: Mapping[Value, Any]) -> None:
        self._constants = constants
        self._stand_ins: dict[str, Any] = {}
        # What each stand-in holds by now, by its id. Its aliases share that, and so see a write.
        self._nodes: dict[int, Node] = {}
        self.inputs: dict[Value, Node] = {}
        for value, example in inputs.items():
            self.add_input(value, example)

    def add_input(self, value: Value, example: Any) -> None:
        if isinstance(example, Tensor):
            example = stand_in(example.dtype, example.dim() > 0, example.requires_grad)
            if example.dtype in (*FLOATS, torch.bool):
                node = Node("input", example.dtype, example.dim() > 0, path=value.name)
                self._nodes[id(example)] = self.inputs[value] = node
        self._stand_ins[value.name] = example

    def stand_in_for(self, value: Value) -> Any:
        return self._stand_ins.get(value.name)

    def node_of(self, value: Value) -> Node | None:
        return self._nodes.get(id(self.stand_in_for(value)))

    def add(self, step: Value, operations: Mapping[str, Callable[..., Node]] = OPERATIONS) -> Node | None:
        """None if we have no kernel for the step, or torch refuses it."""
        with suppress(*MISMATCHES, RuntimeError, NameError):
            result = self._run(step)
            with suppress(*MISMATCHES):
                self._nodes[id(result)] = node = self._translate(step, result, operations)
                return node
            self.add_input(step, result)
        return None

    def add_view(self, step: Value) -> None:
        """Or a number. Stand-ins are too small for most, so then it is a guess."""
        example = 1 if step.is_python or not step.uses else self.stand_in_for(step.uses[0])
        with suppress(*MISMATCHES, RuntimeError, SyntaxError):
            example = self._run(step)
        self.add_input(step, example)

    def _run(self, step: Value) -> Any:
        unseen(torch.no_grad()(lambda: exec(step.code, self._constants, self._stand_ins)))
        return self.stand_in_for(step)

    def _operand(self, operand: Value | Known) -> Any:
        if isinstance(operand, Known):
            return literal(operand.value.item()) if hasattr(operand.value, "item") else operand
        held = self.stand_in_for(operand)
        if isinstance(held, Tensor) and held.dim() == 0 and not (self.node_of(operand) or held.is_complex()):
            return Known(1, f"{operand.name}.item()")
        if is_number_type(type(held)) or isinstance(held, torch.dtype):
            return Known(held, operand.name)
        return literal(None) if held is None else self.node_of(operand)

    def _translate(self, step: Value, result: Tensor, operations: Mapping[str, Callable[..., Node]]) -> Node:
        if step.operation in CASTS and id(result) in self._nodes:
            return self._nodes[id(result)]
        arguments = [*map(self._operand, step.arguments)]
        build = partial(cast, result.dtype) if step.operation in CASTS else operations[step.operation]
        node = build(*arguments, **{name: self._operand(each) for name, each in step.keywords.items()})
        if step.is_in_place:
            target = self._nodes[id(result)]
            if node.operands[0] is not target:
                raise TypeError("its last step does not overwrite its operand")
            node = dataclasses.replace(node, dtype=target.dtype, is_in_place=True)
        if (node.dtype, node.has_dimensions, True) != (result.dtype, result.dim() > 0, result.is_cpu):
            raise TypeError("torch computes something else")
        return node
