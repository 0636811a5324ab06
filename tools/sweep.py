"""Tries all 2^32 float32 inputs of every function on every instruction set that this CPU runs.

Prints the worst error in ULP and its input, and fails if one is over the bound. The float64
reference takes most of the time; `--device cuda` moves it to a GPU.
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from reference import BOUNDS, CASES, Case, ulp_error
from torch import Tensor
from tqdm import tqdm

import torch_act

Worst = tuple[float, float]  # the error and its input


def on_isa(isa: str, case: Case, out: Tensor, x: Tensor) -> Tensor:
    torch_act._C.use_isa(isa)
    return getattr(torch.ops.act, case.name).out(x, *case.parameters, out=out)


def sweep(case: Case, isas: list[str], device: torch.device, stride: int) -> dict[str, Worst]:
    on_gpu = device.type == "cuda"
    size = min(2**25 if on_gpu else 2**16, 2**32 // stride)
    offsets = (torch.arange(size) * stride).int()
    patterns, out = (torch.empty(size, dtype=dtype, pin_memory=on_gpu) for dtype in (torch.int32, torch.float32))
    rivals: dict[str, Callable[[Tensor], Tensor]] = {isa: partial(on_isa, isa, case, out) for isa in isas}
    worst = dict.fromkeys(rivals, (0.0, 0.0))
    for first in tqdm(range(-(2**31), 2**31, size * stride), desc=str(case), leave=False, disable=None):
        x = torch.add(offsets, first, out=patterns).view(torch.float32)
        points = x.to(device)
        truth, allowance = case.truth(points), case.allowance(points)
        for name, compute in rivals.items():
            error, index = ulp_error(compute(x).to(device), truth, allowance).max(0)
            if error > worst[name][0]:
                worst[name] = error.item(), points[index].item()
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="all, if none is named")
    parser.add_argument("--isas", nargs="+", default=torch_act.available_isas())
    parser.add_argument("--device", type=torch.device, default="cpu", help="where the reference is computed")
    parser.add_argument("--stride", type=int, default=1, help="try only every n-th input")
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()

    results = {}
    for case in CASES:
        if case.name in options.functions or not options.functions:
            results[str(case)] = worst = sweep(case, options.isas, options.device, options.stride)
            cells = (f"{name} {error:.2f} at {x:<16.9g}" for name, (error, x) in worst.items())
            print(f"{case!s:21}", *cells, flush=True)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    return int(any(error > BOUNDS[torch.float32] for worst in results.values() for error, _ in worst.values()))


if __name__ == "__main__":
    sys.exit(main())
