"""What reading a function gives: its steps in order, and the conditions under which a later call has the same ones.

All that is known at the start of a call, such as numbers, shapes and views of inputs, is computed among the conditions.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torch_act import _C
from torch_act._formulas.conditions import Conditions
from torch_act._formulas.errors import Fails, TooLong, Unreadable, Unserved
from torch_act._formulas.spellings import is_decorated
from torch_act._formulas.values import (
    SCALARS,
    Effect,
    Known,
    Place,
    Value,
    is_immutable,
    leaves_of,
    literal,
    with_leaves,
)

MOST_STEPS = 1024
# A callee: a function, or the name of a method of the first argument.
Callee = Known | Value | str


def is_unique(value: object) -> bool:
    """Whether a condition may hold it, and know it by identity. A layer's own lambda is known by its code."""
    if type(value) is FunctionType:
        return not (is_decorated(value) or "<" in value.__qualname__)
    if type(value) is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType | type | None) or type(value.__self__).__name__ == "PyCapsule"
    return isinstance(value, ModuleType | type | torch.dtype | torch.layout | torch.memory_format) or is_ufunc(value)


def is_ufunc(value: object) -> bool:
    return (type(value).__module__, type(value).__name__) == ("numpy", "ufunc")


def is_plain(operand: object) -> bool:
    if isinstance(operand, Known):
        return all(
            type(each) in (Tensor, torch.nn.Parameter) or is_immutable(each) for each in leaves_of(operand.value)
        )
    return isinstance(operand, Value) and operand.is_plain


