"""Gathers elementwise steps into groups, each of which can be one pass over memory.

A step waits until its result is needed, so that as many as possible can join it. Note [Steps out of order] in
passes.py says how errors keep their order.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from torch_act._formulas.operations import CASTS
from torch_act._formulas.values import Effect, Value, ancestry

# These keep a program within the parser's limits on tensors and results.
MOST_IN_A_PASS, _MOST_INPUTS = 64, 56


class Turn(NamedTuple):
    steps: list[Value]  # a group, or one step that runs as written
    is_group: bool
    # If it runs ahead of some steps: all that are yet to run, up to its own.
    overtaken: tuple[Value, ...] = ()


def inputs_of(steps: list[Value]) -> list[Value]:
    return [each for each in dict.fromkeys(used for step in steps for used in step.uses) if each not in steps]


def writes_outside(step: Value, group: Collection[Value] | None = None) -> bool:
    """Whether it may write to memory that no step of `group`, or else of the function, has made."""
    target = step
    while target.is_in_place and isinstance(target.arguments[0], Value):
        target = target.arguments[0]
    is_own = target.effect is Effect.ELEMENTWISE and target.is_plain and target.operation not in CASTS
    return step.is_in_place and not (is_own and (group is None or target in group))


def _needed_before(step: Value, waiting: list[Value]) -> list[Value]:
    needed = set(ancestry([step], lambda each: (used for used in each.uses if used in waiting))) - {step}
    writes = (each for each in waiting if each.is_in_place and (needed or writes_outside(each, waiting)))
    must_keep_order = step.effect >= Effect.STORES or step.is_in_place or any(True for _ in writes)
    return [each for each in waiting if must_keep_order or each in needed]


def schedule(steps: list[Value], left: Collection[Value] = ()) -> Iterator[Turn]:
    """Those that are `left` run as written, whatever they are."""
    waiting: list[Value] = []
    for step in steps:
        if step.effect is Effect.ELEMENTWISE and step not in left:
            if len(waiting) == MOST_IN_A_PASS or len(inputs_of(waiting)) >= _MOST_INPUTS:
                yield Turn(waiting, True)
                waiting = []
            waiting.append(step)
            continue
        needed = _needed_before(step, waiting)
        rest = [each for each in waiting if each not in needed]
        if needed:
            yield Turn(needed, True, tuple(waiting) if rest else ())
        waiting = rest
        yield Turn([step], False, tuple(waiting))
    if waiting:
        yield Turn(waiting, True)


def one_for_each(outputs: list[Value], steps: list[Value]) -> Iterator[Turn]:
    """Splits a group without writes. A step that several outputs need runs for each of them."""
    waiting = steps
    for output in outputs:
        needed = ancestry([output], lambda step: (each for each in step.uses if each in steps and each not in outputs))
        # The last also takes those that nothing needs, for the sake of their errors.
        ends = [each for each in waiting if each not in needed] if output is outputs[-1] else []
        needed += ancestry(ends, lambda step: (each for each in step.uses if each in steps and each not in outputs))
        waiting = [each for each in waiting if each not in needed]
        yield Turn([each for each in steps if each in needed], True)
