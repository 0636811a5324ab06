import functools
import math
import platform

import mpmath as mp
import pytest
import torch
import worst_inputs
from cases import OTHER_PARAMETERS, PIECEWISE_LINEAR
from hypothesis import given
from hypothesis import strategies as st
from reference import BOUNDS, CASES, TEXTBOOK, Case
from support import act, assert_same_bits, every_16_bit_value, every_case, every_dtype, stock

pytestmark = pytest.mark.usefixtures("isa")

INF = math.inf
# Where some formula changes its branch, its table entry or its exponent, saturates or overflows.
SEAMS = [
    0,
    2**-126,
    0.5,
    1,
    2,
    3,
    5.9375,
    6,
    8,
    9,
    10.066,
    15,
    16.64,
    18,
    20,
    52.2,
    80.6,
    87.3,
    88,
    88.7228,
    88.9,
    85,
    104,
    108.6,
    122.1,
    2**23,
]
SEAMS += [2**26, 2**64, 3.2386e38, 3.4028234e38, *(k * math.log(2) / 4 for k in range(1, 16))]


@functools.cache
def float32_samples():
    generator = torch.Generator().manual_seed(0)
    by_bit_pattern = torch.arange(0, 2**31, 20011).int()
    near_seams = torch.tensor(SEAMS).view(torch.int32)[:, None] + torch.arange(-500, 500).int()
    usual = [reach * torch.rand(40_000, generator=generator) for reach in (1, 4, 20, 110)]
    magnitudes = torch.cat([by_bit_pattern.view(torch.float32), near_seams.flatten().view(torch.float32), *usual])
    return torch.cat([magnitudes, -magnitudes])


def inputs(dtype):
    return float32_samples() if dtype == torch.float32 else every_16_bit_value(dtype)


def assert_accurate(case, x):
    result = case(x)
    error = case.error(x, result)
    worst = error.argmax()
    assert error[worst] <= BOUNDS[x.dtype], f"{case} of {x[worst].item()!r} is {result[worst].item()!r}"


@pytest.mark.parametrize("case", CASES + OTHER_PARAMETERS, ids=str)
@every_dtype
def test_within_bound(case, dtype):
    assert_accurate(case, inputs(dtype))


def test_worst_inputs_of_the_sweep(isa):
    """Where an error differs from the record, a formula has changed: sweep it again."""
    recorded = [(Case(*worst_inputs.parse_case(call)), *rest) for call, *rest in worst_inputs.read()]
    for case, found_on, error, x in recorded:
        around = (torch.tensor(x).view(torch.int32) + torch.arange(-64, 65).int()).view(torch.float32)
        assert_accurate(case, around)
        if isa.startswith(found_on):
            assert case.error(around, case(around))[64].item() == pytest.approx(error, abs=1e-3), str(case)
    assert {case.name for case, *_ in recorded} == {case.name for case in CASES}


@given(
    name=st.sampled_from(["swish", "softplus", "elu", "celu"]),
    exponent=st.floats(-24, 24) | st.floats(-140, 127),
    sign=st.sampled_from([1, -1]),
)
def test_any_parameter_within_bound(name, exponent, sign):
    parameter = sign * 2**exponent
    y = torch.linspace(-120, 120, 2000, dtype=torch.float64)
    y = torch.cat([y, y / 50])
    x = torch.cat([y, y / parameter, y * parameter, y * 1e-40]).float()
    assert_accurate(Case(name, (parameter,)), x)


@pytest.mark.parametrize("case", [c for c in CASES + OTHER_PARAMETERS if c.name in PIECEWISE_LINEAR], ids=str)
def test_piecewise_linear_equals_pytorch(case):
    x = float32_samples()
    x = x[x.isfinite()]
    assert torch.equal(case(x), stock(case)(x))


@every_dtype
def test_prelu(dtype):
    weight = torch.tensor([0.25, 0, -1.7, 3e-3]).to(dtype)
    x = inputs(dtype)[None, None].expand(1, 4, -1)
    result = act.prelu(x, weight)
    for channel, slope in enumerate(weight.tolist()):
        assert Case("leaky_relu", (slope,)).error(x[0, 0], result[0, channel]).max() <= 0.5
    assert torch.equal(result[x.isfinite()], torch.prelu(x, weight)[x.isfinite()])


