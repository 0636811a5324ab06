import copy
import io
import pickle

import pytest
import torch
import torch.ao.nn.quantized as stock_quantized
import torch.nn.functional as F
import torchscript
import transformers
from codes import as_quantized, every_code
from expecttest import assert_expected_inline
from nets import GatedMlp, Residual, conv_net, transformer
from support import operators_run_by, our_operators_run_by, values
from torch import nn

from torch_act import optimize, restore, summary


@pytest.fixture(autouse=True)
def _no_grad():
    with torch.no_grad():
        yield


@pytest.fixture
def pair():
    stock = conv_net()
    return stock, optimize(copy.deepcopy(stock))


def assert_agree(stock, ours, dtype=torch.float32, **tolerances):
    x = values(2, 3, 5, 6, dtype=dtype)
    torch.testing.assert_close(ours(x.clone()), stock(x), **tolerances)


def test_fuses_norms_sums_and_gates(pair):
    stock, ours = pair
    assert_agree(stock, ours)
    x = values(2, 3, 5, 6)
    assert not {"aten::batch_norm", "aten::add_", "aten::mul", "aten::pow"} & set(operators_run_by(lambda: ours(x)))
    assert_expected_inline(
        summary(ours),
        """\
1 x Mish: replaced by mish, fused with BatchNorm
    2
1 x SpelledOutGelu: replaced by gelu(tanh)
    7
1 x SiLU: replaced by silu, fused with BatchNorm
    3.act
1 x ReLU: replaced by relu, fused with a sum
    4.act
1 x SiLU: replaced by silu, fused with its gate
    5.act""",
    )


def test_without_fusion():
    model = optimize(conv_net(), fuse=False)
    assert our_operators_run_by(lambda: model(values(1, 3, 2, 6))) == [
        "act::mish_",
        "act::silu_",
        "act::relu_",
        "act::silu",
        "act::gelu",
    ]


def test_keeps_keys_types_and_modes_and_is_undone():
    model = conv_net()
    model[3].train()
    modules, text, keys = list(model.modules()), repr(model), list(model.state_dict())
    types, attributes = [type(m) for m in modules], [set(vars(m)) for m in modules]
    assert optimize(model) is model
    once = list(model.modules()), [type(m) for m in model.modules()]
    assert (list(optimize(model).modules()), [type(m) for m in model.modules()]) == once
    assert all(
        isinstance(new, type_) and new.training == old.training
        for new, old, type_ in zip(once[0], modules, types, strict=True)
    )
    assert list(model.state_dict()) == keys
    model(values(2, 3, 5, 6))
    assert restore(model) is model
    assert (list(model.modules()), repr(model)) == (modules, text)
    assert ([type(m) for m in modules], [set(vars(m)) for m in modules]) == (types, attributes)


def saved_and_loaded(model):
    stored = torchscript.script(model).save_to_buffer()
    return torch.jit.load(io.BytesIO(stored))


TOOLS = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda model: pickle.loads(pickle.dumps(model)),
    "pickle and restore": lambda model: restore(pickle.loads(pickle.dumps(model))),
    "script": saved_and_loaded,
    "trace": lambda model: torchscript.trace(model, values(2, 3, 5, 6)),
    "fx": lambda model: nn.Sequential(
        model[:1], torch.fx.symbolic_trace(model[1:3]), model[3:5], torch.fx.symbolic_trace(model[5:])
    ),
    "compile": lambda model: torch.compile(model, fullgraph=True, backend="aot_eager"),
    "export": lambda model: torch.export.export(model, (values(2, 3, 5, 6),)).module(),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_survives(pair, tool):
    stock, ours = pair
    assert_agree(stock, ours)
    before = summary(ours)
    assert_agree(stock, TOOLS[tool](ours))
    assert summary(ours) == before


def scale_state(model):
    model.load_state_dict({name: tensor * 2 for name, tensor in model.state_dict().items()})


CHANGES = {
    "train": lambda model: model.train(),
    "train one norm": lambda model: model[1].train(),
    "load_state_dict": scale_state,
    "data": lambda model: model[1].running_var.data.mul_(3),
    "eps": lambda model: setattr(model[1], "eps", 0.5),
    "flag": lambda model: setattr(model[4], "has_skip", False),
    "child": lambda model: setattr(model[5], "act", nn.Tanh()),
    "identity": lambda model: setattr(model[3], "drop", nn.Softsign()),
    "append": lambda model: model.append(nn.Sigmoid()),
    "hook on a norm": lambda model: model[1].register_forward_hook(lambda module, inputs, output: output + 1),
    "hook on an activation": lambda model: model[5].act.register_forward_pre_hook(lambda module, inputs: inputs[0] * 2),
    "hook on a parent": lambda model: model[5].register_forward_hook(lambda module, inputs, output: -output),
}


