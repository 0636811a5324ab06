"""Many Python threads in our code at once. With a GIL they only take turns, and must get the same results."""

import copy
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from nets import conv_net
from support import assert_same_bits, output_of_python, values

import torch_act
from torch_act import functional, nn, quantized
from torch_act.post_ops import Add, Chain, Mul

THREADS = 6


def together(work):
    """The results of `work(index)` on each thread."""
    started = threading.Barrier(THREADS)

    def run(index):
        started.wait()
        with torch.no_grad():
            return work(index)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


@pytest.fixture(autouse=True)
def _short_turns():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def test_the_import_leaves_the_gil_off_where_that_is_safe():
    stays_off = bool(sysconfig.get_config_var("Py_GIL_DISABLED")) and sys.version_info >= (3, 14)
    code = "import sys, torch_act; print(not getattr(sys, '_is_gil_enabled', lambda: True)())"
    assert output_of_python(code) == str(stays_off)


def test_functions_chains_and_tables_on_shared_inputs():
    x, codes = values(40, 50), torch.arange(-128, 128, dtype=torch.int8).repeat(4)
    chain = Chain(Add(), nn.Mish(), Mul(0.5))

    def work(index):
        # New scales, so that tables are built and looked up at the same time.
        tables = [quantized.silu(codes, 0.01 + step / 4096, index % 2) for step in range(200)]
        floats = [(functional.gelu(x), functional.softmax(x, 1), chain(x, [x])) for _ in range(200)]
        return torch.stack(tables), torch.stack([torch.stack(each) for each in floats])

    for index, results in enumerate(together(work)):
        for actual, expected in zip(results, work(index), strict=True):
            assert_same_bits(actual, expected)


@pytest.mark.parametrize("is_shared", [True, False], ids=["one model", "a model each"])
def test_optimized_models_from_their_first_call(is_shared):
    stock, x = conv_net(), values(2, 3, 5, 6)
    models = [copy.deepcopy(stock) for _ in range(THREADS)]
    shared = torch_act.optimize(models[0]) if is_shared else None

    def work(index):
        model = shared or torch_act.optimize(models[index])
        return torch.stack([model(x) for _ in range(50)])

    results = torch.cat(together(work))
    torch.testing.assert_close(results[0], stock(x))
    assert_same_bits(results, results[0].expand_as(results))


def test_a_formula_from_its_first_call():
    def formula(x, alpha, gain):
        return gain * x + torch.sin(alpha * x) if gain > 2 else x * torch.erf(alpha * x)

    ours, x, alpha = torch_act.elementwise(formula), values(40, 50), values(40, 1)
    results = together(lambda index: torch.stack([ours(x, alpha, index + step % 2 / 2) for step in range(100)]))
    for index, result in enumerate(results):
        torch.testing.assert_close(
            result, torch.stack([formula(x, alpha, index + step % 2 / 2) for step in range(100)])
        )
