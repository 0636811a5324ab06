"""A layer is replaced only where its source proves what it computes, and stays the same to its callers."""

import copy
import functools
import gc
import inspect
import pickle
import weakref
from collections import OrderedDict

import pytest
import torch
import torch.nn.functional as F
import torchscript
from support import our_operators_run_by, values
from torch import nn
from torch.testing import assert_close

import torch_act
from torch_act import optimize, restore, summary
from torch_act._layer_catalog import LAYERS


def layer_of(forward, name="GELU", **attributes):
    layer = type(name, (nn.Module,), {"forward": forward})()
    vars(layer).update(attributes)
    return layer


def recording(self, x):
    self.last = x
    return F.gelu(x)


class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.round()


IMPOSTORS = {
    "rounds by a large sum": lambda self, x: F.relu((x + 2**23) - 2**23),
    "flushes by a small product": lambda self, x: F.relu(x * 1e-38 * 1e38),
    "squeezes": lambda self, x: x.sigmoid().squeeze(-1),
    "differs in training": lambda self, x: F.silu(x) if self.training else F.gelu(x),
    "depends on shape": lambda self, x: F.gelu(x) if x.dim() == 4 else x,
    "depends on dtype": lambda self, x: x if x.dtype is torch.float16 else F.gelu(x),
    "depends on type": lambda self, x: x if isinstance(x, torch.Tensor) else F.gelu(x),
    "widens": lambda self, x: F.gelu(x.double()),
    "takes more": lambda self, x, scale=None: F.gelu(x) if scale is None else x * scale,
    "has a gradient of its own": lambda self, x: x + (x.round() - x).detach(),
    "has a backward of its own": lambda self, x: StraightThrough.apply(x),
    "spoils its input": lambda self, x: x.neg_().neg().sigmoid(),
    "raises": lambda self, x: x.silu(),
    "has a decorator": torch.no_grad()(lambda self, x: F.gelu(x)),
    "records": recording,
    "moves a jump": lambda self, x: torch.round(x * (1 + 1e-7)),
    "compares what it has computed": lambda self, x: torch.where(x.tanh() > 0.5, x, 0.0),
}


@pytest.mark.parametrize("kind", IMPOSTORS)
def test_names_and_values_are_not_trusted(kind):
    layer = layer_of(IMPOSTORS[kind])
    model = optimize(nn.Sequential(layer))
    assert model[0] is layer
    assert "GELU: left: " in summary(model)


NEAR_MISSES = {
    "another function": lambda self, x: F.gelu(x) * 1.0001,
    "a constant of six digits": lambda self, x: x / 2 * (1 + torch.erf(x / 1.41421)),
    "an epsilon": lambda self, x: F.softplus(x) + 1e-30,
    "divides zero by zero": lambda self, x: F.relu(x * x / x),
    "clipped far out": lambda self, x: F.gelu(x).clamp(max=1e6),
}


@pytest.mark.parametrize("kind", NEAR_MISSES)
def test_a_near_miss_is_computed_as_written(kind):
    model, x = optimize(layer_of(NEAR_MISSES[kind])), torch.tensor([-200, -1, 0, 1e-3, 2, 1e7])
    assert "replaced by a formula" in summary(model)
    assert_close(model(x), NEAR_MISSES[kind](None, x), rtol=1e-6, atol=0, equal_nan=True)


def swish(x, inplace=False):
    return x.mul_(x.sigmoid()) if inplace else x.mul(x.sigmoid())


def hard_sigmoid(self, x):
    x += 3
    x.clamp_(0, 6)
    return x.div_(6)


SPELLINGS = [
    ("silu", lambda self, x: swish(x)),
    ("silu_", lambda self, x: swish(x, inplace=True)),
    ("silu", lambda self, x: x / (1 + torch.exp(-x))),
    ("swish", lambda self, x: x * (x * 1.5).sigmoid()),
    ("relu6", lambda self, x: F.relu6(x)),
    ("relu", lambda self, x: x.clamp(min=0)),
    ("mish", lambda self, x: x.mul(F.softplus(x).tanh())),
    ("hardswish", lambda self, x: x * F.relu6(x + 3.0).div_(6.0)),
    ("hardsigmoid_", hard_sigmoid),
    ("squared_relu", lambda self, x: x.relu() ** 2),
    ("leaky_relu_", lambda self, x: F.leaky_relu(x, 0.2, True)),
    ("gelu", lambda self, x: x * (0.5 + 0.5 * torch.erf(x * 0.70710678))),
]


