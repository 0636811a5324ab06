"""Softmax, its relatives and RMSNorm."""

import math
import warnings
from functools import partial

import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import torchscript
from hypothesis import given
from hypothesis import strategies as st
from reference import ulp_error
from support import (
    FLOAT_DTYPES,
    Subclass,
    act,
    assert_same_bits,
    error_of,
    every_dtype,
    operators_run_by,
    our_operators_run_by,
    values,
)
from torch import inf, nan
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db
from views import LAYOUTS, shapes, strided_views

from torch_act import functional as A
from torch_act import nn, quantized
from torch_act._core.catalog import SOFTMAXES

EPS = torch.finfo(torch.float32).eps
# In ULP of float32, and an absolute allowance.
BOUNDS = {"softmax": (8, 0), "softmin": (8, 0), "log_softmax": (4, 5e-7), "rms_norm": (6, 0)}
# test_norms.py has those that subtract a mean.
NAMES = list(BOUNDS)
every_function = pytest.mark.parametrize("name", NAMES)
every_softmax = pytest.mark.parametrize("name", SOFTMAXES)


def exact(name, x, dim=-1, weight=1, eps=EPS):
    x = x.double()
    if name == "rms_norm":
        return x / (x.square().mean(dim, keepdim=True) + eps).sqrt() * weight
    return getattr(F, name)(x, dim)


def assert_accurate(name, result, truth):
    bound, allowance = BOUNDS[name]
    assert result.shape == truth.shape
    if result.numel():
        assert ulp_error(result, truth, allowance).max() <= (bound if result.dtype == torch.float32 else 0.51)


def arguments(name, x):
    """For the last dimension."""
    return (list(x.shape[-1:]),) if name == "rms_norm" else (-1,)


def last(name, x, module=A, **options):
    return getattr(module, name)(x, *arguments(name, x), **options)


def side_by_side(x):
    """The same values, with each row's elements a stride apart."""
    return x.t().contiguous().t()


@every_function
@every_dtype
def test_every_length(isa, name, dtype):
    for length in [*range(1, 70), 127, 128, 129, 512, 513, 8192, 8193, 40_000]:
        spreads = torch.tensor([0.01, 1, 1, 4, 10] * (7 if length < 200 else 1))[:, None]
        x = (values(len(spreads), length) * spreads + 50 * values(len(spreads), 1)).to(dtype)
        for rows in (x, side_by_side(x)):
            assert_accurate(name, last(name, rows), exact(name, x))


