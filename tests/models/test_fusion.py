"""A fused `forward` does all that its Python did, and fuses where that is safe."""

import copy
import gc
import sys
import threading
import weakref
from collections import OrderedDict

import numpy as np
import pytest
import torch
from support import our_operators_run_by, values
from torch import nn
from torch.nn.utils import prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from torch_act import optimize, restore, summary
from torch_act._models import activations, fused


@pytest.fixture(autouse=True)
def _no_grad():
    with torch.no_grad():
        yield


def block(forward, **attributes):
    """Of a new class each time."""
    module = type("Block", (nn.Module,), {"forward": forward})()
    defaults = {"a": nn.Linear(8, 8), "b": nn.Linear(8, 8), "norm": nn.BatchNorm1d(8), "act": nn.SiLU()}
    for name, value in (defaults | {"drop": nn.Identity()} | attributes).items():
        setattr(module, name, value)
    return module.eval()


def assert_unchanged(stock, operators, run=lambda model, x: (model(x), x)):
    ours, x = optimize(copy.deepcopy(stock)), values(4, 8)
    assert_close(run(ours, x.clone()), run(stock, x.clone()))
    assert our_operators_run_by(lambda: run(ours, x.clone())) == [f"act::{name}" for name in operators]
    return ours


def gated(self, x):
    return self.act(self.a(x)) * self.b(x)


def gated_in_three_steps(self, x):
    gate = self.act(self.a(x))
    up = self.b(x)
    return gate * up


def gated_by_halves(self, x):
    gate, up = self.a(x).chunk(2, -1)
    return up * self.act(gate)


def normalized(self, x):
    x = self.norm(x)
    x = self.drop(x)
    return self.act(x)


def summed(self, x):
    return self.act(x + self.a(x))


def summed_in_place(self, x):
    alias = y = self.a(x)
    y += x
    y = self.act(y)
    return y, alias


def summed_in_private(self, x):
    y = self.a(x)
    y += x
    return self.act(y)


def summed_in_a_loop(self, x):
    for _ in range(2):
        x += 1 + self.a.weight[:4]
        y = self.act(x)
    return y


def norm_is_read_again(self, x):
    y = self.norm(x)
    z = self.act(y)
    return z + y


def reads_its_variables(self, x):
    y = self.norm(x)
    z = self.act(y)
    return z + locals()["y"]


def branches_on_identity(self, q, k=None):
    return self.act(q + (self.a(q) if k is None or q is k else self.b(k)))


def writes_a_mask(self, x):
    x *= x > 0
    return self.act(self.a(x)) * self.b(x)


def shares_a_list(self, x):
    features = []
    return self.act(self.a(self.push(x, features)) + x), features


def scaled(self, x):
    return self.act(self.a(x) + x) * self.scale


def up_writes_to_the_gate(self, x):
    return self.act(self.drop(x)) * x.mul_(2)


def up_writes_to_the_gates_base(self, x):
    return self.act(self.drop(x[:])) * x.mul_(2)


def up_writes_through_numpy(self, x):
    array = x.numpy().copy()
    return self.act(torch.from_numpy(array)) * torch.from_numpy(np.negative(array, out=array))


def with_numbers(self, x):
    return self.act(self.act(x + 1)) * 2


def random_branch(self, x):
    return self.act(x + self.a(x)) if torch.rand(1) < 0.5 else -x


class Push(nn.Module):
    def forward(self, x, features):
        features.append(x)
        return x


class LowRank(nn.Linear):
    def forward(self, x):
        return super().forward(x) + x @ self.weight.t() @ self.weight / 4


FORWARDS = [
    (gated, {}, ["swiglu"]),
    (gated, {"a": LowRank(8, 8), "b": LowRank(8, 8)}, ["silu"]),
    (gated, {"act": nn.Mish()}, ["_chain"]),
    (gated, {"act": nn.SiLU(inplace=True)}, ["silu_"]),
    (gated, {"a": nn.Identity()}, ["swiglu"]),
    (gated_in_three_steps, {}, ["swiglu"]),
    (gated_by_halves, {}, ["swiglu"]),
    (normalized, {}, ["_batch_norm_then"]),
    (normalized, {"act": nn.Hardshrink()}, ["hardshrink"]),
    (summed, {}, ["_chain"]),
    (summed_in_place, {}, ["silu"]),
    (summed_in_place, {"act": nn.ReLU(inplace=True)}, ["_chain_"]),
    (summed_in_private, {}, ["silu"]),
    (summed_in_private, {"a": nn.Identity()}, ["silu"]),
    (summed_in_a_loop, {}, ["silu", "silu"]),
    (norm_is_read_again, {}, ["silu"]),
    (reads_its_variables, {}, ["silu"]),
    (writes_a_mask, {}, ["swiglu"]),
    (shares_a_list, {"push": Push()}, ["_chain"]),
    (scaled, {"scale": 1 / np.sqrt(8)}, ["_chain"]),
    (up_writes_to_the_gate, {}, ["silu"]),
    (up_writes_to_the_gates_base, {}, ["silu"]),
    (up_writes_through_numpy, {}, ["silu"]),
]


