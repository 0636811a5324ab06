"""The two C++ files that follow from the catalog: each function in stock operators, and what `enable` takes."""

import re
from collections.abc import Iterable

from torch_act._core.catalog import FUNCTIONS
from torch_act._core.record import Aten, Record
from torch_act._core.records import RECORDS

_FILE = """\
// Written by `make generate`, from torch_act/_core/records.py.
// clang-format off
#include "{header}"

{includes}
namespace act {{

{preamble}std::span<const {entry}> {name}() {{
  static constexpr {entry} kAll[] = {{
{rows}  }};
  return kAll;
}}

}}  // namespace act
"""


def _file(headers: Iterable[str], rows: Iterable[str], **names: str) -> str:
    includes = "".join(f"#include <ATen/{header}.h>\n" for header in sorted(set(headers)))
    return _FILE.format(includes=includes, rows="".join(f"      {row},\n" for row in rows), **names)


def _stock_row(record: Record) -> str:
    def as_lambda(tensors: str, body: str) -> str:
        return f"[]({tensors}, P{' p' if re.search(r'[(, ]p[^a-z]', body) else ''}) {{ return {body}; }}"

    parameters = "".join(f", p[{index}]" for index in range(len(FUNCTIONS[record.name])))
    call = as_lambda("X x", record.in_cpp or f"at::{record.name}(x{parameters})")
    backward = f",\n       {as_lambda('X grad, X y', record.backward_in_cpp)}" if record.backward_in_cpp else ""
    return f'{{"{record.name}", {call}, Strides::{record.strides}{backward}}}'


def stock_functions() -> str:
    rows = [_stock_row(RECORDS[name]) for name in FUNCTIONS]
    headers = ["TensorOperators", *(f"ops/{name}" for name in re.findall(r"at::(\w+)", "".join(rows)))]
    preamble = "using X = const at::Tensor&;\nusing P = const Scalars&;\n\n"
    return _file(
        headers, rows, header="ops/stock/functions.h", preamble=preamble, entry="Stock", name="stock_functions"
    )


def _rule_row(name: str, aten: Aten) -> str:
    overloads = ", ".join(f"at::_ops::{overload}" for overload in aten.overloads.split())
    translate = aten.translate if aten.translate == "nullptr" else f"translate::{aten.translate}"
    return f'take<{overloads}>({{Rule::{aten.kind}, "{name}", {translate}, Rule::{aten.scope}, {aten.least_values}}})'


def takeover_rules() -> str:
    pairs = [(name, aten) for name, record in RECORDS.items() for aten in record.aten]
    operators = (re.sub(r"(_int)?_out$|_$", "", each) for _, aten in pairs for each in aten.overloads.split())
    headers, rows = [f"ops/{name}_ops" for name in operators], [_rule_row(*pair) for pair in pairs]
    return _file(headers, rows, header="ops/takeover/hooks.h", preamble="", entry="Taken", name="all_taken")
