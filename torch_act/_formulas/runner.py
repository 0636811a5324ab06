"""Runs a Python function in passes, and reads it again whenever none of its readings holds."""

import inspect
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

from torch_act import _C
from torch_act._C import Reason
from torch_act._formulas.errors import Fails, TooLong, Unreadable, Unserved
from torch_act._formulas.passes import HELPERS, Statements, Writer, not_supported
from torch_act._formulas.reader import Reader
from torch_act._formulas.schedule import schedule
from torch_act._formulas.source import signature_of
from torch_act._formulas.trace import Trace
from torch_act._formulas.values import Effect, Value, leaves_of

_MOST_READINGS = 16
# It takes about this many calls to repay a reading. A function may be in debt for a few.
_CALLS_PER_READING, _READINGS_IN_ADVANCE = 256, 64
_UNSERVED = (
    "a tensor is not supported if it needs grad and no training switch is on, is a subclass, is not dense on the CPU, "
    "or is being traced"
)
_GUARD = """
try:
    if not ({conditions}):
        return False
except Exception:
    return False
"""


def objection_to(step: Value) -> Unreadable:
    text, place = step.cause or (f"{step.place} is not supported", None)
    error = Unreadable(text)
    error.place = place or (step.place and (step.place.file, step.place.syntax.lineno))
    return error


class Runner:
    """Its calls are counted under `name`. `vet` may refuse a trace, given that and its result."""

    def __init__(
        self,
        function: FunctionType,
        name: str,
        warns: bool = False,
        is_strict: bool = False,
        vet: Callable[[Trace, Any], object] | None = None,
    ) -> None:
        self._function, self._name, self._warns, self._is_strict, self._vet = function, name, warns, is_strict, vet
        self._counter = _C.counter_for(name)
        self._readings: tuple[Callable[..., Any], ...] = ()
        self._credit = _READINGS_IN_ADVANCE * _CALLS_PER_READING
        self._too_long: TooLong | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Its readings know objects by their identity."""
        return Runner, (self._function, self._name, self._warns, self._is_strict, self._vet)

    def run(self, /, *arguments: Any, **keywords: Any) -> tuple[Any] | None:
        """The result in a tuple, or None if the function must run as written. A stale reading gives False."""
        try:
            for reading in self._readings:
                if (result := reading(*arguments, **keywords)) is not False:
                    self._credit += 1
                    return result
        except TypeError as error:
            # If it has no frame below this one, the call does not fit the signature, or that has changed.
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
        if self._too_long or self._credit <= 0:
            self._give_up()
            return None
        return self._run_new_reading(arguments, keywords)

    def _run_new_reading(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any] | None:
        try:
            given = signature_of(self._function).bind(*arguments, **keywords)
        except TypeError:
            return None
        reading = self._read(given)
        self._credit -= _CALLS_PER_READING
        self._readings = (reading, *self._readings)[:_MOST_READINGS]
        return reading(*arguments, **keywords) or None

    def _give_up(self) -> None:
        if not self._too_long:
            self._readings, self._credit = (), -_CALLS_PER_READING
        self._object(self._too_long or Unreadable("what it depends on changes too often"))
        _C.count_left(self._counter, Reason.UNREADABLE if self._too_long else Reason.UNSETTLED)

    def _object(self, error: Unreadable) -> None:
        code = self._function.__code__
        file, line = error.place or (code.co_filename, code.co_firstlineno)
        if self._is_strict:
            raise not_supported(file, line, str(error)) from None
        if self._warns:
            self._warns = False
            warnings.warn_explicit(
                f"torch_act.elementwise: {code.co_name} runs as written. Line {line}: {error}", UserWarning, file, line
            )

    def _body(self, trace: Trace, writer: Writer, given: inspect.BoundArguments) -> Statements:
        variables = {name: trace.read(value, name) for name, value in given.arguments.items()}
        result = trace.variable(Reader(trace).run(self._function, trace.conditions.name_of(self._function), variables))
        if self._vet is not None:
            self._vet(trace, result)
        has_passes = any(step.effect is Effect.ELEMENTWISE for step in trace.steps)
        others = [step for step in trace.steps if step.effect > Effect.ELEMENTWISE]
        if others and (self._is_strict or not has_passes):
            raise objection_to(others[0])
        if not has_passes:
            raise Fails("there is nothing to compute")
        kept = [each for each in leaves_of(result) if isinstance(each, Value)]
        return [*writer.statements([*schedule(trace.steps)], kept), (f"return ({trace.text_of(result)},)", None)]

    def _read(self, given: inspect.BoundArguments) -> Callable[..., Any]:
        function, trace = self._function, Trace()
        conditions, name_of = trace.conditions, trace.conditions.name_of
        conditions.constants |= HELPERS | {"__name__": function.__module__}
        writer = Writer(conditions, function.__code__, self._name, self._is_strict)
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            conditions.keep_object(getattr(function, part), f"{name_of(function)}.{part}")
        given.apply_defaults()
        left = f"return _count_left({self._counter}, {{}})".format
        try:
            body = self._body(trace, writer, given)
        except Unserved as path:
            if self._is_strict:
                self._object(Unreadable(_UNSERVED))
            body = [(left(f"_unusual, {path}"), None)]
        except Fails:
            body = [(left("_unusual"), None)]
        except (Unreadable, RecursionError) as error:
            cause = error if isinstance(error, Unreadable) else Unreadable("it nests too deeply")
            if isinstance(cause, TooLong):
                # The error itself would hold the frames of this call.
                self._too_long = TooLong(str(cause))
                self._too_long.place = cause.place
            self._object(cause)
            body = [(left(name_of(Reason.UNREADABLE)), None)]
        bare = inspect.Signature([each.replace(default=each.empty) for each in given.signature.parameters.values()])
        reading: Any = writer.define(str(bare), [(_GUARD.format(conditions=conditions), None), *body])
        reading.__defaults__, reading.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        return reading
