"""The inputs, children and hooks that generated programs use."""

import functools
import math
import weakref

import torch
from torch import nn

import torch_act

# Tensors that someone holds on to. They are looked at after each call, when a write to them would show.
KEPT = []


def keep(x):
    KEPT.append(x)
    return x


def sample(*shape, dtype=torch.float32):
    return (2 * torch.randn(shape)).to(dtype)


def probe(*shape, dtype=torch.float32):
    """96 values: the kinks, the bends, and tails where nothing is left to hide an epsilon."""
    marks = torch.tensor([0, 1e-6, 0.5, 1, 2, 3, 4, 6, 9, 15, 25, 60, 300, 1e4, 1e8, 1e20])
    x = torch.cat([marks, -marks, 2 * torch.randn(64)])
    limit = torch.finfo(dtype).max if dtype.is_floating_point else 1e4
    return x.double().clamp(-limit, limit).to(dtype)[: math.prod(shape)].reshape(shape)


def transposed(x):
    return x.mT.contiguous().mT if x.dim() > 1 else x


def with_gaps(x):
    return torch.stack([x, x], -1)[..., 0]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if x.dim() > 2 else x


def used(norm):
    """A new BatchNorm is too close to the identity for its loss to show."""
    for tensor in (*norm.parameters(), *norm.buffers()):
        if tensor.is_floating_point():
            tensor.detach().uniform_(0.5, 1.5)
    return norm


class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(context, x, value):
        return value.clone()

    @staticmethod
    def backward(context, grad):
        return grad, None


def passed_on(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return function(*arguments, **options)

    return wrapper


def halved(function):
    """`inspect.getsource` looks through this, and shows code that computes something else."""

    @functools.wraps(function)
    def wrapper(*arguments, **options):
        result = function(*arguments, **options)
        return result / 2 if torch.is_tensor(result) else (result[0] / 2, *result[1:])

    return wrapper


class Writes(nn.Module):
    def forward(self, x):
        return x.mul_(0.5)


class WritesAndCopies(nn.Module):
    def forward(self, x):
        return x.sub_(1) * 2


class Views(nn.Module):
    def forward(self, x):
        return x.view_as(x)


class Keeps(nn.Module):
    def forward(self, x):
        return keep(x.flip(0))


class Counts(nn.Module):
    """Shows how often, and in what order, it was called."""

    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return x + self.calls.item() % 3


class ReturnsItsBuffer(nn.Module):
    def __init__(self, *shape):
        super().__init__()
        self.register_buffer("table", torch.randn(shape))

    def forward(self, x):
        return self.table.detach()


class Adapted(nn.Module):
    """A projection in the manner of LoRA."""

    def __init__(self, base, extra):
        super().__init__()
        self.base, self.extra = base, extra

    def forward(self, x):
        return self.base(x) + 0.5 * self.extra(x)


class Swish(nn.Module):
    def forward(self, input):
        return input * torch.sigmoid(input)


class TanhGelu(nn.Module):
    def forward(self, input):
        return 0.5 * input * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (input + 0.044715 * torch.pow(input, 3.0))))


class ShiftedReLU(nn.ReLU):
    def forward(self, input):
        return super().forward(input) - 0.25


class ShiftedNorm(nn.BatchNorm2d):
    def forward(self, input):
        return super().forward(input) + 1


def keeps_output(module, inputs, output):
    keep(output)


def keeps_inputs(module, inputs, output=None):
    keep(inputs)


def replaces_output(module, inputs, output):
    return output + 1 if torch.is_tensor(output) else None


def writes_output(module, inputs, output):
    if torch.is_tensor(output):
        output.mul_(0.5)


def replaces_inputs(module, inputs):
    return tuple(-x for x in inputs)


def writes_inputs(module, inputs, output=None):
    for x in inputs[:1]:
        x.add_(0.5)


def keeps_keywords(module, inputs, keywords, output):
    keep((len(inputs), sorted(keywords)))


def looks_up(table, module, inputs, output):
    keep(table[module])


def doubles_gradients(module, grad_inputs, grad_outputs):
    return tuple(None if grad is None else 2 * grad for grad in grad_inputs)


def set_everywhere(model, name, value):
    for module in model.modules():
        if hasattr(module, name):
            setattr(module, name, value)


def scripted(module):
    return torch.jit.script(module) if hasattr(torch.jit, "script") else module


class Bounded(nn.Module):
    """A formula whose bound and slope are learned."""

    def __init__(self):
        super().__init__()
        self.bound, self.slope = nn.Parameter(torch.tensor(-0.5)), nn.Parameter(torch.tensor([0.7]))

    def forward(self, input):
        return torch.clamp(input, min=self.bound) * torch.tanh(self.slope * input)


class OwnState(Swish):
    def __getstate__(self):
        return dict(vars(self)), "version 2"

    def __setstate__(self, state):
        vars(self).update(state[0])


class Proxied(Swish):
    """It refers to a trainer that is gone."""

    def __init__(self):
        super().__init__()
        self.trainers = [weakref.proxy(set())]

    def __getstate__(self):
        return vars(self) | {"trainers": []}


def learned_swish():
    return torch_act.nn.Swish(nn.Parameter(torch.tensor(0.8)))
