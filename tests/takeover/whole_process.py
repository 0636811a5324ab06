"""A seeded life of a process: threads, forks, checkpoints, overrides, switching and memory pressure, all at once.

    python whole_process.py SEED STEPS

Every result is compared with what stock gave before torch_act was imported. One from our kernels is held to stock's
float64 result instead, since stock's float32 GELU on AVX-512 is itself further from that than the tolerance.
"""

import faulthandler
import os
import random
import sys
import threading
import warnings
from contextlib import suppress

import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch.utils.checkpoint import CheckpointError, checkpoint
from torch.utils.flop_counter import FlopCounterMode

warnings.simplefilter("ignore")
faulthandler.dump_traceback_later(300, exit=True)
seed, steps = map(int, sys.argv[1:])
torch.manual_seed(seed)
torch.set_num_threads(2)

FUNCTIONS = [F.mish, F.gelu, F.logsigmoid, F.relu6, lambda x: x.softmax(1), lambda x: F.rms_norm(x, x.shape[1:])]
INPUTS = [3 * torch.randn(shape) for shape in [(3, 20), (64, 300), (300, 700)]]
CALLS = [(function, x, function(x), function(x.double()).float()) for function in FUNCTIONS for x in INPUTS]
WEIGHT = (torch.randn(20, 20) / 4).requires_grad_()


def block(x):
    with torch.no_grad():
        gate = (x @ WEIGHT).softmax(1)
    return (F.rms_norm(F.logsigmoid(x @ WEIGHT) @ WEIGHT, [20]) * gate * F.mish(x)).sum()


GRADIENT = torch.autograd.grad(block(INPUTS[0]), WEIGHT)

import torch_act  # noqa: E402

overrides, held, budget = [], [], 0


def compute(rng):
    function, x, stock, truth = rng.choice(CALLS)
    with rng.choice([torch.enable_grad, torch.no_grad, torch.inference_mode])():
        result = function(x)
    assert torch.equal(result, stock) or torch.allclose(result, truth, rtol=1e-5, atol=1e-6)


def switch(rng):
    global budget
    budget = rng.choice([0, 1 << 20, 16 << 20, 512 << 20])
    torch_act.enable(rng.random() < 0.8, rng.random() < 0.8, rng.random() < 0.4, budget)
    rng.choice([torch_act.disable, torch_act.empty_cache, torch_act.stats, torch_act.is_enabled])()


def train(rng):
    loss = checkpoint(block, INPUTS[0], use_reentrant=False)
    rng.choice(STEPS)(rng)
    # A switch for training between the two passes may be refused.
    with suppress(CheckpointError), FlopCounterMode(display=False) if rng.random() < 0.3 else torch.enable_grad():
        assert_close(torch.autograd.grad(loss, WEIGHT), GRADIENT, rtol=1e-4, atol=1e-5)


def override(rng):
    """Of an operator that the other threads do not call: torch itself cannot change a kernel that is running."""
    if overrides:
        overrides.pop()._destroy()
    else:
        overrides.append(torch.library.Library("aten", "IMPL"))
        overrides[0].impl("hardswish", lambda x: x + 7, rng.choice(["CPU", "AutogradCPU"]))
    assert F.hardswish(torch.zeros(9))[0] == (7 if overrides else 0)


def hold_memory(rng):
    mark = rng.randrange(256)
    held.append((torch.full((int(2 ** rng.uniform(10, 24)),), mark, dtype=torch.uint8), mark))
    if len(held) > 12:
        tensor, mark = held.pop(rng.randrange(12))
        assert tensor.min() == tensor.max() == mark
    assert torch_act.stats().kept_bytes <= budget


def run_out_of_memory(_rng):
    try:
        torch.empty(2**60, dtype=torch.uint8)
    except RuntimeError:
        return
    raise AssertionError("no error")


def fork(rng):
    child_rng = random.Random(rng.random())
    if not (child := os.fork()):
        status = 1
        try:
            torch.set_num_threads(1)  # as a DataLoader's worker does
            for step in (compute, switch, hold_memory, compute):
                step(child_rng)
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


STEPS = [*[compute, switch, train, hold_memory] * 4, override, override, run_out_of_memory, fork]


def serve(rng):
    while not done.is_set():
        compute(rng)


def fail(failure):
    threading.__excepthook__(failure)
    os._exit(1)


done, threading.excepthook = threading.Event(), fail
servers = [threading.Thread(target=serve, args=[random.Random(f"{seed} {n}")], daemon=True) for n in range(3)]
for server in servers:
    server.start()
main_rng = random.Random(seed)
for _ in range(steps):
    main_rng.choice(STEPS)(main_rng)
done.set()
for server in servers:
    server.join()
print(len(torch_act.stats().taken) >= len(FUNCTIONS))
