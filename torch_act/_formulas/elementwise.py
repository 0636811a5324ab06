"""The decorator."""

import functools
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import ParamSpec

from torch import Tensor
from torch.compiler import is_dynamo_compiling

from torch_act._formulas.nodes import Unreadable
from torch_act._formulas.reader import TRANSPARENT
from torch_act._formulas.runner import Runner

Arguments = ParamSpec("Arguments")


def elementwise(function: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    """Makes a formula of tensors and numbers run in one pass over memory, with no compiler.

    It may use arithmetic, comparisons, `where`, `clamp`, `minimum`, `maximum`, `reciprocal` and the elementwise
    functions of `torch_act.functional`, in torch's spelling or ours. With grad, on other devices and dtypes, and under
    compilers, it runs as written. So does a function that cannot be read, after one warning that says why.
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"elementwise takes a Python function or lambda, but got {type(function).__name__}")
    code, has_warned = function.__code__, False

    def warn_once(error: Unreadable) -> None:
        nonlocal has_warned
        if not has_warned:
            has_warned = True
            filename, line = error.place or (code.co_filename, code.co_firstlineno)
            message = f"torch_act.elementwise: {code.co_name} runs as written, since at line {line} {error}"
            warnings.warn_explicit(message, UserWarning, filename, line)

    run = Runner(function, complain=warn_once).run

    @functools.wraps(function)
    def in_one_pass(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Tensor:
        result = None if is_dynamo_compiling() else run(*arguments, **keywords)
        return function(*arguments, **keywords) if result is None else result

    vars(in_one_pass)["__prepare_scriptable__"] = lambda: function
    TRANSPARENT.add(in_one_pass)
    return in_one_pass
