"""Functions reach the kernel when they should, and PyTorch's operators when they should."""

import inspect

import pytest
import torch
import torch.nn.functional as F
import torchscript
from reference import CASES
from support import (
    Subclass,
    assert_same_bits,
    domain_values,
    every_case,
    every_dtype,
    function,
    our_operators_run_by,
    stock,
    values,
)
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import torch_act.functional as A
from torch_act import quantized
from torch_act._core.catalog import GATES, SOFTMAXES


@every_case
@every_dtype
def test_runs_the_kernel(case, dtype):
    x = values(50, dtype=dtype)
    expected = case(x)
    assert our_operators_run_by(lambda: function(case)(x)) == [f"act::{case.name}"]
    assert_same_bits(function(case)(x), expected)
    for call in (function(case, "_"), lambda x: function(case)(x, inplace=True)):
        y = x.clone()
        assert call(y) is y
        assert_same_bits(y, expected)


@every_case
@pytest.mark.parametrize("inplace", [False, True])
def test_training_gives_the_bits_of_stock(case, inplace):
    x = domain_values(case, 50).requires_grad_()
    assert our_operators_run_by(lambda: function(case)(x.clone(), inplace=inplace)) == []
    y = x.clone()
    actual, expected = function(case)(y, inplace=inplace), stock(case)(x)
    assert (actual is y) == inplace
    assert_same_bits(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), x) for result in (actual, expected)))
    if not inplace:
        assert_same_bits(*(torch.autograd.grad(call(case)(x).sum(), x)[0] for call in (function, stock)))


def test_parameters_run_the_kernel_without_grad():
    x, weight = torch.nn.Parameter(values(2, 3)), torch.nn.Parameter(values(3))
    assert our_operators_run_by(lambda: A.prelu(x.detach(), weight)) == []
    with torch.no_grad():
        assert our_operators_run_by(lambda: A.prelu(x, weight)) == ["act::prelu"]


UNSERVED = {
    "complex": lambda x: x.cfloat(),
    "integer": lambda x: x.long(),
    "meta": lambda x: x.to("meta"),
    "sparse": lambda x: x.to_sparse(),
    "mkldnn": lambda x: x.to_mkldnn(),
    "nested": lambda x: torch.nested.nested_tensor([x, x[:1]]),
    "jagged": lambda x: torch.nested.nested_tensor([x, x[:1]], layout=torch.jagged),
    "subclass": lambda x: x.as_subclass(Subclass),
}


@pytest.mark.filterwarnings("ignore:.*nested tensors is in prototype")
@pytest.mark.parametrize("kind", UNSERVED)
def test_unserved_input_gets_the_result_or_error_of_stock(kind):
    def outcome(call):
        try:
            return repr(call(x))
        except Exception as error:
            return type(error)

    x = UNSERVED[kind](values(2, 3))
    assert our_operators_run_by(lambda: [outcome(function(case)) for case in CASES]) == []
    for case in CASES:
        assert outcome(function(case)) == outcome(stock(case)), case


def test_float_result_does_not_overwrite_integers():
    x = torch.arange(4)
    with pytest.raises(AssertionError, match="cannot be in place"):
        A.softsign_(x)
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("base", "hook"), [(TorchFunctionMode, "__torch_function__"), (TorchDispatchMode, "__torch_dispatch__")]
)
def test_modes_see_the_operator(base, hook):
    seen = []

    def record(self, func, types, args=(), kwargs=None):
        seen.append(str(func))
        return func(*args, **kwargs or {})

    x = values(3)
    with type("Recorder", (base,), {hook: record})():
        A.silu(x)
    assert any(name.startswith("act.silu") for name in seen)


