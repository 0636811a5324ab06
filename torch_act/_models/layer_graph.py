"""A layer's `forward` as a graph, which is what a proof is about."""

from typing import Any

import torch
from torch import nn

from torch_act._formulas.errors import Unreadable
from torch_act._formulas.lowering import Lowering, stand_in
from torch_act._formulas.nodes import Node
from torch_act._formulas.operations import CASTS, OPERATIONS
from torch_act._formulas.reader import Reader
from torch_act._formulas.runner import objection_to
from torch_act._formulas.schedule import MOST_IN_A_PASS, schedule, writes_outside
from torch_act._formulas.trace import Trace
from torch_act._formulas.values import Effect, Known, Value, ancestry
from torch_act._models import algebra


def _mean(input: Node, dim: Known, keepdim: Known) -> Node:
    if (dim.value, keepdim.value) != (-1, True):
        raise TypeError("it is not an RMSNorm's")
    return Node("mean", input.dtype, operands=(input,))


def _lowered(trace: Trace) -> tuple[Lowering, list[Node]]:
    """A view counts as another input."""
    lowering, nodes = Lowering(trace.conditions.constants, trace.examples), []
    for step in trace.steps:
        if step.effect is Effect.NONE:
            lowering.add_view(step)
        elif (step.effect is Effect.ELEMENTWISE or step.operation == "mean") and (
            node := lowering.add(step, {**OPERATIONS, "mean": _mean})
        ):
            nodes.append(node)
        else:
            raise objection_to(step)
    return lowering, ancestry(nodes, Node.sources)


def check_is_one_formula(trace: Trace, returned: Any) -> None:
    """Its steps run as written, but our functions differ in their last bits, and 16-bit values are not rounded."""
    nodes = _lowered(trace)[1]
    if not isinstance(returned, Value) or any(node.operation == "mean" for node in nodes):
        raise Unreadable("it takes a mean, or does not return one tensor")
    if any(map(writes_outside, trace.steps)):
        raise Unreadable("it is not one of our functions, and works in place")
    if sum(turn.is_group for turn in schedule(trace.steps)) > 1:
        raise Unreadable(
            f"it needs several passes, since it has more than {MOST_IN_A_PASS} steps, or a view between them"
        )
    for node in nodes:
        sources = ancestry(node.sources(), Node.sources)
        if algebra.jumps(node) and any(source.operation not in ("input", "to", "abs") for source in sources):
            raise Unreadable("it jumps at a value that it has computed, and rounding could move that")
        numbers = () if node.operation.startswith("clamp") else node.operands
        if any(isinstance(each, Known) and abs(each.value) > algebra.LARGEST_FACTOR for each in numbers):
            raise Unreadable(f"it has a number beyond {algebra.LARGEST_FACTOR}, with which it may round on purpose")


class LayerGraph(Trace):
    """As if the layer's input and all of its own floats had one dtype."""

    is_for_one_call = False

    def __init__(self, layer: nn.Module, theirs: type[nn.Module], dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.dtype, self.reads_training = dtype, False
        x = self.input(stand_in(dtype), "input", Value)
        me = self.layers[id(layer._modules)] = Known(layer, "self")
        forward = self.conditions.keep_object(theirs.forward, f"{self.conditions.name_of(theirs)}.forward")
        self.returned = Reader(self).enter(*forward, [me, x], {})
        lowering, nodes = _lowered(self)
        result = lowering.node_of(self.returned) if isinstance(self.returned, Value) else None
        if result is None or not result.dtype.is_floating_point:
            raise Unreadable("it does not return one float tensor")
        self.result, self.variables = result, lowering.inputs
        self.source = self.variables[x]
        written = [each for each in self.examples if lowering.node_of(each) is not self.variables.get(each)]
        self.is_in_place = x in written
        if written and (written != [x] or lowering.node_of(x) is not result):
            raise Unreadable("it writes to a tensor that it does not return")
        self.has_a_mean = any(node.operation == "mean" for node in nodes)
        self.is_general &= all(step.effect is Effect.ELEMENTWISE and step.operation not in CASTS for step in self.steps)
        # These pass a gradient at their bounds, where the activations pass none. A compiler cannot follow a layer.
        self.has_our_gradient = self.calls_no_layer and not any(node.operation.startswith("clamp") for node in nodes)

    def tensor(self, value: Any, path: str) -> Value:
        return self.input(stand_in(torch.bool if value.dtype is torch.bool else self.dtype), path, Value)

    def read(self, value: object, path: str) -> Known | Value:
        self.reads_training |= path.endswith(".training")
        return super().read(value, path)

    def steps_on_the_input(self) -> int:
        reached = {self.inputs["input"]}
        for step in self.steps:
            reached |= {step} if reached.intersection(step.uses) and not step.is_python else set()
        return sum(step.effect is Effect.ELEMENTWISE and step.operation not in CASTS for step in reached)
