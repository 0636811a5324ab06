"""The Python source of a function of a row, in each of its forms."""

import inspect
import re

import torch

from torch_act._core.catalog import ALONG_ROWS, SOFTMAXES
from torch_act._core.record import Record

# Schemas' names for types, where Python's differ.
_PYTHON_TYPES = {"number": "float", "SymInt": "int", "ScalarType": "dtype", "List": "list"}


def python_type(argument: torch.Argument) -> str:
    spelled = re.sub(r"^Optional\[(.*)\]$", r"\1 | None", str(argument.real_type))
    return re.sub(r"\w+", lambda word: _PYTHON_TYPES.get(word[0], word[0]), spelled)


def _on_input(source: str | None) -> str:
    return re.sub(r"\bx\b", "input", str(source))


def _along_a_dim(record: Record) -> str:
    name = record.name
    along = f'softmax_dim("{name}", input, dim, _stacklevel)'
    return f"""
def {name}(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    {record.doc!r}
    if out is not None:
        refuse_inplace(inplace)
        along = {along}
        if not is_scripting() and dtype is None and direct_into(input, out) and direct_if_narrow(input, None):
            return _C.{name}(input, along, None, False, out)
        return {_on_input(record.stock_out)}
    if not is_scripting() and direct_if_narrow(input, None):
        return _C.{name}(input, {along}, dtype, inplace)
    if served_if_narrow("{name}", input):
        along = {along}
        return _act.{name}_(input, along, dtype) if inplace else _act.{name}(input, along, dtype)
    return deliver(input, {_on_input(record.stock)}, inplace)
"""


def _declarations(record: Record) -> str:
    def declaration(argument: torch.Argument) -> str:
        default = f" = {argument.default_value!r}" if argument.has_default_value() else ""
        return f"{argument.name}: {python_type(argument)}{default}"

    return ", ".join(map(declaration, ALONG_ROWS[record.name]))


def _arguments(record: Record) -> str:
    return ", ".join(argument.name for argument in ALONG_ROWS[record.name])


def _with_its_own_arguments(record: Record) -> str:
    name, arguments = record.name, _arguments(record)
    tensors = [each.name for each in ALONG_ROWS[name] if python_type(each).startswith("Tensor")]
    are_served = "".join(f' and ({each} is None or served_if_narrow("{name}", {each}))' for each in tensors)
    return f"""
def {name}(input: Tensor, {_declarations(record)}, inplace: bool = False) -> Tensor:
    {record.doc!r}
    if not is_scripting() and {" and ".join(f"direct_if_narrow(input, {each})" for each in tensors or [None])}:
        return _C.{name}(input, {arguments}, inplace)
    if served_if_narrow("{name}", input){are_served}:
        if inplace:
            return _act.{name}_(input, {arguments})
        return _act.{name}(input, {arguments})
    return deliver(input, {_on_input(record.stock)}, inplace)
"""


def function(record: Record) -> str:
    source = _along_a_dim(record) if record.name in SOFTMAXES else _with_its_own_arguments(record)
    return source.replace(repr(record.doc), f'"""{record.doc}"""')


def function_in_place(record: Record) -> str:
    is_softmax = record.name in SOFTMAXES
    declarations, arguments = ("dim: int", "dim") if is_softmax else (_declarations(record), _arguments(record))
    return f"""
def {record.name}_(input: Tensor, {declarations}) -> Tensor:
    \"""`{record.name}` in place.\"""
    return {record.name}(input, {arguments}, inplace=True)
"""


def _norm_layer(record: Record) -> str:
    declarations = (
        f"{record.layer_parameters}, device: torch.device | str | None = None, dtype: torch.dtype | None = None"
    )
    names = ", ".join(re.findall(r"(\w+):", declarations))
    (_, x) = inspect.signature(getattr(torch.nn, str(record.layer)).forward).parameters
    arguments = re.sub(r"\w+", r"self.\g<0>", _arguments(record)).replace(
        "self.normalized_shape", "list(self.normalized_shape)"
    )
    return f"""
class {record.layer}(_Inplace, torch.nn.{record.layer}):
    \"""{record.doc}\"""

    def __init__(self, {declarations}, inplace: bool = False) -> None:
        torch.nn.{record.layer}.__init__(self, {names})
        self.inplace = inplace

    def forward(self, {x}: Tensor) -> Tensor:
        return functional.{record.name}({x}, {arguments}, self.inplace)
"""


def layer(record: Record) -> str:
    if record.name not in SOFTMAXES:
        return _norm_layer(record)
    bases = f"_Inplace, torch.nn.{record.layer}" if record.namesake else "_Inplace"
    set_up = f"torch.nn.{record.layer}.__init__(self, dim)" if record.namesake else "super().__init__(); self.dim = dim"
    return f"""
class {record.layer}({bases}):
    \"""{record.doc}\"""

    def __init__(self, dim: int | None = None, inplace: bool = False) -> None:
        {set_up}
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return functional.{record.name}(input, self.dim, _stacklevel=5, inplace=self.inplace)
"""
