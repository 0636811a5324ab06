"""Life in a server: threads, worker processes, long runs and a lack of memory."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from support import MALLOC_IS_GLIBCS, act, assert_same_bits, output_of_python, values

import torch_act
from torch_act import functional, quantized
from torch_act.post_ops import Add, Chain

RESIDENT = """
    import re, torch, torch_act

    def megabytes(field="VmRSS"):
        return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
"""


def test_eight_threads_at_once():
    x, codes = values(3, 4, 80, 80), torch.randint(-128, 128, (70_000,), dtype=torch.int8)
    chain = Chain(Add(), torch_act.nn.Mish())
    model = torch_act.optimize(torch.nn.Sequential(torch.nn.BatchNorm2d(4), torch.nn.SiLU()).eval())
    model.requires_grad_(False)

    def work(number):
        """Scales and parameters are shared between some threads and new to the cache."""
        scale = 0.0123 + number % 24 / 1000
        return [
            model(x),
            functional.gelu(x + number),
            functional.swish(x.bfloat16(), scale),
            chain(x, [x]),
            quantized.tanh(codes, scale),
            quantized.elu(codes.short() * 99, 1.0, scale / 99),
        ]

    start = threading.Barrier(8)
    torch.set_num_threads(2)
    with ThreadPoolExecutor(8, initializer=start.wait) as pool:
        results = list(pool.map(work, range(96)))
    torch.set_num_threads(1)
    for number, together in enumerate(results):
        for actual, alone in zip(together, work(number), strict=True):
            assert_same_bits(actual, alone)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROCESS_SEEDS", "2"))))
def test_a_whole_process_agrees_with_stock(seed):
    command = [sys.executable, Path(__file__).with_name("whole_process.py"), str(seed), "150"]
    assert subprocess.check_output(command, text=True, timeout=900).strip() == "True"


def test_a_million_new_scales_leave_memory_flat():
    code = """
    small, large = torch.zeros(8, dtype=torch.uint8), torch.zeros(256, dtype=torch.uint8)
    for call in range(1_000_000):
        torch_act.quantized.silu(small if call % 16 else large, 0.01 + call * 1e-9)
        if call == 200_000:
            settled = megabytes()
    print(megabytes() - settled)
    """
    assert float(output_of_python(RESIDENT + code)) < 8


WORKERS = """
import sys, torch, torch_act

class Activated(torch.utils.data.Dataset):
    def __init__(self):
        self.model = torch_act.optimize(torch.nn.Sequential(torch.nn.BatchNorm1d(2), torch.nn.Mish()).eval())

    def __len__(self):
        return 4

    @torch.no_grad()
    def __getitem__(self, index):
        x = torch.linspace(-9, 9 + index, 200_000)
        return self.model(x.view(1, 2, -1)), torch_act.quantized.silu(x.to(torch.int8), 0.1 + index)

if __name__ == "__main__":
    torch.set_num_threads(2)
    data = Activated()
    expected = [data[index] for index in range(4)]  # the parent has used its threads before it forks
    loader = torch.utils.data.DataLoader(data, None, num_workers=2, multiprocessing_context=sys.argv[1], timeout=300)
    print(sum(all(map(torch.equal, got, wanted)) for got, wanted in zip(loader, expected)))
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers(method, tmp_path):
    (tmp_path / "load.py").write_text(WORKERS)
    command = [sys.executable, tmp_path / "load.py", method]
    assert subprocess.check_output(command, text=True, timeout=900).strip() == "4"


@pytest.mark.parametrize(
    "call",
    [
        functional.silu,
        lambda x: functional.swiglu(x, x),
        lambda x: Chain(Add(1))(x),
        lambda x: quantized.relu(x, output_scale=1.0, output_zero_point=0, output_dtype=torch.int8),
        lambda x: act.silu.out(x, out=torch.empty(0)),
    ],
)
def test_a_failed_allocation_raises_and_leaves_the_process_usable(call):
    x = values(100)
    expected = call(x)
    with pytest.raises(RuntimeError, match="allocate memory"):
        call(x.expand(1 << 50, 100))
    assert_same_bits(call(x), expected)


@pytest.mark.skipif(not MALLOC_IS_GLIBCS, reason="a sanitizer needs all of the address space")
def test_kept_memory_leaves_room_under_a_limit():
    code = """
    import copy, resource

    torch.set_num_threads(1)
    torch_act.enable()
    weights = torch.empty(200 << 20, dtype=torch.uint8)
    resource.setrlimit(resource.RLIMIT_AS, [int(megabytes("VmSize")) + 450 << 20] * 2)
    torch.empty(400 << 20, dtype=torch.uint8)
    print(copy.deepcopy(weights).numel() >> 20, len(bytes(100 << 20)) >> 20)
    """
    assert output_of_python(RESIDENT + code) == "200 100"
