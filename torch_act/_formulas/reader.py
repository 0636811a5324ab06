"""Follows a function's syntax tree, and notes its steps in a trace. It runs none of them.

Only syntax that is not listed here, and a branch on the result of a step, make a function unreadable.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

from torch_act._formulas import objects, tensors
from torch_act._formulas.calls import Calls, Inner, Scope
from torch_act._formulas.errors import MISMATCHES, Fails, TooLong, Unreadable
from torch_act._formulas.objects import decide, items_of
from torch_act._formulas.trace import Trace
from torch_act._formulas.values import Effect, Known, Place, Value, is_name, literal

MOST_TURNS = 1024
# Of statements and expressions, counting each time that one is passed.
_MOST_SYNTAX = 32 * MOST_TURNS
_DEEPEST_CALL = 8
# Each of Python's operators, by the name of its special method.
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.MatMult: "matmul", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}
_SEE_THEIR_CALLER = locals, globals, vars, dir, eval, exec, breakpoint, super


class Jump(NamedTuple):
    statement: ast.Return | ast.Break | ast.Continue
    value: Any = None


def _is_in_torch(function: FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).startswith(("torch.", "torch_act."))


class Reader(Calls):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._depth = self._syntax = self._turns = 0

    def _run_body(self, function: ast.FunctionDef | ast.Lambda, scope: Scope) -> Any:
        if self._depth == _DEEPEST_CALL:
            raise Unreadable(f"calls that nest more than {_DEEPEST_CALL} deep are not supported")
        self._depth += 1
        try:
            if isinstance(function, ast.Lambda):
                return self._visit(function.body, scope)
            return jump.value if (jump := self._run(function.body, scope)) else literal(None)
        finally:
            self._depth -= 1

    def _run(self, statements: list[ast.stmt], scope: Scope) -> Jump | None:
        return next(filter(None, (self._visit(each, scope) for each in statements)), None)

    def _visit(self, node: ast.stmt | ast.expr, scope: Scope, act: Callable[[Any], Any] | None = None) -> Any:
        """With `act`, what that gives for its value."""
        trace, outer = self.trace, self.trace.place
        if not _is_in_torch(scope.function) or self._depth == 1:
            trace.place = Place(scope.function.__code__.co_filename, node)
        self._syntax += 1
        try:
            try:
                if self._syntax > _MOST_SYNTAX:
                    raise TooLong(f"more than {_MOST_SYNTAX:,} statements and expressions are not supported")
                result = self._execute(node, scope) if isinstance(node, ast.stmt) else self._evaluate(node, scope)
                trace.check_not_lent(result)
                return result if act is None else act(result)
            except MISMATCHES:
                raise Unreadable(f"{trace.place} is not supported") from None
        except Unreadable as error:
            error.place = error.place or (trace.place and (trace.place.file, trace.place.syntax.lineno))
            raise
        finally:
            trace.place = outer

    def _turns_over(self, iterable: Any) -> Iterator[Any]:
        for item in items_of(self.trace, iterable):
            self._turns += 1
            if self._turns > MOST_TURNS:
                raise TooLong(f"more than {MOST_TURNS:,} turns of loops are not supported")
            yield item

    def _unpacked(self, value: Any, targets: list[ast.expr]) -> list[Any]:
        trace, count = self.trace, len(targets)
        stars = [index for index, each in enumerate(targets) if isinstance(each, ast.Starred)]
        if isinstance(value, Value) and not stars and not (trace.knows(value) and trace.most_done < Effect.WRITES):
            names = "".join(f"_{index}, " for index in range(count))
            effect, facts = Effect.NONE if value.is_plain else Effect.ANY, {"is_python": value.is_python}
            whole = trace.add(
                lambda name: f"{name} = [({names}) for {names} in [{value.name}]][0]", value, effect, **facts
            )
            pick = trace.constant(operator.getitem)
            return [trace.later(pick, [whole, literal(index)], {}, Effect.NONE, **facts) for index in range(count)]
        items = [*self._turns_over(value)]
        if len(items) < count - len(stars) or (not stars and len(items) > count):
            raise Fails("it raises ValueError")
        for first in stars:
            end = len(items) - (count - 1 - first)
            items[first:end] = [items[first:end]]
        return items

    def _store(self, target: ast.Attribute | ast.Subscript, owner: Any, key: Any, value: Any) -> None:
        setter, key = (setattr, literal(key)) if isinstance(target, ast.Attribute) else (operator.setitem, key)
        if type(owner) in (list, dict) and setter is not setattr:
            owner[objects.key_of(self.trace, key)] = value
        else:
            self._or_as_written(
                partial(objects.store, self.trace, setter, owner, key, value), setter, [owner, key, value], {}
            )

    def _parts_of(self, target: ast.Attribute | ast.Subscript, scope: Scope) -> tuple[Any, Any]:
        owner = self._visit(target.value, scope)
        if isinstance(target, ast.Attribute) and target.attr.startswith("__"):
            raise LookupError
        return owner, target.attr if isinstance(target, ast.Attribute) else self._visit(target.slice, scope)

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope.variables[name] = value
            case ast.Starred(inner):
                self._assign(inner, value, scope)
            case ast.Tuple(targets) | ast.List(targets):
                for pair in zip(targets, self._unpacked(value, targets), strict=True):
                    self._assign(*pair, scope)
            case ast.Attribute() | ast.Subscript():
                self._store(target, *self._parts_of(target, scope), value)

    def _require(self, test: ast.expr, truth: bool, scope: Scope) -> None:

        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self._require(operand, not truth, scope)
            case ast.BoolOp(symbol, parts) if isinstance(symbol, ast.And) == truth:
                for part in parts:
                    self._require(part, truth, scope)
            case _:
                self._visit(test, scope, partial(objects.require, self.trace, truth))

    def _test(self, test: ast.expr, scope: Scope) -> bool:
        return bool(self._visit(test, scope, partial(decide, self.trace)))

    def _loop(self, iterable: Any, loop: ast.For | ast.While, scope: Scope) -> Jump | None:
        for item in self._turns_over(iterable):
            if isinstance(loop, ast.For):
                self._assign(loop.target, item, scope)
            jump = self._run(loop.body, scope)
            if jump and not isinstance(jump.statement, ast.Continue):
                return jump if isinstance(jump.statement, ast.Return) else None
        return self._run(loop.orelse, scope)

    def _execute(self, statement: ast.stmt, scope: Scope) -> Jump | None:
        visit = partial(self._visit, scope=scope)
        match statement:
            case ast.Return(value):
                return Jump(statement, visit(value) if value else literal(None))
            case ast.Break() | ast.Continue():
                return Jump(statement)
            case ast.If(test, [ast.Raise()], otherwise):
                self._require(test, False, scope)
                return self._run(otherwise, scope)
            case ast.If(test, body, otherwise):
                return self._run(body if self._test(test, scope) else otherwise, scope)
            case ast.For(_, iterable):
                return self._loop(visit(iterable), statement, scope)
            case ast.While(test):
                return self._loop(iter(partial(self._test, test, scope), False), statement, scope)
            case ast.Assert(test):
                if __debug__:
                    self._require(test, True, scope)
            case ast.Raise():
                raise Fails("it raises an error")
            case ast.Expr(value):
                # Nobody drops the result of a tensor's `add`. This one may be a set's.
                if (
                    isinstance(result := visit(value), Value)
                    and result.code
                    and not (result.is_plain or result.is_in_place)
                ):
                    result.effect = Effect.ANY
            case ast.Assign(targets, value):
                result = visit(value)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target, _, value):
                if value:
                    self._assign(target, visit(value), scope)
            case ast.AugAssign(ast.Name(name), symbol, value):
                operands = scope.variables.maps[0][name], visit(value)
                scope.variables[name] = self._operate(_OPERATORS[type(symbol)], *operands, is_in_place=True)
            case ast.AugAssign(ast.Attribute() | ast.Subscript() as target, symbol, value):
                owner, key = self._parts_of(target, scope)
                old = self._attribute(owner, key) if isinstance(target, ast.Attribute) else self._item(owner, key)
                self._store(
                    target, owner, key, self._operate(_OPERATORS[type(symbol)], old, visit(value), is_in_place=True)
                )
            case ast.FunctionDef(name, ast.arguments([], _, None, [], _, None, []), _, []):
                scope.variables[name] = Inner(statement, scope)
            case ast.Delete(targets):
                for target in targets:
                    del scope.variables[target.id]  # type: ignore[attr-defined]
            case _ if not isinstance(statement, ast.Pass):
                raise LookupError
        return None

    def _spread(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        parts = (
            self._turns_over(self._visit(each.value, scope))
            if isinstance(each, ast.Starred)
            else [self._visit(each, scope)]
            for each in nodes
        )
        return [item for part in parts for item in part]

    def _keywords(self, named: list[ast.keyword], scope: Scope) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for keyword in named:
            value = self._visit(keyword.value, scope)
            keys = [] if keyword.arg else [self.trace.fixed(key) for key in self._turns_over(value)]
            more = {keyword.arg: value} if keyword.arg else {key.value: self._item(value, key) for key in keys}
            if keywords.keys() & more.keys() or not all(map(is_name, more)):
                raise LookupError
            keywords |= more
        return keywords

    def _evaluate_call(self, node: ast.Call, scope: Scope) -> Any:
        callee = self._visit(node.func.value if isinstance(node.func, ast.Attribute) else node.func, scope)
        name = node.func.attr if isinstance(node.func, ast.Attribute) else None
        if name and isinstance(callee, Known):
            callee, name = self._attribute(callee, name), None
        arguments, keywords = self._spread(node.args, scope), self._keywords(node.keywords, scope)
        if name and isinstance(callee, Value) and not name.startswith("__"):
            read = partial(tensors.method, self.trace, name, [callee, *arguments], keywords)
            return self._or_as_written(read, name, [callee, *arguments], keywords)
        if name:
            return objects.container_method(self.trace, callee, name, [*arguments, *keywords])
        if isinstance(callee, Known) and callee.value is super and not arguments and len(scope.variables.maps) == 1:
            own_class = objects.outer_name(self.trace, scope.function, scope.path, "__class__")
            arguments = [own_class, scope.variables[scope.function.__code__.co_varnames[0]]]
        elif (
            isinstance(callee, Known) and any(callee.value is each for each in _SEE_THEIR_CALLER) and len(arguments) < 2
        ):
            raise LookupError
        return self._or_as_written(partial(self._call, callee, arguments, keywords), callee, arguments, keywords)

    def _compare(self, left: Any, symbol: ast.cmpop, right: Any) -> Any:
        if type(symbol) in _OPERATORS:
            return self._operate(_OPERATORS[type(symbol)], left, right)
        is_identity = isinstance(symbol, ast.Is | ast.IsNot)
        result = objects.is_same(self.trace, left, right) if is_identity else self._operate("contains", right, left)
        return self._negated(result) if isinstance(symbol, ast.IsNot | ast.NotIn) else result

    def _negated(self, value: Any) -> Any:
        if not isinstance(value, Value):
            return literal(not decide(self.trace, value))
        effect = Effect.NONE if value.is_plain else Effect.ANY
        return self.trace.later(self.trace.constant(operator.not_), [value], {}, effect, is_plain=True, is_python=True)

    def _comprehend(self, item: ast.expr, loops: list[ast.comprehension], iterable: Any, scope: Scope) -> Iterator[Any]:
        loop, *inner = loops
        for each in self._turns_over(iterable):
            self._assign(loop.target, each, scope)
            if not all(self._test(test, scope) for test in loop.ifs):
                continue
            yield from (
                self._comprehend(item, inner, self._visit(inner[0].iter, scope), scope)
                if inner
                else [self._visit(item, scope)]
            )

    def _evaluate(self, node: ast.expr, scope: Scope) -> Any:
        trace, visit = self.trace, partial(self._visit, scope=scope)
        match node:
            case ast.Constant(value):
                return trace.constant(value)
            case ast.Name(name):
                is_local = name in scope.variables
                return (
                    scope.variables[name] if is_local else objects.outer_name(trace, scope.function, scope.path, name)
                )
            case ast.NamedExpr(target, value):
                self._assign(target, result := visit(value), scope)
                return result
            case ast.Tuple(items):
                return tuple(self._spread(items, scope))
            case ast.List(items):
                return self._spread(items, scope)
            case ast.Dict(keys, values) if all(keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {objects.key_of(trace, visit(key)): visit(value) for key, value in pairs}
            case ast.Slice(start, stop, step):
                return slice(*(visit(each) if each else literal(None) for each in (start, stop, step)))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) if not any(
                isinstance(each, ast.NamedExpr) for each in ast.walk(node)
            ):
                results = self._comprehend(
                    item, loops, visit(loops[0].iter), scope._replace(variables=scope.variables.new_child())
                )
                return [*results] if isinstance(node, ast.ListComp) else results
            case ast.Lambda(ast.arguments([], _, None, [], _, None, [])):
                return Inner(node, scope)
            case ast.Attribute(owner, name):
                return self._attribute(visit(owner), name)
            case ast.Subscript(owner, index):
                return self._item(visit(owner), visit(index))
            case ast.BinOp(left, symbol, right):
                return self._operate(_OPERATORS[type(symbol)], visit(left), visit(right))
            case ast.UnaryOp(ast.Not(), operand):
                return self._negated(visit(operand))
            case ast.UnaryOp(symbol, operand):
                return self._operate(_OPERATORS[type(symbol)], visit(operand))
            case ast.BoolOp(symbol, [*others, last]):
                for value in map(visit, others):
                    if decide(trace, value) == isinstance(symbol, ast.Or):
                        return value
                return visit(last)
            case ast.Compare(item, [ast.In() | ast.NotIn() as membership], [ast.Set(items)]):
                return self._compare(trace.fixed(visit(item)), membership, tuple(self._spread(items, scope)))
            case ast.Compare(first, symbols, others):
                left = visit(first)
                for comparison, other in zip(symbols, others, strict=True):
                    result = self._compare(left, comparison, left := visit(other))
                    if other is others[-1] or not decide(trace, result):
                        return result
            case ast.IfExp(test, body, otherwise):
                return visit(body if self._test(test, scope) else otherwise)
            case ast.Call():
                return self._evaluate_call(node, scope)
        raise LookupError
