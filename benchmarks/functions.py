"""Times each function against eager PyTorch, in turn, and prints PyTorch's time over ours."""

import argparse
from functools import partial

import torch
import torch.nn.functional as F

import torch_act
from torch_act._timing import pin_heap, time_in_turn

FUNCTIONS = ["relu", "leaky_relu", "hardswish", "sigmoid", "tanh", "silu", "gelu", "elu", "softplus", "mish"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=65536)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    pin_heap()
    torch.set_num_threads(options.threads)
    dtypes = torch.float32, torch.bfloat16, torch.float16
    print(f"{torch_act.isa()}, {options.size} values, {options.threads} thread(s)")
    print(f"{'':12}", *(f"{dtype!s:>15}" for dtype in dtypes))
    for name in FUNCTIONS:
        ratios = []
        for dtype in dtypes:
            x = (2 * torch.randn(options.size)).to(dtype)
            ours, stock = time_in_turn([partial(getattr(module, name), x) for module in (torch_act.functional, F)])
            ratios.append(stock / ours)
        print(f"{name:12}", *(f"{ratio:14.2f}x" for ratio in ratios))


if __name__ == "__main__":
    main()