@every_softmax
@pytest.mark.parametrize("length", [3, 12, 40, 200])
def test_rows_that_one_value_rules(isa, name, length):
    """There each addition rounds at the size of the whole sum."""
    x = values(400_000 // length, length) / 3
    x[:, 0] += 4 * (-1 if name == "softmin" else 1)
    x += 30 * values(len(x), 1)
    for rows in (x, side_by_side(x)):
        assert_accurate(name, last(name, rows), exact(name, x))


@every_function
@pytest.mark.parametrize("center", [255.9, 256.0, 300.0, 1e4, 1e9, 3e38])
def test_rows_far_from_zero(isa, name, center):
    x = torch.tensor([[center], [-center], [0]]) + 10 * values(3, 100)
    assert_accurate(name, last(name, x), exact(name, x))


@every_function
@pytest.mark.parametrize("length", [1_000_000, 5_000_011])
def test_long_rows_of_equal_values(name, length):
    x = torch.full((2, length), -1.0)
    x[:, 0] = 0
    for rows in (x[:1], side_by_side(x)):
        result = last(name, rows)[0]
        rest = length - 1
        truth = {
            "softmax": [1 / (1 + rest / math.e), 1 / (math.e + rest)],
            "softmin": [1 / (1 + rest * math.e), 1 / (1 / math.e + rest)],
            "log_softmax": [-math.log(1 + rest / math.e), -math.log(math.e + rest)],
            "rms_norm": [0, -((rest / length + EPS) ** -0.5)],
        }[name]
        assert_accurate(name, result[:2], torch.tensor(truth, dtype=torch.float64))
        assert (result[1:] == result[1]).all()
        assert name not in ("softmax", "softmin") or abs(result.double().sum() - 1) < 1e-6


@every_dtype
@pytest.mark.parametrize("length", [3, 40, 9000])
@pytest.mark.parametrize("layout", [torch.clone, side_by_side])
def test_masks_and_spoilt_rows(isa, dtype, length, layout):
    x = torch.zeros(6, length, dtype=dtype)
    x[0, 1:-1], x[1], x[2, 1], x[3, -1], x[4, 1:] = -inf, -inf, inf, nan, torch.finfo(dtype).min
    x = layout(x)
    for result in (A.softmax(x, 1), A.softmin(-x, 1), A.log_softmax(x, 1).exp()):
        assert result[1:4].isnan().all()
        assert result[0].tolist() == [0.5, *[0] * (length - 2), 0.5]
        assert result[4].tolist() == [1, *[0] * (length - 1)]
        assert result[5].isfinite().all()
    x[4] = 1
    assert_accurate("rms_norm", last("rms_norm", x), exact("rms_norm", x))


@pytest.mark.parametrize("length", [2, 7, 41, 9000])
@pytest.mark.parametrize("layout", [torch.clone, side_by_side])
def test_tiny_probabilities_stay_above_zero(isa, length, layout):
    x = -torch.linspace(80, 103, 64)[:, None].repeat(1, length)
    x[:, length // 2] = 0
    result = A.softmax(layout(x + values(64, 1).round()), 1)
    assert (result > 0).all()
    assert_accurate("softmax", A.softmax(layout(x), 1), exact("softmax", x))


@pytest.mark.parametrize("length", [1, 2, 3, 10, 41, 600, 9000])
@pytest.mark.parametrize("layout", [torch.clone, side_by_side])
def test_a_lone_entry_is_one_and_equal_entries_share_evenly(isa, length, layout):
    x = 5 * values(200, 1)
    assert (A.softmax(layout(F.pad(x, (0, length - 1), value=-inf)), 1)[:, 0] == 1).all()
    assert (A.softmax(layout(x.repeat(1, length)), 1) == torch.tensor(1 / length)).all()


def test_16_bit_sums_do_not_overflow():
    assert (A.log_softmax(torch.zeros(70_000, dtype=torch.float16), 0) == -11.156).all()


@pytest.mark.parametrize("eps", [None, 0.0, 1e-80, 1e-5, 1e38])
@pytest.mark.parametrize("length", [2, 100, 9000])
def test_squares_that_overflow_or_vanish(isa, eps, length):
    sizes = torch.tensor([1e-44, 1e-38, 1e-25, 1e-19, 1e-15, 1, 1e17, 2e19, 2e30, 3e38])[:, None]
    x, weight = (torch.rand(len(sizes), length) * 2 - 1) * sizes, values(length)
    x[:, 0], x[-1, 1] = sizes[:, 0], 1e4
    for rows in (x, side_by_side(x)):
        result = A.rms_norm(rows, [length], weight, eps)
        assert_accurate("rms_norm", result, exact("rms_norm", x, -1, weight, EPS if eps is None else eps))
    assert_same_bits(A.rms_norm(x, [length], weight, eps)[5], A.rms_norm(x[5], [length], weight, eps))


def test_rms_norm_of_plain_rows():
    assert A.rms_norm(torch.tensor([-2e30, 2e30]), [2]).tolist() == [-1, 1]
    assert A.rms_norm(torch.full((8,), 1 / 32, dtype=torch.bfloat16), [8]).tolist() == [1] * 8
    assert A.rms_norm(torch.zeros(8), [8]).tolist() == [0] * 8


@every_dtype
@pytest.mark.parametrize("weight_dtype", FLOAT_DTYPES, ids=str)
def test_weights(dtype, weight_dtype):
    for x in (values(3, 5, 70, dtype=dtype), values(70, 5, 3, dtype=dtype).permute(2, 1, 0)):
        for rank in (1, 2, 3):
            weight = values(*x.shape[-rank:], 2, dtype=weight_dtype)[..., 0]
            truth = exact("rms_norm", x, list(range(-rank, 0)), weight, 0.1)
            assert_accurate("rms_norm", A.rms_norm(x, weight.shape, weight, 0.1), truth)
            assert_accurate("rms_norm", A.rms_norm_(x.clone(), weight.shape, weight, 0.1), truth)


@every_dtype
@pytest.mark.parametrize("offset", [0.0, 1.0])
def test_spelled_rms_norm(dtype, offset):
    x, weight = values(3, 70, dtype=dtype), values(70, dtype=dtype)
    truth = exact("rms_norm", x, -1, weight.double() + offset, 1e-6)
    assert_accurate("rms_norm", act._spelled_rms_norm(x, weight, 1e-6, offset), truth)
    assert_close(act._spelled_rms_norm(x.requires_grad_(), weight, 1e-6, offset), truth.to(dtype))


@every_function
@every_dtype
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_stock_strides(name, dtype, layout):
    x = LAYOUTS[layout](dtype)
    for dim in range(-max(x.dim(), name != "rms_norm"), 0):
        along = list(x.shape[dim:]) if name == "rms_norm" else dim
        result = getattr(A, name)(x, along)
        assert_accurate(name, result, exact(name, x, list(range(dim, 0)) if name == "rms_norm" else dim))
        assert x.numel() == 0 or result.squeeze().stride() == getattr(F, name)(x, along).squeeze().stride()
        assert getattr(act, name)(x.to("meta"), along).shape == x.shape


@given(data=st.data(), shape=shapes.filter(len), name=st.sampled_from(NAMES), dtype=st.sampled_from(FLOAT_DTYPES))
def test_any_view_into_any_view(data, shape, name, dtype):
    dim = -1 if name == "rms_norm" else data.draw(st.integers(-len(shape), len(shape) - 1))
    along = shape[-1:] if name == "rms_norm" else dim
    (_, x), (base, out) = data.draw(strided_views(shape, dtype)), data.draw(strided_views(shape, dtype))
    torch.set_num_threads(1)
    result = getattr(act, name)(x, along)
    assert_accurate(name, result, exact(name, x, dim))
    expected = base.clone()
    expected.as_strided(shape, out.stride(), out.storage_offset()).copy_(result)
    torch.set_num_threads(data.draw(st.integers(1, 3)))
    getattr(act, name).out(x, along, out=out)
    assert_same_bits(base, expected)
    assert_same_bits(getattr(act, name + "_")(x, along), result)


@every_function
@pytest.mark.parametrize("shape", [(4, 0), (0, 4)])
def test_empty(name, shape):
    assert last(name, torch.empty(shape)).shape == shape


@every_function
@every_dtype
@pytest.mark.parametrize("shape", [(3000, 10), (301, 100), (3, 50_001), (1, 300_007)], ids=str)
def test_bits_depend_on_the_row_alone(name, dtype, shape):
    x = values(*shape, dtype=dtype)
    x[1::7] += 1000
    for rows in (x, side_by_side(x)):
        torch.set_num_threads(1)
        expected = last(name, rows)
        assert_same_bits(last(name, rows[-1]), expected[-1])
        for threads in (2, 5):
            torch.set_num_threads(threads)
            assert_same_bits(last(name, rows), expected)


@every_softmax
@pytest.mark.parametrize("source", [*FLOAT_DTYPES, torch.float64, torch.int32], ids=str)
@pytest.mark.parametrize("dtype", [*FLOAT_DTYPES, torch.float64], ids=str)
def test_dtype_casts_the_input(name, source, dtype):
    x = values(5, 40, dtype=source)
    is_served = source in FLOAT_DTYPES and dtype in FLOAT_DTYPES
    expected = getattr(A if is_served else F, name)(x.to(dtype), 1)
    for module in (A, act):
        assert_same_bits(getattr(module, name)(x, 1, dtype=dtype), expected)


STOCK_NAMES = {
    "softmax": "softmax",
    "log_softmax": "log_softmax",
    "nn.functional.softmin": "softmin",
    "nn.functional.rms_norm": "rms_norm",
}


@pytest.mark.parametrize("info", [info for info in op_db if info.name in STOCK_NAMES], ids=lambda info: info.full_name)
@every_dtype
def test_samples_of_pytorch(info, dtype):
    for sample in info.sample_inputs("cpu", dtype):
        expected = info.op(sample.input, *sample.args, **sample.kwargs)
        for module in (A, act):
            call = partial(getattr(module, STOCK_NAMES[info.name]), sample.input, *sample.args, **sample.kwargs)
            if sample.kwargs.get("eps", 0) < 0:
                assert "eps must be" in error_of(call)
                continue
            result = call()
            # Stock's 16-bit log_softmax rounds the sum before it takes the logarithm.
            if info.name == "log_softmax" and result.dtype == dtype:
                assert_accurate("log_softmax", result, exact("log_softmax", sample.input, *sample.args))
            else:
                assert_close(result, expected)
            assert result.numel() == 0 or result.stride() == expected.stride()


@pytest.mark.parametrize(
    ("name", "rest", "message"),
    [
        *((name, (dim,), f"dim must be in [-2, 1], but is {dim}") for name in SOFTMAXES for dim in (2, -3)),
        ("softmax", (1, torch.float16), "self must have dtype Half"),
        ("rms_norm", ([],), "normalized_shape must be"),
        ("rms_norm", ([2],), "normalized_shape must be one or more of the last sizes in [2, 3], but is [2]"),
        ("rms_norm", ([1, 2, 3],), "normalized_shape must be"),
        ("rms_norm", ([3], torch.ones(1, 3)), "weight must have shape [3], but has [1, 3]"),
        *(("rms_norm", ([3], None, eps), "eps must be finite") for eps in (-1e-5, nan, inf, 1e39)),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(name, rest, message):
    x = values(2, 3)
    before = x.clone()
    assert f"act::{name}: {message}" in error_of(getattr(act, name + "_"), x, *rest)
    assert_same_bits(x, before)


def test_arguments_of_the_wrong_type():
    x = values(2, 3)
    assert "dim must be a 64-bit integer" in error_of(A.softmax, x, 1.0)
    assert "normalized_shape must be a list" in error_of(A.rms_norm, x, 3)
    assert "eps must be a number" in error_of(A.rms_norm, x, [3], None, "small")
    assert "self partly overlaps weight" in error_of(A.rms_norm_, x, [3], x[0])
    assert "3D or 4D" in error_of(nn.Softmax2d(), x)


@every_softmax
@pytest.mark.parametrize("rank", range(5))
def test_a_missing_dim_is_guessed_with_stocks_warning(name, rank):
    x = values(*[3] * rank)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_close(getattr(A, name)(x), getattr(F, name)(x))
    assert [(str(each.message), each.filename) for each in caught] == [(str(caught[1].message), __file__)] * 2


@every_function
def test_routes(name):
    x = values(4, 9)
    assert operators_run_by(lambda: last(name, x)) == [f"act::{name}"]
    for other in (x.double(), x.clone().requires_grad_(), x.as_subclass(Subclass)):
        assert our_operators_run_by(lambda other=other: last(name, other)) == []
        assert_same_bits(last(name, other), last(name, other, F))
        assert_same_bits(last(name, other.clone(), inplace=True), last(name, other, F))
    assert_same_bits(last(name, x.double(), act), last(name, x.double(), F))


@every_function
def test_opcheck(name):
    x = values(5, 4).t()
    for rest in [([5],), ([5], values(5), 0.1), ([4, 5], values(4, 5))] if name == "rms_norm" else [(0,), (-1,)]:
        torch.library.opcheck(getattr(act, name).default, (x.clone().requires_grad_(), *rest))
        torch.library.opcheck(getattr(act, name).default, (x, *rest))
        torch.library.opcheck(getattr(act, name + "_").default, (x.clone(), *rest))
        torch.library.opcheck(getattr(act, name).out, (x, *rest), {"out": torch.empty_like(x)})


@every_function
def test_gradients_and_vmap(name):
    x, grad = values(4, 9).requires_grad_(), values(4, 9)
    weights = [values(9).requires_grad_()] if name == "rms_norm" else []

    def call(function, x):
        return function(x, *arguments(name, x), *weights)

    expected = torch.autograd.grad(call(getattr(F, name), x), [x, *weights], grad)
    for function in (getattr(act, name), getattr(act, name + "_"), getattr(A, name + "_")):
        assert_close(torch.autograd.grad(call(function, x.clone()), [x, *weights], grad), expected)
        with torch.no_grad():
            assert_close(torch.vmap(lambda row, f=function: call(f, row))(x.clone()), call(getattr(F, name), x))
    tangents = (torch.func.jvp(lambda x, m=m: last(name, x, m), (x.detach(),), (grad,))[1] for m in (act, F))
    assert_close(*tangents)


def every_layer(layers):
    norm = layers.RMSNorm(5, 1e-3)
    torch.nn.init.normal_(norm.weight, generator=torch.Generator().manual_seed(1))
    unweighted = layers.RMSNorm([4, 5], elementwise_affine=False)
    return torch.nn.Sequential(
        layers.Softmax(1), norm, layers.LogSoftmax(-1), unweighted, layers.Softmin(2), layers.Softmax2d()
    ).eval()


GRAPH_TOOLS = {
    "eager": lambda model, x: model,
    "script": lambda model, x: torchscript.script(model),
    "trace": torchscript.trace,
    "fx": lambda model, x: torch.fx.symbolic_trace(model),
    "compile": lambda model, x: torch.compile(model, fullgraph=True, dynamic=True),
    "export": lambda model, x: torch.export.export(model, (x,), dynamic_shapes=({0: torch.export.Dim("n")},)).module(),
}


@pytest.mark.parametrize("tool", GRAPH_TOOLS)
@torch.no_grad()
def test_layers_in_graphs(tool):
    graph, x = GRAPH_TOOLS[tool](every_layer(nn), values(2, 3, 4, 5)), values(6, 3, 4, 5)
    assert_close(graph(x), every_layer(torch.nn)(x))
    assert len(our_operators_run_by(lambda: graph(x))) == (6 if tool in ("eager", "script", "trace") else 0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@torch.no_grad()
def test_layers_export_to_standard_onnx(tmp_path):
    model, x, path = every_layer(nn), values(2, 3, 4, 5), str(tmp_path / "model.onnx")
    torch.onnx.export(model, (x,), path, input_names=["x"], dynamo=True)
    (result,) = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, {"x": x.numpy()})
    assert_close(torch.from_numpy(result), model(x))


def test_operators_compile_with_symbolic_sizes():
    def both(x, weight):
        return act.softmax(act.rms_norm(x, [x.shape[1]], weight), 0), act.log_softmax_(x + 1, -1)

    compiled = torch.compile(both, fullgraph=True, dynamic=True)
    for length in (7, 40):
        x, weight = values(3, length), values(length)
        assert_close(compiled(x, weight), both(x, weight), rtol=0, atol=0)


def random_codes(dtype, *shape):
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1, shape, dtype=dtype)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8], ids=str)
@pytest.mark.parametrize("scale", [1e-35, 1e-3, 0.1, 3.0, 1e25, 1e300])
@pytest.mark.parametrize("length", [1, 10, 33, 9000])
def test_codes(isa, dtype, scale, length):
    codes, lowest = random_codes(dtype, 37, length), torch.iinfo(dtype).min
    for dim in (0, 1):
        truth = F.softmax(codes.double() * scale, dim)
        usual = quantized.softmax(codes, dim, scale, 7)
        assert usual.dtype == dtype
        assert (usual - ((truth * 256).clamp(max=255) + lowest)).abs().max() <= 0.51
        finer = quantized.softmax(codes, dim, scale, 7, 1e-4, -20, -19, 100, torch.int8)
        assert (finer - (truth * 1e4 - 20).clamp(-19, 100)).abs().max() <= 0.51


def test_codes_to_other_dtypes():
    codes = random_codes(torch.int16, 4, 9)
    truth = F.softmax(codes.double() * 1e-4, 1)
    assert_close(quantized.softmax(codes, 1, 1e-4, output_dtype=torch.float32), truth.float())
    assert torch.equal(quantized.softmax(codes, 1, 1e-4), (truth * 2**15).round().short())
    assert "input_scale is needed" in error_of(quantized.softmax, codes, 1)
    assert "dim must be" in error_of(quantized.softmax, codes, 2, 0.1)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(("dtype", "lowest"), [(torch.quint8, 0), (torch.qint8, -128)], ids=str)
def test_quantized_tensors_and_the_layer(dtype, lowest):
    q = torch.quantize_per_tensor(values(4, 20), 0.05, 3, dtype)
    expected = quantized.softmax(q.int_repr(), 1, 0.05, 3)
    layer = quantized.Softmax(1)
    layer.load_state_dict(quantized.Softmax(1).state_dict())
    for call in (*torchscript.scripted_too(layer), quantized.Softmax(1, inplace=True), lambda q: A.softmax(q, 1)):
        result = call(q.clone())
        assert (result.q_scale(), result.q_zero_point()) == (1 / 256, lowest)
        assert torch.equal(result.int_repr(), expected)
    layer.load_state_dict(quantized.Softmax.from_reference(torch.nn.Softmax(1), 0.01, 5).state_dict())
    assert torch.equal(layer(q).int_repr(), quantized.softmax(q.int_repr(), 1, 0.05, 3, 0.01, 5))


def test_opcheck_on_codes():
    codes = random_codes(torch.uint8, 4, 9)
    torch.library.opcheck(act.softmax.quantized, (codes, 1, 0.1, 3))
    torch.library.opcheck(act.softmax_.quantized, (codes, 1, 0.1, 3))
    torch.library.opcheck(act.softmax.quantized_out, (codes, 1, 0.1, 3), {"out": torch.empty_like(codes)})
