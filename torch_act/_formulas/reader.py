"""Reads a Python function as a formula. It runs none of it, and gives up at anything that is not listed here.

Each value that it takes from outside becomes a condition, under which the reading holds for a later call too.
"""

import ast
import builtins
import inspect
from collections import ChainMap
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torch_act._C import only_runs_forward
from torch_act._formulas.calls import SCALARS, Calls, is_on_numbers, is_scalar
from torch_act._formulas.conditions import Conditions
from torch_act._formulas.nodes import Known, Unreadable, literal
from torch_act._formulas.source import file_of, signature_of, source_of
from torch_act._formulas.spellings import is_decorated
from torch_act._formulas.values import Inner, Scope, Size, Value

# Of statements and expressions, counting a helper's at each call.
MOST_SYNTAX = 4000
_DEEPEST_CALL = 8
_MODULES_GETATTR = Module.__getattr__
_FIXED_TYPES = torch.dtype, str, type(None)


def _is_one_of_many(value: object) -> bool:
    """Such as a layer's own lambda. A reading knows it by its code, and so neither holds it nor ends with it."""
    return type(value) is FunctionType and (is_decorated(value) or "<" in value.__qualname__)


def _is_in_torch(function: FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).startswith(("torch.", "torch_act."))


class Reader:
    """A subclass says what a tensor from outside is."""

    # If not, numbers stay variables, and only the branches that they decide are conditions.
    fixes_numbers = False

    def __init__(self) -> None:
        self.conditions = Conditions()
        self.calls = Calls(self.conditions)
        self.layers: dict[int, Known] = {}
        self._tensors: dict[str, Value] = {}
        self._depth = self._syntax = 0

    def tensor(self, value: Any, path: str) -> Value:
        raise NotImplementedError

    def read(self, value: object, path: str) -> Any:
        """Takes in a value from outside, which `path` gives."""
        if hasattr(type(value), "__torch_function__"):
            return self._tensors.get(path) or self._tensors.setdefault(path, self.tensor(value, path))
        is_unique = type(value) in (ModuleType, FunctionType, BuiltinFunctionType, torch.dtype, type)
        if is_unique and (path.endswith(".forward") or not _is_one_of_many(value)):
            return self.conditions.keep_object(value, path)
        known = self.conditions.keep_type(value, path)
        if isinstance(value, Module):
            self.layers.setdefault(id(value._modules), known)
        is_variable = type(value) in (int, float, str) and not self.fixes_numbers
        return self.conditions.keep_value(known) if is_scalar(known) and not is_variable else known

    def call(self, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, Inner):
            return self._enter_inner(callee, arguments, keywords)
        function, path = callee
        if type(function) is partial and not function.args:
            self.conditions.add(f"not {path}.args and _len({path}.keywords) == {len(function.keywords)}")
            given = {name: self.read(value, f"{path}.keywords[{name!r}]") for name, value in function.keywords.items()}
            return self.call(self.read(function.func, f"{path}.func"), arguments, given | keywords)
        if type(function) is MethodType:
            owner = self._owner_of(function, path)
            return self.call(self.read(function.__func__, f"{path}.__func__"), [owner, *arguments], keywords)
        if isinstance(function, Module) and type(function).__call__ is Module.__call__:
            self.calls.has_our_gradient = False  # since a compiler cannot follow the next two conditions
            self.conditions.keep_object(Module.__call__, f"_type({path}).__call__")
            if not self._decide(
                Known(only_runs_forward(function), f"{self.conditions.name_of(only_runs_forward)}({path})")
            ):
                raise Unreadable("it calls a layer that has hooks")
            return self.call(
                self.read(type(function).forward, f"_type({path}).forward"), [callee, *arguments], keywords
            )
        if is_decorated(function):
            self.conditions.add(f"{path}.__code__.co_name == {function.__code__.co_name!r}")
            return self.call(self.read(function.__wrapped__, f"{path}.__wrapped__"), arguments, keywords)
        if function is abs and isinstance(arguments[0], Value):
            self.conditions.keep_torchs(Tensor, "__abs__")
            return self.calls.operate("abs", arguments, keywords)
        if is_on_numbers(function) and not keywords:
            return self.calls.on_numbers(function, arguments)
        if result := self.calls.library_function(function, arguments, keywords):
            return result
        if type(function) is not FunctionType:
            raise LookupError
        return self.enter(function, path, arguments, keywords)

    def enter(self, function: FunctionType, path: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        self.conditions.keep_code(function, path)
        if path not in self.conditions.constants:
            self.conditions.keep_object(function.__globals__, f"{path}.__globals__")
        code = function.__code__
        if (source := source_of(code, file_of(function))) is None:
            raise Unreadable(f"the source of {function.__name__} is missing or has changed; define it in a file")
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR):
            raise Unreadable(f"{function.__name__} takes *args or **kwargs, or is a generator")
        signature = signature_of(function)
        variables = dict(signature.bind(*arguments, **keywords).arguments)
        for index, (name, parameter) in enumerate(signature.parameters.items()):
            if name not in variables:
                where = (
                    f"__defaults__[{index - code.co_argcount}]"
                    if index < code.co_argcount
                    else f"__kwdefaults__[{name!r}]"
                )
                variables[name] = self.read(parameter.default, f"{path}.{where}")
        return self._run_body(source.function, Scope(function, path, ChainMap(variables)))

    def _owner_of(self, method: MethodType, path: str) -> Any:
        """A layer and its replacement share their attributes, and a method may be bound to either."""
        if isinstance(method.__self__, Module) and (layer := self.layers.get(id(method.__self__._modules))):
            self.conditions.add(f"{path}.__self__._modules is {layer.path}._modules")
            return layer
        return self.read(method.__self__, f"{path}.__self__")

    def _enter_inner(self, inner: Inner, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        names = [each.arg for each in inner.definition.args.args]
        variables = dict(zip(names, arguments, strict=False)) | keywords
        if sorted(variables) != sorted(names) or len(arguments) + len(keywords) != len(names):
            raise TypeError("the arguments do not fit")
        return self._run_body(
            inner.definition, inner.scope._replace(variables=inner.scope.variables.new_child(variables))
        )

    def _run_body(self, function: ast.FunctionDef | ast.Lambda, scope: Scope) -> Any:
        if self._depth == _DEEPEST_CALL:
            raise Unreadable(f"its calls nest more than {_DEEPEST_CALL} deep")
        self._depth += 1
        result = (
            self._run(function.body, scope) if isinstance(function.body, list) else self._visit(function.body, scope)
        )
        self._depth -= 1
        return literal(None) if result is None else result

    def _run(self, statements: list[ast.stmt], scope: Scope) -> Any:
        """What they return, or None."""
        return next((result for each in statements if (result := self._visit(each, scope)) is not None), None)

    def _visit(self, node: ast.stmt | ast.expr, scope: Scope) -> Any:
        self._syntax += 1
        try:
            try:
                if self._syntax > MOST_SYNTAX:
                    raise Unreadable(f"it has more than {MOST_SYNTAX:,} statements and expressions")
                return self._execute(node, scope) if isinstance(node, ast.stmt) else self._evaluate(node, scope)
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                if _is_in_torch(scope.function):
                    raise  # to the line that has called it
                why = f": {error}" if isinstance(error, ArithmeticError | TypeError) else ""
                raise Unreadable(f"`{ast.unparse(node).splitlines()[0][:60]}` cannot be read{why}") from None
        except Unreadable as error:
            if not _is_in_torch(scope.function):
                error.place = error.place or (scope.function.__code__.co_filename, node.lineno)
            raise

    def _decide(self, test: Any) -> bool:
        if not is_scalar(test):
            raise Unreadable("it branches on something other than a number")
        if test.path != literal(test.value).path:
            self.conditions.add(test.path if test.value else f"not {test.path}")
        return bool(test.value)

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope.variables[name] = value
            case ast.Tuple(targets) if type(value) is tuple:
                for pair in zip(targets, value, strict=True):
                    self._assign(*pair, scope)
            case _:
                raise LookupError

    def _execute(self, statement: ast.stmt, scope: Scope) -> Any:
        visit = partial(self._visit, scope=scope)
        match statement:
            case ast.Return(value):
                return visit(value) if value else literal(None)
            case ast.If(test, body, otherwise):
                return self._run(body if self._decide(visit(test)) else otherwise, scope)
            case ast.Expr(value):
                visit(value)
            case ast.Assign(targets, value):
                result = visit(value)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, visit(value), scope)
            case ast.AugAssign(ast.Name(name), symbol, value):
                operands = [scope.variables.maps[0][name], visit(value)]
                scope.variables[name] = self.calls.python_operator(symbol, operands, isinstance(operands[0], Value))
            case ast.FunctionDef(name, ast.arguments([], _, None, [], _, None, []), _, []):
                scope.variables[name] = Inner(statement, scope)
            case ast.Assert(test) if self._decide(visit(test)):
                pass
            case _ if not isinstance(statement, ast.Pass):
                raise LookupError
        return None

    def _evaluate(self, node: ast.expr, scope: Scope) -> Any:
        visit = partial(self._visit, scope=scope)
        match node:
            case ast.Constant(value) if type(value) in SCALARS:
                return literal(value)
            case ast.Name(name):
                return scope.variables[name] if name in scope.variables else self._outer_name(scope, name)
            case ast.NamedExpr(target, value):
                self._assign(target, result := visit(value), scope)
                return result
            case ast.Tuple(items) | ast.List(items):
                return tuple(map(visit, items))
            case ast.Lambda(ast.arguments([], _, None, [], _, None, [])):
                return Inner(node, scope)
            case ast.Attribute(owner, name):
                return self._attribute(visit(owner), name)
            case ast.Subscript(owner, index):
                return self._item(visit(owner), index, scope)
            case ast.BinOp(left, symbol, right):
                return self.calls.python_operator(symbol, [visit(left), visit(right)])
            case ast.UnaryOp(ast.Not(), operand):
                return literal(not self._decide(visit(operand)))
            case ast.UnaryOp(symbol, operand):
                return self.calls.python_operator(symbol, [visit(operand)])
            case ast.BoolOp(symbol, [*others, last]):
                settling = (each for each in map(visit, others) if self._decide(each) == isinstance(symbol, ast.Or))
                return next(settling, None) or visit(last)
            case ast.Compare(left, [symbol], [right]):
                return self._compare(visit(left), symbol, visit(right))
            case ast.IfExp(test, body, otherwise):
                return visit(body if self._decide(visit(test)) else otherwise)
            case ast.Call(callee, positional, named) if all(keyword.arg for keyword in named):
                owner = visit(callee.value if isinstance(callee, ast.Attribute) else callee)
                arguments, keywords = [*map(visit, positional)], {str(each.arg): visit(each.value) for each in named}
                if not isinstance(callee, ast.Attribute):
                    return self.call(owner, arguments, keywords)
                if isinstance(owner, Value):
                    return self.calls.method(owner, callee.attr, arguments, keywords)
                return self.call(self._attribute(owner, callee.attr), arguments, keywords)
        raise LookupError

    def _compare(self, left: Any, symbol: ast.cmpop, right: Any) -> Any:
        """Numbers can change under a reading. Whether something is None, or which dtype it is, cannot."""
        is_negated = isinstance(symbol, ast.IsNot | ast.NotEq | ast.NotIn)
        if isinstance(symbol, ast.Is | ast.IsNot) and right == literal(None):
            return literal((left == right) != is_negated)
        choices = right if isinstance(symbol, ast.In | ast.NotIn) else [right]
        # Exact types, since the value of a subclass, such as an enum, is no condition.
        are_fixed = all(isinstance(each, Known) and type(each.value) in _FIXED_TYPES for each in (left, *choices))
        if are_fixed and isinstance(symbol, ast.Eq | ast.NotEq | ast.In | ast.NotIn):
            for each in filter(is_scalar, (left, *choices)):
                self.conditions.keep_value(each)
            return literal(any(left.value == each.value for each in choices) != is_negated)
        return self.calls.python_operator(symbol, [left, right])

    def _fetch(self, expression: Callable[[], Any], path: str) -> Any:
        return self.read(self.conditions.fetch(expression, path), path)

    def _outer_name(self, scope: Scope, name: str) -> Any:
        function, code, name_of = scope.function, scope.function.__code__, self.conditions.name_of
        if name in code.co_freevars and function.__closure__:
            cell = function.__closure__[index := code.co_freevars.index(name)]
            path = name_of(cell) if scope.path in self.conditions.constants else f"{scope.path}.__closure__[{index}]"
            return self._fetch(lambda: cell.cell_contents, f"{path}.cell_contents")
        if name in code.co_varnames or name in code.co_cellvars:
            raise LookupError
        if name in function.__globals__:
            return self.read(function.__globals__[name], f"{name_of(function.__globals__)}[{name!r}]")
        self.conditions.add(f"{name!r} not in {name_of(function.__globals__)}")
        return self._fetch(lambda: getattr(builtins, name), f"{name_of(builtins)}.{name}")

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Value):
            self.calls.is_for_any_dtype = False
            if name == "shape" and owner.node.path:
                return Size(f"{owner.node.path}.shape", is_empty=not owner.node.has_dimensions)
            dtype = owner.node.dtype
            return {"dtype": Known(dtype, self.conditions.name_of(dtype)), "is_cuda": literal(False)}[name]
        value, path = owner
        static = inspect.getattr_static(value, name, owner)
        if static is owner and isinstance(value, Module):
            self.conditions.keep_object(type(value).__getattr__, f"_type({path}).__getattr__")
            if type(value).__getattr__ is not _MODULES_GETATTR:
                raise Unreadable(f"it gets {name} through a __getattr__ of its own")
            self.conditions.fetch(lambda: getattr(value, name), f"{path}.{name}")
            kind = next(each for each in ("_parameters", "_buffers", "_modules") if name in vars(value)[each])
            self.conditions.add(f"{name!r} not in {path}.__dict__")
            return self.read(vars(value)[kind][name], f"{path}.{kind}[{name!r}]")
        if static is owner and not hasattr(type(value), "__getattr__") and not isinstance(value, ModuleType):
            self.conditions.fetch(lambda: getattr(value, name), f"{path}.{name}")
        # A property could run any code.
        is_method = type(static) in (FunctionType, staticmethod, MethodType, partial)
        runs_no_code = is_method or not hasattr(static, "__get__")
        is_field = isinstance(value, tuple) and name in getattr(value, "_fields", ())
        if static is owner or not (runs_no_code or is_field) or name.startswith("__"):
            raise LookupError
        return self.read(getattr(value, name), f"{path}.{name}")

    def _item(self, owner: Any, index: ast.expr, scope: Scope) -> Any:
        if isinstance(owner, Value):
            parts = index.elts if isinstance(index, ast.Tuple) else [index]
            is_literal = not any(isinstance(each, ast.Name | ast.Call) for each in ast.walk(index))
            if is_literal and all(
                isinstance(each, ast.Slice) or ast.unparse(each) in ("None", "...") for each in parts
            ):
                self.conditions.keep_torchs(Tensor, "__getitem__")
                texts = [*map(ast.unparse, parts)]
                return self.calls.reshape(owner, f"[{', '.join(texts)}]", owner.node.has_dimensions or "None" in texts)
            raise LookupError
        if not is_scalar(key := self._visit(index, scope)):
            raise LookupError
        if isinstance(owner, Size):
            return Size(f"{owner.path}[{key.path}]")
        if type(owner) is tuple:
            return owner[self.conditions.keep_value(key).value]
        if type(owner.value) not in (list, tuple, dict):
            raise LookupError
        return self._fetch(lambda: owner.value[key.value], f"{owner.path}[{key.path}]")
