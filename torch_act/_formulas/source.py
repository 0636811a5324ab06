"""A function's syntax tree, trusted only if it compiles to the bytecode that runs."""

import __future__

import ast
import copy
import functools
import linecache
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType, FunctionType

Function = ast.FunctionDef | ast.Lambda
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


_COMPILING = threading.RLock()
os.register_at_fork(before=_COMPILING.acquire, after_in_parent=_COMPILING.release, after_in_child=_COMPILING.release)


@contextmanager
def _quietly() -> Iterator[None]:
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
    with _quietly():
        return list(_nested_in(compile(ast.Module(statements, []), like.co_filename, "exec", flags, dont_inherit=True)))


@functools.lru_cache(16)
def _parse(text: str) -> list[ast.stmt]:
    with _quietly():
        return ast.parse(text).body


def _defines(node: ast.AST, code: CodeType) -> bool:
    if not isinstance(node, Function):
        return False
    first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return (getattr(node, "name", "<lambda>"), first_line) == (code.co_name, code.co_firstlineno)


def _context_at(line: int, statements: list[ast.stmt]) -> ast.stmt:
    """The statement around the line. A class loses its other members, which may be many or too deep to compile."""
    context = next(each for each in statements if (each.end_lineno or 0) >= line)
    if isinstance(context, ast.ClassDef) and line > context.lineno:
        context = copy.copy(context)
        context.body = [_context_at(line, context.body)]
    return context


def _code_of(function: Function, statements: list[ast.stmt], like: CodeType) -> CodeType | None:
    """Several lambdas may share a line, so for once this one gets a line of its own."""
    function, statements = copy.deepcopy((function, statements))
    function.lineno = function.end_lineno = mark = 1 << 24
    function.end_col_offset = function.col_offset
    return next((code for code in _compile(statements, like) if code.co_firstlineno == mark), None)


def _do_the_same(a: CodeType | None, b: CodeType) -> bool:
    parts = "co_code", "co_consts", "co_names", "co_varnames", "co_freevars"
    return all(repr(getattr(a, part, None)) == repr(getattr(b, part)) for part in parts)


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
        (code,) = (each for each in codes if (each.co_name, each.co_firstlineno) == place)
        return code


def file_of(function: FunctionType) -> str:
    """cloudpickle erases a code's file name, and keeps its module's."""
    name = function.__code__.co_filename
    return str(function.__globals__.get("__file__", name)) if name == "<dynamic-code>" else name


# Code objects from two files can be equal.
@functools.lru_cache(1024)
def source_of(code: CodeType, filename: str) -> Source | None:
    linecache.checkcache(filename)
    try:
        statements = _parse("".join(linecache.getlines(filename)))
        context = _context_at(code.co_firstlineno, statements)
        functions = [node for node in ast.walk(context) if isinstance(node, Function) and _defines(node, code)]
        # Imports beside a function change its bytecode. A notebook compiles each statement alone.
        beside = [top for top in statements if top is not context and not isinstance(top, _DEFINITIONS)]
        live = next(unit for unit in ([*beside, context], [context]) if code in _compile(unit, code))
        if len(functions) > 1:
            functions = [each for each in functions if _do_the_same(_code_of(each, live, code), code)]
        return Source(code, functions[0], context)
    except (StopIteration, IndexError, SyntaxError, ValueError, RecursionError, SystemError):
        return None
