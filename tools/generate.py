"""Writes the regular Python forms of every function, two C++ files, the extension's stub and two tables in docs/.

In Python files it owns only the regions between its markers. A function or class that is defined outside
them is left alone, takes the place of the generated one of that name, and joins `__all__` if it is public.
"""

import ast
import importlib.util
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

# The package's `__init__` needs what is written here. So register the package without running that.
if spec := importlib.util.find_spec("torch_act"):
    sys.modules.setdefault("torch_act", importlib.util.module_from_spec(spec))

from torch_act._core import compatibility  # noqa: F401 (it loads the extension)

# isort: split
import cpp_tables
import row_templates
import templates
import torch
import worst_inputs
from page_tables import rows_of, with_rows

from torch_act import _C
from torch_act._core.catalog import FUNCTIONS, SOFTMAXES
from torch_act._core.record import Record
from torch_act._core.records import FAMILIES, ROWS

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "torch_act"

_REGION = re.compile(
    r"^(?P<begin># Begin (?P<name>[\w ]+), written by `make generate`\.\n)(?P<body>.*?)^(?P<end># End (?P=name)\.\n)",
    re.M | re.S,
)


def fill(text: str, regions: dict[str, str]) -> str:
    """`text` with new contents for the regions that are named."""
    if missing := regions.keys() - {found["name"] for found in _REGION.finditer(text)}:
        raise SystemExit(f"The markers of {sorted(missing)} are missing from the file that begins {text[:60]!r}.")
    return _REGION.sub(lambda found: found["begin"] + regions.get(found["name"], found["body"]) + found["end"], text)


def defined_in(source: str) -> list[str]:
    return [node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef | ast.ClassDef)]


def public_in(source: str) -> list[str]:
    return [name for name in defined_in(source) if not name.startswith("_")]


def _in_ruffs_order(names: Iterable[str], fold_case: bool) -> list[str]:
    """Capitals, then classes, then functions, with numbers by their value."""

    def key(name: str) -> tuple[bool, bool, str]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(4), name)
        return not name.isupper(), not name[0].isupper(), padded.lower() if fold_case else padded

    return sorted(names, key=key)


def all_list(names: Iterable[str]) -> str:
    return f"__all__ = {_in_ruffs_order(names, fold_case=False)}\n"


def each_form(records: Iterable[Record], *forms: Callable[[Record], str]) -> list[str]:
    return [form(record) for record in records for form in forms]


def with_members(path: Path, members: list[str]) -> str:
    text = path.read_text()
    by_hand = set(defined_in(fill(text, {"the regular members": ""})))
    return fill(text, {"the regular members": "".join(m for m in members if by_hand.isdisjoint(defined_in(m)))})


def with_all_list(source: str) -> str:
    return fill(source, {"the public names": all_list(public_in(source))})


def quantized_package(modules: dict[str, str]) -> str:
    names = {module: public_in(source) for module, source in modules.items()}
    imports = "".join(
        f"from torch_act.quantized.{module} import {', '.join(_in_ruffs_order(names[module], fold_case=True))}\n"
        for module in sorted(names)
    )
    exports = all_list(name for module in names for name in names[module])
    return fill((PACKAGE / "quantized/__init__.py").read_text(), {"the public names": f"{imports}\n{exports}"})


def stub() -> str:
    """A signature for each call that csrc/python/direct.cpp makes of an operator."""
    calls = []
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, operator = schema.name.partition("::")
        name = f"{operator}_{schema.overload_name}" if schema.overload_name else operator
        if namespace == "act" and hasattr(_C, name):
            arguments = ", ".join(
                f"{argument.name}: {row_templates.python_type(argument)}" for argument in schema.arguments
            )
            calls.append(f"def {name}({arguments}, inplace: bool, out: Tensor | None = None, /) -> Tensor: ...\n")
    return fill((PACKAGE / "_C.pyi").read_text(), {"the direct calls": "".join(sorted(calls))})


def _spelled(value: float | str | None) -> str:
    return f"{value:g}" if isinstance(value, float) else f'"{value}"'


def with_function_table(page: str) -> str:
    rows = []
    for family, records in FAMILIES.items():
        for record in records:
            parameters = [
                p.name if p.default is None else f"{p.name}={_spelled(p.default)}" for p in FUNCTIONS[record.name]
            ]
            call = f"{record.name}({', '.join(parameters)})" if parameters else record.name
            layer = f"`{record.layer}`" if record.layer else ""
            rows.append([family if record is records[0] else "", f"`{call}`", layer, record.doc.replace("|", r"\|")])
    return with_rows(page, "| family | function |", rows)


def with_error_table(page: str) -> str:
    """Our columns follow the sweep, and the peers' stay."""
    header = "| function | `avx2` | at x | `avx512` |"
    peers, no_peers = {row[0]: row[4:] for row in rows_of(page, header)}, ["", "", ""]
    rows = []
    for case, by_isa in worst_inputs.by_case().items():
        if all(worst.is_correctly_rounded for worst in by_isa.values()):
            continue
        name, values = worst_inputs.parse_case(case)
        label = f"`{name}`" if values == tuple(p.default for p in FUNCTIONS[name]) else f"`{case}`"
        avx2, avx512 = by_isa.get("avx2"), by_isa.get("avx512")
        ours = [f"{avx2.error:.2f}", f"{avx2.input:g}"] if avx2 else ["", ""]
        rows.append([label, *ours, f"{avx512.error:.2f}" if avx512 else "", *peers.get(label, no_peers)])
    return with_rows(page, header, rows)


def outputs() -> dict[Path, str]:
    """What each file should hold, but for formatting."""
    records = [record for family in FAMILIES.values() for record in family]
    if unmatched := FUNCTIONS.keys() ^ {record.name for record in records}:
        raise SystemExit(f"{sorted(unmatched)} must be both in torch_act/_core/records.py and in the built extension.")
    with_layers = [record for record in records if record.layer]
    all_functions = each_form(records, templates.function, templates.function_in_place)
    all_functions += each_form(ROWS, row_templates.function, row_templates.function_in_place)
    layers = each_form(with_layers, templates.layer)
    layers += each_form((row for row in ROWS if row.name in SOFTMAXES or row.layer_parameters), row_templates.layer)
    functional, nn, quantized = PACKAGE / "functional.py", PACKAGE / "nn.py", PACKAGE / "quantized"
    modules = {
        "_conversion": (quantized / "_conversion.py").read_text(),
        "_functions": with_members(quantized / "_functions.py", each_form(records, templates.quantized_function)),
        "_layers": with_members(quantized / "_layers.py", each_form(with_layers, templates.quantized_layer)),
    }
    functions, accuracy = ROOT / "docs/functions.md", ROOT / "docs/accuracy.md"
    return {
        functional: with_all_list(with_members(functional, all_functions)),
        nn: with_all_list(with_members(nn, layers)),
        ROOT / "csrc/ops/stock/functions.cpp": cpp_tables.stock_functions(),
        ROOT / "csrc/ops/takeover/taken.cpp": cpp_tables.takeover_rules(),
        quantized / "_functions.py": modules["_functions"],
        quantized / "_layers.py": modules["_layers"],
        quantized / "__init__.py": quantized_package(modules),
        PACKAGE / "_C.pyi": stub(),
        functions: with_function_table(functions.read_text()),
        accuracy: with_error_table(accuracy.read_text()),
    }


def formatted(path: Path, source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(path)]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    for path, text in outputs().items():
        fresh = formatted(path, text) if path.suffix.startswith(".py") else text
        if fresh != path.read_text():
            path.write_text(fresh)
            print(f"Wrote {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
