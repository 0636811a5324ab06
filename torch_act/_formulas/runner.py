"""Runs a Python function as one operator call, and reads it again whenever none of its readings holds."""

import inspect
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import torch

from torch_act import _C
from torch_act._C import Reason
from torch_act._formulas.nodes import Fails, Node, Unreadable, Unserved
from torch_act._formulas.program import program_for
from torch_act._formulas.reader import Reader
from torch_act._formulas.source import signature_of
from torch_act._formulas.values import Value

_MOST_READINGS = 16
# It takes about this many calls to repay a reading. A function may be in debt for a few.
_CALLS_PER_READING, _READINGS_IN_ADVANCE = 256, 64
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
        {body}
    except Exception:
        return _count_left(_counter, _unusual)
"""


class _CallReader(Reader):
    def tensor(self, value: Any, path: str) -> Value:
        kind = _C.kind_of(value)
        self.conditions.add(f"{self.conditions.name_of(_C.kind_of)}({path}) == {kind}")
        if not kind:
            raise Unserved(path)
        return Value(Node("input", value.dtype, value.dim() > 0, path=path))


class Runner:
    """Its calls are counted under `name`. `vet` may refuse a graph."""

    def __init__(
        self, function: FunctionType, name: str, warns: bool = False, vet: Callable[[Node], None] | None = None
    ) -> None:
        self._function, self._name, self._warns, self._vet = function, name, warns, vet
        self._counter = _C.counter_for(name)
        self._readings: tuple[Callable[..., Any], ...] = ()
        self._credit = _READINGS_IN_ADVANCE * _CALLS_PER_READING

    def __reduce__(self) -> tuple[Any, ...]:
        """Its readings know objects by their identity."""
        return Runner, (self._function, self._name, self._warns, self._vet)

    def run(self, /, *arguments: Any, **keywords: Any) -> torch.Tensor | None:
        """None if the function must run as written."""
        try:
            for reading in self._readings:
                if (result := reading(*arguments, **keywords)) is not _STALE:
                    self._credit += 1
                    return result
        except TypeError:
            pass  # the call does not fit the signature, or that has changed
        return self._run_new_reading(arguments, keywords) if self._credit > 0 else self._give_up()

    def _run_new_reading(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> torch.Tensor | None:
        try:
            given = signature_of(self._function).bind(*arguments, **keywords)
        except TypeError:
            return None
        self._credit -= _CALLS_PER_READING
        reading = self._read(given)
        self._readings = (reading, *self._readings)[:_MOST_READINGS]
        return None if (result := reading(*arguments, **keywords)) is _STALE else result

    def _give_up(self) -> None:
        if self._readings:
            self._readings, self._credit = (), -_CALLS_PER_READING
            self._warn(Unreadable("what it depends on changes too often"))
        _C.count_left(self._counter, Reason.UNSETTLED)

    def _warn(self, error: Unreadable) -> None:
        if self._warns:
            self._warns, code = False, self._function.__code__
            filename, line = error.place or (code.co_filename, code.co_firstlineno)
            message = f"torch_act.elementwise: {code.co_name} runs as written, since at line {line} {error}"
            warnings.warn_explicit(message, UserWarning, filename, line)

    def _body(self, reader: Reader, given: inspect.BoundArguments) -> str:
        function, name_of = self._function, reader.conditions.name_of
        values = {name: reader.read(value, name) for name, value in given.arguments.items()}
        positional = [values.pop(name) for name in function.__code__.co_varnames[: function.__code__.co_argcount]]
        result, reshaping = reader.calls.result_of(reader.enter(function, name_of(function), positional, values))
        if self._vet is not None:
            self._vet(result)
        text, (first, *others), numbers = program_for(result)
        arguments = f"{first}, {text!r}, [{', '.join(others)}], [{', '.join(numbers)}], {name_of(result.dtype)}"
        call = f"_result = {name_of(_C._formula)}({arguments}, False){reshaping}"
        return "; ".join([*reader.calls.unused_beside(result, call), call, "_count_taken(_counter)", "return _result"])

    def _read(self, given: inspect.BoundArguments) -> Callable[..., Any]:
        function, reader = self._function, _CallReader()
        name_of = reader.conditions.name_of
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            reader.conditions.keep_object(getattr(function, part), f"{name_of(function)}.{part}")
        given.apply_defaults()
        try:
            body = self._body(reader, given)
        except Unserved as cause:
            body = f"return _count_left(_counter, _unusual, {cause})"
        except Fails:
            body = "return _count_left(_counter, _unusual)"
        except (Unreadable, RecursionError) as error:
            self._warn(error if isinstance(error, Unreadable) else Unreadable("it nests too deeply"))
            body = f"return _count_left(_counter, {name_of(Reason.UNREADABLE)})"
        bare = inspect.Signature([each.replace(default=each.empty) for each in given.signature.parameters.values()])
        names: dict[str, Any] = reader.conditions.constants | {"_stale": _STALE, "_unusual": Reason.UNUSUAL_ARGUMENTS}
        names |= {"_counter": self._counter, "_count_taken": _C.count_taken, "_count_left": _C.count_left}
        exec(_READING.format(signature=bare, conditions=reader.conditions, body=body), names)
        reading = names.pop("reading")
        reading.__defaults__, reading.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        return reading