@pytest.mark.parametrize(("operator", "forward"), SPELLINGS)
def test_spellings(operator, forward):
    stock, ours = layer_of(forward), optimize(layer_of(forward))
    x, y = values(50).expand(2, -1).clone()
    assert_close((ours(x=x), x), (stock(x=y), y))
    assert our_operators_run_by(lambda: ours(x)) == [f"act::{operator}"]
    assert our_operators_run_by(lambda: restore(ours)(x)) == []


@pytest.mark.parametrize("training", [False, True])
def test_the_gradient_at_a_kink_is_the_originals(training):
    model, x = optimize(layer_of(lambda self, x: x.clamp(min=0)), training=training), torch.zeros(3)
    # 1 where ReLU's is 0, before torch 2.14.
    slope = torch.func.grad(lambda x: x.clamp(min=0).sum())(x)
    assert_close(torch.autograd.grad(model(x.requires_grad_()).sum(), x)[0], slope)
    assert_close(torch.func.jvp(model, (x.detach(),), (torch.ones(3),))[1], slope)
    assert_close(torch.func.grad(lambda x: torch.vmap(model)(x).sum())(x), slope)


BETA = 1.5


class Swish(nn.Module):
    def __init__(self):
        super().__init__()
        self.beta = 1.5
        self.function = self.spelled_out

    def spelled_out(self, x):
        return x * torch.sigmoid(self.beta * x)

    def forward(self, x):
        return self.function(x)


class ScriptableSwish(Swish):
    def forward(self, x):
        return x * torch.sigmoid(self.beta * x)


RUNS = {
    "eager": lambda model: model,
    "a copy": copy.deepcopy,
    "a pickle": lambda model: pickle.loads(pickle.dumps(model)),
    "compiled": functools.partial(torch.compile, backend="aot_eager", fullgraph=True),
}


@pytest.mark.parametrize("run", RUNS)
def test_a_later_change_of_an_attribute_counts(run):
    model, x = RUNS[run](optimize(nn.Sequential(Swish()))), values(9)
    assert_close(model(x), x * (1.5 * x).sigmoid())
    assert our_operators_run_by(lambda: model(x)) == ([] if run == "compiled" else ["act::swish"])
    model.get_submodule("0").beta = 3.0
    assert_close(model(x), x * (3 * x).sigmoid())
    assert "since it has changed; call optimize again" in summary(model)
    assert "replaced by swish(3.0)" in summary(optimize(model))


def test_a_change_before_or_after_scripting_counts():
    model, x = optimize(nn.Sequential(ScriptableSwish())), values(9)
    scripted = torchscript.script(model)
    assert our_operators_run_by(lambda: scripted(x)) == ["act::swish"]
    getattr(scripted, "0").beta = 2.0
    assert_close(scripted(x), x * (2 * x).sigmoid())
    model[0].beta = 3.0
    assert_close(torchscript.script(model)(x), x * (3 * x).sigmoid())


def test_a_later_change_of_a_global_or_a_class_counts(monkeypatch):
    layer, x = optimize(layer_of(lambda self, x: x * (BETA * x).sigmoid())), values(9)
    monkeypatch.setitem(globals(), "BETA", 2.0)
    assert_close(layer(x), x * (2 * x).sigmoid())
    model = optimize(nn.Sequential(nn.GELU()))
    monkeypatch.setattr(nn.GELU, "forward", lambda self, x: -x)
    assert_close(model(x), -x)


def seeded(call, x):
    torch.manual_seed(1)
    return call(x)


