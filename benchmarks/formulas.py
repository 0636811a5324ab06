"""Times formulas against eager PyTorch, Inductor and numexpr, and with their gradients against the first two."""

from collections.abc import Callable
from functools import partial

import numexpr
import report
import torch
from peers import OURS
from torch import Tensor
from turns import Call, time_in_turn

import torch_act

SHAPE = 1, 96, 8192


def snake(x: Tensor, a: Tensor) -> Tensor:
    return x + torch.sin(a * x) ** 2 / (a + 1e-9)


def xielu(x: Tensor, a: Tensor) -> Tensor:
    return torch.where(x > 0, a * x * x, a * (torch.expm1(x.clamp(max=-1e-6)) - x)) + x / 2


def dynamic_tanh(x: Tensor, a: Tensor) -> Tensor:
    return a * torch.tanh(x / 2) + 0.25


def star_relu(x: Tensor, a: Tensor) -> Tensor:
    return a * x.relu().square() - 0.5


def rational(x: Tensor, a: Tensor) -> Tensor:
    above = a
    for coefficient in (0.5, 1.5, 0.25, 2.0):
        above = above * x + coefficient
    return above / (1 + (a * x * x).abs())


# A constant would make numexpr compute in float64, so each is a variable of the tensors' dtype.
CONSTANTS = {"tiny": 1e-9, "edge": -1e-6, "quarter": 0.25, "half": 0.5, "steep": 1.5}
FOR_NUMEXPR: dict[Callable[[Tensor, Tensor], Tensor], str] = {
    snake: "x + sin(a * x) ** 2 / (a + tiny)",
    xielu: "where(x > 0, a * x * x, a * (expm1(where(x < edge, x, edge)) - x)) + x * half",
    dynamic_tanh: "a * tanh(x * half) + quarter",
    star_relu: "a * where(x > 0, x, 0) ** 2 - half",
    rational: "((((a * x + half) * x + steep) * x + quarter) * x + 2) / (1 + abs(a * x * x))",
}


def with_gradients(form: Callable[..., Tensor], inputs: list[Tensor], grad: Tensor) -> object:
    return torch.autograd.grad(form(*inputs), inputs, grad)


def measure(formula: Callable[[Tensor, Tensor], Tensor], dtype: torch.dtype, trains: bool) -> dict[str, float]:
    inputs = [torch.randn(SHAPE, dtype=dtype), torch.rand(SHAPE[1], 1, dtype=dtype) + 0.5]
    forms: dict[str, Callable[..., Tensor]] = {OURS: torch_act.elementwise(formula, strict=True), "eager": formula}
    forms["torch.compile"] = torch.compile(formula)
    if trains:
        inputs, grad = [each.requires_grad_() for each in inputs], torch.randn(SHAPE, dtype=dtype)
        calls: dict[str, Call] = {peer: partial(with_gradients, form, inputs, grad) for peer, form in forms.items()}
    else:
        names = {name: torch.tensor(value, dtype=dtype).numpy() for name, value in CONSTANTS.items()}
        names |= {"x": inputs[0].numpy(), "a": inputs[1].numpy()}
        calls = {peer: partial(form, *inputs) for peer, form in forms.items()}
        calls["numexpr"] = partial(numexpr.evaluate, FOR_NUMEXPR[formula], names)
        torch.testing.assert_close(torch.from_numpy(calls["numexpr"]()), formula(*inputs), rtol=1e-4, atol=1e-4)
    return dict(zip(calls, time_in_turn(list(calls.values())), strict=True))


if __name__ == "__main__":
    torch.set_num_threads(1)
    numexpr.set_num_threads(1)
    torch_act.enable(kernels=False)
    torch_act.set_native_autograd(True)
    settings = {"float32": (torch.float32, False), "float64": (torch.float64, False), "training": (torch.float32, True)}
    results: dict[str, dict[str, dict[str, float]]] = {}
    for formula in FOR_NUMEXPR:
        for name, setting in settings.items():
            times = results.setdefault(formula.__name__, {})[name] = measure(formula, *setting)
            print(formula.__name__, name, *(f"{peer} {each * 1e6:.0f} µs" for peer, each in times.items()), sep="  ")
    report.save(report.RESULTS / "formulas.json", results)
