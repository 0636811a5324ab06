"""What may stand before and after an activation in one call. `optimize` and the compile backend both follow this."""

import functools
from typing import Any, NamedTuple

from torch_act import _C
from torch_act._core.catalog import FUNCTIONS, GATES, Activation, jumps
from torch_act._core.records import RECORDS


def can_be_fused(activation: Activation) -> bool:
    """Whether a neighbour's last bit cannot move it far, and it keeps its input's order of dimensions."""
    record = RECORDS[activation.name] if activation.name in FUNCTIONS else None
    return bool(record and not record.is_math and record.strides != "kContiguous" and not jumps(activation))


@functools.lru_cache(256)
def program(activation: Activation, before: str = "", after: str = "") -> str:
    return ";".join(filter(None, (before, str(activation), after)))


class Fusable(NamedTuple):
    activation: Activation
    in_place: bool
    # As programs.
    alone: str
    after_a_sum: str
    counter: int


@functools.lru_cache(256)
def as_fusable(activation: Activation, in_place: bool) -> Fusable | None:
    programs = program(activation), program(activation, "add")
    return (
        Fusable(activation, in_place, *programs, _C.counter_for(activation.name)) if can_be_fused(activation) else None
    )


def fused_call(
    activation: Activation, x: Any, operands: list[Any], before: str, after: str
) -> tuple[str, tuple[Any, ...]]:
    """The operator and arguments for an "add" before the activation, an "add" or "mul" after it, or both."""
    if (before, after) == ("", "mul") and activation.name in GATES:
        return GATES[activation.name], (x, *operands, *activation.parameters)
    return "chain", (x, program(activation, before, after), operands, [], None)
