import enum
import math
import pickle
import re
import sys
import types
from functools import partial

import cloudpickle
import pytest
import torch
import torch.nn.functional as F
import torchscript
from support import Subclass, assert_same_bits, error_of, every_dtype, operators_run_by, our_operators_run_by, values
from torch.testing import assert_close

import torch_act
from torch_act import elementwise
from torch_act import functional as A
from torch_act._formulas.runner import Runner

pytestmark = pytest.mark.filterwarnings("error:torch_act.elementwise")

GAIN, SETTINGS = 2.0, types.SimpleNamespace(shift=1.0)


def snake(x, alpha):
    return x + torch.sin(alpha * x) ** 2 / (alpha + 1e-9)


def is_taken(call):
    return our_operators_run_by(call) == ["act::_formula"]


@every_dtype
def test_is_one_operator_with_the_bits_of_its_steps(isa, dtype):
    x, alpha = values(3, 5, 700, dtype=dtype), (torch.rand(5, 1) + 0.5).to(dtype)
    wide = x.float() + A.square(A.sin(alpha.float() * x.float())) / (alpha.float() + 1e-9)
    assert_same_bits(elementwise(snake)(x, alpha=alpha), wide.to(dtype))
    assert operators_run_by(lambda: elementwise(snake)(x, alpha)) == ["act::_formula"]


def helper(x, scale=3, *, shift=0.5):
    return x * scale + shift


def with_statements(x, up, limit=7):
    def cap(value):
        return value.clamp(max=limit)

    low, gate = -limit, cap(x)
    gate *= torch.sigmoid(1.702 * gate)
    if limit > 5 and up is not None:
        return gate * (up.clamp(low, limit) + 1)
    return gate


decorated_helper = elementwise(helper)
TWO_ON_A_LINE = lambda x, y: x * y + 1, lambda x, y: x * y + 2
SPELLINGS = [
    *TWO_ON_A_LINE,
    with_statements,
    lambda x, y: with_statements(x, None, 2),
    lambda x, y: helper(x) - helper(y, 2, shift=1) + decorated_helper(x),
    lambda x, y: torch.where((x > 0) & ~(y >= 1) | (0.5 < y), x, -1.0) + (x < y) * x,  # noqa: SIM300
    lambda x, y: x.where(y != 0, y) * torch.maximum(x, y) - torch.min(x, y).clamp(min=y),
    lambda x, y: (2 / (1 + abs(x)) - y.reciprocal().clamp(-3, 3)) * math.sqrt(2 / math.pi),
    lambda x, y: (1 - (h := torch.special.erf(x))) * h + torch.log1p(y.abs()) - torch.expm1(-x.square()) + x.cos(),
    lambda x, y: (
        F.gelu(x, approximate="tanh") + F.leaky_relu(y, 0.2) + A.swiglu(x, y) + torch_act.functional.quick_gelu(y)
    ),
    lambda x, y: F.prelu(x * 2, y[..., :1, :1].reshape(-1)) + y[:, None, 0:1].view(4, 1),
    lambda x, y: (x.float() * y).to(x.dtype),
]


@pytest.mark.parametrize("function", SPELLINGS)
def test_spellings(function):
    x, y = values(2, 4, 50)
    assert_close(elementwise(function)(x, y), function(x, y), rtol=1e-5, atol=1e-5, check_stride=True)
    assert is_taken(lambda: elementwise(function)(x, y))


def test_is_never_stale(monkeypatch):
    def formula(x, power=2):
        return helper(x**power * GAIN + offset + SETTINGS.shift) if power else x * offset

    ours, x, offset = elementwise(formula), values(9), 0.25

    def check(*arguments):
        assert_close(ours(x, *arguments), formula(x, *arguments))
        assert is_taken(lambda: ours(x, *arguments))

    for change in (
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "GAIN", 3),
        lambda: monkeypatch.setitem(globals(), "GAIN", values(9)),
        lambda: GAIN.mul_(2),
        lambda: monkeypatch.setattr(SETTINGS, "shift", 5.0),
        lambda: monkeypatch.setattr(helper, "__defaults__", (4,)),
        lambda: monkeypatch.setitem(helper.__kwdefaults__, "shift", 9.0),
        lambda: monkeypatch.setitem(globals(), "helper", torch.tanh),
        lambda: monkeypatch.setattr(formula, "__defaults__", (3,)),
    ):
        change()
        offset += 1
        for arguments in (), (0,), (4,):
            check(*arguments)