@pytest.mark.parametrize(("forward", "attributes", "operators"), FORWARDS, ids=lambda f: getattr(f, "__name__", ""))
def test_computes_what_it_did(forward, attributes, operators):
    assert_unchanged(block(forward, **attributes), operators)


def test_keywords_and_identity_of_arguments():
    run = lambda model, x: (model(q=x), model(x, x), model(x, k=x.flip(0)))  # noqa: E731
    assert_unchanged(block(branches_on_identity), ["_chain"] * 3, run)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_gate_between_dynamically_quantized_layers(mode):
    model, x = torch.ao.quantization.quantize_dynamic(block(gated), {nn.Linear}), values(2, 4, 8)
    with mode():
        expected = model(x)
        assert_close(optimize(model)(x), expected)
        assert our_operators_run_by(lambda: model(x=x)) == ["act::swiglu"]


def test_hooks_that_keep_the_gate_and_write_to_it():
    def run(model, x):
        kept = []
        with (
            model.a.register_forward_hook(lambda _, inputs, output: kept.append(output)),
            model.b.register_forward_hook(lambda _, inputs, output: kept.pop().zero_() + output),
        ):
            return model(x)

    assert_unchanged(block(gated), ["silu"], run)


def test_a_random_branch_is_not_frozen():
    module = optimize(block(random_branch))
    assert len({module(torch.ones(4, 8)).sum().item() for _ in range(40)}) == 2


def test_a_checkpoint_still_saves_memory():
    def forward(self, x):
        return self.act(checkpoint(self.a, x, use_reentrant=False) + x)

    def saved_tensors(model, x):
        seen = []
        with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(seen.append, lambda _: None):
            model(x)
        return len(seen)

    assert_unchanged(block(forward, a=nn.Sequential(*[nn.Linear(8, 8) for _ in range(9)])), [], saved_tensors)


@pytest.mark.parametrize("projection", [nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8), nn.Tanh())])
def test_both_passes_of_a_checkpoint_take_one_path(projection):
    stock, x = block(gated, a=projection), values(8, 8).requires_grad_()
    ours = optimize(copy.deepcopy(stock), training=True)
    with torch.enable_grad():
        assert_close(*(torch.autograd.grad(y.sum(), x) for y in (checkpoint(ours, x, use_reentrant=False), stock(x))))


def test_fx_sees_the_graph_of_stock():
    stock = nn.Sequential(nn.Sequential(nn.BatchNorm1d(8), nn.ReLU(), nn.Identity())).eval()
    assert torch.fx.symbolic_trace(optimize(copy.deepcopy(stock))).code == torch.fx.symbolic_trace(stock).code


def test_a_later_patch_of_batch_norm_counts(monkeypatch):
    model = norm_then_tanh()
    monkeypatch.setattr(nn.functional, "batch_norm", lambda x, *_: 0 * x)
    assert not model(values(3, 8)).any()


class Negating(nn.Identity):
    def forward(self, x):
        return -x


