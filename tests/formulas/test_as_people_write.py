"""Views, loops, several results, writes, and the steps that are left to PyTorch."""

import contextlib
import enum
import math
import traceback
import types
import weakref
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import assert_same_bits, error_of, operators_run_by, our_operators_run_by, values
from torch import nn
from torch.testing import assert_close

import torch_act
from torch_act import elementwise

pytestmark = pytest.mark.filterwarnings("error:torch_act.elementwise")

COEFFICIENTS = 0.5, -1.0, 0.25
SETTINGS = {"gain": 2.0, "betas": [0.9, 0.99]}
every_float = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


def cell(gates, state):
    take, keep, new, show = gates.chunk(4, 1)
    state = keep.sigmoid() * state[:, :2] + take.sigmoid() * new.tanh()
    return show.sigmoid() * state.tanh(), state


def rational(x, table):
    above, below = torch.zeros_like(x), 1
    for index in reversed(range(len(table))):
        above = above * x + table[index, 0]
    for power, factor in enumerate(table[1, :3], start=1):
        below = below + (factor * x**power).abs()
    return above / below


def checked(x, y, *scales, **options):
    if not isinstance(x, torch.Tensor) or x.device.type != "cpu" or x.shape != y.shape:
        raise ValueError(f"bad arguments: {x.shape}")
    if x.dtype not in (torch.float32, torch.float64):
        raise TypeError
    *_, width = (x := x * 2 + y).shape
    if x.dim() == 2 and 0 < width < 100 and x.dtype == y.dtype and hasattr(torch, "sin"):
        x = x.clamp(min=torch.finfo(x.dtype).eps) * width**-0.5
    return {"x": x * math.prod(scales) + options.get("shift", 1)}


def with_loops(x, y):
    terms, count = [], 0
    while count < 5:
        count += 1
        if count == 2:
            continue
        if count == 4:
            break
        terms.append(x * count)
    first, second = SETTINGS["betas"]
    return (
        sum(a * b for a, b in zip(terms, COEFFICIENTS, strict=False)) * first + [y * each for each in (1, second)][-1]
    )