class Trace:
    # If not, it is for whatever tensors a layer may be given. Then no condition is on a tensor, and numbers are fixed.
    is_for_one_call = True

    def __init__(self) -> None:
        self.conditions = Conditions()
        self.steps: list[Value] = []
        self.inputs: dict[str, Value] = {}  # by their paths
        self.examples: dict[Value, Any] = {}  # what the inputs are in this call
        self.layers: dict[int, Known] = {}
        self.stores: list[tuple[object, str, Any]] = []  # the name or key, its owner's path, and the value
        self.place: Place | None = None
        self.most_done = Effect.NONE
        # Whether it has asked nothing about a tensor or the thread, and called no layer.
        self.is_general = self.calls_no_layer = True
        self._lent: dict[int, object] = {}
        self._names = (f"_v{number}" for number in itertools.count())

    @property
    def is_unsure(self) -> bool:
        """Whether code that we cannot see has run, and may have changed any object."""
        return self.most_done is Effect.ANY

    def may_have_changed(self, key: Known | None = None) -> bool:
        """That attribute or item of any object, or without a key any at all."""
        return self.is_unsure or any(key is None or self.fixed(key).value == each[0] for each in self.stores)

    def stored_in(self, owner: Known, key: Known) -> list[Any]:
        """The value, if we have seen what it holds by now."""
        last = [each for each in self.stores if each[0] == self.fixed(key).value][-1:]
        return [value for _, path, value in last if path == owner.path and not self.is_unsure]

    def tensor(self, value: Any, path: str) -> Value:
        if not _C.suit_formulas(value):
            self.conditions.keep_type(value, path)
            self.conditions.add(f"not _suit({path})")
            raise Unserved(path)
        tensor = self.input(value, path, Value)
        self.conditions.add(f"_suit({tensor.name})")
        return tensor

    def input(self, example: object, path: str, make: Callable[[str], Value]) -> Value:
        if path not in self.inputs:
            self.inputs[path] = make(self._bound(path))
            self.examples[self.inputs[path]] = example
        return self.inputs[path]

    def _bound(self, path: str) -> str:
        if path.isidentifier():
            return path
        name = next(self._names)
        if self.is_for_one_call:
            self.conditions.add(f"({name} := {path}) is {name}")
        return name

    def read(self, value: object, path: str) -> Known | Value:
        """Takes in a value from outside, which `path` gives."""
        if hasattr(type(value), "__torch_function__"):
            return self.inputs.get(path) or self.tensor(value, path)
        if is_unique(value) or (type(value) is FunctionType and path.endswith(".forward")):
            return self.conditions.keep_object(value, path)
        known = self.conditions.keep_type(value, path)
        if isinstance(value, Module):
            self.layers.setdefault(id(value._modules), known)
        is_setting = type(value) in (bool, type(None), torch.device)
        return self.fixed(known) if is_setting or (is_immutable(value) and not self.is_for_one_call) else known

    def fetch(self, expression: Callable[[], Any], path: str) -> Known | Value:
        return self.read(self.conditions.fetch(expression, path), path)

    def constant(self, value: object) -> Known:
        return literal(value) if type(value) in SCALARS else Known(value, self.conditions.name_of(value))

    def is_fixed(self, known: Known) -> bool:
        return known.path in self.conditions.constants or (
            type(known.value) in SCALARS and known.path == literal(known.value).path
        )

    def fixed(self, known: Any) -> Known:
        """From now on its value is a condition."""
        if not (isinstance(known, Known) and is_immutable(known.value)):
            raise TypeError("it must be known before the call")
        fixed = self.constant(known.value)
        if not self.is_fixed(known):
            self.conditions.add(
                f"{known.path} == {fixed.path}" if known.value == known.value else f"{known.path} != {known.path}"
            )
        return fixed

    def keep_kinds(self, inputs: list[Value]) -> None:
        if self.is_for_one_call:
            kinds = self.constant(_C.kinds_of(*(self.examples[each] for each in inputs)))
            self.conditions.add(f"_kinds{self.text_of(tuple(inputs))} == {kinds.path}")

    def knows(self, operands: Any) -> bool:
        """Whether they can stand in a condition."""
        return all(
            isinstance(each, Known) or (self.is_for_one_call and each in self.examples) for each in leaves_of(operands)
        )

    def text_of(self, operand: Any) -> str:
        if isinstance(operand, Known | Value):
            return operand.path if isinstance(operand, Known) else operand.name
        self.check_not_lent(operand)
        if type(operand) is slice:
            return self.conditions.name_of(slice) + self.text_of((operand.start, operand.stop, operand.step))
        if type(operand) is dict:
            return (
                "{"
                + "".join(f"{self.constant(key).path}: {self.text_of(each)}, " for key, each in operand.items())
                + "}"
            )
        if type(operand) not in (tuple, list):
            raise Unreadable("passing on or returning an inner function or an iterator is not supported")
        return ("({})" if type(operand) is tuple else "[{}]").format(
            "".join(f"{self.text_of(each)}, " for each in operand)
        )

    def _call_text(self, callee: Callee, arguments: Any, keywords: dict[str, Any]) -> str:
        texts = [*map(self.text_of, arguments), *(f"{name}={self.text_of(each)}" for name, each in keywords.items())]
        head = f"{texts.pop(0)}.{callee}" if isinstance(callee, str) else self.text_of(callee)
        return f"{head}({', '.join(texts)})"

    def now(self, callee: Known | str, arguments: Any, keywords: dict[str, Any] | None = None) -> Known | Value:
        """The result of a call that has no effect, and whose operands it `knows`."""
        path, operands = self._call_text(callee, arguments, keywords or {}), (arguments, keywords or {})
        given, named = with_leaves(
            lambda each: each.value if isinstance(each, Known) else self.examples[each], operands
        )
        function = getattr(given[0], callee) if isinstance(callee, str) else callee.value
        result = self.conditions.fetch(
            lambda: _C.unseen(lambda: function(*given[isinstance(callee, str) :], **named)), path
        )
        leaves = [*leaves_of(operands)]
        are_fixed = all(isinstance(each, Known) and self.is_fixed(each) and is_immutable(each.value) for each in leaves)
        are_fixed = are_fixed and not any(isinstance(each.value, type) for each in leaves)
        if leaves and are_fixed and is_immutable(result) and (isinstance(callee, str) or self.is_fixed(callee)):
            return self.constant(result)
        return self.read(result, self._bound(path) if self.is_for_one_call else path)

    def variable(self, operand: Any) -> Any:
        """With an input in place of each known object that may differ in a later call."""

        def change(leaf: Any) -> Any:
            if not isinstance(leaf, Known) or self.is_fixed(leaf):
                return leaf
            is_python = is_immutable(leaf.value)
            return self.input(leaf.value, leaf.path, lambda name: Value(name, is_plain(leaf), is_python))

        self.text_of(operand)
        return with_leaves(change, operand)

    def add(self, code: Callable[[str], str], operands: Any, effect: Effect, **facts: Any) -> Value:
        """`code` writes the step's statement, given its name."""
        if len(self.steps) == MOST_STEPS:
            raise TooLong(f"more than {MOST_STEPS:,} steps are not supported")
        uses = tuple(dict.fromkeys(each for each in leaves_of(operands) if isinstance(each, Value)))
        facts.setdefault("is_plain", effect is not Effect.ANY and all(each.is_plain for each in uses))
        name = next(self._names)
        self.steps.append(Value(name, code=code(name), uses=uses, effect=effect, place=self.place, **facts))
        self.most_done = max(self.most_done, effect)
        return self.steps[-1]

    def later(self, callee: Callee, arguments: Any, keywords: dict[str, Any], effect: Effect, /, **facts: Any) -> Value:
        """A step that makes the call."""
        operands = self.variable((() if isinstance(callee, str) else callee, arguments, keywords))
        text = self._call_text(operands[0] or callee, *operands[1:])
        if effect in (Effect.STORES, Effect.ANY):
            self._lend([*arguments, *keywords.values()])
        return self.add(lambda name: f"{name} = {text}", operands, effect, **facts)

    def _lend(self, parts: Any) -> None:
        for part in parts:
            if type(part) in (list, dict):
                self._lent[id(part)] = part
            if type(part) in (tuple, list, dict):
                self._lend(part.values() if type(part) is dict else part)

    def check_not_lent(self, value: object) -> None:
        if id(value) in self._lent:
            raise Unreadable("using a list again after passing it to a function that cannot be read is not supported")

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        tables: tuple[dict[Any, Any], ...] = self.conditions.expressions, self.inputs, self.layers, self._lent
        sizes, steps, stores, most_done = [*map(len, tables)], len(self.steps), len(self.stores), self.most_done
        try:
            yield
        except Exception as error:
            if not isinstance(error, Fails | Unserved):
                for table, size in zip(tables, sizes, strict=True):
                    while len(table) > size:
                        table.popitem()
                del self.steps[steps:], self.stores[stores:]
                self.most_done = most_done
            raise
