"""What users stored with any release still loads, and computes what it did. Never remake these files."""

import pytest
import torch
import torchscript
from store_release import STORED, GatedBlock, HandWrittenSilu, layers_with_state, run_each
from support import Subclass, our_operators_run_by
from torch.testing import assert_close

import torch_act


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def release(request):
    with torch.no_grad():
        yield request.param


@pytest.fixture
def expected(release):
    return torch.load(release / "expected.pt")


def test_state_dict(release, expected):
    layers = layers_with_state()
    layers.load_state_dict(torch.load(release / "state_dict.pt"))
    assert_close(run_each(layers, expected["x"]), expected["state_dict"])


def test_pickled_layers(release, expected):
    layers = torch.load(release / "layers.pt", weights_only=False)
    assert_close(run_each(layers, expected["x"]), expected["layers"], equal_nan=True)


def test_pickled_chains(release, expected):
    model, x = torch.load(release / "chain.pt", weights_only=False), expected["x"]
    assert_close(model(x), expected["chain"])
    # A subclass takes the eager route, which reads other attributes.
    assert_close(model.steps(x.as_subclass(Subclass)), expected["chain"][0])


def test_pickled_optimized_model(release, expected):
    model, x = torch.load(release / "optimized.pt", weights_only=False), expected["x"]
    assert_close(model(x), expected["optimized"])
    assert our_operators_run_by(lambda: model(x)) == ["act::_batch_norm_then", "act::silu", "act::gelu"]
    assert [type(layer) for layer in torch_act.restore(model)[2:]] == [torch.nn.Mish, HandWrittenSilu, torch.nn.GELU]
    assert_close(model(x), expected["optimized"])


def test_torchscript(release, expected):
    torchscript.require()
    assert_close(torch.jit.load(release / "scripted.pt")(expected["x"]), expected["chain"])


def test_exported_program(release, expected):
    assert_close(torch.export.load(release / "exported.pt2").module()(expected["x"]), expected["exported"])


@pytest.mark.parametrize(
    "folder", [path.parent for path in sorted(STORED.glob("*/block.pt"))], ids=lambda path: path.name
)
@torch.no_grad()
def test_fused_parents_and_operators_along_rows(folder):
    model, expected = torch.load(folder / "block.pt", weights_only=False), torch.load(folder / "expected.pt")
    x = expected["x"]
    assert_close(model(x), expected["block"])
    ours = ["_spelled_rms_norm", "swiglu", "rms_norm", "rrelu", "log_softmax"]
    assert our_operators_run_by(lambda: model(x)) == [f"act::{name}" for name in ours]
    assert type(torch_act.restore(model)) is GatedBlock
    assert_close(model(x), expected["block"])
    assert_close(torch.export.load(folder / "later_operators.pt2").module()(x), expected["later_operators"])


@pytest.mark.parametrize("path", sorted(STORED.glob("*/residual.pt")), ids=lambda path: path.parent.name)
@torch.no_grad()
def test_fused_residuals_and_formulas(path):
    model, expected = torch.load(path, weights_only=False), torch.load(path.with_name("expected.pt"))
    assert_close(model(expected["x"]), expected["residual"])
    assert our_operators_run_by(lambda: model(expected["x"])) == ["act::_batch_norm_then", "act::_formula"]


@pytest.mark.parametrize("path", sorted(STORED.glob("*/norm_operators.pt2")), ids=lambda path: path.parent.name)
def test_exported_norms(path):
    expected = torch.load(path.with_name("expected.pt"))
    assert_close(torch.export.load(path).module()(expected["x"]), expected["norm_operators"])