@pytest.mark.parametrize("name", [n for n in A.__all__ if inspect.isfunction(getattr(F, n, None))])
def test_signature_extends_that_of_stock(name):
    def described(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    theirs = described(getattr(F, name))
    ours = [parameter for parameter in described(getattr(A, name)) if parameter != ("out", None)]
    assert ours in (theirs, [*theirs, ("inplace", False)])


@pytest.mark.parametrize("slope", [2, True, torch.tensor(0.5)])
def test_parameters_that_stock_accepts(slope):
    x = values(9)
    assert torch.equal(A.leaky_relu(x, slope), F.leaky_relu(x, slope))


@pytest.mark.parametrize("name", A.__all__)
def test_scripts(name):
    rest = {"threshold": (0.5, 1.0), "pow": (1.5,), "prelu": (torch.ones(1) / 3,)}.get(name.rstrip("_"), ())
    rest = (0,) if name.rstrip("_") in SOFTMAXES else ([20],) if name.startswith(("rms_norm", "layer_norm")) else rest
    rest = (1,) if name.startswith("group_norm") else rest
    rest = (values(20),) if name in GATES.values() else rest
    scripted, x = torchscript.script(getattr(A, name)), values(2, 20).abs()
    assert_same_bits(scripted(x.clone(), *rest), getattr(A, name)(x.clone(), *rest))
    assert our_operators_run_by(lambda: scripted(x.clone(), *rest)) == [f"act::{name}"]
    assert our_operators_run_by(lambda: scripted(x.clone().requires_grad_() * 1, *rest)) == []


TAKE_OUT = [case for case in CASES if "out" in inspect.signature(getattr(A, case.name)).parameters]


def test_out_is_taken_wherever_stock_takes_it():
    def takes_out(function, case):
        x = torch.ones(2)
        options = {"approximate": case.parameters[0]} if case.name == "gelu" and case.parameters else {}
        try:
            function(x, *([] if options else case.parameters), **options, out=x)
        except TypeError:
            return False
        return True

    stocks = [(getattr(module, case.name, None), case) for case in CASES for module in (F, torch)]
    assert {case.name for case in TAKE_OUT} == {case.name for stock, case in stocks if stock and takes_out(stock, case)}


@pytest.mark.parametrize("case", TAKE_OUT, ids=str)
def test_out(case):
    x, call = values(3, 5).abs(), function(case)
    for out in (torch.empty(5, 3).t(), torch.empty(0)):
        assert our_operators_run_by(lambda out=out: call(x, out=out)) == [f"act::{case.name}"]
        assert call(x, out=out) is out
        assert_same_bits(out, case(x))
    wide = torch.empty(3, 5, dtype=torch.float64)
    assert call(x.double(), out=wide) is wide
    assert_same_bits(wide, case(x.double()))
    with pytest.raises(ValueError, match="inplace and out"):
        call(x, inplace=True, out=wide)
    with pytest.raises(RuntimeError, match="automatic differentiation"):
        call(x.requires_grad_(), out=torch.empty(3, 5))


def into_buffers(x, first, second):
    A.gelu(x, "tanh", out=first)
    return A.round(first, decimals=1, out=second)


@pytest.mark.parametrize(
    "transform", [torchscript.script, lambda f: torch.compile(f, backend="aot_eager", fullgraph=True)]
)
def test_out_in_graphs(transform):
    x, first, second = values(3, 9).unbind()
    transform(into_buffers)(x, first, second)
    torch.testing.assert_close(first, F.gelu(x, approximate="tanh"))
    assert_same_bits(second, first.round(decimals=1))


def test_out_of_another_dtype_is_cast_to_as_in_stock():
    x = values(9)
    assert_same_bits(A.tanh(x, out=torch.empty(9).double()), torch.tanh(x, out=torch.empty(9).double()))


def test_round_to_decimals():
    x = torch.tensor([1.26, -0.74, 149.0])
    assert A.round(x, decimals=1).tolist() == pytest.approx([1.3, -0.7, 149])
    assert A.round_(x, decimals=-1) is x
    assert x.tolist() == [0, 0, 150]


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, s: A.elu(x * s, s + 0.5),
        lambda x, s: A.celu_(x * s, s + 0.5),
        lambda x, s: A.softplus(x * s, 0.01, -150 * s),
        lambda x, s: quantized.elu((x / s).to(torch.int8), s + 0.5, 0.1),
        lambda x, s: quantized.elu((x / s).to(torch.int8), 1.0, s / 10, 0, s / 50, int(s)),
    ],
)
def test_a_float_that_changes_between_compiled_calls(call, backend):
    torch.compiler.reset()
    x, compiled = torch.tensor([-100.0, -9.0, 3.0]), torch.compile(call, backend=backend, fullgraph=True)
    for s in (1.0, 2.0, 3.0, 4.0):
        torch.testing.assert_close(compiled(x, s), call(x, s))