@pytest.mark.parametrize("case", CASES + OTHER_PARAMETERS, ids=str)
@every_dtype
def test_infinity_gives_the_limit_and_nan_gives_nan(case, dtype):
    x = torch.tensor([INF, -INF, math.nan], dtype=dtype).repeat(23)
    truth, result = case.truth(x), case(x)
    assert torch.equal(result.isnan(), truth.isnan())
    assert result[2::3].isnan().all() or case.name == "sign"
    exact = (truth == truth.round()) & (truth.abs() <= 256) | truth.isinf()
    assert torch.equal(result[exact].double(), truth[exact])


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("sigmoid", 0, 1),
        ("hardsigmoid", 0, 1),
        ("tanh", -1, 1),
        ("softsign", -1, 1),
        ("logsigmoid", -INF, 0),
        ("softplus", 0, INF),
        ("elu", -1, INF),
        ("hardswish", -0.375, INF),
        ("exp", 0, INF),
    ],
)
@every_dtype
def test_stays_in_range(name, low, high, dtype):
    result = Case(name)(inputs(dtype))
    assert not ((result < low) | (result > high)).any()


@pytest.mark.parametrize("case", [c for c in CASES if c.name in ("gelu", "silu", "mish", "hardswish")], ids=str)
@every_dtype
def test_gates_keep_the_sign(case, dtype):
    x = inputs(dtype)
    assert not (case(x) * x.sign() < 0).any()


@every_case
def test_floating_point_mode_is_kept(case):
    case(torch.randn(100))
    assert torch.tensor(1e-30) * 1e-10 != 0


@pytest.mark.parametrize(
    ("case", "x", "expected"),
    [
        (Case("gelu"), INF, INF),
        (Case("gelu"), 1.71e38, 1.71e38),
        (Case("hardswish"), 5.7e37, 5.7e37),
        (Case("softplus", (1, 200)), 100, 100),
        (Case("sigmoid"), 0, 0.5),
        (Case("exp"), 0, 1),
        (Case("log"), 1, 0),
        (Case("cos"), 0, 1),
        *((Case(name), -INF, 0) for name in ("silu", "gelu", "mish", "hardswish")),
    ],
    ids=str,
)
def test_exact_values_that_others_miss(case, x, expected):
    assert torch.equal(case(torch.full((67,), float(x))), torch.full((67,), float(expected)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("name", "first_crest"), [("sin", math.pi / 2), ("cos", 0)])
def test_a_wave_is_one_wherever_it_rounds_to_one(name, first_crest, dtype):
    reach = math.sqrt(torch.finfo(dtype).eps / 2) * 0.98
    crests = first_crest + math.pi * torch.arange(-8, 9, dtype=torch.float64)
    x = (crests[:, None] + torch.linspace(-reach, reach, 4001, dtype=torch.float64)).to(dtype)
    assert torch.equal(Case(name)(x), getattr(torch, name)(crests).round().to(dtype)[:, None].expand_as(x))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("lambd", [0.1, 0.3, 0.7, 1.3])
def test_a_16_bit_jump_is_where_pytorch_has_it(lambd, dtype):
    x = every_16_bit_value(dtype)
    x = x[x.isfinite()].requires_grad_()
    for case in Case("hardshrink", (lambd,)), Case("threshold", (lambd, 5)):
        ours, theirs = getattr(act, case.name)(x, *case.parameters), stock(case)(x)
        assert torch.equal(ours, theirs)
        assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (ours, theirs)))


@every_dtype
def test_pow_has_the_special_values_of_pytorch(dtype):
    x = torch.tensor([0, -0.0, 1, -1, -2, INF, -INF, math.nan], dtype=dtype).repeat(9)
    for exponent in (0, 1, 2, 3, 4, 5, -1, -2, -3, 0.5, -0.5, 100, -101, INF, -INF):
        assert_same_bits(act.pow(x, exponent), torch.pow(x.double(), exponent).to(dtype))


def stock_with_vector_zeros(case, x):
    """On Arm, max(-0, 0) is +0 in stock's vector loops and -0 in its scalar ones. Before 2.10, NEON had none for float64."""
    y = stock(case)(x)
    if platform.machine() == "aarch64" and torch.__version__ < "2.10" and x.dtype == torch.float64:
        return y.copysign(stock(case)(x.float())).where(x == 0, y)
    return y


