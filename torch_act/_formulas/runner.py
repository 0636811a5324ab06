"""Runs a Python function as one operator call, and reads it again whenever its last reading no longer holds."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

import torch

from torch_act import _C
from torch_act._formulas.nodes import Node, Unreadable
from torch_act._formulas.program import program_for
from torch_act._formulas.reader import Reader
from torch_act._formulas.values import Value

_MOST_READINGS = 16
_STALE = object()
# A refused call has written nothing, so the function as written can give its own result or error.
_READING = """
def reading{signature}:
    try:
        if not ({conditions}):
            return _stale
    except Exception:
        return _stale
    try:
        return {call}
    except Exception:
        return None
"""


class _Unserved(Exception):
    """The function may be fine, but a tensor needs grad or is not one that our kernels take."""


class _CallReader(Reader):
    def tensor(self, value: Any, path: str) -> Value:
        kind = _C.kind_of(value)
        self.conditions.add(f"{self.conditions.name_of(_C.kind_of)}({path}) == {kind}")
        if not kind:
            raise _Unserved
        return Value(Node("input", value.dtype, value.dim() > 0, path=path))


class Runner:
    """`vet` may refuse a graph, and `complain` hears of each function that cannot be read."""

    def __init__(
        self,
        function: FunctionType,
        vet: Callable[[Node], None] = lambda _: None,
        complain: Callable[[Unreadable], None] = lambda _: None,
    ) -> None:
        self._function, self._vet, self._complain = function, vet, complain
        self._readings: tuple[Callable[..., Any], ...] = ()

    def run(self, /, *arguments: Any, **keywords: Any) -> torch.Tensor | None:
        """None if the function must run as written."""
        # A call that does not fit the signature is left to raise its own error.
        try:
            for reading in self._readings:
                if (result := reading(*arguments, **keywords)) is not _STALE:
                    return result
        except TypeError:
            self._readings = ()
        try:
            given = inspect.signature(self._function, follow_wrapped=False).bind(*arguments, **keywords)
        except TypeError:
            return None
        reading = self._read(given)
        self._readings = (reading, *self._readings)[:_MOST_READINGS]
        return None if (result := reading(*arguments, **keywords)) is _STALE else result

    def _read(self, given: inspect.BoundArguments) -> Callable[..., Any]:
        function, reader, call = self._function, _CallReader(), "None"
        name_of = reader.conditions.name_of
        reader.conditions.keep_code(function)
        for defaults in ("__defaults__", "__kwdefaults__"):
            reader.conditions.keep_object(getattr(function, defaults), f"{name_of(function)}.{defaults}")
        given.apply_defaults()
        with suppress(_Unserved):
            try:
                values = {name: reader.read(value, name) for name, value in given.arguments.items()}
                positional = [
                    values.pop(name) for name in function.__code__.co_varnames[: function.__code__.co_argcount]
                ]
                result, reshaping = reader.calls.result_of(reader.enter(function, positional, values))
                self._vet(result)
                text, (first, *others), numbers = program_for(result)
                arguments = f"{first}, {text!r}, [{', '.join(others)}], [{', '.join(numbers)}], {name_of(result.dtype)}"
                call = f"{name_of(_C._formula)}({arguments}, False){reshaping}"
            except Unreadable as error:
                self._complain(error)
        bare = (each.replace(default=each.empty, annotation=each.empty) for each in given.signature.parameters.values())
        namespace: dict[str, Any] = reader.conditions.constants | {"_stale": _STALE}
        exec(
            _READING.format(signature=inspect.Signature(list(bare)), conditions=reader.conditions, call=call), namespace
        )
        reading = namespace.pop("reading")
        reading.__defaults__, reading.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        return reading
