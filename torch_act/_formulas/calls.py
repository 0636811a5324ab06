"""The calls and operators in a function that is being read: on numbers, on tensors, and of torch's functions."""

import ast
import dataclasses
import math
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import torch
from torch import Tensor

from torch_act._formulas.conditions import Conditions
from torch_act._formulas.nodes import Known, Node, Unreadable, Unserved, literal
from torch_act._formulas.operations import COMPARISONS, OPERATIONS
from torch_act._formulas.source import signature_of
from torch_act._formulas.spellings import OPERATORS, is_ours, is_torchs, operation_named
from torch_act._formulas.values import Reshaped, Size, Value

SCALARS = bool, int, float, str, type(None)
_RESHAPES = "reshape", "view", "unsqueeze"
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
# An expression for a number repeats those of its parts.
_LONGEST_PATH = 2000


def is_scalar(value: object) -> bool:
    return isinstance(value, Known) and type(value.value) in SCALARS


def is_on_numbers(function: object) -> bool:
    is_from_math = getattr(function, "__self__", None) is math
    return is_from_math or any(function is builtin for builtin in (abs, float, int, max, min, pow, round))


def _viewed_along_channels(weight: Tensor, *inputs: Tensor) -> Tensor:
    """It refuses what `prelu` refuses for the tensor that these inputs broadcast to."""
    shape = torch.broadcast_tensors(*inputs)[0].shape if inputs[1:] else inputs[0].shape
    if weight.dim() > 1 or weight.numel() not in (1, *shape[1:2]):
        raise ValueError
    return weight.view(()) if weight.numel() == 1 else weight.view(-1, *[1] * (len(shape) - 2))


def _inputs_of(node: Node) -> list[str]:
    return [each.path for each in node.ancestry() if each.path]


