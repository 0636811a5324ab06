"""`optimize` takes any model that runs, in time that grows in step with it, and leaves it the user's model."""

import copy
import gc
import pickle
import sys
import weakref
from unittest.mock import patch

import cloudpickle
import pytest
import torch
import torch.nn.functional as F
from support import our_operators_run_by, values
from torch import nn
from torch.testing import assert_close

import torch_act
from torch_act import optimize, summary


class Residual(nn.Module):
    def __init__(self, act):
        super().__init__()
        self.linear, self.act = nn.Linear(8, 8), act

    def forward(self, x):
        return self.act(self.linear(x) + x)

    def keep(self, layer, inputs, output):
        self.features = output


def layer_from(tmp_path, body):
    path = tmp_path / f"layer_{abs(hash(body))}.py"
    path.write_text(f"import torch\nimport torch.nn.functional as F\nclass Activation(torch.nn.Module):\n{body}")
    exec(compile(path.read_text(), path, "exec"), names := {"__name__": path.stem})
    return names["Activation"]()


def calls_during(work):
    count = 0

    def note(_frame, event, _argument):
        nonlocal count
        count += event == "call"

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "line", ["x = F.silu(x)", "x = x * x", "x = self.act(x + x)", "if self.act is None: x = x + x"]
)
def test_work_grows_in_step_with_a_body(line, tmp_path):
    def work(lines):
        layer = layer_from(tmp_path, " def forward(self, x):\n" + f"  {line}\n" * lines + "  return x\n")
        if "self.act" in line:
            layer.act = nn.SiLU()
        return calls_during(lambda: summary(optimize(layer)))

    assert work(800) < 6 * work(200)


def test_a_formula_past_the_limit_is_left_with_the_reason(tmp_path):
    layer = layer_from(tmp_path, " def forward(self, x):\n" + "  x = F.silu(x)\n" * 65 + "  return x\n")
    assert "left: it needs several passes, since it has more than 64 steps" in summary(optimize(layer))


def test_a_learned_parameter_goes_on_learning():
    model = optimize(Residual(torch_act.nn.Swish(nn.Parameter(torch.ones(())))))
    model.linear.requires_grad_(False)
    model(values(4, 8)).sum().backward()
    assert model.act.alpha.grad != 0


def test_a_model_that_a_layer_refers_to_is_freed():
    model = optimize(Residual(nn.ReLU()))
    model.act.register_forward_hook(model.keep)
    weight = weakref.ref(model.linear.weight)
    del model
    gc.collect()
    assert weight() is None


@pytest.mark.parametrize(
    ("layer", "owner", "name"),
    [
        (nn.ReLU(), torch, "relu"),
        (nn.SiLU(), torch._C._nn, "silu"),
        (nn.Sigmoid(), torch, "sigmoid"),
        (nn.Tanhshrink(), torch.Tensor, "__sub__"),
        (nn.Softmax(1), torch.Tensor, "softmax"),
        (nn.PReLU(), F, "prelu"),
        (nn.PReLU(), nn.PReLU, "forward"),
        (Residual(nn.ReLU()), torch.Tensor, "__add__"),
        (nn.Sequential(nn.BatchNorm1d(8), nn.ReLU()).eval(), torch, "batch_norm"),
    ],
)
@pytest.mark.parametrize("is_patched_first", [False, True])
@torch.no_grad()
def test_a_patch_of_torch_counts(layer, owner, name, is_patched_first):
    x, ours = values(4, 8), copy.deepcopy(layer)
    if not is_patched_first:
        optimize(ours)(x)
    with patch.object(owner, name, lambda *_, **__: torch.full((4, 8), 7.0)):
        assert (optimize(ours) if is_patched_first else ours)(x).eq(7).all()


@pytest.mark.parametrize("library", [pickle, cloudpickle])
@torch.no_grad()
def test_a_copy_is_still_optimized(library):
    class Local(nn.Module):
        def forward(self, x):
            return x * torch.sigmoid(x)

    model = optimize(nn.Sequential(Residual(Local() if library is cloudpickle else nn.SiLU()), nn.GELU()))
    again, x = pickle.loads(library.dumps(model)), values(4, 8)
    assert_close(again(x), model(x))
    assert our_operators_run_by(lambda: again(x)) == ["act::_chain", "act::gelu"]


def test_tools_that_look_a_type_up_find_it():
    model = optimize(nn.Sequential(nn.Conv2d(1, 1, 1), nn.BatchNorm2d(1), nn.ReLU()).eval())
    assert [type(module) for module in model.modules()] == [nn.Sequential, nn.Conv2d, nn.BatchNorm2d, nn.ReLU]
    assert isinstance(torch.ao.quantization.fuse_modules(model, ["0", "1", "2"])[0], torch.ao.nn.intrinsic.ConvReLU2d)


class AsksInAHelper(Residual):
    def has_relu(self):
        return type(self.act) is nn.ReLU

    def forward(self, x):
        return self.act(x) if self.has_relu() else x


def test_a_helper_that_tests_a_class_by_identity():
    model = optimize(AsksInAHelper(nn.ReLU()))
    assert model(-torch.ones(1)) == 0
    assert "has_relu may test a class" in summary(model)


@pytest.mark.parametrize(("threshold", "is_fused"), [(1, False), (20, True)])
def test_softplus_is_fused_only_where_it_does_not_jump(threshold, is_fused):
    model = optimize(nn.Sequential(nn.BatchNorm1d(8), nn.Softplus(1, threshold)).eval())
    assert ("fused with BatchNorm" in summary(model)) == is_fused


@torch.no_grad()
def test_a_call_by_keyword_changes_no_later_call():
    model = optimize(nn.Sequential(nn.BatchNorm1d(8), nn.ReLU()).eval())
    model(input=values(4, 8))
    assert our_operators_run_by(lambda: model(values(4, 8))) == ["act::_batch_norm_then"]
