from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from support import Subclass, values
from torch import nn

import torch_act
from torch_act.post_ops import Add, Chain


@pytest.fixture(autouse=True)
def _enabled(disabled_afterwards):
    torch_act.enable(max_kept_bytes=64 << 20)
    torch_act.stats(reset=True)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_each_call_is_counted_once_by_its_own_name(mode):
    calls = {"mish": F.mish, "relu6": F.relu6, "selu": F.selu, "logsigmoid": F.logsigmoid, "relu": F.relu_}
    calls |= {"celu": lambda x: F.celu(x, 0.5), "softmax": lambda x: x.softmax(1)}
    with mode():
        for call in calls.values():
            call(values(9, 64))
    assert torch_act.stats().taken == dict.fromkeys(calls, 1)
    assert torch_act.stats().left == {}


@pytest.mark.parametrize(
    ("call", "name", "reason"),
    [
        (lambda x: F.mish(x.requires_grad_()), "mish", "requires grad"),
        (lambda x: x.double().softmax(1), "softmax", "float64"),
        (lambda x: x.int().relu(), "relu", "another dtype"),
        (lambda x: F.silu(x[:0]), "silu", "empty"),
        (lambda x: F.leaky_relu(x, torch.nan), "leaky_relu", "unusual arguments"),
        (lambda x: torch.tanh(x, out=x.double()), "tanh", "out has another shape or dtype, or overlaps"),
        (lambda x: x[:, ::2].relu(), "relu", "no faster than PyTorch's"),
    ],
)
def test_a_call_that_is_left_has_its_reason(call, name, reason):
    call(values(90, 64))
    assert (torch_act.stats().taken, torch_act.stats().left) == ({}, {name: {reason: 1}})
    assert any(name in line and reason in line for line in str(torch_act.stats()).splitlines())


def ones_for(x, count):
    return torch.ones(count, x.size(1), dtype=x.dtype)


@pytest.mark.parametrize(
    ("name", "call", "gains", "does_not"),
    [
        ("batch_norm", lambda x: F.batch_norm(x, *ones_for(x, 2)), (2, 128, 49), (2, 64, 49)),
        ("batch_norm", lambda x: F.batch_norm(x, *ones_for(x, 2)), (512, 8), (511, 8)),
        ("softmax", lambda x: x.softmax(-1), (2, 10), (1, 10)),
        ("softmax", lambda x: x[:, :4].softmax(-1), (9, 8, 24), (9, 8, 4)),
        ("avg_pool2d", lambda x: F.avg_pool2d(x, 2), (16, 4, 4), (16, 2, 4)),
        ("batch_norm", lambda x: F.batch_norm(x.bfloat16(), *ones_for(x, 2)), (2, 512, 49), (2, 64, 49)),
        ("batch_norm", lambda x: F.batch_norm(x.half(), *ones_for(x, 2)), (2, 1024, 16), (2, 512, 49)),
        ("prelu", lambda x: F.prelu(x.half(), *ones_for(x.half(), 1)), (2, 64, 512), (2, 64, 49)),
        ("group_norm", lambda x: F.group_norm(x, 1), (2, 64, 64), (2, 64, 49)),
        ("layer_norm", lambda x: F.layer_norm(x.mT, [96]), (2, 96, 49), (2, 96, 4)),
        ("rms_norm", lambda x: F.rms_norm(x, x.shape[1:]), (99, 2), (99, 1)),
    ],
)
def test_shapes_on_which_stock_is_as_fast_are_left_to_it(name, call, gains, does_not):
    call(values(*gains))
    call(values(*does_not))
    assert (torch_act.stats().taken, torch_act.stats().left) == ({name: 1}, {name: {"no faster than PyTorch's": 1}})


@torch_act.elementwise
def wave(x):
    return x + x.sin()


class Ripple(nn.Module):
    def forward(self, x):
        return x + x.cos()


class DecoratedRipple(nn.Module):
    @torch_act.elementwise
    def forward(self, x):
        return x + x.cos()


class SpelledSilu(nn.Module):
    def forward(self, x):
        return x / (1 + torch.exp(-x))


