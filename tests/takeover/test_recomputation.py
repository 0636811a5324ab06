"""A checkpoint's two passes run the same kernels or raise an error, and training keeps its bits."""

import contextlib
import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
import torch.nn.functional as F
import torchscript
from support import assert_same_bits, values
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import CheckpointError, checkpoint
from torch.utils.flop_counter import FlopCounterMode

import torch_act

pytestmark = pytest.mark.usefixtures("disabled_afterwards")


class Block(nn.Module):
    """Its gradient shows every bit of a frozen part and of a part without grad."""

    def __init__(self):
        super().__init__()
        self.frozen = nn.Sequential(nn.Linear(32, 32), nn.Mish(), nn.RMSNorm(32), nn.Softmax(1)).requires_grad_(False)
        self.trained = nn.Sequential(nn.Linear(32, 32), nn.LogSigmoid(), nn.Linear(32, 32), nn.RMSNorm(32), nn.GELU())
        self.act = nn.SiLU()

    def forward(self, x):
        with torch.no_grad():
            gate = self.act(self.trained[0](x))
        return (self.trained(x) * self.frozen(x) * gate * torch_act.functional.tanh(self.trained[0](x))).square().sum()


class Passing(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


SWITCHES = {
    "stock": lambda model: None,
    "enable": lambda model: torch_act.enable(),
    "enable for training": lambda model: torch_act.enable(training=True),
    "native autograd": lambda model: torch_act.set_native_autograd(True),
    "optimize": torch_act.optimize,
    "optimize for training": lambda model: torch_act.optimize(model, training=True),
}
MODES = {"dispatch": lambda: FlopCounterMode(display=False), "function": Passing}


def gradients(loss, model):
    return torch.cat([each.flatten() for each in torch.autograd.grad(loss, list(model.trained.parameters()))])


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("hooks", [contextlib.nullcontext, torch.autograd.graph.save_on_cpu], ids=["", "save_on_cpu"])
def test_a_checkpoint_changes_no_bit(switch, hooks):
    model, x = Block(), values(20, 32)
    SWITCHES[switch](model)
    with hooks():
        plain = gradients(model(x), model)
        assert_same_bits(gradients(checkpoint(model, x, use_reentrant=False), model), plain)
        nested = checkpoint(lambda x: checkpoint(model, x, use_reentrant=False), x, use_reentrant=False)
        assert_same_bits(gradients(nested, model), plain)


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("covered", ["forward", "backward"])
def test_a_mode_around_one_pass(switch, mode, covered):
    model, x = Block(), values(20, 32)
    truth = gradients((wide := copy.deepcopy(model).double())(x.double()), wide)
    SWITCHES[switch](model)
    with MODES[mode]() if covered == "forward" else contextlib.nullcontext():
        loss = checkpoint(model, x, use_reentrant=False)
    with MODES[mode]() if covered == "backward" else contextlib.nullcontext():
        assert_close(gradients(loss, model).double(), truth, rtol=1e-4, atol=1e-5 * truth.abs().max())


def switch_to(switch, model):
    torch_act.disable()
    torch_act.set_native_autograd(False)
    SWITCHES[switch](torch_act.restore(model))


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()


@pytest.mark.parametrize("first", SWITCHES)
@pytest.mark.parametrize("second", SWITCHES)
@pytest.mark.parametrize("when", ["between the passes", "during the first"])
@pytest.mark.parametrize("check", ["default", "none"])
def test_a_switch_gives_the_right_gradient_or_an_error(first, second, when, check):
    model, x = Block(), values(20, 32)
    model.trained.insert(2, nn.Tanhshrink())
    truth = gradients((wide := copy.deepcopy(model).double())(x.double()), wide)
    SWITCHES[first](model)
    waiting = [partial(in_another_thread, switch_to, second, model)]
    if when == "during the first":
        model.trained[3].register_forward_hook(lambda *_: waiting.pop()() if waiting else None)
    loss = checkpoint(model, x, use_reentrant=False, determinism_check=check)
    while waiting:
        waiting.pop()()
    try:
        result = gradients(loss, model)
    except RuntimeError as error:
        assert "training" in first + second or "native" in first + second
        assert check == "none" or "checkpoint" in str(error)  # noqa: PT017
    else:
        assert_close(result.double(), truth, rtol=1e-4, atol=1e-5 * truth.abs().max())


def test_tensors_of_one_shape_are_not_mistaken_for_each_other():
    model = torch_act.optimize(nn.Sequential(nn.Tanhshrink()), training=True)
    y = checkpoint(model, values(9).requires_grad_(), use_reentrant=False)
    torch_act.restore(model)
    with pytest.raises(CheckpointError):
        y.sum().backward()


def test_both_passes_may_make_the_same_switch():
    def block(x):
        torch_act.enable(training=True)
        y = F.logsigmoid(x)
        torch_act.disable()
        return y.sum()

    x = values(9).requires_grad_()
    checkpoint(block, x, use_reentrant=False).backward()
    assert_close(x.grad, (-x).sigmoid())


def smooth(x):
    return F.silu(torch.tanh(F.gelu(x * 1.5) + 1)) * torch.sigmoid(x)


def with_gradient(function, x):
    x = x.detach().requires_grad_()
    y = function(x)
    y.sum().backward()
    return y.detach(), x.grad


def wrapped(x):
    y, gradient = with_gradient(smooth, TwoTensor(x, x.clone()))
    return y.a, gradient.a


def nested(layout):
    def through_rows(x):
        return torch.cat(F.silu(F.gelu(torch.nested.as_nested_tensor([x[:4], x[4:]], layout=layout))).unbind())

    return lambda x: with_gradient(through_rows, x)


def warmed_script(x):
    scripted = torchscript.script(smooth)
    return [with_gradient(scripted, x) for _ in range(4)][-1]


TRAINING = {
    "a wrapper subclass": wrapped,
    "a jagged tensor": nested(torch.jagged),
    "a strided nested tensor": nested(torch.strided),
    "warmed TorchScript": warmed_script,
    "a reentrant checkpoint": lambda x: with_gradient(lambda x: checkpoint(smooth, x, use_reentrant=True), x),
    "grad": torch.func.grad_and_value(lambda x: smooth(x).sum()),
    "vmap of grad": torch.vmap(torch.func.grad_and_value(lambda x: smooth(x).sum())),
    "vmap under autograd": lambda x: with_gradient(torch.vmap(smooth), x),
    "jvp": lambda x: torch.func.jvp(smooth, (x,), (x,)),
    "vjp": lambda x: (pair := torch.func.vjp(smooth, x))[1](pair[0]),
    "hessian": lambda x: torch.func.hessian(lambda x: smooth(x).sum())(x[0]),
    "celu": lambda x: with_gradient(lambda x: F.celu(x, 0.7), x),
}


@pytest.mark.parametrize("way", TRAINING)
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_training_keeps_its_bits(way):
    x = values(9, 64)
    stock = TRAINING[way](x)
    torch_act.enable()
    assert_close(TRAINING[way](x), stock, rtol=0, atol=0)


def test_a_call_in_grad_mode_that_needs_no_grad_is_taken():
    x = values(9, 64)
    torch_act.enable()
    assert_same_bits(F.mish(x), torch.ops.act.mish(x))
    assert_same_bits(F.mish(x.clone(), inplace=True), torch.ops.act.mish(x))
