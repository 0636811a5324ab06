"""Reads what a function does with Python objects: names, attributes, items, tests and builtins.

Each raises wherever it meets something else, which then becomes a step that may do anything.
"""

import builtins
import functools
import inspect
import math
import operator
import types
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torch_act._formulas import tensors
from torch_act._formulas.errors import Fails, Unreadable
from torch_act._formulas.trace import Trace, is_plain, is_ufunc, is_unique
from torch_act._formulas.values import (
    Effect,
    Known,
    Value,
    is_immutable,
    is_literal,
    is_name,
    is_number_type,
    leaves_of,
    literal,
)

_MODULES_GETATTR = Module.__getattr__
_SETTERS: tuple[Any, ...] = object.__setattr__, types.SimpleNamespace.__setattr__, Module.__setattr__
_CONTAINERS: tuple[type, ...] = (
    tuple,
    list,
    dict,
    OrderedDict,
    set,
    frozenset,
    *map(type, ({}.keys(), {}.values(), {}.items())),
)
# Getting one of these as an attribute runs no code of the user's.
_METHODS = types.FunctionType, staticmethod, classmethod, types.MethodDescriptorType
_FIELDS = types.GetSetDescriptorType, types.MemberDescriptorType, type(Known.path), functools.partial, types.MethodType
_ON_NUMBERS = {abs, all, any, divmod, max, min, pow, range, round, sum}
_ON_NUMBERS |= {torch.finfo, torch.iinfo, torch.promote_types, torch.device, torch.Size}
_ON_THE_THREAD = (
    torch._C._is_tracing,
    torch.is_grad_enabled,
    torch.get_default_dtype,
    torch.is_autocast_enabled,
    torch.is_inference_mode_enabled,
)


def _is_container(value: object) -> bool:
    """Whose length and items are got without running a user's code."""
    is_named_tuple = isinstance(value, tuple) and type(value).__getitem__ is tuple.__getitem__
    is_of_layers = type(value).__module__ == torch.nn.modules.container.__name__
    return (
        type(value) in (*_CONTAINERS, torch.Size, range, str, type(OrderedDict().values()))
        or is_named_tuple
        or is_of_layers
    )


def _check_container(trace: Trace, known: Known, key: Known | None = None) -> None:
    if not _is_container(known.value):
        raise LookupError
    has_changed = trace.is_unsure if type(known.value) is list else trace.may_have_changed(key)
    if has_changed and not isinstance(known.value, tuple | range | str):
        raise Unreadable("looking into a list or dict that may have changed during the call is not supported")


def _are_immutable(operands: Any) -> bool:
    return all(isinstance(each, Known) and is_immutable(each.value) for each in leaves_of(operands))


def _read_later(trace: Trace, present: object, callee: Any, *arguments: Any) -> Value:
    """What may have changed since the start of the call is read where the function reads it."""
    facts = {"is_plain": is_plain(Known(present, ""))}
    return trace.later(trace.constant(callee), arguments, {}, Effect.NONE, **facts)


def outer_name(trace: Trace, function: types.FunctionType, path: str, name: str) -> Any:
    code, conditions = function.__code__, trace.conditions
    if name in code.co_freevars and function.__closure__:
        cell = function.__closure__[index := code.co_freevars.index(name)]
        owner = Known(
            cell, conditions.name_of(cell) if path in conditions.constants else f"{path}.__closure__[{index}]"
        )
        value = conditions.fetch(lambda: cell.cell_contents, path := f"{owner.path}.cell_contents")
        later: tuple[Any, ...] = getattr, owner, literal("cell_contents")
    elif name in code.co_varnames or name in code.co_cellvars:
        raise LookupError
    elif name in function.__globals__:
        owner = trace.constant(function.__globals__)
        value, path, later = (
            function.__globals__[name],
            f"{owner.path}[{name!r}]",
            (operator.getitem, owner, literal(name)),
        )
    else:
        conditions.add(f"{name!r} not in {conditions.name_of(function.__globals__)}")
        return trace.fetch(lambda: getattr(builtins, name), f"{conditions.name_of(builtins)}.{name}")
    is_code = is_unique(value) or type(value) is types.FunctionType
    is_stale = trace.may_have_changed(literal(name)) and not (is_code and all(each[0] != name for each in trace.stores))
    return _read_later(trace, value, *later) if is_stale else trace.read(value, path)