class Calls:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        # Whether the operations so far pass gradients as our activations do, and do the same for every dtype.
        self.has_our_gradient = True
        self.is_for_any_dtype = True
        self._reshaped: list[Node | Reshaped] = []
        self._nodes: list[Node] = []
        self._numbers: list[str] = []
        self.writable: Value | None = None  # the one input that may be overwritten

    def on_numbers(self, function: Callable[..., Any], arguments: list[Any]) -> Known:
        if not all(map(is_scalar, arguments)):
            raise TypeError("a number is needed")
        path = f"{self.conditions.name_of(function)}({', '.join(each.path for each in arguments)})"
        if len(path) > _LONGEST_PATH:
            raise Unreadable("it does too much arithmetic on numbers")
        result = self.conditions.fetch(lambda: function(*(each.value for each in arguments)), path)
        is_fixed = all(each.path == literal(each.value).path for each in arguments)
        # Whether these give an int, a float or a complex depends on the values.
        if not is_fixed and function in (max, min, pow, operator.pow):
            self.conditions.keep_type(result, path)
        if type(result) not in SCALARS:
            raise TypeError(f"it gives a {type(result).__name__}")
        self._numbers += [] if is_fixed else [path]
        return literal(result) if is_fixed else Known(result, path)

    def operate(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Value:
        def bare(value: Any) -> Any:
            if isinstance(value, Known) and type(value.value) is str:
                return self.conditions.keep_value(value)
            return value.node if isinstance(value, Value) else value

        operation, target = name.removesuffix("_"), arguments[0] if arguments else None
        node = OPERATIONS[operation](*map(bare, arguments), **{key: bare(each) for key, each in keywords.items()})
        if not any(isinstance(each, Node) and each.dtype.is_floating_point for each in node.operands):
            self.conditions.keep_object(
                torch.get_default_dtype(), f"{self.conditions.name_of(torch)}.get_default_dtype()"
            )
        if node.dtype is torch.float64:
            raise Unserved(f"{self.conditions.name_of(torch)}.empty(0)")
        # These pass a gradient at their bounds, where the activations pass none.
        self.has_our_gradient &= not operation.startswith("clamp")
        self.is_for_any_dtype &= operation not in ("to", "type_as", "float", "half", "bfloat16")
        if operation == name:
            self._nodes.append(node)
            return target if isinstance(target, Value) and node is target.node else Value(node)
        if not isinstance(target, Value) or target.node.dtype.is_floating_point != node.dtype.is_floating_point:
            raise TypeError("its result has another dtype than the tensor that it overwrites")
        if target.node.operation == "input" and target is not self.writable:
            raise Unreadable("it writes to a tensor that it was given")
        if any(isinstance(each, Reshaped) and each.value is target for each in self._reshaped):
            raise Unreadable("it writes to a tensor that it has reshaped, which may be a view or a copy")
        target.node = dataclasses.replace(node, dtype=target.node.dtype, is_in_place=True)
        self._nodes.append(target.node)
        return target

    def python_operator(self, symbol: ast.AST, operands: list[Any], is_in_place: bool = False) -> Any:
        if type(symbol) not in OPERATORS:
            rest: dict[type, Any] = {ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.UAdd: operator.pos}
            return self.on_numbers(rest[type(symbol)], operands)
        name, special = OPERATORS[type(symbol)]
        if not any(isinstance(each, Value) for each in operands):
            return self.on_numbers(getattr(operator, f"__{special}__"), operands)
        if isinstance(operands[0], Value):
            self.conditions.keep_torchs(Tensor, f"__{'i' * is_in_place}{special}__")
            return self.operate(name + "_" * is_in_place, operands, {})
        if name in COMPARISONS:
            self.conditions.keep_torchs(Tensor, f"__{_MIRRORED[name]}__")
            return self.operate(_MIRRORED[name], operands[::-1], {})
        self.conditions.keep_torchs(Tensor, f"__r{special}__")
        if name == "div":  # as torch computes it
            return self.operate("mul", [self.method(operands[1], "reciprocal", [], {}), operands[0]], {})
        return self.operate(name, operands[::-1] if name in ("add", "mul") else operands, {})

    def method(self, tensor: Value, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        self.conditions.keep_torchs(Tensor, name)
        if name in _RESHAPES and not keywords:
            return self.reshape(tensor, f".{name}({self._sizes(arguments)})", self._has_a_size(arguments))
        if name == "size" and tensor.node.path and not keywords:
            return Size(f"{tensor.node.path}.size({self._sizes(arguments)})", is_empty=not tensor.node.has_dimensions)
        if (operation := operation_named(name)) is None:
            raise LookupError
        if name == "where":
            return self.operate(name, [*arguments[:1], tensor, *arguments[1:]], keywords)
        return self.operate(operation, [tensor, *self._fixed(operation, arguments)], keywords)

    def reshape(self, tensor: Value, call: str, has_dimensions: bool) -> Value | Reshaped:
        """A view of an input is another input."""
        self.is_for_any_dtype = False
        view = Node("input", tensor.node.dtype, has_dimensions, path=tensor.node.path + call)
        self._reshaped.append(view if tensor.node.path else Reshaped(tensor, call))
        return Value(view) if tensor.node.path else Reshaped(tensor, call)

    def result_of(self, returned: object) -> tuple[Node, str]:
        """The graph of what the function has returned, and any call that reshapes it."""
        value, reshaping = returned if isinstance(returned, Reshaped) else (returned, "")
        if not isinstance(value, Value):
            raise Unreadable("it does not return one tensor")
        paths = " ".join(node.path for node in value.node.ancestry())
        if not all(each.path in paths if isinstance(each, Node) else each == returned for each in self._reshaped):
            raise Unreadable("it reshapes a tensor that it does not use, which may be meant to fail")
        return value.node, reshaping

    def unused_beside(self, result: Node, call: str) -> list[str]:
        """Expressions that raise wherever a part of the function would that the result does not depend on."""
        used, inputs = set(result.ancestry()), set(_inputs_of(result))
        unused = [node for node in self._nodes if node not in used]
        if any(node.is_in_place and len(_inputs_of(node)) > 1 for node in unused):
            raise Unreadable("it writes to a tensor that it does not use")
        broadcasts = (paths for paths in map(_inputs_of, unused) if not inputs.issuperset(paths))
        checks = [f"{self.conditions.name_of(torch.broadcast_tensors)}({', '.join(paths)})" for paths in broadcasts]
        return list(dict.fromkeys([*checks, *(path for path in self._numbers if path not in call)]))

    def _along_channels(self, input: Value, weight: Value) -> Value:
        if not weight.node.path or weight.node.dtype is not input.node.dtype:
            raise TypeError("the weight must be given, and have the input's dtype")
        inputs = ", ".join(_inputs_of(input.node))
        path = f"{self.conditions.name_of(_viewed_along_channels)}({weight.node.path}, {inputs})"
        return Value(Node("input", weight.node.dtype, False, path=path))

    def _sizes(self, sizes: list[Any] | tuple[Any, ...]) -> str:
        return "".join(f"({self._sizes(each)}), " if type(each) is tuple else f"{each.path}, " for each in sizes)

    def _has_a_size(self, sizes: Any) -> bool:
        """Whether a view with these sizes has dimensions, which decides how its dtype is promoted."""
        if isinstance(sizes, Size):
            return not sizes.is_empty
        if not isinstance(sizes, Known):
            return any([*map(self._has_a_size, sizes)])
        if type(sizes.value) in (tuple, list, torch.Size):
            self.conditions.add(f"_len({sizes.path}) == {len(sizes.value)}")
        elif type(sizes.value) is not int:
            raise TypeError("only sizes may be given")
        return type(sizes.value) is int or len(sizes.value) > 0

    def _fixed(self, operation: str, arguments: list[Any]) -> list[Any]:
        return [
            self.conditions.keep_value(each) if operation == "mean" and is_scalar(each) else each for each in arguments
        ]

    def library_function(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Value | None:
        """None unless it is one of torch's functions or ours."""
        if not (is_torchs(function) or is_ours(function)):
            return None
        if (name := operation_named(function.__name__)) is None:
            raise LookupError
        if name == "prelu":
            self.conditions.add(f"not {self.conditions.name_of(torch)}.is_autocast_enabled('cpu')")
            arguments = [arguments[0], self._along_channels(*arguments)]
        if not isinstance(function, FunctionType):
            if name.startswith("gelu") and len(arguments) > 1:
                raise TypeError("approximate must be given by keyword")
            return self.operate(name, arguments, keywords)
        self.conditions.keep_code(function, self.conditions.name_of(function))
        if not is_ours(function):
            self.conditions.keep_what_it_calls(function, name)
        signature = signature_of(function)
        named = signature.bind(*arguments, **keywords).arguments
        for switch in {"inplace", "training", "decimals", "out"} & named.keys():
            value = self.conditions.keep_value(named.pop(switch)).value
            if value and switch != "inplace":
                raise Unreadable(
                    "it is random in training: call eval() first" if switch == "training" else f"it sets {switch}"
                )
            name += "_" * bool(value)
        return self.operate(name, [named.pop(next(iter(signature.parameters)))], dict(named))
