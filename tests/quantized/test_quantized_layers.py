import copy
import inspect
import pickle

import pytest
import torch
import torch.ao.nn.quantized as stock
import torchscript
from codes import as_quantized, decode, described, encode, every_code
from support import every_layer, layer, operators_run_by, values
from torch.ao import quantization

import torch_act
import torch_act.quantized as Q

CODES = every_code(torch.uint8)


@every_layer
@pytest.mark.parametrize("inplace", [False, True])
def test_from_float(case, inplace):
    observed = layer(case, inplace=inplace)
    observed.activation_post_process = quantization.MinMaxObserver()
    observed.activation_post_process(torch.tensor([-1.0, 3.0]))
    scale, zero_point = (value.item() for value in observed.activation_post_process.calculate_qparams())
    target = (0.1, 99) if case.name == "relu6" else (scale, zero_point)
    expected = encode(case.truth(decode(CODES, 0.1, 99)), *target, torch.uint8)

    module = getattr(Q, type(observed).__name__).from_float(observed)
    for variant in (
        copy.deepcopy(module).half(),
        pickle.loads(pickle.dumps(module)),
        *torchscript.scripted_too(module),
    ):
        x = as_quantized(CODES, 0.1, 99)
        assert described(variant(x)) == (expected.tolist(), *target, torch.quint8)
        assert torch.equal(x.int_repr(), expected if inplace else CODES)
        assert torch.equal(variant(CODES.clone(), 0.1, 99), expected)


@pytest.mark.parametrize("name", ["ReLU6", "Hardswish", "ELU", "LeakyReLU", "Sigmoid", "PReLU"])
def test_stands_in_for_its_namesake(name):
    ours, theirs = (list(inspect.signature(getattr(module, name)).parameters) for module in (Q, stock))
    assert ours in (theirs, [*theirs, "inplace"])
    arguments = () if name == "ReLU6" else (0.125, 20)
    ours, theirs = getattr(Q, name)(*arguments), getattr(stock, name)(*arguments)
    ours.load_state_dict(theirs.state_dict(), strict=False)
    if name == "PReLU":
        ours.set_weight(theirs.weight)
    x = as_quantized(CODES.view(4, 4, 4, 4), 0.1, 99)
    for variant in torchscript.scripted_too(ours):
        assert (variant(x).int_repr().int() - theirs(x).int_repr()).abs().max() <= 1


def test_state_dict_carries_scale_and_zero_point():
    for source, target in (Q.ELU(0.05, 20), Q.ELU(1.0, 0)), (stock.Hardswish(0.05, 20), Q.Hardswish(1.0, 0)):
        state = torch.nn.Sequential(source).state_dict()
        torch.nn.Sequential(target).load_state_dict(state)
        assert (target.scale, target.zero_point) == (float(source.scale), 20)
        assert list(state) == ["0.scale", "0.zero_point"]


def test_a_strict_load_misses_what_the_state_dict_lacks():
    for each, keys in (Q.ELU(0.5, 3), ["scale", "zero_point"]), (Q.PReLU(0.5, 3), ["scale", "zero_point", "weight"]):
        with pytest.raises(RuntimeError, match=r"Missing key.*scale"):
            each.load_state_dict({})
        assert (each.load_state_dict({}, strict=False).missing_keys, each.scale) == (keys, 0.5)


@pytest.mark.parametrize("is_last", [False, True])
def test_softmax_is_converted_on_either_side_of_dequantizing(is_last):
    tail = [quantization.DeQuantStub(), torch.nn.Softmax(1)][:: 1 if is_last else -1]
    model, x = torch.nn.Sequential(quantization.QuantStub(), *tail).eval(), values(9, 5)
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    (observed := quantization.prepare(model, allow_list=Q.observed_types()))(x)
    converted = quantization.convert(observed, mapping=Q.module_mapping())
    assert Q.Softmax in map(type, converted)
    assert (converted(x) - model(x)).abs().max() < 0.05


def test_layer_compiles_on_plain_integers():
    module = Q.SiLU(0.05, 6)
    assert torch.equal(torch.compile(module, fullgraph=True)(CODES, 0.1, 128), module(CODES, 0.1, 128))


def float_model():
    activations = torch.nn.SiLU(), torch_act.nn.Mish(inplace=True), torch.nn.PReLU(8), torch.nn.Tanh()
    body = [module for activation in activations for module in (torch.nn.Conv2d(8, 8, 1), activation)]
    model = torch.nn.Sequential(quantization.QuantStub(), *body, quantization.DeQuantStub()).eval()
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    return model


def test_converted_model_stays_in_int8():
    model, x = float_model(), values(4, 8, 9, 9)
    observed = quantization.prepare(model, allow_list=Q.observed_types())
    observed(x)
    converted = quantization.convert(observed, mapping=Q.module_mapping())
    assert [type(module) for module in converted[2::2]] == [Q.SiLU, Q.Mish, Q.PReLU, Q.Tanh]
    assert operators_run_by(lambda: converted(x)).count("aten::dequantize") == 1
    assert (converted(x) - model(x)).abs().max() < 0.05


def test_a_missing_observer_is_explained():
    observed = quantization.prepare(float_model())
    observed(values(4, 8, 9, 9))
    with pytest.raises(ValueError, match="SiLU has no observer: pass allow_list"):
        quantization.convert(observed, mapping=Q.module_mapping())