def _runs_code(value: object, static: object, is_missing: bool) -> bool:
    """Whether getting an attribute could, which `getattr_static` has looked for."""
    if is_missing:
        return hasattr(type(value), "__getattr__") or isinstance(value, types.ModuleType)
    return hasattr(static, "__get__") and type(static) not in (*_METHODS, *_FIELDS)


def attribute(trace: Trace, owner: Any, name: str) -> Any:
    if isinstance(owner, Value):
        return tensors.attribute(trace, owner, name)
    value, path = owner
    if isinstance(type(value).__getattribute__, types.FunctionType) or name.startswith("__"):
        raise LookupError
    static, key = inspect.getattr_static(value, name, owner), literal(name)
    path = f"{path}.{name}" if is_name(name) else f"{trace.constant(getattr).path}({path}, {name!r})"
    for stored in trace.stored_in(owner, key):
        return stored
    if static is owner and isinstance(value, Module):
        getter = trace.conditions.keep_object(type(value).__getattr__, f"_type({owner.path}).__getattr__")
        if getter.value is not _MODULES_GETATTR:
            raise Unreadable(f"it gets {name} through a __getattr__ of its own")
        if kind := next((each for each in ("_parameters", "_buffers", "_modules") if name in vars(value)[each]), None):
            trace.conditions.add(f"{name!r} not in {owner.path}.__dict__")
            path = f"{owner.path}.{kind}[{name!r}]"
    elif _runs_code(value, static, static is owner) and not (isinstance(value, Enum) and name in ("name", "value")):
        raise LookupError
    is_method = type(static) in _METHODS and name not in getattr(value, "__dict__", ())
    is_code = is_method or (isinstance(value, types.ModuleType) and (callable(static) or is_unique(static)))
    is_constant = (is_immutable(value) and not isinstance(value, type)) or (
        isinstance(value, type) and isinstance(static, Enum)
    )
    is_settled = (is_code or is_constant) and all(each[0] != name for each in trace.stores)
    if trace.may_have_changed(key) and not is_settled:
        return _read_later(trace, getattr(value, name), getattr, owner, key)
    return trace.fetch(lambda: getattr(value, name), path)


def item(trace: Trace, owner: Any, index: Any) -> Any:
    if isinstance(owner, Value):
        return tensors.item(trace, owner, index)
    if not isinstance(owner, Known):
        return owner[key_of(trace, index)]
    if not _are_immutable(index):
        raise LookupError
    key = index if isinstance(index, Known) else None
    if type(owner.value) is dict and key and (stored := trace.stored_in(owner, key)):
        return stored[0]
    if type(owner.value) in (list, dict) and trace.may_have_changed(key):
        return _read_later(trace, owner.value[key_of(trace, index)], operator.getitem, owner, index)
    _check_container(trace, owner, key)
    return trace.now(trace.constant(operator.getitem), [owner, index])


def store(trace: Trace, setter: Any, owner: Any, key: Any, value: Any) -> Any:
    """`setter` is `setattr` or `operator.setitem`."""
    if isinstance(owner, Value) and setter is not setattr:
        return tensors.item(trace, owner, key, value)
    kind, key = type(owner.value), trace.fixed(key)
    if setter is setattr:
        is_ordinary = kind.__setattr__ in _SETTERS and not hasattr(getattr(kind, key.value, None), "__set__")
    else:
        is_ordinary = kind is dict
    if not is_ordinary:
        raise LookupError
    step = trace.later(trace.constant(setter), [owner, key, value], {}, Effect.STORES)
    trace.stores.append((key.value, owner.path, value))
    return step


def key_of(trace: Trace, index: Any) -> Any:
    """Into a container that the function has made."""
    return (
        slice(*(key_of(trace, each) for each in (index.start, index.stop, index.step)))
        if type(index) is slice
        else trace.fixed(index).value
    )


def length(trace: Trace, sized: Any) -> Any:
    if isinstance(sized, Value):
        return tensors.method(trace, "__len__", [sized], {})
    if not isinstance(sized, Known):
        return literal(len(sized))
    _check_container(trace, sized)
    return trace.now(trace.constant(len), [sized])


