"""The decorator."""

import functools
from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any, TypeVar, overload

from torch.compiler import is_dynamo_compiling

from torch_act._formulas.runner import Runner
from torch_act._formulas.spellings import WRAPPER_NAME

Function = TypeVar("Function", bound=Callable[..., Any])

# TorchScript compiles the source of the function, but looks its names up in the wrapper. So the wrapper has the
# function's globals and cells, and reaches all of ours through cells with other names.
_WRAPPER = """
def outer(_torch_act_function, _torch_act_run, _torch_act_is_compiling, {cells}):
    def {name}(*_torch_act_arguments, **_torch_act_keywords):
        if False:
            [{cells}]
        if not _torch_act_is_compiling():
            _torch_act_result = _torch_act_run(*_torch_act_arguments, **_torch_act_keywords)
            if _torch_act_result is not None:
                return _torch_act_result[0]
        return _torch_act_function(*_torch_act_arguments, **_torch_act_keywords)
    return {name}
"""


@functools.lru_cache(64)
def _wrapper_code(cells: tuple[str, ...]) -> CodeType:
    source, names = _WRAPPER.format(name=WRAPPER_NAME, cells=", ".join(cells)), dict[str, Any]()
    exec(compile(source, "<torch_act.elementwise>", "exec"), names)
    return names["outer"](*[None] * (3 + len(cells))).__code__


def _name_of(function: FunctionType) -> str:
    *owners, name = function.__qualname__.split(".")
    return owners[-1] if name in ("forward", "__call__") and owners and owners[-1] != "<locals>" else name


@overload
def elementwise(function: Function, *, strict: bool = False) -> Function: ...
@overload
def elementwise(*, strict: bool = False) -> Callable[[Function], Function]: ...
def elementwise(function: Any = None, *, strict: bool = False) -> Any:
    """Makes the elementwise steps of a function run in as few passes over memory as can be, with no compiler.

    Any other step runs as written, between those passes. On other devices, under compilers, and with grad unless a
    training switch is on, the whole function does. So does one that cannot be read, after one warning that says why.
    With `strict`, a call raises NotImplementedError wherever a part would run as PyTorch's operator.
    """
    if not isinstance(strict, bool):
        raise TypeError(f"strict must be True or False, but is {strict!r}")
    if function is None:
        return functools.partial(elementwise, strict=strict)
    if not isinstance(function, FunctionType):
        raise TypeError(f"elementwise takes a Python function or lambda, but got {type(function).__name__}")
    if function.__code__.co_name == WRAPPER_NAME:
        function = function.__wrapped__  # type: ignore[attr-defined]
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    # A copy, since Dynamo recompiles one code object only so many times.
    code = _wrapper_code(tuple(cells)).replace()
    run = Runner(function, _name_of(function), warns=True, is_strict=strict).run
    ours = {"function": function, "run": run, "is_compiling": is_dynamo_compiling}
    cells |= {f"_torch_act_{name}": CellType(value) for name, value in ours.items()}
    wrapper = FunctionType(code, function.__globals__, closure=tuple(cells[name] for name in code.co_freevars))
    functools.update_wrapper(wrapper, function)
    vars(wrapper)["__prepare_scriptable__"] = lambda: function
    return wrapper
