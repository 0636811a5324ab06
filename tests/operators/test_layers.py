import copy
import pickle

import pytest
import torch
import torchscript
from expecttest import assert_expected_inline
from support import DEVICES, LAYER_CASES, assert_same_bits, every_layer, layer, our_operators_run_by, stock, values

from torch_act import nn
from torch_act.post_ops import Chain

COPIES = {
    "python": lambda module, x: (module, copy.deepcopy(module), pickle.loads(pickle.dumps(module))),
    "torchscript": lambda module, x: (torchscript.script(module), torchscript.trace(module, x)),
}


@every_layer
@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("copied", COPIES)
def test_runs_the_kernel_however_it_is_copied(case, inplace, copied):
    module, x = layer(case, inplace=inplace), values(30)
    for variant in COPIES[copied](module, x.abs().requires_grad_(not inplace)):
        y = x.clone()
        assert_same_bits(variant(y), case(x))
        assert_same_bits(y, case(x) if inplace else x)


@every_layer
def test_fx_trace(case):
    x = values(30)
    assert_same_bits(torch.fx.symbolic_trace(layer(case))(x), stock(case)(x))


@pytest.mark.parametrize("inplace", [False, True])
def test_compiles_without_a_break(inplace):
    layers = torch.nn.ModuleList([layer(case, inplace=inplace) for case in LAYER_CASES] + [nn.PReLU(inplace=inplace)])

    def everything(x):
        return [module(x.clone()) for module in layers]

    x = values(4, 9).abs()
    with torch.no_grad():
        torch.testing.assert_close(torch.compile(everything, fullgraph=True, dynamic=True)(x), everything(x))


@pytest.mark.parametrize("name", [name for name in nn.__all__ if hasattr(torch.nn, name)])
def test_stands_in_for_its_namesake(name):
    arguments = {"Threshold": (1, 2), "PReLU": (3, 0.1), "Hardtanh": (-2, 3), "Softplus": (2, 5)}.get(name, ())
    arguments = {
        "Softmax": (1,),
        "LogSoftmax": (1,),
        "Softmin": (1,),
        "RMSNorm": (4,),
        "LayerNorm": (4,),
        "GroupNorm": (1, 3),
    }.get(name, arguments)
    ours, theirs, x = getattr(nn, name)(*arguments), getattr(torch.nn, name)(*arguments), values(2, 3, 4)
    assert isinstance(ours, type(theirs))
    assert repr(ours.eval()) == repr(theirs.eval())
    ours.load_state_dict(theirs.state_dict())
    with torch.no_grad():
        assert len(our_operators_run_by(lambda: ours(x))) == 1
        for variant in torchscript.scripted_too(ours):
            torch.testing.assert_close(variant(x), theirs(x))


def test_repr():
    layers = [nn.GELU("tanh", inplace=True), nn.Swish(2.0), nn.Affine(2.0, 1.0, True), nn.Exp(), nn.Tanh(True)]
    assert_expected_inline(
        "\n".join(map(repr, layers)),
        """\
GELU(approximate='tanh', inplace=True)
Swish(alpha=2.0)
Affine(scale=2.0, shift=1.0, inplace=True)
Exp()
Tanh(inplace=True)""",
    )


@pytest.mark.parametrize("device", DEVICES)
def test_other_devices_pass_through(device):
    x = values(2, 30).abs().to(device)
    for case in LAYER_CASES:
        for call in (layer(case), layer(case, inplace=True), case):
            torch.testing.assert_close(call(x.clone()), stock(case)(x), rtol=0, atol=0)
    assert our_operators_run_by(lambda: nn.SiLU()(x)) == []


def test_in_place_under_vmap_keeps_gradients():
    x = values(3, 4).requires_grad_()
    results = (torch.vmap(module.SiLU(inplace=True))(x.clone()) for module in (nn, torch.nn))
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), x) for result in results))


def test_relu6_honours_changed_bounds():
    module = nn.ReLU6()
    module.max_val = 4.0
    assert module(torch.tensor(5.0)) == Chain(module)(torch.tensor(5.0)) == 4


def test_prelu_takes_quantized_input_in_grad_mode():
    x = torch.quantize_per_tensor(torch.tensor([-4.0, 2.0]), 0.5, 100, torch.quint8)
    assert nn.PReLU()(x).dequantize().tolist() == [-1, 2]


@pytest.mark.parametrize(
    ("name", "parameters", "x", "expected"),
    [
        ("Threshold", (0, -9), torch.tensor([0, 5], dtype=torch.uint8), [247, 5]),
        ("Threshold", (0, 2**53 + 1), torch.tensor([0, 5]), [2**53 + 1, 5]),
        ("Hardtanh", (0, 2**53 + 1), torch.tensor([-1, 2**60]), [0, 2**53 + 1]),
        ("Affine", (3, 1), torch.tensor([2**30]), [3 * 2**30 + 1]),
    ],
)
def test_integer_parameters_stay_integers(name, parameters, x, expected):
    result = getattr(nn, name)(*parameters)(x)
    assert (result.dtype, result.tolist()) == (x.dtype, expected)


@pytest.mark.parametrize("is_tracked", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_prelu_in_place_under_autocast_keeps_the_dtype(dtype, is_tracked):
    prelu, x = nn.PReLU(init=0.5, inplace=True), torch.tensor([-3.0, 2.0], dtype=dtype)
    with torch.autocast("cpu"), torch.set_grad_enabled(is_tracked):
        assert prelu(x) is x
    assert (x.dtype, x.tolist()) == (dtype, [-1.5, 2])
    if is_tracked:
        x.sum().backward()
        assert prelu.weight.grad.tolist() == [-3]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ["ReLU", "SiLU", "GELU", "Sigmoid", "PReLU"])
def test_functionalize_keeps_the_gradient_of_an_in_place_layer(name, dtype):
    ours, theirs = getattr(nn, name)(inplace=True).to(dtype), getattr(torch.nn, name)().to(dtype)

    def loss(x):
        y = x * 2
        ours(y[1:])
        return y.square().sum()

    x = values(6, dtype=dtype)
    expected = torch.func.grad(lambda x: (2 * x[0]).square() + theirs(2 * x[1:]).square().sum())(x)
    functional = torch.func.functionalize(loss)
    torch.testing.assert_close(torch.func.grad(functional)(x), expected)
    torch.testing.assert_close(torch.autograd.grad(functional(x.requires_grad_()), x)[0], expected)
