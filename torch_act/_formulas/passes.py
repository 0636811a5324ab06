"""Writes the Python code that runs a function's steps: our passes, and the other steps as written between them.

Note [Steps out of order]
A step may run ahead of elementwise ones that were written before it, if none of those writes where it could be seen.
Should it raise, they are run as written first, since the function would have raised their error.
"""

import ast
import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any

import torch

from torch_act import _C
from torch_act._C import Reason
from torch_act._formulas.conditions import Conditions
from torch_act._formulas.lowering import Lowering, stand_in
from torch_act._formulas.nodes import Node
from torch_act._formulas.operations import along_channels
from torch_act._formulas.program import fits, is_rounded_inside, prefers_float64, program_for, with_stocks_bits
from torch_act._formulas.schedule import Turn, inputs_of, one_for_each, schedule, writes_outside
from torch_act._formulas.source import quietly
from torch_act._formulas.values import Effect, Place, Value, ancestry, is_number_type

Statements = list[tuple[str, Place | None]]
_MOST_VARIANTS = 256


def not_supported(file: str, line: int, cause: str) -> NotImplementedError:
    return NotImplementedError(f"torch_act.elementwise(strict=True): {file}, line {line}: {cause}")


def _replay(steps: Iterable[Value], constants: dict[str, Any], variables: dict[str, Any]) -> None:
    exec("\n".join(step.code for step in steps), {**constants, **variables})


# Our code's globals, beside the constants of its conditions.
HELPERS = {
    **{"_abs": abs, "_globals": globals, "_locals": locals, "_replay": _replay, "_along_channels": along_channels},
    **{"_count_taken": _C.count_taken, "_count_left": _C.count_left, "_unusual": Reason.UNUSUAL_ARGUMENTS},
    **{"_suit": _C.suit_formulas, "_kinds": _C.kinds_of},
}


def _listed(values: Iterable[Value]) -> str:
    return "".join(f"{each.name}, " for each in values)


@dataclass(frozen=True)
class Writer:
    """For some steps of one reading."""

    conditions: Conditions
    code: CodeType  # the user's
    name: str
    is_strict: bool
    # A call is counted once, by its last pass.
    counts: bool = True
    # What our backward pass has saved, and stock's would not have, may be overwritten by then.
    precedes_a_write: bool = False

    def define(self, parameters: str, statements: Statements) -> Callable[..., Any]:
        """Tracebacks and warnings show the user's own lines."""
        with quietly():
            module = ast.parse(f"def function{parameters}: pass")
            ast.increment_lineno(module, self.code.co_firstlineno - 1)
            for text, place in statements:
                is_here = place is not None and place.file == self.code.co_filename
                line = place.syntax.lineno if place and is_here else self.code.co_firstlineno
                for statement in ast.parse(text).body:
                    for node in ast.walk(statement):
                        vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
                    module.body[0].body.append(statement)  # type: ignore[attr-defined]
            compiled = compile(module, self.code.co_filename, "exec", dont_inherit=True)
        exec(compiled, self.conditions.constants, made := dict[str, Any]())
        made["function"].__code__ = made["function"].__code__.replace(co_name=self.code.co_name)
        return made["function"]

    def statements(self, turns: list[Turn], kept: Collection[Value], passed_on: Collection[Value] = ()) -> Statements:
        """Afterwards only the `kept` variables are set, so that no tensor lives longer than in the function."""
        backwards: Statements = []
        live, passed_on, writer = set(kept), set(passed_on), self
        for steps, is_group, overtaken in reversed(turns):
            inputs, outputs = inputs_of(steps), [step for step in steps if step in live]
            text = steps[0].code
            if is_group:
                one = self.conditions.name_of(Pass(writer, steps, outputs, passed_on & {*outputs}))
                text = f"({_listed(outputs)}) = {one}[_kinds({_listed(inputs)})]({_listed(inputs)})"
            if overtaken:
                replay = f"_replay({self.conditions.name_of(overtaken)}, _globals(), _locals())"
                text = f"try:\n {text}\nexcept Exception:\n {replay}\n raise"
            if dead := [each for each in (*inputs, *([] if is_group else steps)) if each not in live]:
                text += f"\ndel {_listed(dead)}"
            backwards.append((text, steps[-1].place))
            live.update(inputs)
            if any(step.effect > Effect.NONE or step in passed_on for step in steps):
                passed_on.update(inputs)
            writes = any(step.effect >= Effect.WRITES or writes_outside(step, steps) for step in steps)
            writer = replace(
                writer, counts=writer.counts and not is_group, precedes_a_write=writer.precedes_a_write or writes
            )
        return backwards[::-1]


def _stand_in_for(kind: Any) -> Any:
    if isinstance(kind, tuple):
        return stand_in(*kind)
    if kind is type(None) or isinstance(kind, torch.dtype):
        return kind if isinstance(kind, torch.dtype) else None
    return kind(1)