@pytest.mark.parametrize("change", CHANGES)
def test_stays_right_after(pair, change):
    assert_agree(*pair)
    for model in pair:
        CHANGES[change](model)
    assert_agree(*pair, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(pair[1].state_dict(), pair[0].state_dict())


def test_other_dtypes_autocast_and_training(pair):
    assert_agree(*pair)
    with torch.inference_mode(), torch.autocast("cpu"):
        assert_agree(*pair, rtol=0.05, atol=0.05)
    x = values(2, 3, 5, 6)
    with torch.enable_grad():
        torch.testing.assert_close(*(torch.autograd.grad(model(x).sum(), model[0].weight) for model in pair))
    assert_agree(*(model.double() for model in pair), torch.float64)
    assert_agree(*(model.bfloat16() for model in pair), torch.bfloat16, rtol=0.05, atol=0.05)


def test_hooks_stay_and_can_be_removed():
    model, seen = conv_net(), []
    handle = model[2].register_forward_hook(lambda *_: seen.append(1))
    optimize(model)(values(1, 3, 2, 6))
    handle.remove()
    model(values(1, 3, 2, 6))
    assert seen == [1]


def test_a_shared_layer_stays_as_it_was_in_other_models():
    shared = nn.SiLU()
    model, other = optimize(nn.Sequential(shared, shared)), nn.Sequential(shared)
    assert model[0] is model[1]
    assert type(model[0]) is not nn.SiLU
    assert type(other[0]) is nn.SiLU


def test_mutations_that_others_can_see_are_kept():
    block, gated = Residual(3), GatedMlp(6)
    block.conv, gated.gate, gated.act = nn.Identity(), nn.Identity(), nn.SiLU(inplace=True)
    for stock in (block, gated):
        x, y = values(1, 3, 2, 6).expand(2, -1, -1, -1, -1).clone()
        torch.testing.assert_close(optimize(copy.deepcopy(stock))(x), stock(y))
        torch.testing.assert_close(x, y)


@pytest.mark.parametrize("name", list(transformers.activations.ACT2CLS))
def test_activations_of_transformers(name):
    stock, x = transformers.activations.ACT2FN[name], values(3, 50)
    ours = optimize(nn.Sequential(copy.deepcopy(stock)))
    torch.testing.assert_close(ours(x), stock(x))
    assert len(our_operators_run_by(lambda: ours(x))) == (name != "linear")
    assert ("replaced by a formula" in summary(ours)) == (name in ("gelu_10", "laplace", "xielu", "sqrtsoftplus"))


def test_snake():
    stock, x = transformers.models.dac.modeling_dac.Snake1d(3), values(2, 3, 4, 5)
    stock.alpha.uniform_(0.5, 2)
    ours = pickle.loads(pickle.dumps(optimize(copy.deepcopy(stock))))
    assert "Snake1d: replaced by a formula of 5 steps" in summary(ours)
    assert our_operators_run_by(lambda: ours(x)) == ["act::_formula"]
    for layer in (stock, ours):
        layer.alpha = nn.Parameter(layer.alpha * 3)
    torch.testing.assert_close(ours(x), stock(x), rtol=1e-5, atol=1e-5)
    with torch.enable_grad():
        torch.testing.assert_close(*(torch.autograd.grad(layer(x).sum(), layer.alpha) for layer in (ours, stock)))


@pytest.mark.parametrize(
    ("kind", "operator"),
    [("gpt2", "gelu"), ("bert", "gelu"), ("llama", "swiglu"), ("gemma", "geglu"), ("phi3", "swiglu")],
)
def test_transformers_models(kind, operator):
    model, tokens = transformer(kind), torch.randint(50, (2, 7))
    expected = model(tokens).last_hidden_state
    model = pickle.loads(pickle.dumps(optimize(model)))
    torch.testing.assert_close(model(tokens).last_hidden_state, expected)
    assert our_operators_run_by(lambda: model(tokens)).count(f"act::{operator}") == 2


def test_real_checkpoint():
    model, tokens = transformers.AutoModel.from_pretrained("distilbert/distilgpt2"), torch.arange(100, 120)[None]
    expected = model(tokens).last_hidden_state
    torch.testing.assert_close(optimize(model)(tokens).last_hidden_state, expected, rtol=1e-4, atol=1e-4)
    assert "6 x NewGELUActivation: replaced by gelu(tanh)" in summary(model)


def test_torch_transformer_layers():
    layers = (
        nn.TransformerEncoderLayer(8, 2, 16, activation=nn.GELU()),
        nn.TransformerDecoderLayer(8, 2, 16, activation="gelu"),
    )
    model = optimize(nn.ModuleList(layers))
    assert "left: the parent's fast path would not call it" in summary(model)
    assert copy.deepcopy(model)[1].activation is F.gelu


def test_converted_quantized_layers():
    x = as_quantized(every_code(torch.uint8), 0.05, 128)
    layers = stock_quantized.Hardswish, stock_quantized.ELU, stock_quantized.LeakyReLU, stock_quantized.Sigmoid
    for layer in (*(kind(0.04, 30) for kind in layers), nn.Hardsigmoid(), nn.ReLU(), nn.GELU()):
        stock, ours = nn.Sequential(layer), optimize(nn.Sequential(layer))
        assert len(our_operators_run_by(lambda ours=ours: ours(x))) == 1
        assert list(ours.state_dict()) == list(stock.state_dict())
        for variant in torchscript.scripted_too(ours):
            assert (variant(x).dequantize() - stock(x).dequantize()).abs().max() <= 1.001 * stock(x).q_scale()


@pytest.mark.parametrize("shape", [(2, 5), (2, 5, 31), (3, 5, 7, 7), (1, 5, 70, 90), (0, 5, 8, 8), (2, 5, 3, 4, 5)])
@pytest.mark.parametrize("threads", [1, 2])
def test_fused_batch_norm_on_any_shape(shape, threads):
    norm = {2: nn.BatchNorm1d, 3: nn.BatchNorm1d, 4: nn.BatchNorm2d, 5: nn.BatchNorm3d}[len(shape)](5)
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        tensor.uniform_(0.5, 2)
    stock = nn.Sequential(norm, nn.ELU(0.3)).eval()
    ours, x = optimize(copy.deepcopy(stock)), values(*shape)
    torch.set_num_threads(threads)
    for view in (x, x.movedim(1, -1).contiguous().movedim(-1, 1)):
        assert our_operators_run_by(lambda view=view: ours(view)) == ["act::_batch_norm_then"]
        torch.testing.assert_close(ours(view), stock(view))
