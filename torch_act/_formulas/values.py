"""What a variable can hold while a function is being read: these two, and Python's containers of them."""

import ast
import enum
import keyword
import math
import numbers
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import torch

Item = TypeVar("Item")
SCALARS = bool, int, float, str, type(None)
_SETTINGS = torch.dtype, torch.device, torch.layout, torch.memory_format, torch.finfo, torch.iinfo


class Known(NamedTuple):
    """A Python object as it is now, and an expression that gives it at the start of a later call."""

    value: Any
    path: str


def literal(value: object) -> Known:
    is_endless = isinstance(value, float) and not math.isfinite(value)
    return Known(value, f"_float('{value}')" if is_endless else f"({value!r})")


def is_literal(operand: object, *values: object) -> bool:
    return isinstance(operand, Known) and any(operand.path == literal(value).path for value in values)


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def is_number_type(kind: type) -> bool:
    return kind in (bool, int, float) or (kind.__module__ == "numpy" and issubclass(kind, numbers.Real))


def is_immutable(value: object) -> bool:
    """Nor do its operators run a user's code."""
    if type(value) in (tuple, torch.Size):
        return all(map(is_immutable, value))  # type: ignore[call-overload]
    is_simple = type(value) in (*SCALARS, *_SETTINGS, range, complex, type, type(...)) or isinstance(value, enum.Enum)
    return is_simple or is_number_type(type(value))


class Effect(enum.IntEnum):
    """The most that a step may do."""

    NONE = 0  # a view, or Python's own work on numbers and shapes
    ELEMENTWISE = 1  # one of our operations, if its operands turn out to suit
    COMPUTES = 2
    STORES = 3  # one attribute or item
    WRITES = 4  # to the elements of tensors
    ANY = 5


class Place(NamedTuple):
    """In the user's own source."""

    file: str
    syntax: ast.stmt | ast.expr

    def __str__(self) -> str:
        return f"`{ast.unparse(self.syntax).splitlines()[0][:60]}`"


@dataclass(eq=False, repr=False)
class Value:
    """What only a run can tell: an input, or the result of a step. It is a variable of the code that we write."""

    name: str
    # It is a tensor, or a number, or a tuple of those. So torch's functions run no other code on it.
    is_plain: bool = True
    is_python: bool = False  # and it is no tensor
    # The rest is for a step. This is a statement that does it as the function does.
    code: str = ""
    uses: tuple["Value", ...] = ()
    effect: Effect = Effect.NONE
    place: Place | None = None
    # For one of torch's calls: its name among our operations or else its own, and its operands.
    operation: str = ""
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    is_in_place: bool = False
    # Why a Python function is called, and not read.
    cause: tuple[str, tuple[str, int] | None] | None = None


def leaves_of(value: Any) -> Iterator[Any]:
    if type(value) is slice:
        value = value.start, value.stop, value.step
    if type(value) in (tuple, list, dict):
        for part in value.values() if type(value) is dict else value:
            yield from leaves_of(part)
    else:
        yield value


def with_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Unlike torch's pytrees, these two enter slices, and stop at named tuples."""
    if type(value) is slice:
        return slice(*with_leaves(change, (value.start, value.stop, value.step)))
    if type(value) is dict:
        return {key: with_leaves(change, part) for key, part in value.items()}
    return type(value)(with_leaves(change, part) for part in value) if type(value) in (tuple, list) else change(value)


def ancestry(ends: Iterable[Item], sources_of: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """`ends` and all that they depend on, each after its sources."""
    done: dict[Item, None] = {}
    waiting = [*ends][::-1]
    while waiting:
        if missing := [each for each in sources_of(waiting[-1]) if each not in done]:
            waiting.append(missing[0])
        else:
            done[waiting.pop()] = None
    return list(done)