ONE_PASS = [
    cell,
    rational,
    checked,
    with_loops,
    lambda x, y: (parts := x.split(x.shape[-1] // 2, dim=-1))[0] * F.gelu(parts[1]) + y[..., ::2],
    lambda x, y: 2**x + x.abs() ** y + torch.pow(x.sign(), 3) + x % 0.7 + 5 % y + x.floor() - y.ceil(),
    lambda x, y: torch.logaddexp(x, y) + x.abs().log2() - y.abs().log10() + torch.ones_like(x).lerp(y, x),
    lambda x, y: x.masked_fill((x > y) ^ (y > 0), -1e4) * np.sqrt(2) + np.float32(0.5) * y / np.pi + y * True,
    lambda x, y: torch.addcdiv(x, y, x.exp(), value=0.3).add(y, alpha=SETTINGS["gain"]),
    lambda x, y: (x * y).to(device=x.device, dtype=y.dtype).type_as(x).type(x.dtype) + 1,
    lambda x, y: (x > y, x.mul_(2), None),
]


@every_float
@pytest.mark.parametrize("function", ONE_PASS)
def test_is_one_pass(function, dtype):
    x, y = values(2, 4, 8, dtype=dtype) / 2
    ours, actual, expected = elementwise(function, strict=True), (x.clone(), y.clone()), (x.clone(), y.clone())
    tolerance = {"rtol": 200 * torch.finfo(dtype).eps, "atol": 200 * torch.finfo(dtype).eps}
    assert_close((ours(*actual), actual), (function(*expected), expected), **tolerance)
    assert our_operators_run_by(lambda: ours(x, y)) == ["act::_formula"]


def adam(weight, grad, mean, square, step, rate=1e-3):
    mean.lerp_(grad, 0.1)
    square.mul_(0.999).addcmul_(grad, grad, value=0.001)
    weight.mul_(1 - rate * 0.01)
    weight.addcdiv_(mean, (square / (1 - 0.999**step)).sqrt().add_(1e-8), value=-rate / (1 - 0.9**step))


@pytest.mark.parametrize("count", [lambda step: step, lambda step: torch.tensor(float(step))])
@torch.no_grad()
def test_an_optimizers_step(count):
    ours, theirs = (nn.Parameter(torch.linspace(-1, 1, 300)) for _ in range(2))
    optimizer, state, step = (
        torch.optim.AdamW([theirs]),
        (torch.zeros(300), torch.zeros(300)),
        elementwise(adam, strict=True),
    )
    for number in range(1, 20):
        theirs.grad = values(300)
        optimizer.step()
        assert step(ours, theirs.grad, *state, count(number)) is None
    assert_close(ours, theirs)
    assert (ours._version, state[1]._version) == (38, 38)


class Siren(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.gain = nn.Linear(8, 8), 30.0

    @elementwise
    def forward(self, x):
        return torch.sin(self.gain * self.linear(x * 2 - 1)) * self.gain


@torch.no_grad()
def test_a_layer_runs_between_two_passes_with_its_hooks():
    layer, x = Siren(), values(3, 8) / 30
    assert_close(layer(x), Siren.forward.__wrapped__(layer, x), rtol=1e-4, atol=1e-4)
    assert [name for name in operators_run_by(lambda: layer(x)) if name[-4:] in ("mula", "near")] == [
        "act::_formula",
        "aten::linear",
        "act::_formula",
    ]
    layer.linear.register_forward_hook(lambda *_: setattr(layer, "gain", layer.gain + 1))
    result, layer.gain = layer(x), 30.0
    assert_close(result, Siren.forward.__wrapped__(layer, x), rtol=1e-4, atol=1e-4)
    assert our_operators_run_by(lambda: layer(x)) == ["act::_formula"] * 2


class Pair(NamedTuple):
    low: torch.Tensor
    high: torch.Tensor


class Shifted(nn.Linear):
    @elementwise
    def forward(self, x):
        return Pair(y := super().forward(x).tanh() * 2, y + 1)


@torch.no_grad()
def test_super_and_a_class_of_results():
    layer, x = Shifted(4, 4), values(4)
    assert_close(layer(x).high, nn.Linear.forward(layer, x).tanh() * 2 + 1)
    assert our_operators_run_by(lambda: layer(x)) == ["act::_formula"]


def test_steps_wait_for_one_another_across_a_reduction_and_a_cat():
    def function(x, gate):
        early = F.silu(gate) + 1
        return torch.cat([-x[:, 4:], x[:, :4]], 1) * early * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)

    ours, (x, gate) = elementwise(function), values(2, 3, 8)
    torch_act.stats(reset=True)
    assert_close(ours(x, gate), function(x, gate))
    assert torch_act.stats().taken == {"function": 1}
    assert not {"aten::silu", "aten::mul"} & {*operators_run_by(lambda: ours(x, gate))}


def test_objects_that_only_look_like_tensors():
    def function(x, seen, make):
        make().add(len(seen))
        array = make().pop() * np.ones(2)
        doubled = array * 2
        array.fill(0)
        return x * len(seen) + 1, doubled

    seen = {5}
    ours = elementwise(function)
    assert_close(ours(torch.ones(2), seen, lambda: seen), function(torch.ones(2), other := {5}, lambda: other))


def test_what_an_unread_call_changes_is_read_after_it():
    def bump(state):
        state.scale += 1
        state.items.append(state.scale)

    def function(x, state):
        before = x * state.scale
        bump(state)
        return before + x * state.scale + state.items[-1]

    ours, x = elementwise(function), values(5)
    one, other = (types.SimpleNamespace(scale=1.0, items=[0.0]) for _ in range(2))
    for _ in range(3):
        assert_same_bits(ours(x, one), function(x, other))


class Mode(enum.Enum):
    SMOOTH = "smooth"


def new_state():
    state = type("State", (), {"table": 1.0})()
    vars(state).update({"items": [], "pair": (torch.ones(3),), "group": {"step": 0, "decay": 0.5}, "lambda": 2})
    state.same = state.group
    return state


def extends_a_list(x, state):
    state.items += [x]
    state.group |= {"step": state.group["step"] + 1}
    return x * 2 + len(state.items) + state.group["step"]


def writes_to_a_class(x, state, kind):
    kind.table = kind.table * 0.5 + x
    return x * 2 + kind.table


def extends_its_own_list(x, state):
    terms = alias = [x + 1]
    terms += x * 2, x * 3
    return sum(alias) * getattr(state, "lambda")


def joins_tuples(x, state):
    old = state.pair[0] * 1
    first, second = state.pair + (x * 2,)  # noqa: RUF005
    first += second
    return first - old


def stores_and_branches(x, state):
    state.group["step"] += 1
    state.last = x * 2
    if state.group["step"] > 1 and state.group.get("decay") and Mode.SMOOTH.value in {"smooth", "wavy"}:
        x = x + state.last
    return x * state.same["step"] + 1


def changes_its_own_dict(x, _):
    table = {"a": x * 2, "b": x}
    for _, value in table.items():
        table["b"] = value + 1
    return table["b"]


@pytest.mark.parametrize(
    "function",
    [extends_a_list, writes_to_a_class, extends_its_own_list, joins_tuples, stores_and_branches, changes_its_own_dict],
)
def test_each_change_to_an_object_is_made_once_and_seen(function):
    def results(form, state):
        return [form(x, state, *[type(state)] * (function is writes_to_a_class)) for _ in range(3)]

    x = values(3)
    assert_close(results(elementwise(function), new_state()), results(function, new_state()))


def test_a_check_after_a_random_step_does_not_draw_again():
    def function(x):
        if ((y := x * 2 + torch.rand_like(x)) > 0.5).any():
            raise ValueError("large")
        return y * 2

    def outcome(form, seed):
        torch.manual_seed(seed)
        with contextlib.suppress(ValueError):
            form(torch.zeros(1))
        return torch.rand(1)

    ours = elementwise(function)
    with pytest.warns(UserWarning, match="a branch on"):
        assert [outcome(ours, seed) for seed in range(9)] == [outcome(function, seed) for seed in range(9)]


def two_faults(x, y):
    z = x + y
    return z * x.flip(5)


def fails_after_a_write(x, y):
    x += 1
    x *= y
    x += 1


@pytest.mark.parametrize(
    "function",
    [
        fails_after_a_write,
        lambda x, y: x.expand(2, 3).mul_(2),
        lambda x, y: x[1:].add_(x[:-1]),
        lambda x, y: x.long().mul_(0.5),
        lambda x, y: (x > 0) - 1,
        lambda x, y: x.lerp(x.double(), 0.5),
        lambda x, y: x.half().masked_fill(x > 0, -1e9 * len(y)),
        lambda x, y: x.clamp(),
        lambda x, y: F.hardtanh(x, len(y), 1) + 1,
    ],
)
def test_an_error_and_the_arguments_are_as_stock_leaves_them(function):
    ours, theirs, y = torch.ones(3), torch.ones(3), torch.ones(4)
    assert error_of(elementwise(function), ours, y) == error_of(function, theirs, y)
    assert (ours.tolist(), ours._version) == (theirs.tolist(), theirs._version)


def test_the_first_error_is_raised_at_the_users_line():
    assert error_of(elementwise(two_faults), values(3), values(4)) == error_of(two_faults, values(3), values(4))
    with pytest.raises(RuntimeError) as caught:
        elementwise(fails_after_a_write)(values(3), values(4))
    assert traceback.extract_tb(caught.tb)[-1].line == "x *= y"


def test_no_value_lives_longer_than_in_the_function():
    made = []

    def note(x):
        made.append(weakref.ref(y := x.flip(0)))
        return y

    def function(x):
        return count_living(note(note(x * 2) + 1) + 1)

    def count_living(_):
        with torch.no_grad():
            return sum(each() is not None for each in made)

    assert elementwise(function)(values(9)) == 0


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x * 2 + x.sum(), values(3)),
        (lambda x: x * 2 + 1, torch.arange(3)),
        (lambda x: x * 2 + 1, values(3).requires_grad_()),
        (lambda x: torch.div(x * 2, 3, rounding_mode="floor"), values(3)),
        (lambda x: x.add_(x[:]), values(3)),
    ],
)
def test_strict_raises_where_a_part_is_left(function, x):
    assert_close(elementwise(function)(x.clone()), function(x.clone()))
    for _ in range(2):
        with pytest.raises(
            NotImplementedError, match=f"{__file__}, line {function.__code__.co_firstlineno}: .* not supported"
        ):
            elementwise(function, strict=True)(x)


