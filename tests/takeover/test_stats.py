from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from support import values

import torch_act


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
        (lambda x: x.int().relu(), "relu", "not a float dtype"),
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
    assert stats.settings == {"kernels": True, "keep_memory": True, "training": False, "max_kept_bytes": 64 << 20}
    assert 4 << 20 <= stats.kept_bytes <= 64 << 20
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