def test_a_patch_of_torch_counts(monkeypatch):
    ours, x = elementwise(snake), values(9)
    ours(x, 2.0)
    monkeypatch.setattr(torch, "sin", torch.cos)
    assert_close(ours(x, 2.0), snake(x, 2.0))


def test_a_small_part_is_computed_at_its_own_size():
    x, alpha = values(64, 4096), values(64, 1)
    (ours := elementwise(lambda x, alpha: x * F.softplus(alpha + 1)))(x, alpha)
    with torch.profiler.profile(profile_memory=True) as profile:
        ours(x, alpha)
    allocated = [event.nbytes() for event in profile.profiler.kineto_results.events() if event.nbytes() > 0]
    assert sorted(allocated) == [alpha.nbytes, x.nbytes]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_a_jump_stays_where_stock_has_it_in_16_bits(dtype):
    def formula(x):
        return torch.where(x > 0.1, x, 0.0) + F.hardshrink(x, 0.3)

    x = torch.tensor([0.1, 0.3, -0.3], dtype=dtype)
    assert_same_bits(elementwise(formula)(x), formula(x))


AS_WRITTEN = {
    "grad": lambda f, x: torch.autograd.grad(f(x.requires_grad_(), 2.0).sum(), x),
    "a learned parameter": lambda f, x: f(x, torch.nn.Parameter(torch.ones(9))).requires_grad,
    "complex numbers": lambda f, x: f(x.cfloat(), 2.0),
    "meta": lambda f, x: f(x.to("meta"), 2.0).shape,
    "a subclass": lambda f, x: f(x.as_subclass(Subclass), 2.0),
    "vmap": lambda f, x: torch.vmap(f)(x, x),
    "jvp": lambda f, x: torch.func.jvp(f, (x, x), (x, x)),
    "fx": lambda f, x: torch.fx.symbolic_trace(lambda x: f(x, 2.0))(x),
    "trace": lambda f, x: torchscript.require() or torch.jit.trace(lambda x: f(x, 2.0), x, check_trace=False)(x),
    "script": lambda f, x: torchscript.script(f)(x, x),
    "compile": lambda f, x: torch.compile(lambda x: f(x, 2.0), backend="aot_eager", fullgraph=True)(x),
    "export": lambda f, x: torch.export.export(
        type("M", (torch.nn.Module,), {"forward": lambda _, x: f(x, 2.0)})(), (x,)
    ).module()(x),
}


@pytest.mark.parametrize("way", AS_WRITTEN)
def test_runs_as_written_in_silence(way):
    x, ours = values(9), elementwise(snake)
    ours(x, 2.0)
    assert_close(AS_WRITTEN[way](ours, x.clone()), AS_WRITTEN[way](snake, x.clone()), rtol=0, atol=0)
    assert our_operators_run_by(lambda: AS_WRITTEN[way](ours, x.clone())) == []


def on_a_tensor(x):
    return x if x.max() > 0 else -x


def with_a_block(x):
    y = x * 2
    with torch.no_grad():
        return y + 1


def too_long(x):
    for _ in range(600):
        x = x * 0.5 + 1
    return x


def too_many_turns(x):
    for step in range(10**4):
        x = x + 1 if step == 7 else x
    return x


@pytest.mark.parametrize(
    ("function", "line", "cause"),
    [
        (on_a_tensor, 1, "a branch on `x.max() > 0`"),
        (with_a_block, 2, "`with torch.no_grad():` is not supported"),
        (too_long, 2, "more than 1,024 steps"),
        (too_many_turns, 1, "more than 1,024 turns"),
        (lambda x: torch.norm(x), 0, "`torch.norm(x)` is not supported"),
        (torch.no_grad()(lambda x: x + 1), 0, "put it above ours"),
        (eval("lambda x: x + 1"), 0, "source of <lambda> is missing"),
    ],
)
def test_what_cannot_be_read_warns_once_with_the_line_and_the_cause(function, line, cause):
    ours, x = elementwise(function), values(9) / 100
    with pytest.warns(UserWarning, match="runs as written") as caught:
        results = [ours(x.clone()), ours(x.half().clone())]
    assert_close(results, [function(x.clone()), function(x.half())], rtol=0, atol=0)
    (warning,) = caught
    assert (warning.filename, warning.lineno) == (
        function.__code__.co_filename,
        function.__code__.co_firstlineno + line,
    )
    assert cause in str(warning.message)
    with pytest.raises(NotImplementedError, match=f"line {warning.lineno}: .*{re.escape(cause)}"):
        elementwise(strict=True)(function)(x)


