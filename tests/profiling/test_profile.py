import copy
import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from nets import SpelledOutGelu, conv_net
from support import run_python, values
from torch import nn

import torch_act
from torch_act._profiling import processes
from torch_act._profiling import profile as profiling
from torch_act._profiling.processes import Gain


@pytest.fixture(autouse=True)
def _briefly(monkeypatch):
    monkeypatch.setattr(profiling, "_BUDGET_SECONDS", 0)


def test_leaves_the_model_and_the_process_alone():
    model = nn.Sequential(nn.Embedding(9, 6, max_norm=0.5).share_memory(), conv_net().train(), nn.Dropout())
    before = copy.deepcopy(model.state_dict()), [type(module) for module in model.modules()], torch.get_rng_state()
    result = torch_act.profile(model, torch.arange(30).view(2, 3, 5) % 9)
    assert 0 < result.activation_share < 1 < result.ceiling
    assert f"a gain of {result.gain:.2f}x" in str(result)
    assert all(
        str(gain) in str(result)
        for gain in (result.memory, result.kernels, result.products, result.optimize, result.total)
    )
    torch.testing.assert_close((model.state_dict(), torch.get_rng_state()), before[::2], rtol=0, atol=0)
    assert [type(module) for module in model.modules()] == before[1]
    assert not torch_act.is_enabled()


@pytest.mark.parametrize(
    ("target", "is_counted", "has_module"),
    [(F.mish, True, False), (torch.sin, False, False), (nn.Sequential(SpelledOutGelu()).forward, True, True)],
)
def test_counts_function_calls_and_formulas(target, is_counted, has_module):
    result = torch_act.profile(target, values(1000))
    assert (result.activation_share > 0, result.optimize is not None) == (is_counted, has_module)


def test_errors_come_back():
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        torch_act.profile(nn.Linear(3, 3), values(4))
    with pytest.raises(UnicodeDecodeError, match="0xff"):
        torch_act.profile(b"\xff".decode)
    with pytest.raises(TypeError, match="a module or a callable"):
        torch_act.profile(3)


@pytest.mark.parametrize(
    ("ratios", "advice"),
    [
        ([1.3, 1.4, 1.5, 1.4, 1.3], "Call torch_act.enable() and torch_act.optimize(model)."),
        ([0.8, 1.4, 1.5, 1.4, 1.2], "Noise hides the answer"),
        ([1.005, 1.005, 1.006, 1.005, 1.004], "nothing to gain"),
    ],
)
def test_noise_is_not_printed_as_a_gain(ratios, advice):
    gain = Gain.between(ratios, [1] * 5)
    text = str(profiling.Profile(1, 1, 0.5, *[gain] * 6))
    assert advice in text
    assert ("within noise" in text) != advice.startswith("Call")


@pytest.mark.parametrize("has_products", [False, True])
def test_advises_products_where_they_win_and_are_off(has_products):
    none, clear = (Gain.between([ratio * each for each in (1, 1.001, 1.002, 1, 1)], [1] * 5) for ratio in (1, 1.5))
    text = str(profiling.Profile(1, 1, 0.5, *[none] * 6, products=clear, has_products=has_products))
    assert ("Call torch_act.enable(matmul=True)." in text) != has_products


@pytest.mark.parametrize("truth", [1, 1.02, 1.03, 1.04, 1.1])
@pytest.mark.parametrize("noise", [0.003, 0.03])
def test_runs_seldom_contradict_each_other(truth, noise):
    def advice(rng):
        gain = Gain.between([truth * rng.lognormvariate(0, noise) for _ in range(5)], [1] * 5)
        return str(profiling.Profile(1, 1, 0.5, *[gain] * 6)).splitlines()[-1]

    answers = Counter(advice(random.Random(seed)).split()[0] for seed in range(1000))
    assert min(answers["Call"], answers["There"]) <= 10


def test_does_not_advise_what_is_there(disabled_afterwards):
    torch_act.enable()
    model = torch_act.optimize(nn.Sequential(nn.Mish()))
    torch_act.stats(reset=True)
    assert str(torch_act.profile(model, values(50_000))).endswith("enabled already. There is nothing more to gain.")
    assert not torch_act.stats().taken


def test_a_call_that_waits_for_another_thread_is_refused(monkeypatch):
    monkeypatch.setattr(processes, "_STALL_SECONDS", 0.5)
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="none of your threads"):  # noqa: PT012
        pool.submit(int).result()
        torch_act.profile(lambda: pool.submit(int).result())


def test_its_processes_end_when_it_is_killed():
    """They inherit the pipe, so it is read to its end only once all have gone."""
    code = """
        import os, signal, torch_act

        parent = os.getpid()
        torch_act.profile(lambda: os.kill(parent, signal.SIGKILL))
    """
    assert run_python(code).returncode == -signal.SIGKILL