def _suits(kind: Any) -> bool:
    return kind is type(None) or is_number_type(kind) if isinstance(kind, type) else kind != 0


class Pass(dict[tuple[Any, ...], Callable[..., tuple[Any, ...]]]):
    """A group of steps, as a function from its inputs to its outputs for each of the kinds that those have had."""

    def __init__(self, writer: Writer, steps: list[Value], outputs: list[Value], passed_on: set[Value]) -> None:
        self._writer, self._steps, self._outputs, self._passed_on = writer, steps, outputs, passed_on
        self._inputs = inputs_of(steps)

    def __missing__(self, kinds: tuple[Any, ...]) -> Callable[..., tuple[Any, ...]]:
        if len(self) >= _MOST_VARIANTS:
            return self.as_written
        variant = self[kinds] = self._lower(
            [_C.describe_kind(each) if type(each) is int and each else each for each in kinds[1:]]
        )
        return variant

    def _define(self, statements: Statements) -> Callable[..., Any]:
        return self._writer.define(f"({_listed(self._inputs)})", statements)

    def _running(
        self, turns: list[Turn], before: Statements | None = None, after: Statements | None = None
    ) -> Callable[..., Any]:
        body = self._writer.statements(turns, self._outputs, self._passed_on)
        return self._define([*(before or []), *body, *(after or []), (f"return ({_listed(self._outputs)})", None)])

    def _in_turns(self, left: list[Value]) -> Callable[..., Any]:
        """With these steps as written."""
        writer, before, after = self._writer, Statements(), Statements()
        turns = [*schedule(self._steps, self._steps if writer.is_strict else left)]
        if writer.counts and not any(turn.is_group for turn in turns):
            before.append((f"_count_left({_C.counter_for(writer.name)}, _unusual, {_listed(self._inputs)})", None))
        # It comes last, so that bad arguments get stock's error.
        if writer.is_strict and (place := left[0].place):
            cause = place.file, place.syntax.lineno, f"{place} is not supported for these arguments"
            after.append((f"raise {writer.conditions.name_of(not_supported)}{cause!r}", place))
        return self._running(turns, before, after)

    @functools.cached_property
    def as_written(self) -> Callable[..., Any]:
        return self._in_turns(self._steps)

    def _lower(self, kinds: list[Any]) -> Callable[..., Any]:
        needs_grad = torch.is_grad_enabled() and any(isinstance(kind, tuple) and kind[2] for kind in kinds)
        has_writes = any(step.is_in_place for step in self._steps)
        must_be_split = needs_grad and len(self._outputs) > 1
        if (
            not all(map(_suits, kinds))
            or (needs_grad and self._writer.precedes_a_write)
            or (must_be_split and has_writes)
        ):
            return self.as_written
        if must_be_split:
            # A hook on one output must see the gradient from the others, and each may have a backward call of its own.
            return self._running([*one_for_each(self._outputs, self._steps)])
        lowering = Lowering(
            self._writer.conditions.constants, dict(zip(self._inputs, map(_stand_in_for, kinds), strict=True))
        )
        made = {step: lowering.add(step) for step in self._steps}
        nodes = [node for node in ancestry(filter(None, made.values()), Node.sources) if node.operation != "input"]
        exact = with_stocks_bits(nodes, filter(None, map(lowering.node_of, self._passed_on)))
        is_float64 = prefers_float64(nodes)

        def is_served(node: Node | None) -> bool:
            return node is not None and fits(node, is_float64) and not (node in exact and is_rounded_inside(node))

        if left := [step for step, node in made.items() if not is_served(node)]:
            return self._in_turns(left)
        return self._as_one_pass(lowering, nodes, exact, is_float64)

    def _as_one_pass(
        self, lowering: Lowering, nodes: list[Node], exact: set[Node], is_float64: bool
    ) -> Callable[..., Any]:
        writer = self._writer
        given = {node: each.name for each in self._inputs if (node := lowering.node_of(each))}
        ends = [node for each in self._outputs if (node := lowering.node_of(each))]
        results = [node for node in dict.fromkeys([*ends, *given]) if node.operation != "input"]
        text, arguments, conditions = program_for(nodes, results, exact)
        formula = _C.formula(
            text, [node.dtype for node in results], is_float64, _C.counter_for(f"{writer.name}_backward")
        )
        call = f"(_results := {writer.conditions.name_of(formula)}({', '.join(arguments)})) is not None"
        count = f"_count_taken({_C.counter_for(writer.name)})" if writer.counts else "pass"
        outputs = "".join(f"{given.get(node) or f'_results[{results.index(node)}]'}, " for node in ends)
        run = f"if {' and '.join([*conditions, call])}: {count}; return ({outputs})"
        otherwise = f"return {writer.conditions.name_of(self)}.as_written({_listed(self._inputs)})"
        return self._define([(run, self._steps[-1].place), (otherwise, self._steps[-1].place)])