@torch.no_grad()
def test_rrelu_has_stocks_strides_and_in_training_its_random_slopes():
    stock, x = nn.RReLU(0.1, 0.4).eval(), values(9, 8).t()
    model = optimize(nn.Sequential(nn.RReLU(0.1, 0.4)).eval())
    assert our_operators_run_by(lambda: model(x)) == ["act::rrelu"]
    for is_training in (False, True):
        expected = seeded(stock.train(is_training), x)
        for ours in (
            *torchscript.scripted_too(model.eval()),
            copy.deepcopy(model.train()),
            torch_act.nn.RReLU(0.1, 0.4),
        ):
            assert_close(seeded(ours.train(is_training), x), expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize("name", [layer.__name__ for layer in LAYERS.values() if hasattr(nn, layer.__name__)])
def test_a_stock_layer_shows_what_it_showed(name):
    stock, x = getattr(nn, name)(*((0.5, -2) if name == "Threshold" else ())).eval(), values(9)
    ours = optimize(nn.Sequential(stock))[0]
    assert {type(stock): 1}[type(ours)]
    assert (ours.forward.__doc__, inspect.signature(ours.forward)) == (
        stock.forward.__doc__,
        inspect.signature(stock.forward),
    )
    assert (repr(ours), vars(ours), hasattr(ours, "inplace")) == (repr(stock), vars(stock), hasattr(stock, "inplace"))
    with torch.no_grad():
        assert len(our_operators_run_by(lambda: ours(input=x))) == 1
        assert_close(torch_act.post_ops.Chain(ours)(x), stock(x))
        ours.inplace = True
        y = x.clone()
        assert_close((ours(x), x), (stock(y), y))


def test_errors_are_the_originals():
    model = optimize(nn.Sequential(nn.ReLU(inplace=True)))
    with pytest.raises(RuntimeError, match="more than one element of the written-to tensor"):
        model(torch.ones(1).expand(3))


def test_a_hook_is_handed_the_layer_that_it_knows():
    model = nn.Sequential(nn.ReLU())
    factors = {model[0]: 4}
    model[0].register_forward_hook(lambda layer, inputs, output: output * factors[layer])
    assert_close(optimize(model)(torch.ones(2)), torch.full((2,), 4.0))
    assert "register them after optimize" in summary(model)


def test_an_old_reference_still_reaches_the_layer():
    layer = nn.LeakyReLU(0.5)
    model = optimize(nn.Sequential(layer))
    layer.negative_slope = 0.25
    layer.register_forward_hook(lambda layer, inputs, output: output * 8)
    assert model(-torch.ones(1)) == -2


class Picky(nn.Sequential):
    def forward(self, x):
        return self[0](x) if type(self[0]) is nn.ReLU else x


class Listed(nn.Sequential):
    def forward(self, x):
        return self[0](x) if self.steps[0] is self[0] else x


@pytest.mark.parametrize("kind", [Picky, Listed])
def test_a_parent_that_would_notice(kind):
    model = kind(nn.ReLU())
    model.steps = OrderedDict({0: model[0]}) if kind is Listed else None
    assert optimize(model)(-torch.ones(1)) == 0
    assert "ReLU: left: " in summary(model)


def test_optimizing_under_a_fake_mode():
    model = nn.Sequential(Swish())
    with torch._subclasses.FakeTensorMode():
        optimize(model)
    assert our_operators_run_by(lambda: model(values(9))) == ["act::swish"]


def test_a_jump_stays_where_stock_has_it_in_16_bits():
    assert optimize(nn.Hardshrink(0.3))(torch.tensor([0.3]).bfloat16()) == 0


class NearlyGelu(nn.Module):
    def forward(self, x):
        return x * (1.0001 + torch.erf(x))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_a_formula_keeps_its_constants_digits_in_16_bits(dtype):
    x = torch.tensor([-1000.0], dtype=dtype)
    assert NearlyGelu()(x) == 0
    assert_close(optimize(NearlyGelu())(x), torch.tensor([-0.1], dtype=dtype))


def test_parameters_that_only_stock_accepts():
    model = optimize(nn.Sequential(nn.Threshold(0, torch.nan)))
    assert model(-torch.ones(1)).isnan()
    assert "left: " in summary(model)


class Positive(nn.Module):
    def __init__(self):
        super().__init__()
        self.alpha = nn.Parameter(torch.full((8,), -1.0))

    def __getattr__(self, name):
        return super().__getattr__(name).exp() if name == "alpha" else super().__getattr__(name)

    def forward(self, x):
        return x + torch.sin(self.alpha * x) ** 2 / self.alpha


@torch.no_grad()
def test_a_layers_own_getattr_counts():
    layer, x = Positive(), values(8)
    assert_close(optimize(nn.Sequential(layer))(x), layer(x))


@torch.no_grad()
def test_the_layers_of_one_class_keep_one_class():
    slopes, x = (0.1, 0.2, 0.3), values(9)
    layers = [*optimize(nn.Sequential(*map(nn.LeakyReLU, slopes[:2]))), optimize(nn.LeakyReLU(0.3), training=True)]
    model = nn.Sequential(*layers, *pickle.loads(pickle.dumps(layers)))
    assert len({id(type(layer)) for layer in model}) == 1
    assert summary(model).count("replaced by leaky_relu(0.3), trains natively\n    2, 5") == 1
    for variant in torchscript.scripted_too(model):
        assert_close(variant(x), F.leaky_relu(x, 0.006**2))
        assert our_operators_run_by(functools.partial(variant, x)) == ["act::leaky_relu"] * 6


def test_a_pickle_names_nothing_private():
    layers = nn.BatchNorm1d(3), nn.GELU(), Swish(), nn.PReLU(), torch_act.nn.Mish()
    stored = pickle.dumps(optimize(nn.Sequential(*layers).eval(), training=True))
    assert b"torch_act._" not in stored
    assert b"_torch_act" not in stored
    assert b"torch_act." not in pickle.dumps(layers[1])


class Holding(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(values(8))
        self.shape = lambda x: torch.tanh(x) * self.gain

    def forward(self, x):
        return self.shape(x) + x


@torch.no_grad()
def test_layers_with_their_own_lambdas_share_a_reading_that_holds_none_of_them():
    model, x = nn.Sequential(*(Holding() for _ in range(24))), values(8)
    expected = model(x)
    assert_close(optimize(model)(x), expected)
    (runner,) = {layer._torch_act_proof.formula for layer in model}
    gain = weakref.ref(model[0].gain)
    del model
    gc.collect()
    assert (len(runner._readings), gain()) == (1, None)


class Summed(nn.Module):
    def __init__(self):
        super().__init__()
        self.act, self.other = torch_act.nn.ELU(), ScriptableSwish()
        self.act.parents = self.other.parents = [self]

    def forward(self, x):
        return self.other(self.act(x + x))


@pytest.mark.parametrize("first", ["act", "other"])
def test_a_pickle_of_a_cycle(first):
    (copied,), x = pickle.loads(pickle.dumps(getattr(optimize(Summed()), first))).parents, values(9)
    assert_close(copied(x), Summed()(x))
    assert our_operators_run_by(lambda: copied(x)) == ["act::_chain", "act::swish"]


class Decorated(nn.Module):
    @torch_act.elementwise
    def forward(self, x):
        return x + torch.sin(x) ** 2


class Bent(nn.Module):
    def forward(self, x):
        return x.sin() if x.sum() > 0 else x


def test_the_summary_names_what_would_surprise():
    text = summary(optimize(nn.Sequential(nn.Linear(3, 3), Decorated(), Bent(), nn.Softmax(1), nn.Tanh()).double()))
    assert "Decorated: decorated with elementwise" in text
    assert "Bent: left: " in text
    assert "replaced by softmax, but runs PyTorch's operators in float64" in text
    assert "replaced by tanh\n" in text


class Annotated(Summed):
    shift: torch.Tensor | None

    def __init__(self):
        super().__init__()
        self.shift, self.act, self.other = None, nn.ELU(), nn.Identity()

    def forward(self, x):
        self.shift = x
        return self.act(x + x)


def test_scripting_sees_the_classes_own_annotations():
    assert_close(torchscript.script(optimize(Annotated()))(x := values(9)), F.elu(x + x))