CHANGES = {
    "the class's forward": lambda module: setattr(type(module).__bases__[1], "forward", summed),
    "its forward": lambda module: setattr(module, "forward", torch.neg),
    "a child's class": lambda module: setattr(module.drop, "__class__", Negating),
    "a child's forward": lambda module: setattr(module.drop, "forward", torch.neg),
    "a child": lambda module: setattr(module, "act", nn.Tanh()),
    "pruning": lambda module: prune.l1_unstructured(module.norm, "weight", 0.5),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_first_call(change):
    module, x = optimize(block(normalized)), values(4, 8)
    before = module(x)
    CHANGES[change](module)
    assert not torch.allclose(module(x), before)
    assert_close(module(x), module.forward(x))


def test_a_change_during_a_call_on_another_thread():
    def forward(self, x):
        entered.set()
        changed.wait()
        return self.act(x + x) * self.drop(self.scale)

    entered, changed, x = threading.Event(), threading.Event(), values(4, 8)
    module = optimize(block(forward, scale=1.0))
    worker = threading.Thread(target=module, args=(x,))
    worker.start()
    entered.wait()
    module.scale = 5.0
    changed.set()
    worker.join()
    assert_close(module(x), 5 * nn.functional.silu(x + x))


def norm_then_tanh(*more):
    return optimize(nn.Sequential(nn.BatchNorm1d(8), nn.Tanh(), *more).eval())


def test_children_of_any_name_and_order():
    stock = nn.Sequential(OrderedDict([("in", nn.BatchNorm1d(8)), ("act", nn.ReLU()), ("if", nn.Linear(8, 8))])).eval()
    model, x = assert_unchanged(stock, ["_batch_norm_then"]), values(3, 8)
    model._modules["in"] = model._modules.pop("in")
    assert_close(model(x), model.forward(x))


@pytest.mark.parametrize("x", [torch.ones(8), torch.ones(2, 8, 2, 2), torch.ones(2, 7), torch.ones(2, 8).double(), 1])
def test_batch_norm_raises_what_stock_does(x):
    model = norm_then_tanh()
    with pytest.raises(Exception) as stock:  # noqa: PT011
        model.forward(x)
    with pytest.raises(stock.type) as ours:
        model(x)
    assert str(ours.value) == str(stock.value)


@pytest.mark.parametrize(
    "x", [torch.ones(2, 40, 8).transpose(1, 2), torch.ones(2, 8, 80)[..., ::2], torch.ones(8, 2).t()]
)
def test_batch_norm_keeps_the_strides_of_stock(x):
    model = norm_then_tanh()
    assert model(x).stride() == model.forward(x).stride()


def test_a_registry_of_subclasses_sees_none_of_ours():
    registry = []

    class Registered(nn.Module):
        def __init_subclass__(cls):
            registry.append(cls)

    model = block(gated)
    model.__class__ = type("Gated", (Registered,), {"forward": gated})
    assert_unchanged(model, ["swiglu"])
    assert registry == [type(model)]


def test_restore_under_a_later_parametrization():
    model = optimize(block(gated, weight=nn.Parameter(torch.ones(2, 2))))
    nn.utils.parametrizations.weight_norm(model)
    assert our_operators_run_by(lambda: restore(model)(values(4, 8))) == []
    assert not isinstance(model, fused.Fused)
    assert_close(nn.utils.parametrize.remove_parametrizations(model, "weight").weight, torch.ones(2, 2))


def test_source_that_has_changed_is_not_trusted(tmp_path):
    path, names = tmp_path / "gated.py", {}
    source = "def forward(self, x):\n    return self.act(self.a(x)) * self.b(x)\n"
    path.write_text(source.replace("self.b(x)", "self.a(x)"))
    exec(compile(source, path, "exec"), names)
    assert "source of its parent's forward is missing" in summary(assert_unchanged(block(names["forward"]), ["silu"]))


def test_an_interrupt_leaves_the_model_as_it_was(monkeypatch):
    model = nn.Sequential(nn.Mish(), block(gated), block(summed))
    before = [(module, type(module)) for module in model.modules()]
    monkeypatch.setattr(fused, "rewrite", lambda code, *_: sys.exit() if code is summed.__code__ else (code, ["site"]))
    with pytest.raises(SystemExit):
        optimize(model)
    assert [(module, type(module)) for module in model.modules()] == before


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (block(normalized).train(), "not fused with BatchNorm, since the BatchNorm is in training mode; call eval()"),
        (block(gated, act=nn.SiLU(inplace=True)), "not fused with its gate, since the activation is in place"),
        (block(torch.no_grad()(gated)), "not fused with its gate, since its parent's forward has a decorator"),
        (block(norm_is_read_again), "replaced by silu\n"),
        (block(with_numbers), "replaced by silu\n"),
    ],
)
def test_summary_explains_missed_sites_alone(model, words):
    assert words in summary(optimize(model))


def test_summary_looks_at_each_child_a_fixed_number_of_times(monkeypatch):
    def looks(pairs):
        model, seen = nn.Sequential(*[m for _ in range(pairs) for m in (nn.BatchNorm1d(8), nn.ReLU())]).eval(), []
        monkeypatch.setattr(fused, "computed_by", lambda child: seen.append(1) or activations.computed_by(child))
        assert summary(optimize(model)).startswith(f"{pairs} x ReLU: replaced by relu, fused with BatchNorm")
        return len(seen)

    assert looks(40) == 4 * looks(10)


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