def grows_in_place(x, y):
    z = x * 2
    z += y
    return z


def test_bad_arguments_get_stocks_errors():
    for function, arguments in (
        (snake, (values(3), values(4))),
        (snake, (values(3),)),
        (grows_in_place, (values(3), values(2, 3))),
    ):
        assert error_of(elementwise(function), *arguments) == error_of(function, *arguments)
    assert "takes a Python function" in error_of(elementwise, torch.sin)


class Mode(str, enum.Enum):
    SMOOTH, WAVY = "smooth", "wavy"


def written_after_a_reshape(x, _):
    y = x * 2
    flat = y.reshape(-1)
    y += 1
    return flat


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda x, mode: x.tanh() * 2 if mode == "smooth" else x.sin() + 5, [*Mode]),
        (lambda x, mode: x.tanh() * 2 if mode in ("smooth", None) else x.sin() + 5, [*Mode, "smooth", None, 3]),
        (lambda x, mode: x * 2 + 1 if "smooth" == mode else x * 3 - 1, [*Mode]),  # noqa: SIM300
        (lambda x, a: torch.where(x > 0, max(a, 0), 0), [1.5, -1.5]),
        (lambda x, a: x.float() * a**0.5 + 1, [4.0, -4.0]),
        (lambda x, _: x.view(torch.float16) * 0 > 1, [None]),
        (written_after_a_reshape, [None]),
    ],
)
def test_what_a_reading_assumes_is_checked(function, arguments):
    x, fast = values(4, 3, dtype=torch.bfloat16).T, elementwise(function)
    results = [fast(x, argument) for argument in arguments]
    assert_close(results, [function(x, argument) for argument in arguments], rtol=0.02, atol=0.02)


@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, _: x * a.view(()) + 1,
        lambda x, a, _: x * a.reshape([]) + 1,
        lambda x, a, _: x * a[...] + 1,
        lambda x, a, _: x * a[None] + 1,
        lambda x, a, _: x * a.reshape(a.shape) + 1,
        lambda x, a, _: x * a.view(a.size()) + 1,
        lambda x, a, shape: x * a.view(shape) + 1,
    ],
)
def test_a_view_without_dimensions_does_not_promote(function, shape):
    x, a, fast = values(5, dtype=torch.bfloat16), torch.full(shape, 2.0), elementwise(function)
    for sizes in (), (1, 1):
        assert_close(fast(x, a, sizes), function(x, a, sizes))
        assert is_taken(partial(fast, x, a, sizes))


def module_from(source, folder):
    (path := folder / "written.py").write_text(source)
    exec(compile(source, path, "exec"), names := {"torch": torch})
    return types.SimpleNamespace(**names)


@pytest.mark.parametrize(
    "source",
    [
        "first = lambda x: x + 1; second = lambda x: x * 10",
        "first = (lambda x: x + 1,\n  1); second = lambda x: x * 10",
        "class A: first = lambda x: x + 1; second = lambda x: x * 10\nsecond = A.second",
        "def outer(first=lambda x: x + 1): return lambda x: x * 10\nsecond = outer()",
        "second = (lambda _: lambda x: x * 10)(0)",
        "first, second = lambda x: (lambda y: y + 1)(x), lambda x: (lambda y: y * 10)(x)",
    ],
)
def test_the_source_is_the_functions_own(source, tmp_path):
    ours, x = elementwise(module_from(source, tmp_path).second), values(9)
    assert_same_bits(ours(x), x * 10)
    assert is_taken(lambda: ours(x))


def test_a_function_too_deep_to_read_runs_as_written(tmp_path):
    long = module_from("def long(x): return " + " + ".join(f"x * {k}" for k in range(500)), tmp_path).long
    with pytest.warns(UserWarning, match="runs as written"):
        assert_same_bits(elementwise(long)(x := values(3)), long(x))


