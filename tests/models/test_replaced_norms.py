"""`optimize` replaces layers along rows by the same standard as activations."""

import copy
import pickle

import pytest
import torch
import torchscript
from support import every_dtype, our_operators_run_by, values
from torch import nn
from torch.testing import assert_close
from transformers.models.gemma.modeling_gemma import GemmaRMSNorm
from transformers.models.llama.modeling_llama import LlamaRMSNorm
from transformers.models.t5.modeling_t5 import T5LayerNorm

from torch_act import optimize, restore, summary


@pytest.fixture(autouse=True)
def _no_grad():
    with torch.no_grad():
        yield


def norm_of(forward):
    layer = type("RMSNorm", (nn.Module,), {"forward": forward})()
    layer.weight = nn.Parameter(values(16))
    return layer


def pair_of(kind, dtype=torch.float32):
    stock = kind(16, eps=1e-3).to(dtype)
    stock.weight.copy_(values(16))
    return stock, optimize(copy.deepcopy(stock))


KINDS = pytest.mark.parametrize("kind", [LlamaRMSNorm, T5LayerNorm, GemmaRMSNorm, nn.RMSNorm])


@KINDS
@every_dtype
def test_is_replaced(kind, dtype):
    (stock, ours), x = pair_of(kind, dtype), values(3, 5, 16, dtype=dtype) / 50
    ours = pickle.loads(pickle.dumps(ours))
    assert_close(ours(x), copy.deepcopy(stock).double()(x.double()).to(dtype))
    assert [name.endswith("rms_norm") for name in our_operators_run_by(lambda: ours(x))] == [True]
    assert torch.equal(restore(ours)(x), stock(x))


@KINDS
@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_gives_stocks_dtypes_strides_and_gradients(kind):
    stock, ours = pair_of(kind)
    for x in (values(3, 16).half(), values(3, 16).double(), values(3, 4, 16).transpose(0, 1), values(0, 16)):
        assert_close(ours(x), stock(x), check_stride=True)
    with torch.enable_grad():
        x = values(3, 16)
        assert_close(*(torch.autograd.grad(each(x).sum(), each.weight) for each in (ours, stock)), rtol=0, atol=0)
    with pytest.raises(RuntimeError) as expected:
        stock(values(3, 15))
    with pytest.raises(RuntimeError) as error:
        ours(values(3, 15))
    assert str(error.value) == str(expected.value)


@pytest.mark.parametrize("tool", [torchscript.script, lambda m: torch.compile(m, backend="aot_eager", fullgraph=True)])
@pytest.mark.parametrize("kind", [LlamaRMSNorm, nn.RMSNorm])
def test_graph_tools(tool, kind):
    (stock, ours), x = pair_of(kind), values(3, 16)
    assert_close(tool(ours)(x), stock(x))


def test_a_later_change_counts():
    (stock, ours), x = pair_of(LlamaRMSNorm), values(3, 16)
    for layer in (stock, ours):
        layer.weight = nn.Parameter(torch.full((1,), 3.0))
    assert_close(ours(x), stock(x))
    for layer in (stock, ours):
        layer.weight, layer.variance_epsilon = nn.Parameter(torch.ones(16)), 9.0
    assert_close(ours(x), stock(x))


NEAR_MISSES = {
    "eps outside the root": lambda self, x: self.weight * x / (x.pow(2).mean(-1, keepdim=True).sqrt() + 1e-6),
    "another dimension": lambda self, x: self.weight * x * (x.pow(2).mean(0, keepdim=True) + 1e-6).rsqrt(),
    "a dimension lost": lambda self, x: self.weight * x * (x.pow(2).mean(-1) + 1e-6).rsqrt(),
    "a sum": lambda self, x: self.weight * x * (x.pow(2).sum(-1, keepdim=True) + 1e-6).rsqrt(),
    "another offset": lambda self, x: (2 + self.weight) * x * (x.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt(),
    "two epsilons": lambda self, x: self.weight * x * (x.pow(2).mean(-1, keepdim=True) + 1e-6 + 1e-6).rsqrt(),
    "rounds to 16 bits": lambda self, x: self.weight * x.to(torch.bfloat16) * x.pow(2).mean(-1, keepdim=True).rsqrt(),
    "writes its input": lambda self, x: self.weight * x.float().mul_(x.pow(2).mean(-1, keepdim=True).rsqrt()),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_misses_are_left(name):
    assert "RMSNorm: left: " in summary(optimize(norm_of(NEAR_MISSES[name])))


def test_squares_in_16_bits_are_left_to_overflow():
    layer = optimize(norm_of(lambda self, x: self.weight * x * (x.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt()))
    assert our_operators_run_by(lambda: layer(values(16))) == ["act::_spelled_rms_norm"]
    assert not layer.half()(torch.full((16,), 300.0).half()).any()


@pytest.mark.parametrize("stock", [nn.Softmax(1), nn.LogSoftmax(-1), nn.Softmin(0), nn.Softmax2d()], ids=str)
def test_softmax_layers(stock):
    ours, x = optimize(nn.Sequential(stock))[0], values(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert_close(ours(input=x), stock(x), check_stride=True)
    assert len(our_operators_run_by(lambda: ours(x))) == 1
    assert (repr(ours), hasattr(ours, "inplace")) == (repr(stock), False)


def test_softmax_without_a_dim_still_warns():
    with pytest.warns(UserWarning, match="Implicit dimension"):
        optimize(nn.Softmax())(values(2, 3))