def items_of(trace: Trace, iterable: Any) -> Iterator[Any]:
    if isinstance(iterable, Value):
        iterable = tensors.method(trace, "unbind", [iterable], {}) if trace.knows(iterable) else None
    if not isinstance(iterable, Known):
        yield from map(trace.constant, iterable) if type(iterable) is dict else iterable
        return
    _check_container(trace, iterable)
    held: Any = (
        iterable if isinstance(iterable.value, tuple | list | range) else trace.now(trace.constant(tuple), [iterable])
    )
    for index in range(trace.fixed(length(trace, held)).value):
        if type(held.value) is range:
            yield literal(trace.fixed(held).value[index])
        else:
            yield trace.now(trace.constant(operator.getitem), [held, literal(index)])
        _check_container(trace, iterable)


def decide(trace: Trace, test: Any) -> bool:
    if isinstance(test, Value):
        raise Unreadable(f"a branch on {trace.place}, which only a run can tell, is not supported")
    if not isinstance(test, Known):
        return bool(test)
    if not is_immutable(test.value):
        has_no_say = not hasattr(type(test.value), "__bool__") and not hasattr(type(test.value), "__len__")
        return has_no_say or decide(trace, length(trace, test))
    if not trace.is_fixed(test):
        trace.conditions.add(test.path if test.value else f"not {test.path}")
    return bool(test.value)


def require(trace: Trace, truth: bool, test: Any) -> Known:
    """Otherwise the function raises. If that shows only during a run, it starts again as written."""
    if isinstance(test, Value) and trace.most_done < Effect.STORES:
        trace.is_general = False
        trace.add(lambda name: f"if ({name} := {'not ' * truth}{test.name}): return None", test, Effect.NONE)
    elif decide(trace, test) != truth:
        raise Fails("it raises an error")
    return literal(None)


def is_same(trace: Trace, left: Any, right: Any) -> Any:
    for one, other in ((left, right), (right, left)):
        is_something = not isinstance(one, Known | Value) or (
            one in trace.inputs.values() if isinstance(one, Value) else False
        )
        is_result = isinstance(one, Value) and one.is_plain and bool(one.operation)
        if is_literal(other, None) and (is_something or is_result or isinstance(one, Known)):
            return literal(is_literal(one, None))
    if not all(isinstance(each, Known | Value) for each in (left, right)):
        raise Unreadable("`is` on a container that it has made is not supported")
    callee = trace.constant(operator.is_)
    trace.is_general &= isinstance(left, Known) and isinstance(right, Known)
    if trace.knows([left, right]):
        return trace.now(callee, [left, right])
    return trace.later(callee, [left, right], {}, Effect.NONE, is_plain=True, is_python=True)


def python_operator(trace: Trace, name: str, operands: list[Any], is_in_place: bool = False) -> Any:
    """`name` is that of its special method."""
    first, last = operands[0], operands[-1]
    function = getattr(operator, f"__{'i' * is_in_place}{name}__")
    if name == "add" and type(first) is list and is_in_place:
        return function(first, [*items_of(trace, last)])
    kinds = {type(each.value if isinstance(each, Known) else each) for each in operands}
    is_outside_list = is_in_place and isinstance(first, Known) and kinds == {list}
    if name == "add" and kinds in ({tuple}, {list}) and not is_outside_list:
        return kinds.pop()(each for part in operands for each in items_of(trace, part))
    if name == "mul" and type(first) in (tuple, list):
        return function(first, trace.fixed(last).value)
    if name == "contains" and isinstance(first, Known) and _are_immutable(last):
        _check_container(trace, first, last if isinstance(last, Known) else None)
    elif name == "contains" and type(first) is dict:
        return literal(key_of(trace, last) in first)
    elif not _are_immutable(operands):
        return tensors.python_operator(trace, name, operands, is_in_place)
    return trace.now(trace.constant(function), operands)


def _is_instance(trace: Trace, value: Any, classes: Any) -> Any:
    if isinstance(value, Value) and not trace.knows(value):
        trace.is_general = False
        is_tensor = value.is_plain and (value.effect is Effect.ELEMENTWISE or value in trace.examples)
        kinds = [each.value for each in leaves_of(classes)]
        if (
            not is_tensor
            or value.operation == "type"
            or not all(type(each) is type or each is Tensor for each in kinds)
        ):
            raise LookupError
        return literal(issubclass(Tensor, tuple(kinds)))
    if type(value) in (tuple, list, dict):
        value = trace.constant(type(value)())
    return trace.now(trace.constant(isinstance), [value, classes])


