"""Quantizes a conv net with Mish through torchao's PT2E, and compiles it with Inductor alone and with our backend."""

from functools import partial

import torch
import torch._inductor.config
from timing import time_in_turn
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

import torch_act


def quantize(model: nn.Module, images: torch.Tensor) -> nn.Module:
    quantizer = x86.X86InductorQuantizer()
    # Without VNNI, sums of full-range codes could saturate.
    quantizer.set_global(x86.get_default_x86_inductor_quantization_config(reduce_range=True))
    observed = prepare_pt2e(torch.export.export(model, (images,)).module(), quantizer)
    observed(images)
    return convert_pt2e(observed)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.Mish(), nn.Conv2d(32, 32, 1), nn.Mish(), nn.Conv2d(32, 8, 1)).eval()
    images = torch.randn(1, 3, 128, 128).contiguous(memory_format=torch.channels_last)
    in_int8, exact = quantize(model, images), model(images)

    torch_act.enable(kernels=False)  # memory is kept for both sides
    torch._inductor.config.freezing = True
    backends = "inductor", "torch_act"
    calls = [partial(torch.compile(in_int8, backend=each), images) for each in backends]
    for backend, call, seconds in zip(backends, calls, time_in_turn(calls), strict=True):
        with torch.profiler.profile() as profile:
            error = (call() - exact).norm() / exact.norm()
        operators = sorted(
            {event.name for event in profile.events() or () if event.name.startswith(("act::", "onednn::"))}
        )
        print(f"{backend:10} {seconds * 1e3:.2f} ms, {error:.0%} from the float model, with", *operators)
