"""An activation of your own in one pass over memory: writing it, seeing that it was taken, and what that gained."""

from functools import partial

import torch
from timing import time_in_turn
from torch import Tensor

import torch_act


def snake(x: Tensor, alpha: Tensor) -> Tensor:
    return x + torch.sin(alpha * x) ** 2 / (alpha + 1e-9)


# The same as @torch_act.elementwise above the function, but this keeps both for the comparison.
fast_snake = torch_act.elementwise(snake)

if __name__ == "__main__":
    x, alpha = torch.randn(1, 96, 8192), torch.rand(96, 1) + 0.5
    torch.testing.assert_close(fast_snake(x, alpha), snake(x, alpha))

    for function, label in (snake, "as written"), (fast_snake, "decorated"):
        with torch.profiler.profile() as profile:
            function(x, alpha)
        print(f"{label}:", *(event.name for event in profile.events() or () if event.cpu_parent is None))

    torch_act.enable(kernels=False)  # memory is kept for both sides, so that only the passes count
    before, after = time_in_turn([partial(snake, x, alpha), partial(fast_snake, x, alpha)])
    print(f"{before * 1e3:.2f} ms as written, {after * 1e3:.2f} ms decorated: {before / after:.1f}x")