ROUTES = {
    "a function": ("silu", lambda: torch_act.functional.silu),
    "a function that enable leaves": ("exp", lambda: torch_act.functional.exp),
    "a layer": ("softmax", lambda: torch_act.nn.Softmax(1)),
    "a replaced layer": ("mish", lambda: torch_act.optimize(nn.Mish())),
    "a replaced row layer": ("log_softmax", lambda: torch_act.optimize(nn.LogSoftmax(1))),
    "a layer that is spelled out": ("silu", lambda: torch_act.optimize(SpelledSilu())),
    "a layer that is a formula": ("Ripple", lambda: torch_act.optimize(Ripple())),
    "a decorated layer": ("DecoratedRipple", DecoratedRipple),
    "a formula": ("wave", lambda: wave),
    "a chain": ("chain", lambda: Chain(Add(1), nn.Tanh())),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("switch", [torch_act.enable, torch_act.disable])
def test_every_route_is_counted_once(route, switch):
    switch()
    name, make = ROUTES[route]
    call, x = make(), values(9, 64)
    call(x)
    assert torch_act.stats(reset=True).taken == {name: 1}
    call(x.requires_grad_())
    assert (torch_act.stats().taken, torch_act.stats().left) == ({}, {name: {"requires grad": 1}})


@torch.no_grad()
def test_a_fused_call_counts_for_each_of_its_layers():
    torch_act.optimize(nn.Sequential(nn.BatchNorm1d(3), nn.GELU()).eval())(values(9, 3))
    assert torch_act.stats().taken == {"batch_norm": 1, "gelu": 1}


def test_a_formula_has_its_reasons():
    def with_a_branch(x):
        return x if x.sum() > 0 else -x

    with pytest.warns(UserWarning, match="runs as written"):
        torch_act.elementwise(with_a_branch)(values(9))
    wave(values(9).cfloat())
    wave(values(9).as_subclass(Subclass))
    assert torch_act.stats().left == {
        "with_a_branch": {"cannot be read as a formula": 1},
        "wave": {"another dtype": 1, "a tensor subclass": 1},
    }


def test_no_count_is_lost_among_threads():
    x = values(64)
    with ThreadPoolExecutor(70) as pool:
        list(pool.map(lambda _: [F.silu(x) for _ in range(50)], range(200)))
    assert torch_act.stats(reset=True).taken == {"silu": 10_000}
    assert torch_act.stats().taken == {}


def test_backward_kernels_are_counted_apart():
    torch_act.enable(training=True)
    F.silu(values(64).requires_grad_()).backward(values(64))
    assert torch_act.stats().taken == {"silu": 1, "silu_backward": 1}


def test_settings_and_kept_bytes():
    torch.empty(1 << 20)
    stats = torch_act.stats()
    assert stats.settings == {
        "kernels": True,
        "keep_memory": True,
        "training": False,
        "max_kept_bytes": 64 << 20,
        "matmul": None,
    }
    assert 4 << 20 <= stats.kept_bytes <= min(64 << 20, stats.most_kept_bytes)
    torch_act.empty_cache()
    assert (torch_act.stats().kept_bytes, torch_act.is_enabled()) == (0, True)
    torch_act.disable()
    F.silu(values(64))
    assert (torch_act.stats().taken, torch_act.stats().left) == ({}, {})
    assert "not enabled" in str(torch_act.stats())


@pytest.mark.parametrize(
    ("budget", "error"), [(-1, ValueError), (1e9, TypeError), ("1G", TypeError), (True, TypeError)]
)
def test_a_bad_budget_changes_nothing(budget, error):
    before = torch_act.stats().settings
    with pytest.raises(error, match="max_kept_bytes must"):
        torch_act.enable(training=True, max_kept_bytes=budget)
    assert torch_act.stats().settings == before


def test_the_profiler_shows_our_operator_inside_stocks():
    with torch.profiler.profile() as profile:
        F.mish(values(64))
    assert [event.cpu_parent.name for event in profile.events() if event.name == "act::mish"] == ["aten::mish"]
