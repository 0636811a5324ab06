"""LayerNorm, GroupNorm and InstanceNorm against float64."""

from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
import torchscript
from hypothesis import given
from hypothesis import strategies as st
from reference import BOUNDS, ulp_error
from support import FLOAT_DTYPES, act, assert_same_bits, error_of, every_dtype, our_operators_run_by, values
from torch.testing import assert_close
from views import strided_views

import torch_act
from torch_act import functional as A


def last(x):
    return x.contiguous(memory_format=torch.channels_last)


# Each normalizes two groups of (sample, channels, 1, pixels), and takes a weight and a bias for each channel.
def by_layer_norm(layout):
    def norm(x, weight, bias, eps):
        halves = []
        for own in (slice(None, x.size(1) // 2), slice(x.size(1) // 2, None)):
            rows = x[:, own].flatten(1)
            others = (each[own].repeat_interleave(x.size(3)) for each in (weight, bias))
            halves.append(A.layer_norm(layout(rows), rows.shape[1:], *others, eps).reshape(x[:, own].shape))
        return torch.cat(halves, 1)

    return norm


NORMS = {
    "layer_norm": by_layer_norm(torch.Tensor.contiguous),
    "layer_norm side by side": by_layer_norm(lambda rows: rows.t().contiguous().t()),
    "group_norm": lambda x, *others: A.group_norm(x, 2, *others),
    "group_norm channels last": lambda x, *others: A.group_norm(last(x), 2, *others),
}
every_norm = pytest.mark.parametrize("norm", NORMS.values(), ids=NORMS)


def standardized(x, groups, eps):
    rows = x.double().reshape(len(x), groups, -1)
    distances = (rows := rows - rows[..., :1]) - rows.mean(-1, keepdim=True)
    return (distances / (distances.square().mean(-1, keepdim=True) + eps).sqrt()).view(x.shape)


def assert_accurate(result, z, weight=1.0, bias=0.0):
    """The bound of docs/rows.md."""
    truth = z * weight + bias
    allowance = 4 * 2**-23 * ((z * weight).abs() + abs(bias)) + 1e-9 * abs(weight) + 2**-149
    assert ulp_error(result, truth, allowance).max() <= (0 if result.dtype == torch.float32 else BOUNDS[result.dtype])


def check(norm, x, eps=1e-5):
    weight, bias = values(2, x.size(1)).to(x.dtype)
    assert_accurate(norm(x, weight, bias, eps), standardized(x, 2, eps), weight.view(-1, 1, 1), bias.view(-1, 1, 1))


@every_norm
@every_dtype
def test_every_length(isa, norm, dtype):
    for pixels in [*range(1, 35), 63, 64, 65, 600, 9001]:
        x = values(5, 2 * (1 + pixels % 3), 1, pixels)
        check(norm, (x * values(5, 1, 1, 1) + values(5, 1, 1, 1) ** 3).to(dtype))


@every_norm
@pytest.mark.parametrize("pixels", [1, 50, 20_000])
@pytest.mark.parametrize("eps", [0.0, 1e-80, 1e-5, 1e38])
def test_large_means_and_squares_that_overflow_or_vanish(isa, norm, pixels, eps):
    sizes = torch.tensor([1e-42, 1e-38, 1e-25, 1e-15, 1, 1e17, 2e19, 2e30, 3e38]).view(-1, 1, 1, 1)
    x = torch.rand(len(sizes), 4, 1, pixels) * 2 - 1
    x[:, ::2, :, 0], x[:, 1::2, :, 0] = 1, -1
    check(norm, x * sizes, eps)
    check(norm, ((1 + x * 1e-6) * sizes)[1:], eps)


@every_norm
@pytest.mark.parametrize("place", [0, -1])
def test_one_value_differs(norm, place):
    x = torch.full((2, 2, 1, 300_000), 1000.1)
    x[0, ..., place], x[1, ..., place] = 1000.10004, 1e9
    check(norm, x, 0.0)


@every_norm
@every_dtype
@pytest.mark.parametrize("pixels", [1, 7, 100, 20_000])
def test_equal_values_give_exactly_the_bias(isa, norm, dtype, pixels):
    x = torch.tensor([0, 0.1, -1000.3, torch.finfo(dtype).max], dtype=dtype).view(-1, 1, 1, 1).repeat(1, 6, 1, pixels)
    weight, bias = values(2, 6, dtype=dtype)
    for eps in (1e-5, 1e-12, 0.0):
        assert_same_bits(norm(x, weight, bias, eps), bias.view(-1, 1, 1).expand_as(x))


@every_norm
@pytest.mark.parametrize("odd", [nan, inf, -inf])
@pytest.mark.parametrize("place", [0, -1])
def test_a_value_that_is_not_finite_spoils_its_group_alone(isa, norm, odd, place):
    x = values(2, 6, 1, 37)
    x[0, 0, 0, place] = odd
    check(norm, x)


@pytest.mark.usefixtures("disabled_afterwards")
def test_the_cases_of_the_manual():
    torch_act.enable()
    x = 1000 + torch.tensor([-0.125, 0.125]).repeat(1, 32, 32, 16)
    assert_close(F.group_norm(last(x), 4, eps=0.0), (x - 1000) * 8, rtol=0, atol=0)
    assert F.layer_norm(torch.tensor([-2e30, 2e30]), [2]).tolist() == [-1, 1]


@every_dtype
@pytest.mark.parametrize("layout", [torch.clone, last])
@pytest.mark.usefixtures("disabled_afterwards")
def test_instance_norm(isa, dtype, layout):
    x, (weight, bias) = (100 + values(2, 5, 9, 11)).to(dtype), values(2, 5)
    torch_act.enable()
    torch_act.stats(reset=True)
    result = F.instance_norm(layout(x), weight=weight, bias=bias)
    if isa != "portable":
        assert torch_act.stats().taken == {"instance_norm": 1}
        assert_accurate(result, standardized(x, 5, 1e-5), weight.view(-1, 1, 1), bias.view(-1, 1, 1))


@every_norm
@pytest.mark.parametrize("shape", [(1, 64, 1, 3000), (3, 6, 1, 30_001), (40, 10, 1, 700)], ids=str)
def test_threads_and_other_samples_change_no_bit(norm, shape):
    x, others = values(*shape), (*values(2, shape[1]), 1e-5)
    expected = norm(x, *others)
    for threads in (2, 5):
        torch.set_num_threads(threads)
        assert_same_bits(norm(x, *others), expected)
    assert_same_bits(norm(x[-2:], *others), expected[-2:])


@given(data=st.data(), shape=st.lists(st.integers(1, 9), min_size=2, max_size=5), dtype=st.sampled_from(FLOAT_DTYPES))
def test_any_view_into_any_view(data, shape, dtype):
    (_, x), (base, out) = data.draw(strided_views(shape, dtype)), data.draw(strided_views(shape, dtype))
    name, along, groups = data.draw(st.sampled_from([("layer_norm", shape[1:], 1), ("group_norm", shape[1], shape[1])]))
    result = getattr(act, name)(x, along)
    assert_accurate(result, standardized(x, groups, 1e-5))
    expected = base.clone()
    expected.as_strided(shape, out.stride(), out.storage_offset()).copy_(result)
    getattr(act, name).out(x, along, out=out)
    assert_same_bits(base, expected)
    assert_same_bits(getattr(act, name + "_")(x, along), result)


@pytest.mark.parametrize(
    ("name", "rest", "message"),
    [
        ("layer_norm", ([2],), "normalized_shape must be"),
        ("layer_norm", ([6], None, torch.ones(5)), "bias must have shape [6], but has [5]"),
        ("layer_norm", ([6], None, None, -1.0), "eps must be finite"),
        ("group_norm", (4,), "num_groups must be positive and divide the 6 channels, but is 4"),
        ("group_norm", (0,), "num_groups must be positive"),
        ("group_norm", (2, torch.ones(2)), "weight must have shape [6], but has [2]"),
        ("group_norm", (2, None, None, nan), "eps must be finite"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(name, rest, message):
    before = (x := values(2, 6)).clone()
    assert f"act::{name}: {message}" in error_of(getattr(act, name + "_"), x, *rest)
    assert_same_bits(x, before)


@pytest.mark.parametrize(("name", "along"), [("layer_norm", [4]), ("group_norm", 2)])
def test_operators(name, along):
    x, weight, bias, grad = values(3, 4, 4), values(4), values(4), values(3, 4, 4)
    assert getattr(A, name)(x[:0], along).shape == (0, 4, 4)
    torch.library.opcheck(getattr(act, name).default, (x, along, weight, bias))
    torch.library.opcheck(getattr(act, name + "_").default, (x.clone(), along, None, bias))
    torch.library.opcheck(getattr(act, name).out, (x, along), {"out": torch.empty_like(x)})
    inputs = [each.requires_grad_() for each in (x, weight, bias)]
    expected = torch.autograd.grad(getattr(F, name)(x, along, weight, bias), inputs, grad)
    for function in (getattr(act, name), getattr(A, name + "_")):
        assert_close(torch.autograd.grad(function(x.clone(), along, weight, bias), inputs, grad), expected)


GRAPH_TOOLS = {
    "eager": lambda model, x: model,
    "script": lambda model, x: torchscript.script(model),
    "trace": torchscript.trace,
    "fx": lambda model, x: torch.fx.symbolic_trace(model),
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "compile": lambda model, x: torch.compile(model, fullgraph=True, backend="aot_eager"),
}


@pytest.mark.parametrize("tool", GRAPH_TOOLS)
@torch.no_grad()
def test_layers(tool):
    stock, ours = (
        torch.nn.Sequential(nn.LayerNorm(5), nn.GroupNorm(2, 4), nn.LayerNorm([4, 5], bias=False))
        for nn in (torch.nn, torch_act.nn)
    )
    for parameter in stock.parameters():
        parameter.normal_()
    ours.load_state_dict(stock.state_dict())
    graph = GRAPH_TOOLS[tool](ours, x := values(3, 4, 5))
    assert_close(graph(x), stock(x))
    assert len(our_operators_run_by(lambda: graph(x))) == (3 if tool in ("eager", "script", "trace") else 0)
