"""Finds a model's layers, and the places where the rest of the model would notice a change to one."""

import dis
import functools
import inspect
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from types import CodeType, FunctionType, MethodType

import torch
from torch.nn import Module

from torch_act._core.hooks import has_hooks
from torch_act._formulas.errors import Unreadable
from torch_act._models.subclasses import BASE, original_class

_CLASS_ATTRIBUTE = "LOAD_ATTR", "__class__"
_MAPPINGS = dict, weakref.WeakKeyDictionary, weakref.WeakValueDictionary
_COLLECTIONS = list, tuple, set, frozenset, deque, weakref.WeakSet


@contextmanager
def any_failure_as_a_reason() -> Iterator[None]:
    """A model may hold anything, and what we cannot even look at must only be left."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"looking at it raises {type(error).__name__}") from error


def eager_modules(model: Module) -> list[Module]:
    return [module for module in model.modules() if not isinstance(module, torch.jit.ScriptModule)]


def slots(model: Module) -> Iterator[tuple[str, Module, str, Module]]:
    """Each child's path, parent and name. Unlike `named_children`, this repeats a layer that is used twice."""
    for path, parent in list(model.named_modules()):
        if not isinstance(parent, torch.jit.ScriptModule):
            for name, child in list(parent._modules.items()):
                if child is not None:
                    yield f"{path}.{name}".lstrip("."), parent, name, child


def needs_new_object(layer: Module, model: Module) -> bool:
    """A replacement is a new object, since another model may share the old one."""
    return layer is not model and BASE not in vars(type(layer))


@functools.lru_cache(1024)
def _tests_a_class_by_identity(code: CodeType) -> bool:
    instructions = [(each.opname, each.argval) for each in dis.get_instructions(code)]
    asks = ("LOAD_GLOBAL", "type") in instructions or _CLASS_ATTRIBUTE in instructions
    compares = any(then[0] == "IS_OP" and this != ("LOAD_CONST", None) for this, then in pairwise(instructions))
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return (asks and compares) or any(map(_tests_a_class_by_identity, inner))


def _method_that_tests_classes(cls: type) -> str | None:
    """Among `forward` and the methods that it may reach."""
    waiting, seen = ["forward"], set()
    while waiting:
        seen.add(name := waiting.pop())
        for owner in cls.__mro__[: cls.__mro__.index(Module)]:
            if type(method := vars(owner).get(name)) is FunctionType:
                code = getattr(inspect.unwrap(method), "__code__", method.__code__)
                if _tests_a_class_by_identity(code):
                    return name
                waiting += set(code.co_names) - seen - {*waiting}
    return None


class Obstacles:
    """Why a module must keep its class, or must not have a new object in its place. Both are by its id."""

    def __init__(self, model: Module) -> None:
        self.to_new_class: dict[int, str] = {}
        self.to_new_object: dict[int, str] = {}
        self._searched: set[int] = set()
        self._method_of: Callable[[type], str | None] = functools.cache(_method_that_tests_classes)
        for module in eager_modules(model):
            try:
                with any_failure_as_a_reason():
                    self._look_at(module)
            except Unreadable as error:
                self._keep_classes(module, f"{type(module).__name__} may depend on it, and {error}")

    def _look_at(self, module: Module) -> None:
        name = type(module).__name__
        if method := self._method_of(original_class(type(module))):
            self._keep_classes(module, f"{name}.{method} may test a class with `is`; use isinstance")
        if isinstance(module, torch.ao.nn.intrinsic._FusedModule) or vars(module).get("qconfig") is not None:
            self._keep_classes(module, "torch.ao.quantization needs its exact type; optimize after convert")
        if isinstance(module, torch.nn.TransformerEncoderLayer) and module.activation_relu_or_gelu:
            self.to_new_class[id(module.activation)] = "the parent's fast path would not call it"
        if has_hooks(module):
            self.to_new_object[id(module)] = "its hooks know it by identity; register them after optimize"
        for attribute, value in vars(module).items():
            if attribute != "_modules":
                self._search(value, f"{name}.{attribute} holds it too; use nn.ModuleList")
            if type(value) is MethodType and original_class(type(module)).__getstate__ is not Module.__getstate__:
                self.to_new_object[id(module)] = "it holds a method of its own, and has its own __getstate__"

    def _search(self, value: object, reason: str, depth: int = 2) -> None:
        # Not isinstance, which a proxy would pass on to an object that may be dead.
        if issubclass(type(value), Module):
            self.to_new_object[id(value)] = reason
        elif depth and issubclass(type(value), _MAPPINGS + _COLLECTIONS) and id(value) not in self._searched:
            self._searched |= {id(value)} if depth == 2 else set()
            for item in (*value, *(value.values() if isinstance(value, _MAPPINGS) else ())):  # type: ignore[misc]
                self._search(item, reason, depth - 1)

    def _keep_classes(self, module: Module, reason: str) -> None:
        self.to_new_class[id(module)] = reason
        for child in module.children():
            self.to_new_class[id(child)] = reason
            if isinstance(child, torch.nn.Sequential | torch.nn.ModuleList | torch.nn.ModuleDict):
                self._keep_classes(child, reason)

    def check(self, layer: Module, needs_new_object: bool) -> None:
        if "forward" in vars(layer):
            raise Unreadable("its forward has been replaced on the instance")
        if reason := self.to_new_class.get(id(layer)) or (needs_new_object and self.to_new_object.get(id(layer))):
            raise Unreadable(reason)