@pytest.mark.parametrize("case", CASES + OTHER_PARAMETERS, ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16], ids=str)
def test_is_zero_only_where_stock_is_and_with_its_sign(case, dtype):
    info = torch.finfo(dtype)
    by_binade = torch.logspace(
        math.log2(info.tiny * info.eps), math.log2(info.max) - 0.01, 4093, 2, dtype=torch.float64
    )
    magnitudes = torch.cat([by_binade, torch.linspace(0, 800, 8002, dtype=torch.float64), torch.tensor([INF])])
    x = torch.cat([magnitudes, -magnitudes]).to(dtype)
    if (
        any(isinstance(value, float) and 65504 < abs(value) < INF for value in case.parameters)
        and dtype == torch.float16
    ):
        x = x.float()  # stock refuses such a parameter
    ours, theirs, truth = case(x), stock_with_vector_zeros(case, x), case.truth(x)
    # Stock's own error may be all that it keeps.
    is_kept = (theirs != 0) & theirs.isfinite() & (truth.abs() >= info.tiny * info.eps) & (ours == 0)
    # In float64's last subnormal `truth` is as inexact as stock, so mpmath says whether the value rounds to 0.
    with mp.workdps(60):
        for value in x[is_kept].tolist():
            assert dtype == torch.float64, value
            assert abs(TEXTBOOK[case.name](mp.mpf(value), *case.parameters)) <= mp.ldexp(1, -1075), value
    has_other_sign = (ours == 0) & (theirs == 0) & (ours.signbit() != theirs.signbit())
    with torch.backends.mkldnn.flags(enabled=False):  # oneDNN's sign differs from CPU to CPU
        has_other_sign &= ours.signbit() != stock_with_vector_zeros(case, x).signbit()
    if x.itemsize == 2:
        # Stock has no one sign where its float32 disagrees, or has lost a value that we round to 0 only afterwards.
        wide = stock(case)(x.float())
        has_other_sign &= (wide.signbit() == theirs.signbit()) & ((wide != 0) | (case(x.float()) == 0))
    assert not has_other_sign.any(), x[has_other_sign][:4]


DECAYING = [
    *map(Case, ("sigmoid", "logsigmoid", "softplus", "exp")),
    Case("softplus", (0.25, 20)),
    Case("softplus", (-3, 20)),
]
GATED = [*map(Case, ("silu", "quick_gelu", "mish")), Case("swish", (0.25,)), Case("swish", (-3,))]


@pytest.mark.parametrize("case", DECAYING, ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
def test_a_tiny_result_is_not_zero(case, dtype):
    info = torch.finfo(dtype)
    step = info.smallest_normal * info.eps
    exponents = torch.linspace(math.log(step) + 3, math.log(info.smallest_normal) + 9, 999, dtype=torch.float64)
    x = (exponents / {"logsigmoid": -1}.get(case.name, (*case.parameters, 1)[0])).to(dtype)
    is_negative = case.name == "logsigmoid" or min(case.parameters, default=1) < 0
    assert (case(x).sign() == (-1 if is_negative else 1)).all()


@pytest.mark.parametrize("case", DECAYING + GATED, ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.float64], ids=str)
def test_a_tiny_result_changes_no_bit_of_its_neighbours(case, dtype):
    x = (8 * torch.randn(4000)).to(dtype)
    mixed = x.clone()
    mixed[::14], mixed[7::14] = -800, 800
    is_kept = torch.arange(4000) % 7 != 0
    assert_same_bits(case(mixed)[is_kept], case(x)[is_kept])


def test_gelu_does_not_cancel():
    assert act.gelu(torch.tensor(-5.0)).item() == pytest.approx(-1.43326e-6, abs=2e-8)


def test_softplus_has_one_value_at_every_position():
    assert act.softplus(torch.full((67,), -1.1052913665771484)).unique().tolist() == pytest.approx(
        [0.28601648], abs=1e-7
    )


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (Case("celu", (INF,)), [-2, 0, 3]),
        (Case("celu", (-INF,)), [-2, 0, 3]),
        (Case("celu", (1e39,)), [-2, 0, 3]),
        (Case("elu", (INF,)), [-INF, 0, 3]),
        (Case("leaky_relu", (INF,)), [-INF, 0, 3]),
        (Case("swish", (INF,)), [0, 0, 3]),
        (Case("swish", (-INF,)), [-2, 0, 0]),
        (Case("softplus", (INF, 20)), [0, 0, 3]),
        (Case("softplus", (INF, INF)), [0, 0, 3]),
        (Case("softplus", (-INF, INF)), [-2, 0, 0]),
        (Case("softplus", (1, -INF)), [-2, 0, 3]),
        (Case("affine", (INF, 1)), [-INF, 1, INF]),
        (Case("affine", (1, INF)), [INF, INF, INF]),
        (Case("hardtanh", (-INF, INF)), [-2, 0, 3]),
        (Case("hardshrink", (INF,)), [0, 0, 0]),
        (Case("threshold", (INF, -INF)), [-INF, -INF, -INF]),
    ],
    ids=str,
)
@every_dtype
def test_an_infinite_parameter_gives_the_limit(case, expected, dtype):
    assert case(torch.tensor([-2, 0, 3], dtype=dtype)).tolist() == expected
