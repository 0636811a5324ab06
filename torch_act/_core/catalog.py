"""The catalog, joined with what the kernels and the schemas say of each function."""

from typing import NamedTuple

import torch

from torch_act import _C
from torch_act._core.records import RECORDS, ROWS


class Parameter(NamedTuple):
    name: str
    default: float | str | None
    choices: tuple[str, ...]  # empty for a number


class Activation(NamedTuple):
    """A function of `torch_act.functional`, and the values of its scalar parameters."""

    name: str
    parameters: tuple[float | str, ...] = ()

    def __str__(self) -> str:
        """As a step of a chain's program."""
        return f"{self.name}({','.join(map(str, self.parameters))})" if self.parameters else self.name


def jumps(step: Activation) -> bool:
    """Whether the last bit of its input can move its result far, or our kernels refuse its parameters."""
    return _C.jumps(step.name, [0.0 if isinstance(value, str) else value for value in step.parameters])


def _parameter(name: str, default: str | None, choices: tuple[str, ...]) -> Parameter:
    if default is None:
        return Parameter(name, None, choices)
    return Parameter(name, default.strip("\"'") if choices else float(default), choices)


# Each function of one tensor, with its scalar parameters.
FUNCTIONS = {name: tuple(_parameter(*each) for each in parameters) for name, parameters, _ in _C.functions()}

# The operators for f(x)·up, by the name of f. That of sigmoid, glu, is not among them: it takes both factors in one
# tensor.
GATES = {name: gate for name, _, gate in _C.functions() if gate is not None and gate != "glu"}

# Every operator whose inputs and result have one shape, or broadcast to it.
ELEMENTWISE = (*FUNCTIONS, "prelu", *GATES.values())

# Every operator whose results depend on a whole row, with its arguments after the input.
ALONG_ROWS = {record.name: getattr(torch.ops.act, record.name).default._schema.arguments[1:] for record in ROWS}
SOFTMAXES = tuple(
    name for name, arguments in ALONG_ROWS.items() if [each.name for each in arguments] == ["dim", "dtype"]
)

# What `stats` counts each under.
COUNTERS = {name: _C.counter_for(name.removeprefix("_")) for name in (*RECORDS, "chain")}

# The others have kernels for float32, float16 and bfloat16 alone.
WITH_FLOAT64 = frozenset({*FUNCTIONS, "prelu"})