def _has(trace: Trace, owner: Known, name: Known) -> bool:
    static = inspect.getattr_static(owner.value, name.value, owner)
    is_missing, is_ordinary = static is owner, getattr(type(owner.value), "__getattr__", None) is _MODULES_GETATTR
    if trace.may_have_changed(name) or (
        _runs_code(owner.value, static, is_missing)
        and not (is_missing and (is_ordinary or isinstance(owner.value, types.ModuleType)))
    ):
        raise LookupError
    return decide(trace, trace.now(trace.constant(hasattr), [owner, name]))


def builtin(trace: Trace, callee: Known, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """A function that is not written in Python, and not one of torch's on tensors."""
    function, owner = callee.value, getattr(callee.value, "__self__", None)
    is_on_numbers = owner is math or is_ufunc(function) or (isinstance(function, type) and is_number_type(function))
    is_on_numbers |= any(function is each for each in _ON_NUMBERS)
    is_query = type(owner) in (dict, OrderedDict) and function.__name__ in ("get", "keys", "values", "items")
    is_query |= any(function is each for each in _ON_THE_THREAD)
    is_method = (
        type(function) is types.BuiltinMethodType
        and owner is not None
        and type(owner) is not type
        and is_immutable(owner)
    )
    key = arguments[0] if is_query and arguments and isinstance(arguments[0], Known) else None
    if (is_on_numbers or is_method or (is_query and not trace.may_have_changed(key))) and _are_immutable(
        (arguments, keywords)
    ):
        trace.is_general &= not is_query
        return trace.now(callee, arguments, keywords)
    each_items = (items_of(trace, each) for each in arguments)
    match function, arguments, [*keywords]:
        case builtins.len, [sized], []:
            return length(trace, sized)
        case builtins.abs, [Value()], []:
            return tensors.python_operator(trace, "abs", arguments, False)
        case builtins.type, [value], [] if (
            isinstance(value, Known | Value) and trace.knows(value) and not trace.is_unsure
        ):
            return trace.now(callee, arguments)
        case builtins.callable, [Known()], []:
            return trace.now(callee, arguments)
        case builtins.isinstance, [value, classes], []:
            return _is_instance(trace, value, classes)
        case builtins.hasattr, [Known() as holder, name], []:
            return literal(_has(trace, holder, trace.fixed(name)))
        case builtins.getattr, [holder, name, *default], []:
            is_missing = default and not _has(trace, holder, trace.fixed(name))
            return default[0] if is_missing else attribute(trace, holder, trace.fixed(name).value)
        case builtins.tuple | builtins.list, [_], []:
            return function(next(each_items))
        case builtins.reversed, [_], []:
            return reversed([*next(each_items)])
        case builtins.zip, _, [] | ["strict"]:
            return zip(*each_items, strict=decide(trace, keywords.get("strict", literal(False))))
        case builtins.enumerate, [_, *start], [] | ["start"]:
            first = trace.fixed([*start, *keywords.values(), literal(0)][0]).value
            return ((literal(index), each) for index, each in enumerate(next(each_items), first))
        case builtins.sum, [_, *start], []:
            return functools.reduce(
                lambda *pair: python_operator(trace, "add", [*pair]), next(each_items), [*start, literal(0)][0]
            )
        case builtins.all | builtins.any, [_], []:
            return literal(function(decide(trace, each) for each in next(each_items)))
    is_safe = all(map(is_plain, leaves_of((arguments, keywords))))
    if is_safe and (owner is math or function in (float, int, bool)):
        return trace.later(callee, arguments, keywords, Effect.NONE, is_python=True)
    raise LookupError


@dataclass
class _Items:
    """Like Python's own view, it shows later changes."""

    trace: Trace
    owner: dict[Any, Any]

    def __iter__(self) -> Iterator[tuple[Known, Any]]:
        return ((self.trace.constant(key), value) for key, value in self.owner.items())

    def __len__(self) -> int:
        return len(self.owner)


def container_method(trace: Trace, owner: Any, name: str, arguments: list[Any]) -> Any:
    """Of a list or dict that the function has made."""
    match owner, name, arguments:
        case list(), "append", [value]:
            owner.append(value)
        case list(), "extend", [values]:
            owner.extend([*items_of(trace, values)])
        case dict(), "get", [key, *default]:
            return owner.get(key_of(trace, key), [*default, literal(None)][0])
        case dict(), "values", []:
            return owner.values()
        case dict(), "items", []:
            return _Items(trace, owner)
        case _:
            raise Unreadable(f"{trace.place} is not supported")
    return literal(None)
