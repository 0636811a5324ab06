"""Every tool knows every function of the catalog."""

import pytest
import torch
import torch.nn.functional as F
from reference import CASES, Case
from support import every_case, our_operators_run_by, stock, values
from torch import nn

import torch_act
from torch_act._core.catalog import ALONG_ROWS, FUNCTIONS, SOFTMAXES
from torch_act._core.records import RECORDS


def test_each_operator_has_a_record():
    names = {
        schema.name.removeprefix("act::").removesuffix("_")
        for schema in torch._C._jit_get_all_schemas()
        if schema.name.startswith("act::")
    }
    public = {name for name in names - {"chain", "accumulate"} if not name.startswith("_")}
    assert public == {name for name in RECORDS if not name.startswith("_")}
    assert {case.name for case in CASES} == FUNCTIONS.keys()


@pytest.mark.parametrize("name", [name for name in RECORDS if not name.startswith("_")])
def test_it_has_a_function_a_layer_and_a_kernel(name):
    record = RECORDS[name]
    assert name in torch_act.functional.__all__
    assert record.layer is None or record.layer in torch_act.nn.__all__
    assert record.namesake == hasattr(nn, record.layer or "")
    assert torch_act.kernel_name(name, torch.float32).startswith(f"{name}_float32_")
    if hasattr(torch_act.quantized, record.layer or ""):
        layers = [getattr(home, record.layer) for home in (nn, torch_act.nn) if hasattr(home, record.layer)]
        assert {torch_act.quantized.module_mapping()[layer] for layer in layers} == {
            getattr(torch_act.quantized, record.layer)
        }
    else:
        assert name not in FUNCTIONS or record.layer is None


def written(tmp_path, source):
    (path := tmp_path / "written.py").write_text(f"import torch, torch_act\n{source}\n")
    exec(compile(path.read_text(), path, "exec"), names := {})
    return names


@every_case
@torch.no_grad()
def test_the_decorator_and_optimize_read_it(case, tmp_path):
    call = f"torch_act.functional.{case.name}(x, {', '.join(map(repr, case.parameters))})"
    names = written(
        tmp_path, f"def f(x): return {call} * 2\nclass Layer(torch.nn.Module):\n def forward(self, x): return {call}"
    )
    x = values(99).abs()
    assert torch.equal(torch_act.elementwise(names["f"])(x), case(x) * 2)
    assert our_operators_run_by(lambda: torch_act.elementwise(names["f"])(x)) == ["act::_formula"]
    name = "silu" if case == Case("swish") else case.name
    assert f"replaced by {name}" in torch_act.summary(torch_act.optimize(names["Layer"]()))


@pytest.mark.parametrize("case", [case for case in CASES if RECORDS[case.name].namesake], ids=str)
@pytest.mark.usefixtures("disabled_afterwards")
@torch.no_grad()
def test_enable_takes_each_activation_that_has_an_operator_in_torch(case):
    torch_act.enable()
    torch_act.stats(reset=True)
    stock(case)(values(999))
    # torch spells these in other operators.
    inner = {"tanhshrink": {"tanh": 1}, "softsign": {}, "rrelu": {"leaky_relu": 1}, "celu": {"elu": 1}}
    assert torch_act.stats().taken == inner.get(case.name, {case.name: 1})


@pytest.mark.parametrize("name", ALONG_ROWS)
@torch.no_grad()
def test_optimize_replaces_each_layer_along_rows(name):
    layer = getattr(nn, RECORDS[name].layer)(*[-1] if name in SOFTMAXES else [3, 9] if name == "group_norm" else [9])
    assert our_operators_run_by(lambda: torch_act.optimize(layer)(values(4, 9))) == [f"act::{name}"]


@pytest.mark.parametrize("name", SOFTMAXES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_softmax_takes_out(name, dtype):
    x, out = values(4, 9, dtype=dtype), torch.empty(9, 4, dtype=dtype).t()
    assert getattr(torch_act.functional, name)(x, 1, out=out) is out
    torch.testing.assert_close(out, getattr(F, name)(x.double(), 1).to(dtype))
    with pytest.raises(ValueError, match="no kernel serves"):
        torch_act.kernel_name(name, torch.float64)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_the_largest_arguments_of_a_wave(name, isa):
    x = torch.cat([2.0 ** torch.linspace(17, 127.9, 5000), torch.pi / 2 * torch.arange(2**18, 2**19, 97)])
    assert Case(name).error(x, Case(name)(x)).max() <= 4
