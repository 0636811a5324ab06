"""A fused module must notice whatever its graph took for granted, or not be fused."""

import gc
import weakref

import pytest
import torch
from support import our_operators_run_by, values
from torch import nn
from torch.nn.utils import prune
from torch.testing import assert_close

from torch_act import optimize, summary
from torch_act._models import fusion

pytestmark = pytest.mark.usefixtures("_no_grad")


@pytest.fixture
def _no_grad():
    with torch.no_grad():
        yield


def block(finish, **class_attributes):
    """A new class each time, which does a fusable sum and then `finish(self, y)`."""

    def forward(self, x):
        return self.finish(self.act(x + self.drop(self.norm(x))))

    module = type("Block", (nn.Module,), {"forward": forward, "finish": finish, **class_attributes})()
    module.norm, module.drop, module.act = nn.LayerNorm(8), nn.Identity(), nn.SiLU()
    return module


def assert_as_written(module, x):
    assert_close(module(x), module.forward(x))


def test_a_random_branch_is_not_frozen():
    module = optimize(block(lambda self, y: y if torch.rand(1) < 0.5 else -y))
    assert "not fused" in summary(module)
    assert len({module(torch.ones(8)).sum().item() for _ in range(40)}) == 2


def test_an_attribute_that_hides_a_default():
    module = block(lambda self, y: y if self.mask is None else y * self.mask, mask=None)
    optimize(module)(values(8))
    module.mask = torch.zeros(8)
    assert not module(values(8)).any()


def test_an_empty_container_is_false():
    module = block(lambda self, y: self.extra(y) if self.extra else -y)
    module.extra = nn.Sequential()
    assert_as_written(optimize(module), values(8))


class Negating(nn.Identity):
    def forward(self, x):
        return -x


CHANGES = {
    "class attribute": lambda module: setattr(type(module).__bases__[1], "scale", 3.0),
    "class method": lambda module: setattr(type(module).__bases__[1], "finish", lambda self, y: -y),
    "child's class": lambda module: setattr(module.drop, "__class__", Negating),
    "child's forward": lambda module: setattr(module.drop, "forward", torch.neg),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_first_call(change):
    module, x = optimize(block(lambda self, y: y * self.scale, scale=2.0)), values(8)
    before = module(x)
    assert our_operators_run_by(lambda: module(x)) == ["act::chain"]
    CHANGES[change](module)
    assert not torch.allclose(module(x), before)
    assert_as_written(module, x)


def norm_then_tanh(*more):
    return optimize(nn.Sequential(nn.BatchNorm1d(8), nn.Tanh(), *more).eval())


def test_children_renamed_or_reordered():
    model, x = norm_then_tanh(nn.Linear(8, 8), nn.Identity()), values(3, 8)
    del model[3]
    model(x)
    model._modules["head"] = model._modules.pop("2")
    assert_as_written(model, x)
    model._modules.move_to_end("head", last=False)
    assert_as_written(model, x)


@pytest.mark.parametrize(
    "x", [torch.ones(2, 40, 8).transpose(1, 2), torch.ones(2, 8, 80)[..., ::2], torch.ones(8, 2).t()]
)
def test_batch_norm_keeps_the_strides_of_stock(x):
    model = norm_then_tanh()
    assert model(x).stride() == model.forward(x).stride()


def test_a_module_that_changes_at_every_call_is_seldom_traced(monkeypatch):
    model, x, traces = norm_then_tanh(), values(3, 8), []
    monkeypatch.setattr(fusion, "trace", lambda module, trace=fusion.trace: traces.append(1) or trace(module))
    prune.l1_unstructured(model[0], "weight", 0.5)
    for _ in range(300):
        model(x)
    assert len(traces) < 20
    prune.remove(model[0], "weight")
    assert "act::_batch_norm_then" in our_operators_run_by(lambda: [model(x) for _ in range(300)])


def test_deleting_a_model_frees_its_weights_at_once():
    model = norm_then_tanh()
    model(values(3, 8))
    gc.collect()
    weight = weakref.ref(model[0].weight)
    gc.disable()
    try:
        del model
        assert weight() is None
    finally:
        gc.enable()
