"""Eval-mode BatchNorm under `enable`, and with its neighbours under `optimize`."""

import copy
import itertools

import pytest
import torch
import torch.nn.functional as F
from reference import ulp_error
from support import assert_same_bits, every_dtype, our_operators_run_by, values
from torch import nn
from torch.testing import assert_close

import torch_act

pytestmark = pytest.mark.usefixtures("disabled_afterwards")


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def vectors_for(x, dtype=torch.float32):
    mean, weight, bias = values(3, x.size(1), dtype=dtype)
    return mean, (torch.rand(x.size(1)) + 0.1).to(dtype), weight, bias


def exact(x, *vectors, eps=1e-5):
    mean, variance, weight, bias = (each.double().view(-1, *[1] * (x.dim() - 2)) for each in vectors)
    scaled = (x.double() - mean) / (variance + eps).sqrt() * weight
    return scaled + bias, scaled


@every_dtype
def test_every_length_and_number_of_channels(isa, dtype):
    sizes = [*range(1, 35), 49, 63, 64, 65, 127, 130, 513]
    for channels, plane in [*((3, size) for size in sizes), *((size, 37) for size in sizes), (2048, 1), (2, 100_000)]:
        x = values(2, channels, plane, 1, dtype=dtype)
        vectors = vectors_for(x, dtype if channels % 2 else torch.float32)
        truth, scaled = exact(x, *vectors)
        result = torch.ops.act._batch_norm(x, *vectors, 1e-5)
        assert ulp_error(result, truth, 2 * torch.finfo(torch.float32).eps * scaled.abs()).max() <= 0.501
        assert_same_bits(torch.ops.act._batch_norm(channels_last(x), *vectors, 1e-5), result)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("program", ["relu", "silu", "add;relu", "add;hardswish"])
def test_16_bits_are_float32_rounded_once(isa, dtype, layout, program):
    x, residual = (layout(each) for each in values(2, 2, 70, 9, 11, dtype=dtype))
    vectors = vectors_for(x)

    def run(x, residual):
        return torch.ops.act._batch_norm_then(x, *vectors, 1e-5, program, [residual] if "add" in program else [], [])

    assert_same_bits(run(x, residual), run(x.float(), residual.float()).to(dtype))
    assert_same_bits(torch.ops.act.prelu(x, vectors[0].to(dtype)), F.prelu(x, vectors[0].to(dtype)))


@pytest.mark.parametrize(("mean", "variance"), [(0, 1), (0.5, 2), (1000, 0.01)])
def test_at_least_as_accurate_as_stock(mean, variance):
    x = mean + variance**0.5 * torch.randn(4, 200, 9, 9)
    vectors = x.mean((0, 2, 3)), x.var((0, 2, 3)), *values(2, 200)
    stock = F.batch_norm(x, *vectors)
    torch_act.enable()
    ours, theirs = (
        (each - exact(x, *vectors)[0]).square().mean().sqrt() for each in (F.batch_norm(x, *vectors), stock)
    )
    assert ours <= theirs


@pytest.mark.parametrize("shape", [(1500, 3), (200, 3, 7), (2, 3, 48, 29), (2, 3, 6, 15, 16)])
@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_layers_are_taken_in_eval_mode_alone(shape, affine, mode):
    norm, x = (
        [nn.BatchNorm1d, nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d][len(shape) - 2](3, affine=affine),
        values(*shape),
    )
    norm(x)
    inputs = [x, channels_last(x)] if x.dim() != 3 else [x]
    with mode():
        stock = [norm.eval()(each) for each in inputs]
        torch_act.enable()
        torch_act.stats(reset=True)
        assert_close([norm(each) for each in inputs], stock, check_stride=True)
        norm.train()(x)
    assert (torch_act.stats().taken, torch_act.stats().left) == (
        {"batch_norm": len(inputs)},
        {"batch_norm": {"in training mode": 1}},
    )


@torch.no_grad()
def test_a_change_to_a_weight_is_never_missed():
    norm, x = nn.BatchNorm1d(3).eval(), values(1500, 3)
    torch_act.enable()
    before = norm(x)
    norm.weight.data.numpy()[:] = 2
    assert_close(norm(x), 2 * before)


class Bottleneck(nn.Module):
    """As torchvision's blocks end."""

    def __init__(self, downsample):
        super().__init__()
        self.conv, self.bn, self.relu = nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4), nn.ReLU(inplace=True)
        self.downsample = downsample

    def forward(self, x):
        identity = x
        out = self.conv(x)
        out = self.bn(out)
        if self.downsample is not None:
            identity = self.downsample(x)
        out += identity
        out = self.relu(out)
        return out  # noqa: RET504 (as torchvision spells it)


class OneLine(Bottleneck):
    def forward(self, x):
        return self.relu(x + self.bn(self.conv(x)))


class Optional(Bottleneck):
    """As transformers' MobileNets are written."""

    def forward(self, x):
        x = self.conv(x)
        if self.bn is not None:
            x = self.bn(x)
        if self.relu is not None:
            x = self.relu(x)
        return x


@pytest.mark.parametrize(
    ("model", "operator"),
    [
        (Bottleneck(None), "_batch_norm_then"),
        (Bottleneck(nn.Identity()), "_chain_"),
        (OneLine(None), "_batch_norm_then"),
        (Optional(None), "_batch_norm_then"),
    ],
)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@torch.no_grad()
def test_optimize_makes_one_call(model, operator, layout):
    x = layout(values(2, 4, 5, 6))
    model.train()(x)
    ours = torch_act.optimize(copy.deepcopy(model.eval()))
    assert_close(ours(x), model(x), check_stride=True)
    assert our_operators_run_by(lambda: ours(x)) == [f"act::{operator}"]
    if isinstance(model, Optional):
        ours.relu = None
        assert_close(ours(x), model.bn(model.conv(x)))


class AfterASum(nn.Module):
    def __init__(self, norm):
        super().__init__()
        self.norm, self.act = norm, nn.SiLU()

    def forward(self, x):
        return self.act(x + self.norm(x))


@pytest.mark.parametrize("shape", [(2, 4, 1025), (2, 4, 3, 345), (1, 4, 3, 345), (1, 4, 2, 3, 175)])
@torch.no_grad()
def test_every_order_of_dimensions_gives_stocks_strides(shape):
    def strides(y):
        return [stride for stride, size in zip(y.stride(), y.shape, strict=True) if size > 1]

    block = AfterASum([nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d][len(shape) - 3](4)).eval()
    ours = torch_act.optimize(copy.deepcopy(block))
    for order in itertools.permutations(range(len(shape))):
        x = torch.empty_permuted(shape, order).normal_()
        torch_act.disable()
        normalized, activated = block.norm(x), block(x)
        torch_act.enable()
        assert_close(block.norm(x), normalized, check_stride=True)
        assert_close(ours(x), activated)
        assert strides(ours(x)) == strides(activated)