def test_strict_leaves_errors_to_stock():
    assert error_of(elementwise(fails_after_a_write, strict=True), values(3), values(4)).startswith(
        "The size of tensor"
    )
    assert "strict must be True or False" in error_of(elementwise, strict="yes")


@every_float
@pytest.mark.parametrize(
    ("function", "truth", "reach"),
    [
        (lambda a, b: a.abs() ** b, lambda a, b: abs(a) ** b, 8),
        (lambda a, b: 1.5**b + 0 * a, lambda a, b: mpmath.mpf(1.5) ** b, 20),
        (lambda a, b: torch.logaddexp(a.abs(), b), lambda a, b: mpmath.log(mpmath.exp(abs(a)) + mpmath.exp(b)), 5),
    ],
)
def test_the_long_steps_are_within_4_ulp(isa, function, truth, reach, dtype):
    a, b = values(2, 1500, dtype=torch.float64).mul(reach / 9).to(dtype)
    with mpmath.workprec(120):
        results = zip(elementwise(function, strict=True)(a, b).tolist(), a.tolist(), b.tolist(), strict=True)
        worst = max(abs(result / truth(mpmath.mpf(x), mpmath.mpf(y)) - 1) for result, x, y in results)
    assert worst <= 4 * torch.finfo(dtype).eps


@every_float
@pytest.mark.parametrize(
    ("function", "may_cancel"),
    [(lambda a, b: a % b, False), (lambda a, b: a**b, False), (lambda a, b: torch.logaddexp(a, b), True)],
)
def test_special_values_are_stocks(isa, function, may_cancel, dtype):
    special = torch.tensor([0, 1, 2, 3, 0.5, 7.25, 1e9, 1e-9, 1e30, math.inf, math.nan], dtype=dtype)
    a, b = torch.cartesian_prod(*[torch.cat([special, -special])] * 2).T
    # One at a time, since stock's vector code gives NaN for the remainder of a huge quotient.
    truth = torch.stack([function(*pair) for pair in zip(a.double(), b.double(), strict=True)])
    result = elementwise(function, strict=True)(a, b)
    epsilon = torch.finfo(dtype).eps
    assert_close(result, truth.to(dtype), rtol=4 * epsilon, atol=epsilon * may_cancel, equal_nan=True)
