"""Times BatchNorm and chains against the same steps in eager PyTorch."""

from collections.abc import Iterator
from functools import partial

import report
import torch
import torch.nn.functional as F
from peers import OURS
from torch import Tensor, nn
from turns import Call, time_in_turn

import torch_act
from torch_act.post_ops import Add, Chain, Mul

Cases = Iterator[tuple[str, dict[str, Call]]]


def norms() -> Cases:
    for shape in (1, 32, 56, 56), (1, 960, 7, 7):
        x, blocks = torch.randn(shape), [nn.Sequential(nn.BatchNorm2d(shape[1]), nn.SiLU()).eval() for _ in range(2)]
        calls: dict[str, Call] = {OURS: partial(torch_act.optimize(blocks[0]), x), "eager": partial(blocks[1], x)}
        yield f"BatchNorm, SiLU, {shape}", calls | {"alone": partial(torch_act.nn.SiLU(), x)}


def chains() -> Cases:
    x, residual, bias, scale = torch.randn(64, 768), torch.randn(64, 768), torch.randn(768), torch.rand(768) / 1000
    sums, alone = torch.randint(-3000, 3000, x.shape, dtype=torch.int32), partial(torch_act.nn.GELU(), x)
    fused = partial(Chain(Add(), nn.GELU(), Add()), x, [bias, residual])
    yield "bias, GELU, residual, (64, 768)", {OURS: fused, "eager": lambda: F.gelu(x + bias) + residual, "alone": alone}

    def eager() -> Tensor:
        return (F.gelu(sums * scale + bias) / 0.05).round().clamp(-128, 127).to(torch.int8)

    on_sums = partial(Chain(Mul(), Add(), nn.GELU()).quantized, sums, [scale, bias], input_scale=1.0)
    to_codes = partial(on_sums, output_scale=0.05, output_zero_point=0, output_dtype=torch.int8)
    yield "int32 sums, scale, bias, GELU, int8, (64, 768)", {OURS: to_codes, "eager": eager, "alone": alone}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch_act.enable(kernels=False)
    results = {}
    for name, calls in (*norms(), *chains()):
        times = results[name] = dict(zip(calls, time_in_turn(list(calls.values()), rounds=31), strict=True))
        print(f"{name}:", *(f"{peer} {seconds * 1e6:.0f} µs" for peer, seconds in times.items()), sep="  ")
    report.save(report.RESULTS / "fused.json", results)
