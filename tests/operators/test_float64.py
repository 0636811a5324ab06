"""The float64 kernels against mpmath, on samples. FLOAT64_SAMPLES sets how many are drawn of each kind."""

import copy
import functools
import math
import os

import mpmath as mp
import pytest
import textbook
import torch
import torch.nn.functional as F
from cases import CALLS, OTHER_PARAMETERS, PIECEWISE_LINEAR
from reference import CASES, TEXTBOOK, Case
from support import (
    act,
    assert_same_bits,
    domain_values,
    error_of,
    every_case,
    every_layer,
    function,
    in_place,
    into,
    layer,
    our_operators_run_by,
    stock,
    values,
)
from torch import nn
from torch.autograd import gradcheck, gradgradcheck

import torch_act

SAMPLES = int(os.environ.get("FLOAT64_SAMPLES", "150"))
BOUND, GELU_ALLOWANCE, SLOPE_BOUND = 4, 4e-17, 1e-15
LN2 = math.log(2)
# Where some formula changes its branch or its exponent, saturates or overflows.
SEAMS = [
    2**-1022,
    0.5,
    math.sqrt(0.5),
    1,
    math.sqrt(2),
    2,
    3,
    6,
    8,
    8.75,
    20,
    21.16,
    38,
    708.4,
    709,
    709.9,
    720,
    744,
    1024 * LN2,
]
SEAMS += [709 / 1.702, 2**52, 2**60, 2**512, *(k * LN2 / 4 for k in range(1, 8))]


@functools.cache
def samples():
    generator = torch.Generator().manual_seed(0)
    by_bit_pattern = torch.randint(0x7FF << 52, (SAMPLES,), generator=generator)
    near_seams = torch.tensor(SEAMS, dtype=torch.float64).view(torch.int64)[:, None] + torch.arange(-4, 5)
    usual = [reach * torch.rand(SAMPLES, generator=generator, dtype=torch.float64) for reach in (0.1, 1, 4, 40, 760)]
    ends = torch.tensor([5e-324, torch.finfo(torch.float64).max], dtype=torch.float64)
    magnitudes = torch.cat([by_bit_pattern.view(torch.float64), near_seams.flatten().view(torch.float64), *usual, ends])
    return torch.cat([magnitudes, -magnitudes])


def in_two_parts(truths):
    """Each number as the nearest float64 and what that leaves."""
    high = [float(truth) for truth in truths]
    low = [
        float(mp.fsub(truth, near, exact=True)) if math.isfinite(near) else 0
        for truth, near in zip(truths, high, strict=True)
    ]
    return torch.tensor([high, low], dtype=torch.float64)


def distance(result, high, low):
    is_same = (result == high) & high.isinf() | result.isnan() & high.isnan()
    return torch.where(is_same, 0, ((result - high) - low).abs().nan_to_num(math.inf, math.inf))


def ulp_error(case, x, result, high, low):
    binade = (high.abs().view(torch.int64) & 0x7FF << 52).view(torch.float64).clamp(2.0**-1022, 2.0**1023)
    off = distance(result, high, low)
    allowance = (x < -1) * torch.tensor(GELU_ALLOWANCE if case.name == "gelu" else 0, dtype=torch.float64)
    return (off - allowance) / binade * 2**52


def on_every_isa():
    """For tests whose reference is too slow to compute for each."""
    usual = torch_act.isa()
    try:
        for name in torch_act.available_isas():
            torch_act._C.use_isa(name)
            yield name
    finally:
        torch_act._C.use_isa(usual)


@pytest.mark.parametrize("case", CASES + OTHER_PARAMETERS, ids=str)
def test_within_bound(case):
    x = samples()
    truth = in_two_parts([textbook.truth(case, value) for value in x.tolist()])
    for isa in on_every_isa():
        error = ulp_error(case, x, case(x), *truth)
        print(f"{case} {isa}: {error.max():.2f} ULP at {x[error.argmax()].item()!r}")
        assert error.max() <= BOUND


def test_the_measure_can_fail():
    case, x = Case("exp"), torch.tensor([0.3, 5, 800, -1], dtype=torch.float64)
    truth = in_two_parts([textbook.truth(case, value) for value in x.tolist()])
    wrong = torch.stack([x[0].float().exp(), x[1].exp() * (1 + 2**-49), x[2], x[3].sqrt()])
    assert (ulp_error(case, x, wrong, *truth) > BOUND).all()


def slope(call, x):
    x = x.detach().requires_grad_()
    result = call(x)
    assert "act::NativeBackward" in result.grad_fn.name()
    return torch.autograd.grad(result, x, torch.ones_like(result))[0]


OTHER_SLOPES = [Case("swish", (-0.6,)), Case("softplus", (-1.7, 9)), Case("elu", (1.9,)), Case("celu", (0.3,))]
OTHER_SLOPES += [Case("pow", (exponent,)) for exponent in (3, 7, -1, -2, 0.1, -2.3)]


