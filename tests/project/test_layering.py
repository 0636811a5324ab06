"""Includes and imports point one way: a part may use itself and those before it in its list."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CPP = [
    *(f"kernels/{name}" for name in ("api", "simd", "math", "activations", "units", "runtime", "programs")),
    *(
        f"ops/{name}"
        for name in (
            "ledger",
            "memory",
            "tensors",
            "dispatch",
            "stock",
            "programs",
            "operators",
            "products",
            "takeover",
        )
    ),
    "python",
]
PYTHON = [
    "_C",
    "_core",
    "_interop",
    "functional",
    "nn",
    "_layer_catalog",
    "post_ops",
    "quantized",
    "_formulas",
    "_models",
    "_profiling",
    "__init__",
    "__main__",
]


def name_of(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize("path", sorted([*ROOT.glob("csrc/**/*.h"), *ROOT.glob("csrc/**/*.cpp")]), ids=name_of)
def test_includes(path):
    text, layer = path.read_text(), str(path.parent.relative_to(ROOT / "csrc"))
    assert set(re.findall(r'#include "(.*)/', text)) <= set(CPP[: CPP.index(layer) + 1])
    assert not (layer.startswith("kernels") and re.search("#include <(ATen|c10|torch)/", text))


@pytest.mark.parametrize("path", sorted(ROOT.glob("torch_act/**/*.py")), ids=name_of)
def test_imports(path):
    imports = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
    names = (f"{node.module}.{alias.name}".split(".") for node in imports for alias in node.names)
    layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
    assert {name[1] for name in names if name[0] == "torch_act"} <= set(PYTHON[: PYTHON.index(layer) + 1])


def test_no_modules_import_each_other():
    def imported_by(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
                yield node.module

    paths = (path for path in ROOT.glob("torch_act/**/*.py") if path.stem != "__init__")
    graph = {name_of(path).removesuffix(".py").replace("/", "."): set(imported_by(path)) for path in paths}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > len(graph)
