"""Reads what a function does with tensors: torch's functions, methods, operators and attributes.

Each raises wherever it meets something else, which then becomes a step that may do anything.
"""

import operator
from types import FunctionType
from typing import Any

import torch
from torch import Tensor

from torch_act._formulas.errors import Unreadable
from torch_act._formulas.lowering import Lowering
from torch_act._formulas.operations import KEEP_SHAPE, MIRRORED, REFLECTED
from torch_act._formulas.schedule import writes_outside
from torch_act._formulas.source import signature_of
from torch_act._formulas.spellings import effect_of, is_ours, may_be_random, operation_named
from torch_act._formulas.trace import Callee, Trace, is_plain
from torch_act._formulas.values import Effect, Known, Value, ancestry, is_immutable, is_literal, leaves_of

# Attributes and methods whose answers a stand-in gives, and those that any tensor of the same shape gives.
_OF_THE_KIND = {"dtype", "device", "layout", "is_floating_point", "is_complex", "element_size"}
_OF_THE_KIND |= {f"is_{each}" for each in ("cpu", "cuda", "mps", "xpu", "meta", "sparse", "nested", "quantized")}
_OF_THE_SHAPE = {"shape", "ndim", "size", "dim", "ndimension", "numel", "nelement", "__len__"}
_READ_ELEMENTS = "item", "equal", "allclose", "is_nonzero"


def _are_plain(operands: Any) -> bool:
    return all(map(is_plain, leaves_of(operands)))


def _elementwise(trace: Trace, call: tuple[Any, ...], operation: str, arguments: Any, keywords: Any) -> Value:
    """`call` is the callee, the arguments and the keywords as written."""

    def operand(value: Any) -> Any:
        if not (isinstance(value, Value) or is_immutable(value.value)):
            raise TypeError("it is neither a tensor nor a number")
        return trace.variable(trace.fixed(value) if isinstance(value, Known) and type(value.value) is str else value)

    def as_operands(positional: Any, named: dict[str, Any]) -> tuple[Any, Any]:
        return tuple(map(operand, positional)), {name: operand(each) for name, each in named.items()}

    step = trace.later(call[0], *as_operands(*call[1:]), Effect.ELEMENTWISE)
    step.operation, step.is_in_place = operation.removesuffix("_"), operation.endswith("_")
    step.arguments, step.keywords = as_operands(arguments, keywords)
    if writes_outside(step):
        trace.most_done = max(trace.most_done, Effect.WRITES)
    return step


def _is_elementwise(operation: str | None, arguments: Any, keywords: Any) -> bool:
    """Some names stand for a reduction too."""
    operands = [*arguments, *keywords.values()]
    if operation in ("minimum", "maximum"):
        return len(arguments) == len(operands) == 2 and all(
            isinstance(each, Value) and not each.is_python for each in operands
        )
    are_single = all(isinstance(each, Known | Value) for each in operands)
    return (
        operation is not None and are_single and (operation != "where" or len(operands) == 3) and "out" not in keywords
    )


def _other(
    trace: Trace, callee: Known | str, name: str, arguments: Any, keywords: Any, effect: Effect, is_python: bool = False
) -> Any:
    """A call that we have no kernel for."""
    if (
        effect is Effect.ANY
        or not _are_plain((arguments, keywords))
        or not is_literal(keywords.get("out", trace.constant(None)), None)
    ):
        raise LookupError
    trace.is_general = False
    is_about_inputs = any(isinstance(each, Value) for each in leaves_of(arguments)) and trace.knows(
        (arguments, keywords)
    )
    if effect is Effect.NONE and is_about_inputs and trace.most_done < Effect.WRITES and name not in _READ_ELEMENTS:
        return trace.now(callee, arguments, keywords)
    if effect is Effect.COMPUTES and may_be_random(name):
        trace.most_done = max(trace.most_done, Effect.STORES)  # so that the function is never started again
    operands = trace.variable((tuple(arguments), keywords))
    return trace.later(
        callee,
        arguments,
        keywords,
        effect,
        is_python=is_python,
        operation=name,
        arguments=operands[0],
        keywords=operands[1],
    )


def _elementwise_ancestry(trace: Trace, tensor: Value, shape_only: bool) -> list[Value] | None:
    """None unless it goes back to inputs alone."""

    def sources_of(value: Value) -> Any:
        keeps_shape = shape_only and (value.is_in_place or value.operation in KEEP_SHAPE) and value.arguments
        sources = value.arguments[:1] if keeps_shape else value.uses if value.effect is Effect.ELEMENTWISE else ()
        return [each for each in sources if isinstance(each, Value) and not (shape_only and each.is_python)]

    values = ancestry([tensor], sources_of)
    return values if all(each in trace.examples or each.effect is Effect.ELEMENTWISE for each in values) else None


def _ask(trace: Trace, tensor: Value, name: str, callee: Known | str, arguments: Any, keywords: Any) -> Any:
    """A question about a tensor that may be yet to be computed. None if only a run can tell."""
    trace.is_general = False
    if trace.is_unsure or name not in _OF_THE_KIND | _OF_THE_SHAPE or not trace.knows((arguments, keywords)):
        return None
    if trace.knows(tensor):
        return trace.now(callee, [tensor, *arguments], keywords)
    if (values := _elementwise_ancestry(trace, tensor, name in _OF_THE_SHAPE)) is None:
        return None
    inputs = [each for each in values if each in trace.examples]
    if name in _OF_THE_KIND:
        lowering = Lowering(trace.conditions.constants, {each: trace.examples[each] for each in inputs})
        for step in (each for each in trace.steps if each in values):
            lowering.add(step)
        trace.keep_kinds(inputs)
        answer = getattr(lowering.stand_in_for(tensor), name)
        return trace.constant(answer() if isinstance(callee, str) else answer)
    if not trace.knows(inputs):
        return None
    alike = trace.now(trace.constant(_broadcast), inputs) if inputs[1:] else inputs[0]
    return trace.now(callee, [alike, *arguments], keywords)


