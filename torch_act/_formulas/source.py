"""A function's syntax tree, trusted only if it compiles to the bytecode that runs."""

import __future__

import ast
import copy
import functools
import inspect
import itertools
import linecache
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import TypeGuard

Function = ast.FunctionDef | ast.Lambda
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


_COMPILING = threading.RLock()
os.register_at_fork(before=_COMPILING.acquire, after_in_parent=_COMPILING.release, after_in_child=_COMPILING.release)


@contextmanager
def quietly() -> Iterator[None]:
    """Neither the filters of warnings nor Python 3.11's parser bear two threads at once."""
    with _COMPILING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _nested_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested_in(constant)


def _compile(statements: list[ast.stmt], like: CodeType) -> list[CodeType]:
    flags = like.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with quietly():
        return list(_nested_in(compile(ast.Module(statements, []), like.co_filename, "exec", flags, dont_inherit=True)))


@functools.lru_cache(16)
def _parse(text: str) -> list[ast.stmt]:
    with quietly():
        return ast.parse(text).body


def _defines(node: ast.AST, code: CodeType) -> TypeGuard[Function]:
    if not isinstance(node, Function):
        return False
    first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return (getattr(node, "name", "<lambda>"), first_line) == (code.co_name, code.co_firstlineno)


def _contexts_at(line: int, statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements around the line. A class loses its other members, which may be many or too deep to compile."""
    for context in statements:
        first_line = min(part.lineno for part in (context, *getattr(context, "decorator_list", ())))
        if first_line <= line <= (context.end_lineno or 0):
            if isinstance(context, ast.ClassDef):
                context = copy.copy(context)
                context.body = [*_contexts_at(line, context.body)] or [ast.copy_location(ast.Pass(), context)]
            yield context


def _code_of(function: Function, statements: list[ast.stmt], like: CodeType) -> CodeType | None:
    """Several lambdas may share a line, so for once this one gets a line of its own."""
    function, statements = copy.deepcopy((function, statements))
    function.lineno = function.end_lineno = mark = 1 << 24
    function.end_col_offset = function.col_offset
    return next((code for code in _compile(statements, like) if code.co_firstlineno == mark), None)


def _without_lines(code: CodeType) -> CodeType:
    constants = tuple(_without_lines(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_consts=constants, co_firstlineno=1, co_linetable=b"")


def _compiles_to(code: CodeType, function: Function, statements: list[ast.stmt]) -> bool:
    place = code.co_name, code.co_firstlineno
    namesakes = [each for each in _compile(statements, code) if (each.co_name, each.co_firstlineno) == place]
    if len(namesakes) == 1:
        return namesakes[0] == code
    own = _code_of(function, statements, code) if code in namesakes else None
    return own is not None and _without_lines(own) == _without_lines(code)


@dataclass(frozen=True)
class Source:
    code: CodeType
    function: Function
    # The top-level statement around it, which decides what its names refer to.
    context: ast.stmt

    def copy(self) -> "Source":
        return Source(self.code, *copy.deepcopy((self.function, self.context)))

    def compile(self) -> CodeType:
        """The code of the tree as it is now."""
        place = self.code.co_name, self.code.co_firstlineno
        codes = _compile([ast.fix_missing_locations(self.context)], self.code)
        return next(each for each in codes if (each.co_name, each.co_firstlineno) == place)


def signature_of(function: FunctionType) -> inspect.Signature:
    """As its code has it. Annotations are left out, since Python 3.14 would evaluate them, and that may fail."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)


def file_of(function: FunctionType) -> str:
    """cloudpickle erases a code's file name, and keeps its module's."""
    name = function.__code__.co_filename
    return str(function.__globals__.get("__file__", name)) if name == "<dynamic-code>" else name


def _find(code: CodeType, statements: list[ast.stmt]) -> Source | None:
    for context in _contexts_at(code.co_firstlineno, statements):
        functions = [node for node in ast.walk(context) if _defines(node, code)]
        # Imports beside a function change its bytecode. A notebook compiles each statement alone.
        beside = [top for top in statements if top is not context and not isinstance(top, _DEFINITIONS)]
        for unit, function in itertools.product(([*beside, context], [context]), functions):
            if _compiles_to(code, function, unit):
                return Source(code, function, context)
    return None


# Code objects from two files can be equal.
@functools.lru_cache(1024)
def source_of(code: CodeType, filename: str) -> Source | None:
    linecache.checkcache(filename)
    with suppress(SyntaxError, ValueError, RecursionError, SystemError):
        return _find(code, _parse("".join(linecache.getlines(filename))))
    return None
