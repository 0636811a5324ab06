"""The decorator."""

import functools
from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any, ParamSpec

from torch import Tensor
from torch.compiler import is_dynamo_compiling

from torch_act._formulas.runner import Runner
from torch_act._formulas.spellings import WRAPPER_NAME

Arguments = ParamSpec("Arguments")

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
                return _torch_act_result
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


def elementwise(function: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    """Makes a formula of tensors and numbers run in one pass over memory, with no compiler.

    It may use arithmetic, comparisons, `where`, `clamp`, `minimum`, `maximum`, `reciprocal` and the elementwise
    functions of `torch_act.functional`, in torch's spelling or ours. With grad, on other devices and dtypes, and under
    compilers, it runs as written. So does a function that cannot be read, after one warning that says why.
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"elementwise takes a Python function or lambda, but got {type(function).__name__}")
    if function.__code__.co_name == WRAPPER_NAME:
        return function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    # A copy, since Dynamo recompiles one code object only so many times.
    code = _wrapper_code(tuple(cells)).replace()
    run = Runner(function, _name_of(function), warns=True).run
    ours = {"function": function, "run": run, "is_compiling": is_dynamo_compiling}
    cells |= {f"_torch_act_{name}": CellType(value) for name, value in ours.items()}
    wrapper = FunctionType(code, function.__globals__, closure=tuple(cells[name] for name in code.co_freevars))
    functools.update_wrapper(wrapper, function)
    vars(wrapper)["__prepare_scriptable__"] = lambda: function
    return wrapper