@pytest.mark.parametrize("case", CASES + OTHER_SLOPES, ids=str)
def test_derivative(case):
    x = torch.cat([reach * (2 * torch.rand(SAMPLES, dtype=torch.float64) - 1) for reach in (1, 6, 45, 700)])
    high, low = in_two_parts([textbook.slope(case, value) for value in x.tolist()])
    for isa in on_every_isa():
        for call in case, lambda x: in_place(case)(x.clone()):
            error = (distance(slope(call, x), high, low) / high.abs().clamp(min=1))[high.isfinite()].max()
            print(f"the slope of {case} {isa}: {error:.1e}")
            assert error <= SLOPE_BOUND


@pytest.mark.parametrize("case", CASES + OTHER_PARAMETERS, ids=str)
def test_infinity_gives_the_limit_and_nan_gives_nan(case, isa):
    x = torch.tensor([math.inf, -math.inf, math.nan], dtype=torch.float64).repeat(23)
    torch.testing.assert_close(case(x), case.truth(x), rtol=1e-7, atol=0, equal_nan=True)


@pytest.mark.parametrize("case", [c for c in CASES + OTHER_PARAMETERS if c.name in PIECEWISE_LINEAR], ids=str)
def test_piecewise_linear_equals_pytorch(case, isa):
    assert torch.equal(case(samples()), stock(case)(samples()))


def test_prelu_equals_pytorch(isa):
    x, weight = values(3, 5, 70).double() / 3, values(5).double() / 3
    assert torch.equal(act.prelu(x, weight), F.prelu(x, weight))
    assert gradcheck(act.prelu, (x[:, :, :2].requires_grad_(), weight.requires_grad_()))
    assert gradgradcheck(act.prelu, (x[:, :, :2].requires_grad_(), weight))


@every_case
def test_every_form_layout_and_number_of_threads_gives_the_same_bits(case, isa):
    x = domain_values(case, 300, 250, dtype=torch.float64) / 3
    expected = case(x)
    torch.set_num_threads(2)
    for view in (lambda x: x, torch.t, lambda x: x[::2, 1::3], lambda x: x[:, :7]):
        assert_same_bits(function(case)(view(x)), view(expected))
        assert_same_bits(in_place(case)(view(x.clone())), view(expected))
        assert_same_bits(into(case)(view(x).contiguous(), view(torch.empty_like(x))), view(expected))


@every_layer
def test_layers_reach_the_kernels(case):
    x = values(9, dtype=torch.float64)
    assert our_operators_run_by(lambda: layer(case)(x)) == [f"act::{case.name}"]
    assert torch_act.kernel_name(case.name, torch.float64).startswith(f"{case.name}_float64_")


def assert_second_derivative(case, call, x):
    if case.name == "hardsigmoid":
        # PyTorch has none.
        assert error_of(gradgradcheck, call, x) == "derivative for aten::hardsigmoid_backward is not implemented"
    else:
        assert gradgradcheck(call, x)


@every_case
@pytest.mark.parametrize("inplace", [False, True])
def test_gradcheck_and_gradgradcheck(case, inplace):
    x = domain_values(case, 6, dtype=torch.float64).requires_grad_()
    call = (lambda x: in_place(case)(x.clone())) if inplace else case
    assert gradcheck(call, x, check_forward_ad=True, check_batched_grad=True)
    assert_second_derivative(case, call, x)


@pytest.fixture
def _enabled():
    torch_act.enable(keep_memory=False, training=True)
    yield
    torch_act.disable()


@pytest.mark.parametrize("case", CALLS, ids=str)
@pytest.mark.usefixtures("_enabled")
def test_under_enable(case):
    x = values(5000).double() / 3
    assert_same_bits(CALLS[case](x), case(x))
    assert gradcheck(CALLS[case], x[:6].requires_grad_())
    assert_second_derivative(case, CALLS[case], x[:6].requires_grad_())


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "silu", "gelu", "softplus", "mish", "elu"])
@pytest.mark.parametrize("module", [act, F], ids=["ours", "enabled"])
@pytest.mark.usefixtures("_enabled")
def test_fourth_derivative(name, module):
    x = torch.tensor([-2.3, -0.4, 0.7, 1.9], dtype=torch.float64, requires_grad=True)
    y = getattr(module, name)(x)
    for _ in range(4):
        (y,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    with mp.workdps(60):
        expected = [float(mp.diff(TEXTBOOK[name], value, 4)) for value in x.tolist()]
    assert y.tolist() == pytest.approx(expected, abs=1e-13)


class WithRoundedConstants(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * x**3)))


def test_optimize_takes_a_formula_only_if_its_constants_hold_in_float64():
    plain, x = nn.Sequential(nn.Mish(), WithRoundedConstants()), values(50)
    model = torch_act.optimize(copy.deepcopy(plain))
    assert our_operators_run_by(lambda: model(x)) == ["act::mish", "act::gelu"]
    assert our_operators_run_by(lambda: model(x.double())) == ["act::mish"]
    torch.testing.assert_close(model(x.double()), plain(x.double()), rtol=1e-14, atol=1e-15)


def test_gates_and_rows_are_left_to_stock():
    x = values(4, 6).double() / 3
    assert_same_bits(torch_act.functional.swiglu(x, x), F.silu(x) * x)
    assert_same_bits(torch_act.functional.softmax(x, 1), F.softmax(x, 1))
    with pytest.raises(ValueError, match=r"no kernel serves torch\.float64"):
        torch_act.kernel_name("swiglu", torch.float64)
