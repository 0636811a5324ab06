"""Records what one module's `forward` does, with its children as black boxes.

`fx.symbolic_trace` patches `torch.nn.Module` for all threads, and silently bakes in whatever Python
state it reads. Here `forward` runs on a stand-in that offers only what the caller can watch for change.
"""

import dis
import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import fx
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from torch_act._models.classes import own_attributes, shallow_copy

_HARMLESS_BUILTINS = {
    "len",
    "range",
    "enumerate",
    "float",
    "int",
    "abs",
    "RuntimeError",
    "ValueError",
    "AssertionError",
}
_HIDDEN_FLOW = {
    "BEFORE_WITH",
    "SETUP_WITH",
    "SETUP_FINALLY",
    "PUSH_EXC_INFO",
    "STORE_GLOBAL",
    "STORE_ATTR",
    "IMPORT_NAME",
    "MAKE_FUNCTION",
}
# Names by which torch code asks about global state or a tensor's type, or steers gradients.
_QUESTIONS = (
    "is_",
    "get_",
    "set_",
    "are_",
    "_C",
    "backends",
    "distributed",
    "__class__",
    "detach",
    "data",
    "register_",
)
_CONSTANTS = (bool, int, float, str, torch.dtype, type(None))


class Untraceable(Exception):
    """Says why, as the end of a sentence about `forward`."""


class _Proxy(fx.Proxy):
    """fx's own would turn `x += y` into a sum that leaves x alone."""

    def _in_place(self, operation: Callable[..., Any], other: object) -> fx.Proxy:
        return self.tracer.create_proxy("call_function", operation, (self, other), {})

    def __iadd__(self, other: object) -> fx.Proxy:
        return self._in_place(operator.iadd, other)

    def __isub__(self, other: object) -> fx.Proxy:
        return self._in_place(operator.isub, other)

    def __imul__(self, other: object) -> fx.Proxy:
        return self._in_place(operator.imul, other)

    def __itruediv__(self, other: object) -> fx.Proxy:
        return self._in_place(operator.itruediv, other)

    def __ipow__(self, other: object) -> fx.Proxy:
        return self._in_place(operator.ipow, other)


class _Recorder(fx.proxy.GraphAppendingTracer):
    def proxy(self, node: fx.Node) -> fx.Proxy:
        return _Proxy(node, self)

    def call_child(self, name: str, *arguments: object, **keywords: object) -> fx.Proxy:
        return self.create_proxy("call_module", name, arguments, keywords)


class _Hidden:
    """Stands for a value that could change unseen. All that it lets on is that it is not None."""

    def __bool__(self) -> bool:
        raise Untraceable

    def __eq__(self, other: object) -> bool:
        raise Untraceable


class _Container(_Hidden, partial[fx.Proxy]):
    """A child that can be called, but whose truth depends on what it holds."""


class _OnlyProxies(TorchFunctionMode):
    """What is computed without a proxy, such as a random number, would become a constant of the graph."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not any(isinstance(leaf, fx.Proxy) for leaf in tree_leaves((args, kwargs))):
            raise Untraceable
        return func(*args, **(kwargs or {}))


def _is_from_torch(value: object) -> bool:
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None) or ""
    return name.partition(".")[0] in ("torch", "math")


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    if isinstance(value, partial):
        return _is_constant((value.func, *value.args, *value.keywords.values()))
    return isinstance(value, _CONSTANTS) or (inspect.isroutine(value) and _is_from_torch(value))


def _check_code(function: Any, module: torch.nn.Module, depth: int) -> None:
    """Refuses code that could act otherwise on a proxy than on a tensor, or otherwise tomorrow than today.

    Helper functions and methods are followed to the given depth.
    """
    if not inspect.isfunction(function):
        raise Untraceable("is not Python code")
    instructions = list(dis.get_instructions(function))
    if function.__closure__ or any(instruction.opname in _HIDDEN_FLOW for instruction in instructions):
        raise Untraceable("is wrapped, keeps state, or has a with or try block")
    used = {i.argval: function.__globals__.get(i.argval, i) for i in instructions if i.opname == "LOAD_GLOBAL"}
    for name in function.__code__.co_names:
        if name.startswith(_QUESTIONS):
            raise Untraceable(f"uses {name}")
        member = used.get(name, inspect.getattr_static(type(module), name, None))
        if name in _HARMLESS_BUILTINS or _is_from_torch(member) or (name not in used and _is_constant(member)):
            continue
        if depth == 0 or not inspect.isfunction(member):
            raise Untraceable(f"uses {name}")
        _check_code(member, module, depth - 1)


def trace(module: torch.nn.Module) -> fx.Graph:
    """The graph for a call that passes the required arguments alone, all of them tensors.

    It holds for as long as the module's attributes and children are the same objects.
    """
    forward = type(module).forward
    if "forward" in vars(module):
        raise Untraceable("has been replaced on the instance")
    _check_code(forward, module, depth=2)

    recorder = _Recorder(fx.Graph())
    parameters = list(inspect.signature(forward).parameters.values())[1:]
    required = [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    inputs = [recorder.create_proxy("placeholder", name, (), {}) for name in required]

    stand_in: Any = shallow_copy(module)
    for name, value in own_attributes(module).items():
        if inspect.ismethod(value) and isinstance(value.__self__, type(module)) and name in forward.__code__.co_names:
            _check_code(value.__func__, module, depth=1)
            vars(stand_in)[name] = partial(value.__func__, stand_in)
        elif not _is_constant(value):
            vars(stand_in)[name] = _Hidden()
    for registry in (stand_in._parameters, stand_in._buffers):
        registry.update(
            {name: recorder.create_proxy("get_attr", name, (), {}) for name, t in registry.items() if t is not None}
        )
    for name, child in module._modules.items():
        if child is not None:
            is_container = hasattr(child, "__len__") or hasattr(child, "__bool__")
            stand_in._modules[name] = (_Container if is_container else partial)(recorder.call_child, name)
    try:
        with _OnlyProxies():
            result = forward(stand_in, *inputs)
        recorder.graph.output(recorder.create_arg(result))
    except Exception as error:
        raise Untraceable("depends on its inputs' values or on state that cannot be watched") from error
    return recorder.graph
