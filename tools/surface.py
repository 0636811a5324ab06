"""The public schemas and signatures, a line each, and the ways in which those may grow."""

import inspect
import re
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import NamedTuple

import torch

import torch_act


def schemas() -> list[str]:
    return sorted(str(schema) for schema in torch._C._jit_get_all_schemas() if re.match("act::[a-z]", schema.name))


def signatures(module: ModuleType = torch_act) -> Iterator[str]:
    for name in sorted(module.__all__):
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from signatures(member)
        elif callable(member):
            parameters = (p.replace(annotation=p.empty) for p in inspect.signature(member).parameters.values())
            yield f"{module.__name__}.{name}({', '.join(map(str, parameters))})"
        else:
            yield f"{module.__name__}.{name}"


def current() -> list[str]:
    return [*schemas(), *signatures()]


class _Signature(NamedTuple):
    positional: list[str]
    rest: list[str]  # from the first star on
    returns: str


def _name(line: str) -> str:
    return line.partition("(")[0]


def _parse(line: str) -> _Signature:
    call, _, returns = line.partition(" -> ")
    # A comma within a default's brackets separates nothing.
    parameters = [word for word in re.split(r", (?![^(\[]*[)\]])", call.partition("(")[2][:-1]) if word]
    star = next((index for index, word in enumerate(parameters) if word.startswith("*")), len(parameters))
    return _Signature(parameters[:star], parameters[star:], returns)


def _extends(new: _Signature, old: _Signature) -> bool:
    """Whether every call that `old` allows means the same under `new`."""
    kept, appended = new.positional[: len(old.positional)], new.positional[len(old.positional) :]
    # A parameter may gain a default.
    kept = [
        before if word.startswith(f"{before}=") else word for word, before in zip(kept, old.positional, strict=False)
    ]
    if kept != old.positional or [word for word in new.rest if word in old.rest] != old.rest:
        return False
    # They would take the first of the values that *args took.
    if appended and any(re.match(r"\*\w", word) for word in old.rest):
        return False
    added = appended + [word for word in new.rest if word not in old.rest]
    return new.returns == old.returns and all("=" in word or word.startswith("*") for word in added)


def broken(released: Iterable[str], present: Iterable[str]) -> list[str]:
    """The lines of a release that the present surface no longer honours."""
    now = {_name(line): _parse(line) for line in present}
    return [line for line in released if _name(line) not in now or not _extends(now[_name(line)], _parse(line))]
