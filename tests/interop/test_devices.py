"""Tensors that are not on the CPU get PyTorch's own results and gradients, whichever way we are switched on."""

import copy

import pytest
import torch
from support import DEVICES, our_operators_run_by
from torch import nn

import torch_act

pytestmark = [pytest.mark.parametrize("device", DEVICES), pytest.mark.usefixtures("disabled_afterwards")]


class Snake(nn.Module):
    def __init__(self):
        super().__init__()
        self.alpha = nn.Parameter(torch.rand(16, 1, 1) + 1)

    def forward(self, x):
        return x + torch.sin(self.alpha * x) ** 2 / self.alpha


class DecoratedSnake(Snake):
    forward = torch_act.elementwise(Snake.forward)


def enabled(model):
    torch_act.enable(training=True, matmul=True)
    return model


def decorated(model):
    torch_act.set_native_autograd(True)
    model[0].__class__ = DecoratedSnake
    return model


def optimized(model):
    return torch_act.optimize(model, training=True)


def results_of(model, x):
    with torch.no_grad():
        inferred = model(x)
    tracked = x.clone().requires_grad_()
    return inferred, torch.autograd.grad(model(tracked).square().sum(), tracked)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("change", [enabled, decorated, optimized])
def test_a_model_keeps_pytorchs_bits(device, change, dtype):
    layers = [Snake(), nn.BatchNorm2d(16), nn.SiLU(), nn.GroupNorm(4, 16), nn.Mish(), nn.AvgPool2d(2), nn.PReLU(16)]
    layers += [nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.GLU(), nn.RMSNorm(32), nn.Softmax(-1)]
    model = nn.Sequential(*layers).eval().to(dtype)
    x = torch.randn(4, 16, 64, 64, dtype=dtype)
    expected = results_of(copy.deepcopy(model).to(device), x.to(device))

    # It has run on our kernels before it moves.
    model = change(model)
    torch_act.stats(reset=True)
    results_of(model, x)
    assert torch_act.stats().taken
    model, x = model.to(device), x.to(device)
    torch.testing.assert_close(results_of(model, x), expected, rtol=0, atol=0)
    assert our_operators_run_by(lambda: results_of(model, x)) == []
