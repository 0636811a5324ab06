"""Seeded stock calls in odd shapes and layouts, with and without `enable`."""

import os

import pytest
import torch
from stock_calls import KINDS, stock_call
from support import output_of_python
from torch.testing import assert_close

import torch_act

COUNT = int(os.environ.get("GENERATED_CASES", "300"))
every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
@pytest.mark.usefixtures("disabled_afterwards")
def test_values_and_every_stride_are_stocks(kind):
    torch_act.stats(reset=True)
    for seed in range(COUNT // 3 if kind == "product" else COUNT):
        small = 20_000 if kind == "batch_norm" else 2000  # a smaller BatchNorm would not be taken
        text, call = stock_call(kind, seed, most_elements=small if seed % 8 else 200_000)
        torch.set_num_threads(1 + seed % 3)
        torch_act.disable()
        stock = call()
        torch_act.enable(keep_memory=False, matmul=True)
        ours = call()
        assert (ours.dtype, ours.shape, ours.stride()) == (stock.dtype, stock.shape, stock.stride()), text
        wide = call.func(*(each.double() if torch.is_tensor(each) else each for each in call.args))
        if kind == "product":
            sizes = call.func(*(each.double().abs() if torch.is_tensor(each) else each for each in call.args))
            assert ((ours - wide).abs() <= 8 * 2**-24 * sizes).all(), text
        elif not torch.equal(ours, stock):
            tolerance = torch.finfo(ours.dtype).eps * (2 if ours.itemsize == 2 else 32)
            assert_close(
                ours.double(), wide, rtol=tolerance, atol=tolerance, msg=lambda why, text=text: f"{text}: {why}"
            )
    assert torch_act.stats().taken


@every_kind
def test_threads_start_only_where_stock_starts_them(kind):
    """A child can start threads only if its parent has none. See Note [Threads and forks]."""
    code = """
        import os, sys, torch, torch_act
        from stock_calls import stock_call

        def starts_threads(call, prepare):
            if not (child := os.fork()):
                prepare()
                torch.set_num_threads(2)
                before = len(os.listdir("/proc/self/task"))
                call()
                os._exit(len(os.listdir("/proc/self/task")) > before)
            return os.waitpid(child, 0)[1] != 0

        def enable():
            torch_act.enable(matmul=True)

        torch.set_num_threads(1)
        calls = (stock_call(sys.argv[1], seed, 400_000) for seed in range(int(sys.argv[2])))
        threaded = [each for each in calls if each.run.args[0].numel() > 8192 and starts_threads(each.run, enable)]
        print(bool(threaded), [text for text, call in threaded if not starts_threads(call, torch_act.disable)])
    """
    tools = os.path.dirname(stock_call.__code__.co_filename)
    path = os.pathsep.join(filter(None, [tools, os.environ.get("PYTHONPATH")]))
    assert output_of_python(code, kind, COUNT // (8 if kind == "product" else 2), PYTHONPATH=path) == "True []"
