"""The Python source of one function in each of its forms. `generate.py` places and formats it."""

import builtins
import re

from torch_act._core.catalog import FUNCTIONS, Parameter
from torch_act._core.record import Record

_X = re.compile(r"\bx\b")


def _declaration(parameter: Parameter) -> str:
    typed = f"{parameter.name}: {'str' if parameter.choices else 'float'}"
    return typed if parameter.default is None else f"{typed} = {parameter.default!r}"


def _as_float(parameter: Parameter, value: str) -> str:
    """Users give layers ints too, which TorchScript would not pass for floats."""
    return value if parameter.choices else f"float({value})"


def _declarations(record: Record) -> str:
    """Each follows a comma, so that a list of none leaves no trace."""
    return "".join(f", {_declaration(parameter)}" for parameter in FUNCTIONS[record.name])


def _arguments(record: Record, prefix: str = "") -> str:
    return "".join(f", {prefix}{parameter.name}" for parameter in FUNCTIONS[record.name])


def _operator_arguments(record: Record) -> str:
    return "".join(f", {each.name if each.choices else f'scalar({each.name})'}" for each in FUNCTIONS[record.name])


def _passes_on_inplace(record: Record) -> bool:
    return "inplace" in record.stock


def _stock_route(record: Record) -> str:
    if _passes_on_inplace(record):
        return _X.sub("input", f"return {record.stock}")
    if record.stock_in_place is not None:
        return _X.sub("input", f"return {record.stock_in_place} if inplace else {record.stock}")
    if len(_X.findall(record.stock)) == 1:
        return _X.sub("source(input, inplace)", f"return deliver(input, {record.stock}, inplace)")
    return f"x = source(input, inplace)\n    return deliver(input, {record.stock}, inplace)"


def _if_numbers(record: Record) -> str:
    return "".join(f" and is_number({each.name})" for each in FUNCTIONS[record.name] if record.takes_tensors)


def _out_route(record: Record) -> str:
    keywords = "".join(f", {each.name}={each.name}" for each in FUNCTIONS[record.name])
    # torch's stubs leave `out` off these.
    untyped = "  # type: ignore[call-arg]" if record.name in ("softshrink", "logsigmoid", "softplus", "gelu") else ""
    return f"""
    if out is not None:
        refuse_inplace(inplace)
        if not is_scripting() and direct_into(input, out){_if_numbers(record)}:
            return _C.{record.name}(input{_arguments(record)}, False, out)
        return {record.stock_out}(input{keywords}, out=out){untyped}"""


def function(record: Record) -> str:
    name, arguments, scalars = record.name, _arguments(record), _operator_arguments(record)
    out, out_route = (", out: Tensor | None = None", _out_route(record)) if record.stock_out else ("", "")
    return f'''
def {name}(input: Tensor{_declarations(record)}, inplace: bool = False{out}) -> Tensor:
    """{record.doc}"""{out_route}
    if not is_scripting() and direct(input){_if_numbers(record)}:
        return _C.{name}(input{arguments}, inplace)
    if served("{name}", input){_if_numbers(record)}:
        return _act.{name}_(input{scalars}) if inplace else _act.{name}(input{scalars})
    {_stock_route(record)}
'''


def function_in_place(record: Record) -> str:
    name = record.name
    if hasattr(builtins, name):
        callee, alias = f"_{name}", f"# TorchScript takes this name for the builtin.\n_{name} = {name}"
    elif any(parameter.name == name for parameter in FUNCTIONS[name]):
        callee, alias = f"_{name}", f"# A parameter hides this name.\n_{name} = {name}"
    else:
        callee, alias = name, ""
    return f'''
{alias}
def {name}_(input: Tensor{_declarations(record)}) -> Tensor:
    """`{name}` in place."""
    return {callee}(input{_arguments(record)}, True)
'''


def _layer_bases(record: Record) -> str:
    if not record.namesake:
        return "_Inplace"
    return f"torch.nn.{record.layer}" if _passes_on_inplace(record) else f"_Inplace, torch.nn.{record.layer}"


def _layer_constructor(record: Record) -> str:
    """Nothing, where the inherited one will do."""
    names = [parameter.name for parameter in FUNCTIONS[record.name]]
    if not names or (record.namesake and _passes_on_inplace(record)):
        return ""
    if record.namesake:
        return f"""
    def __init__(self{_declarations(record)}, inplace: bool = False) -> None:
        torch.nn.{record.layer}.__init__(self{_arguments(record)})
        self.inplace = inplace
"""
    assignments = "; ".join(f"self.{name} = {name}" for name in names)
    fields = ", ".join(f"{name}={{self.{name}}}" for name in names)
    return f"""
    def __init__(self{_declarations(record)}, inplace: bool = False) -> None:
        super().__init__(inplace)
        {assignments}

    def extra_repr(self) -> str:
        return self._describe(f"{fields}")
"""


def _layer_body(record: Record) -> str:
    """Outside TorchScript an int stays one, since PyTorch converts the two differently for an integer tensor."""
    as_given = _arguments(record, "self.")
    as_floats = "".join(f", {_as_float(each, f'self.{each.name}')}" for each in FUNCTIONS[record.name])
    call = f"return functional.{record.name}(input{{}}, self.inplace)"
    if as_given == as_floats:
        return call.format(as_given)
    return f"""if is_scripting():
            {call.format(as_floats)}
        {call.format(as_given)}"""


def layer(record: Record) -> str:
    return f'''
class {record.layer}({_layer_bases(record)}):
    """{record.doc}"""
{_layer_constructor(record)}
    def forward(self, input: Tensor) -> Tensor:
        {_layer_body(record)}
'''


def quantized_function(record: Record) -> str:
    name, arguments = record.name, f"input{_arguments(record)}, *coding"
    scalars = f"input{_operator_arguments(record)}, *coding"
    return f'''
def {name}(
    input: Tensor{_declarations(record)},
    input_scale: float | None = None,
    input_zero_point: int | None = None,
    output_scale: float | None = None,
    output_zero_point: int | None = None,
    output_min: int | None = None,
    output_max: int | None = None,
    output_dtype: torch.dtype | None = None,
    inplace: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """{record.doc}"""
    dtype = output_dtype_for(output_dtype, inplace, out)
    coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
    if not is_scripting() and unwatched(input):
        return _C.{name}_quantized({arguments}, inplace, out)
    coding = scalar_scales(coding)
    if out is not None and not is_compiling():
        return _act.{name}({arguments}, out=out)
    return _act.{name}_({scalars}) if inplace else copy_into(out, _act.{name}({scalars}))
'''


def _quantized_constructor(record: Record) -> str:
    parameters = FUNCTIONS[record.name]
    if not parameters:
        return ""
    assignments = "; ".join(f"self.{each.name} = {_as_float(each, each.name)}" for each in parameters)
    return f"""
    _parameter_names = {tuple(parameter.name for parameter in parameters)}

    def __init__(self, scale: float, zero_point: int{_declarations(record)}, inplace: bool = False) -> None:
        super().__init__(scale, zero_point, inplace)
        {assignments}
"""


def quantized_layer(record: Record) -> str:
    arguments = f"input{_arguments(record, 'self.')}, input_scale, input_zero_point, self.scale, self.zero_point"
    return f'''
class {record.layer}(RescalingLayer):
    """{record.doc}"""
{_quantized_constructor(record)}
    def forward(self, input: Tensor, input_scale: float | None = None, input_zero_point: int | None = None) -> Tensor:
        return functions.{record.name}({arguments}, inplace=self.inplace)
'''
