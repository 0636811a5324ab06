"""A first look: a whole model and a formula, before and after, and then each function's speed and accuracy."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
import torch.nn.functional as F
from timing import time_in_turn
from torch import Tensor

import torch_act

FUNCTIONS = ["relu", "hardswish", "sigmoid", "tanh", "silu", "gelu", "elu", "softplus", "mish"]


def worst_ulp(function: Callable[[Tensor], Tensor], truth: Tensor, x: Tensor) -> float:
    step = torch.ldexp(torch.ones_like(truth), truth.frexp().exponent - 24)
    return ((function(x) - truth).abs() / step).max().item()


def compare_functions() -> None:
    x, grid = 2 * torch.randn(65536), torch.linspace(-10, 10, 1_000_001)
    print(f"{'':10} {'µs, 65,536 values, 1 thread':^29} {'worst ULP on [-10, 10]':^24}")
    print(f"{'':10} {'PyTorch':>9} {'ours':>9} {'gain':>9} {'PyTorch':>11} {'ours':>9}")
    for name in FUNCTIONS:
        stock, ours = getattr(F, name), getattr(torch_act.functional, name)
        stock_time, our_time = time_in_turn([partial(stock, x), partial(ours, x)])
        points = grid[grid >= -1] if name == "gelu" else grid
        stock_error, our_error = (worst_ulp(function, stock(points.double()), points) for function in (stock, ours))
        label = "gelu*" if name == "gelu" else name
        print(
            f"{label:10} {stock_time * 1e6:9.1f} {our_time * 1e6:9.1f}"
            f" {stock_time / our_time:8.1f}x {stock_error:11.1f} {our_error:9.1f}"
        )
    print("* on [-1, 10]. Further left, GELU's bound is an absolute 2e-8 more.")


def compare_a_model() -> None:
    """An image backbone of plain torch.nn layers, before and after the one line."""
    layers: list[torch.nn.Module] = []
    for inputs, outputs in pairwise([3, 16, 32, 64, 128]):
        layers += torch.nn.Conv2d(inputs, outputs, 3, 2, 1), torch.nn.BatchNorm2d(outputs), torch.nn.Mish()
    model, image = torch.nn.Sequential(*layers).eval(), torch.randn(1, 3, 512, 512)

    (before,), stock_output = time_in_turn([partial(model, image)], rounds=30), model(image)
    torch_act.enable()
    (after,), our_output = time_in_turn([partial(model, image)], rounds=30), model(image)
    print(f"A conv net with Mish: {before * 1e3:.1f} ms, and {after * 1e3:.1f} ms after torch_act.enable().")
    difference = (our_output - stock_output).abs().max()
    print(f"That is {before / after:.2f}x, and the outputs differ by at most {difference:.0e}.\n")


def snake(x: Tensor, alpha: Tensor) -> Tensor:
    return x + torch.sin(alpha * x) ** 2 / alpha


def compare_a_formula() -> None:
    inputs = torch.randn(1, 96, 8192), torch.rand(96, 1) + 0.5
    before, after = time_in_turn([partial(form, *inputs) for form in (snake, torch_act.elementwise(snake))])
    print(f"A formula, Snake: {before * 1e3:.2f} ms, and {after * 1e3:.2f} ms with @torch_act.elementwise.\n")


if __name__ == "__main__":
    print(f"Instruction set: {torch_act.isa()} (this CPU runs {', '.join(torch_act.available_isas())}).\n")
    with torch.inference_mode():
        compare_a_model()
        torch_act.enable(kernels=False)  # PyTorch's own again, with memory kept for both sides
        compare_a_formula()
        torch.set_num_threads(1)
        compare_functions()