def _broadcast(*tensors: Tensor) -> Tensor:
    return torch.broadcast_tensors(*tensors)[0]


def attribute(trace: Trace, tensor: Value, name: str) -> Any:
    callee, key = trace.constant(getattr), trace.constant(name)
    if callable(getattr(Tensor, name, None)):
        raise LookupError
    answer = _ask(trace, tensor, name, callee, [key], {})
    return answer or _other(
        trace, callee, "", [tensor, key], {}, Effect.NONE, tensor.is_python or name in _OF_THE_KIND | _OF_THE_SHAPE
    )


def method(trace: Trace, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    tensor, *others = arguments
    trace.conditions.keep_torchs(Tensor, name)
    if tensor.is_python:
        return _other(trace, name, "", arguments, keywords, Effect.NONE, is_python=True)
    if _is_elementwise(operation := operation_named(name), arguments, keywords):
        operands = [*others[:1], tensor, *others[1:]] if name == "where" else arguments
        return _elementwise(trace, (name, arguments, keywords), str(operation), operands, keywords)
    if answer := _ask(trace, tensor, name, name, others, keywords):
        return answer
    effect = (Effect.NONE, True) if name in _OF_THE_KIND | _OF_THE_SHAPE else effect_of(name, False)
    return _other(trace, name, name, arguments, keywords, *effect)


def item(trace: Trace, tensor: Value, index: Any, *assigned: Any) -> Any:
    name = "setitem" if assigned else "getitem"
    trace.conditions.keep_torchs(Tensor, f"__{name}__")
    is_view = all(
        each.is_python if isinstance(each, Value) else type(each.value) is not list for each in leaves_of(index)
    )
    effect = Effect.WRITES if assigned else Effect.NONE if is_view else Effect.COMPUTES
    return _other(
        trace, trace.constant(getattr(operator, name)), "", [tensor, index, *assigned], {}, effect, tensor.is_python
    )


def python_operator(trace: Trace, name: str, operands: list[Any], is_in_place: bool) -> Any:
    """`name` is that of its special method."""
    callee = trace.constant(getattr(operator, f"__{'i' * is_in_place}{name}__"))
    first, last = (isinstance(each, Value) and not each.is_python for each in (operands[0], operands[-1]))
    if not (first or last):
        is_of_numbers = all(
            each.is_python if isinstance(each, Value) else is_immutable(each.value) for each in leaves_of(operands)
        )
        if not is_of_numbers or (is_in_place and type(operands[0]) in (list, dict)):
            raise LookupError
        return _other(trace, callee, "", operands, {}, Effect.NONE, is_python=True)
    if is_in_place and not isinstance(operands[0], Value) and not is_immutable(operands[0].value):
        raise LookupError
    is_in_place &= first and name != "matmul"
    trace.conditions.keep_torchs(
        Tensor, f"__{'i' * is_in_place}{name}__" if first else f"__{MIRRORED.get(name, 'r' + name)}__"
    )
    operation = operation_named(name)
    if not _is_elementwise(operation, operands, {}):
        return _other(trace, callee, name, operands, {}, Effect.WRITES if is_in_place else Effect.COMPUTES)
    if name == "truediv" and not first:
        trace.conditions.keep_torchs(Tensor, "reciprocal")
    return _elementwise(
        trace, (callee, operands, {}), f"{'__' * (operation in REFLECTED)}{operation}{'_' * is_in_place}", operands, {}
    )


def library_function(trace: Trace, callee: Known, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """One of torch's, or of ours."""
    function, name = callee.value, callee.value.__name__
    operation, is_in_python = operation_named(name), isinstance(function, FunctionType)
    call: tuple[Callee, Any, Any] = callee, arguments, keywords
    if not is_in_python:
        # This one takes `training` too, and a stand-in would use up random numbers.
        if _is_elementwise(operation, arguments, keywords) and not name.startswith("rrelu"):
            return _elementwise(trace, call, str(operation), arguments, keywords)
        answer = (
            len(arguments) == 1
            and isinstance(arguments[0], Value)
            and _ask(trace, arguments[0], name, name, [], keywords)
        )
        return answer or _other(trace, callee, name, arguments, keywords, *effect_of(name, False))
    trace.conditions.keep_code(function, callee.path)
    signature = signature_of(function)
    named = dict(signature.bind(*arguments, **keywords).arguments)
    switches = {each: named.pop(each) for each in ("inplace", "training", "decimals", "out") if each in named}
    are_on = {each for each, value in switches.items() if not isinstance(value, Known) or trace.fixed(value).value}
    if "out" in are_on or ("inplace" in are_on and not isinstance(switches["inplace"], Known)):
        raise LookupError
    if not _is_elementwise(operation, arguments, keywords) or are_on - {"inplace"}:
        if operation and "training" in are_on and not trace.is_for_one_call:
            raise Unreadable("it is random in training: call eval() first")
        effect, is_python = effect_of(name, True)
        return _other(
            trace, callee, name, arguments, keywords, Effect.WRITES if "inplace" in are_on else effect, is_python
        )
    if not is_ours(function):
        trace.conditions.keep_what_it_calls(function, str(operation))
    first = named.pop(next(iter(signature.parameters)))
    return _elementwise(trace, call, f"{operation}{'_' * bool(are_on)}", [first], named)