def test_the_default_dtype_counts():
    function, x = elementwise(lambda x: x * torch.where(x > 0, 1.0, 0.1)), values(9, dtype=torch.bfloat16)
    try:
        for dtype in (torch.float64, torch.float32, torch.bfloat16):
            torch.set_default_dtype(dtype)
            assert_close(function(x), function.__wrapped__(x))
    finally:
        torch.set_default_dtype(torch.float32)


def with_unused_parts(x, y, k):
    _sum, _inverse = x + y, 1 / k
    return x.sin() * 2


@pytest.mark.parametrize(
    ("function", "bad", "good"),
    [
        (lambda x, k: x.sin() * (1 / k), [0.0], [2.0]),
        (lambda x, k: x.sin() * math.sqrt(k), [-1.0], [2.0]),
        (lambda x, items, k: x.sin() * items[k], [[1.0], 1], [[1.0], 0]),
        (lambda x, items: x.sin() * items["gain"], [{}], [{"gain": 2}]),
        (lambda x, given: x.sin() * given.gain, [types.SimpleNamespace()], [types.SimpleNamespace(gain=2)]),
        (lambda x, slopes: F.prelu(x, slopes) + 1, [torch.ones(3)], [torch.ones(1)]),
        (with_unused_parts, [torch.ones(4), 1], [torch.ones(5), 1]),
        (with_unused_parts, [torch.ones(5), 0], [torch.ones(5), 1]),
    ],
)
def test_an_error_is_the_functions_own_and_ends_with_its_cause(function, bad, good):
    ours, x = elementwise(function), values(2, 1, 5)
    for _ in range(2):
        with pytest.raises(Exception) as theirs:  # noqa: PT011
            function(x, *bad)
        with pytest.raises(theirs.type, match=re.escape(str(theirs.value))):
            ours(x, *bad)
        assert is_taken(lambda: ours(x, *good))


def test_a_copy_runs_our_kernel():
    function, x = elementwise(lambda x: x * x + 1), values(9)
    for _ in range(2):
        copy = pickle.loads(cloudpickle.dumps(function))
        assert_same_bits(copy(x), x * x + 1)
        assert is_taken(partial(copy, x))
        function(x.clone().requires_grad_())


def test_a_decorated_method_is_scripted_with_its_globals_and_cells():
    run = torch.cos

    class Decorated(torch.nn.Module):
        @elementwise
        def forward(self, x):
            return run(x) + torch.sin(x) ** 2

    assert_close(torchscript.script(Decorated())(x := values(9)), x.cos() + x.sin() ** 2)


def test_annotations_are_not_evaluated(tmp_path):
    quotes = "" if sys.version_info >= (3, 14) else "'"
    source = f"def f(x: {quotes}Absent{quotes}): return g(x) + 1\ndef g(x: {quotes}Absent{quotes}): return x * x"
    ours = elementwise(module_from(source, tmp_path).f)
    assert is_taken(lambda: ours(values(3)))


@pytest.fixture
def readings(monkeypatch):
    made, read = [], Runner._read
    monkeypatch.setattr(Runner, "_read", lambda *arguments: made.append(1) or read(*arguments))
    return made


def test_numbers_items_and_lambdas_cause_no_new_reading(readings):
    levels, names = [1 / (1 + step) for step in range(50)], {str(step): step / 2 for step in range(50)}

    @elementwise
    def blend(x, step, name, shape):
        return shape(x) * levels[step] + names[name]

    x = values(9)
    for step in range(50):
        arguments = x, step, str(step), lambda x, shift=step: x * step + shift  # noqa: B023
        assert_close(blend(*arguments), blend.__wrapped__(*arguments))
    assert len(readings) == 1


def test_a_function_past_a_limit_is_not_read_again(readings):
    @elementwise
    def repeat(x, count):
        for _ in range(count):
            x = x + 1
        return x

    with pytest.warns(UserWarning, match="more than 1,024"):
        assert [repeat(torch.zeros(1), count) for count in range(2000, 2003)] == [2000, 2001, 2002]
    assert len(readings) == 1


def test_readings_that_do_not_settle_end(readings):
    ours, x = elementwise(lambda x, kind: x * 2 + kind.gain), values(9)
    with pytest.warns(UserWarning, match="changes too often"):
        results = [ours(x, type("Kind", (), {"gain": gain})) for gain in range(200)]
    assert_close(results, [x * 2 + gain for gain in range(200)])
    assert len(readings) <= 65
