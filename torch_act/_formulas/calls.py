"""Follows calls: into Python functions, methods and layers, or else to what we know of the callee.

One rule covers every call, operator, attribute and item that we do not understand: it becomes a step that runs as
written.
"""

import ast
import inspect
import operator
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import torch
from torch.nn import Module

from torch_act._C import only_runs_forward
from torch_act._formulas import objects, tensors
from torch_act._formulas.errors import MISMATCHES, Fails, Unreadable
from torch_act._formulas.source import file_of, signature_of, source_of
from torch_act._formulas.spellings import is_decorated, is_ours, is_torchs
from torch_act._formulas.trace import Trace
from torch_act._formulas.values import Effect, Known, Value, leaves_of, literal

_WITH_A_CONTEXT = torch.no_grad()(lambda: None).__code__


class Scope(NamedTuple):
    function: Any
    path: str
    variables: ChainMap[str, Any]


class Inner(NamedTuple):
    """A function that is defined inside the one being read."""

    definition: ast.FunctionDef | ast.Lambda
    scope: Scope


class Calls(ABC):
    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    @abstractmethod
    def _run_body(self, function: ast.FunctionDef | ast.Lambda, scope: Scope) -> Any: ...

    def enter(self, function: FunctionType, path: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        signature = signature_of(function)
        given = signature.bind(*arguments, **keywords).arguments
        for index, (name, parameter) in enumerate(signature.parameters.items()):
            if name not in given and parameter.default is parameter.empty:
                given[name] = () if parameter.kind is parameter.VAR_POSITIONAL else {}
            elif name not in given:
                from_the_end = index - function.__code__.co_argcount
                where = f"__defaults__[{from_the_end}]" if from_the_end < 0 else f"__kwdefaults__[{name!r}]"
                given[name] = self.trace.read(parameter.default, f"{path}.{where}")
        return self.run(function, path, dict(given))

    def run(self, function: FunctionType, path: str, variables: dict[str, Any]) -> Any:
        conditions, code = self.trace.conditions, function.__code__
        conditions.keep_code(function, path)
        if path not in conditions.constants:
            conditions.keep_object(function.__globals__, f"{path}.__globals__")
        if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise Unreadable(f"{function.__name__} is a generator or a coroutine, which is not supported")
        if (code.co_filename, code.co_firstlineno) == (_WITH_A_CONTEXT.co_filename, _WITH_A_CONTEXT.co_firstlineno):
            raise Unreadable("a decorator such as torch.no_grad() is not supported here; put it above ours")
        if (source := source_of(code, file_of(function))) is None:
            raise Unreadable(f"the source of {function.__name__} is missing or has changed; define it in a file")
        return self._run_body(source.function, Scope(function, path, ChainMap(variables)))

    def _or_as_written(
        self, read: Callable[[], Any], callee: Any, arguments: list[Any], keywords: dict[str, Any]
    ) -> Any:
        """What `read` gives. If that fails, a step that makes this call."""
        before = [*leaves_of((arguments, keywords))]
        try:
            with self.trace.undone_on_failure():
                return read()
        except Fails:
            raise
        except (Unreadable, *MISMATCHES) as error:
            after = [*leaves_of((arguments, keywords))]
            is_intact = len(before) == len(after) and all(map(operator.is_, before, after))
            if not is_intact or not all(isinstance(each, Known | Value) for each in after) or isinstance(callee, Inner):
                raise
            cause = (str(error), error.place) if isinstance(error, Unreadable) else None
            callee = callee if isinstance(callee, Known | Value | str) else self.trace.constant(callee)
            return self.trace.later(callee, arguments, keywords, Effect.ANY, cause=cause)

    def _call(self, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, Inner):
            names = [each.arg for each in callee.definition.args.args]
            variables = dict(zip(names, arguments, strict=False)) | keywords
            if sorted(variables) != sorted(names) or len(arguments) + len(keywords) != len(names):
                raise TypeError("the arguments do not fit")
            return self._run_body(
                callee.definition, callee.scope._replace(variables=callee.scope.variables.new_child(variables))
            )
        trace, conditions = self.trace, self.trace.conditions
        function, path = callee
        if type(function) is partial and not function.args:
            conditions.add(f"not {path}.args and _len({path}.keywords) == {len(function.keywords)}")
            given = {name: trace.read(value, f"{path}.keywords[{name!r}]") for name, value in function.keywords.items()}
            return self._call(trace.read(function.func, f"{path}.func"), arguments, given | keywords)
        if type(function) is MethodType:
            owner = self._owner_of(function, path)
            return self._call(trace.read(function.__func__, f"{path}.__func__"), [owner, *arguments], keywords)
        if isinstance(function, Module):
            self._check_only_runs_forward(callee)
            return self._call(
                trace.read(type(function).forward, f"_type({path}).forward"), [callee, *arguments], keywords
            )
        if is_decorated(function):
            conditions.add(f"{path}.__code__.co_name == {function.__code__.co_name!r}")
            return self._call(trace.read(function.__wrapped__, f"{path}.__wrapped__"), arguments, keywords)
        if function is torch._assert:
            return objects.require(trace, True, arguments[0])
        if is_torchs(function) or is_ours(function):
            return tensors.library_function(trace, conditions.keep_object(function, path), arguments, keywords)
        if type(function) is FunctionType:
            return self.enter(function, path, arguments, keywords)
        return objects.builtin(trace, callee, arguments, keywords)

    def _check_only_runs_forward(self, layer: Known) -> None:
        conditions, cls = self.trace.conditions, type(layer.value)
        self.trace.calls_no_layer = False
        is_ordinary = cls.__call__ is Module.__call__ and cls._call_impl is Module._call_impl
        if (
            self.trace.is_unsure
            or not is_ordinary
            or not only_runs_forward(layer.value)
            or layer.value._compiled_call_impl
        ):
            raise Unreadable("it calls a layer that has hooks, or a way of being called of its own")
        conditions.keep_object(Module.__call__, f"_type({layer.path}).__call__")
        conditions.add(f"{conditions.name_of(only_runs_forward)}({layer.path})")

    def _owner_of(self, method: MethodType, path: str) -> Any:
        """A layer and its replacement share their attributes, and a method may be bound to either."""
        if isinstance(method.__self__, Module) and (layer := self.trace.layers.get(id(method.__self__._modules))):
            self.trace.conditions.add(f"{path}.__self__._modules is {layer.path}._modules")
            return layer
        return self.trace.read(method.__self__, f"{path}.__self__")

    def _operate(self, name: str, *operands: Any, is_in_place: bool = False) -> Any:
        read = partial(objects.python_operator, self.trace, name, [*operands], is_in_place)
        return self._or_as_written(read, getattr(operator, f"__{'i' * is_in_place}{name}__"), [*operands], {})

    def _attribute(self, owner: Any, name: str) -> Any:
        if name.startswith("__") and not name.endswith("__"):
            raise LookupError  # Python would mangle it
        return self._or_as_written(
            partial(objects.attribute, self.trace, owner, name), getattr, [owner, literal(name)], {}
        )

    def _item(self, owner: Any, index: Any) -> Any:
        return self._or_as_written(
            partial(objects.item, self.trace, owner, index), operator.getitem, [owner, index], {}
        )
