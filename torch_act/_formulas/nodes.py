"""What a function becomes once it has been read: a graph of operations on tensors and numbers."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch


class Unreadable(Exception):
    """Says why a function must run as written, in words for its author."""

    place: tuple[str, int] | None = None  # the file and the line


class Fails(Unreadable):
    """The function as written raises an error here, which it may not at another call."""


class Unserved(Exception):
    """The function may be fine, but our kernels do not take a tensor. Its argument is an expression for that."""


class Known(NamedTuple):
    """A Python object as it is now, and an expression that gives it at a later call."""

    value: Any
    path: str


def literal(value: object) -> Known:
    is_endless = isinstance(value, float) and not math.isfinite(value)
    return Known(value, f"_float('{value}')" if is_endless else f"({value!r})")


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A tensor: an input, or the result of an operation."""

    # "input", a function of the catalog, a binary step of a chain, "where", "to" or "mean".
    operation: str
    dtype: torch.dtype
    # A tensor without dimensions has less say in the dtype of a result.
    has_dimensions: bool = True
    operands: tuple["Node | Known", ...] = ()
    parameters: tuple[Known, ...] = ()
    # It overwrites its first operand, and so keeps that one's shape and strides.
    is_in_place: bool = False
    # For an input: an expression that gives it.
    path: str = ""

    def ancestry(self) -> list["Node"]:
        """All that it depends on, each after its operands, and itself last."""
        done: dict[Node, None] = {}
        waiting = [self]
        while waiting:
            missing = [each for each in waiting[-1].operands if isinstance(each, Node) and each not in done]
            if missing:
                waiting.append(missing[0])
            else:
                done[waiting.pop()] = None
        return list(done)
