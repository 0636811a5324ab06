"""What `make generate` and `make sweep` write is fresh, and the comments on errors agree with the sweep."""

import ast
import re
import shutil
from pathlib import Path

import generate
import pytest
import worst_inputs
from support import output_of_python

import torch_act
from torch_act._core.catalog import FUNCTIONS

ROOT = Path(__file__).parents[2]
HEADERS = "".join(path.read_text() for path in sorted(ROOT.glob("csrc/kernels/activations/*.h")))


def meaning(path, text):
    return [ast.unparse(node) for node in ast.parse(text).body] if ".py" in path.suffix else text.splitlines()


def test_output_is_fresh():
    for path, text in generate.outputs().items():
        assert meaning(path, path.read_text()) == meaning(path, text), f"{path} is stale: run `make generate`"


def test_stub_names_the_whole_extension():
    names = [name for name in dir(torch_act._C) if not name.startswith("__")]
    assert sorted(["HOOKS", *generate.defined_in((ROOT / "torch_act/_C.pyi").read_text())]) == names


def test_runs_while_the_package_lacks_its_functions(tmp_path):
    shutil.copytree(Path(torch_act.__file__).parent, tmp_path / "torch_act")
    (tmp_path / "torch_act/functional.py").write_text("raise ImportError")
    code = "import sys; sys.path[:0] = sys.argv[1:]; import generate; generate.outputs(); print(generate._C.__file__)"
    assert output_of_python(code, tmp_path, ROOT / "tools").startswith(str(tmp_path))


def comments_on(function, headers):
    """Each describes the function whose traits come next."""
    found = re.findall(r'// (Worst.*)(?=(?s:.*?)kTraits\{\s*\.name = "(\w+)")', headers)
    return [comment for comment, name in found if name == function]


def comment_for(case, by_isa, names_a_parameter):
    name, values = worst_inputs.parse_case(case)
    condition = f" for {FUNCTIONS[name][0].name} = {values[0]:g}" if names_a_parameter else ""
    swept = [by_isa[isa] for isa in ("avx2", "avx512") if isa in by_isa] or by_isa.values()
    figures = dict.fromkeys(f"{worst.error:.2f} ULP at {worst.input:g}" for worst in swept)
    return f"Worst{condition}: {'; '.join(figures)}."


def comments_due(function):
    """One for each choice of a string parameter. Otherwise one, for the first case that was swept."""
    cases = {
        case: by_isa
        for case, by_isa in worst_inputs.by_case().items()
        if worst_inputs.parse_case(case)[0] == function
        and not all(worst.is_correctly_rounded for worst in by_isa.values())
    }
    parameters = FUNCTIONS[function]
    if parameters and parameters[0].choices:
        return [comment_for(case, by_isa, False) for case, by_isa in cases.items()]
    return [comment_for(case, by_isa, bool(parameters)) for case, by_isa in cases.items()][:1]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_worst_comments(function):
    assert comments_on(function, HEADERS) == comments_due(function)


def test_a_wrong_figure_in_a_comment_is_seen():
    assert comments_on("silu", re.sub(r"\d ULP", "99 ULP", HEADERS)) != comments_due("silu")


def test_sweep_replaces_its_lines_and_appends_new_ones():
    before = "# note\nexp avx512 1.0 2\nexp avx2 1.0 2\nlog avx2 1.1 3\n"
    after = "# note\nexp avx512 1.0 2\nexp avx2 0.9 4\nlog avx2 1.1 3\nerf avx2 2.0 5\n"
    assert worst_inputs.merged(before, ["erf avx2 2.0 5", "exp avx2 0.9 4"]) == after
