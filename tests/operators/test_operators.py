"""The raw operators as PyTorch sees them: schemas, autograd, transforms and compilers."""

import pytest
import torch
import torchscript
from reference import CASES, Case
from support import act, assert_same_bits, domain_values, every_case, in_place, into, operators_run_by, stock, values
from torch.autograd import forward_ad


def opcheck_every_overload(name, x, *rest):
    torch.library.opcheck(getattr(act, name).default, (x.clone().requires_grad_(), *rest))
    torch.library.opcheck(getattr(act, name).default, (x, *rest))
    torch.library.opcheck(getattr(act, name + "_").default, (x.clone(), *rest))
    torch.library.opcheck(getattr(act, name).out, (x, *rest), {"out": torch.empty_like(x)})


@every_case
def test_opcheck(case):
    opcheck_every_overload(case.name, domain_values(case, 5, 4).t(), *case.parameters)


def test_opcheck_prelu():
    opcheck_every_overload("prelu", values(2, 3, 4), values(3))


@every_case
def test_the_kernel_runs_and_no_stock_operator(case):
    x = values(10)
    assert operators_run_by(lambda: case(x)) == [f"act::{case.name}"]


@every_case
def test_gradients(case):
    x = domain_values(case, 40).requires_grad_()
    (expected,) = torch.autograd.grad(stock(case)(x.double()).sum(), x)
    for call in (case, lambda x: in_place(case)(x.clone())):
        torch.testing.assert_close(torch.autograd.grad(call(x).sum(), x)[0], expected)
    x = x.detach()
    torch.testing.assert_close(torch.func.grad(lambda x: case(x).sum())(x), expected)
    torch.testing.assert_close(torch.func.jvp(case, (x,), (torch.ones_like(x),))[1], expected)
    with forward_ad.dual_level():
        torch.testing.assert_close(
            forward_ad.unpack_dual(case(forward_ad.make_dual(x, torch.ones(40)))).tangent, expected
        )


def test_prelu_weight_gradient():
    x, weight = values(2, 3, 4), values(3).requires_grad_()
    (actual,) = torch.autograd.grad(act.prelu(x, weight).sum(), weight)
    torch.testing.assert_close(actual, x.clamp(max=0).sum((0, 2)))


@pytest.mark.parametrize("overwrite", [act.silu_, lambda x: act.silu.out(values(5), out=x)], ids=["in place", "out"])
def test_overwriting_a_saved_tensor_fails_backward(overwrite):
    x = values(5)
    loss = (x * values(5).requires_grad_()).sum()
    overwrite(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_in_place_on_a_leaf_is_refused():
    with pytest.raises(RuntimeError, match="leaf Variable"):
        act.silu_(values(3).requires_grad_())


def test_pow_of_integers_does_not_wrap():
    x = torch.tensor([100, 2], dtype=torch.uint8)
    assert_same_bits(act.pow(x, 2.0), torch.tensor([1e4, 4]))
    assert_same_bits(act.pow(x, -1.0), torch.tensor([0.01, 0.5]))


@pytest.mark.parametrize("case", [Case("tanh"), Case("affine", (2, 3)), Case("pow", (1.5,)), Case("rsqrt")], ids=str)
def test_complex_numbers_get_stock_results(case):
    x = torch.randn(9, dtype=torch.complex128)
    expected = stock(case)(x)
    assert torch.equal(case(x), expected)
    assert torch.equal(into(case)(x, torch.empty_like(x)), expected)
    assert torch.equal(in_place(case)(x), expected)


def test_integers_get_stock_results_and_errors():
    x = torch.arange(-3, 3)
    assert torch.equal(act.relu(x), x.relu())
    assert torch.equal(act.sigmoid(x), x.sigmoid())
    with pytest.raises(RuntimeError, match="not implemented for 'Long'"):
        act.silu(x)


@every_case
def test_meta_and_vmap(case):
    x = values(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    expected = case(x)
    assert case(x.to("meta")).stride() == expected.stride()
    assert_same_bits(torch.vmap(torch.vmap(case), in_dims=1, out_dims=1)(x), expected)
    torch.vmap(in_place(case))(x)
    assert_same_bits(x, expected)


def test_prelu_under_vmap_and_autocast():
    x, weights = values(4, 2, 3), values(4, 3)
    assert torch.equal(torch.vmap(act.prelu)(x, weights), torch.vmap(torch.prelu)(x, weights))
    with torch.autocast("cpu"):
        assert_same_bits(act.prelu(x, weights[0, :2]), torch.prelu(x, weights[0, :2]))


def three_overloads(x, y):
    torch.ops.act.leaky_relu_(x[1:], 0.2)
    a = torch.ops.act.gelu(x, approximate="tanh")
    before = torch.ops.act.tanh(a)
    torch.ops.act.mish_(a[1:])
    torch.ops.act.silu(a, out=y)
    return torch.ops.act.mish_(before)


@pytest.mark.parametrize("transform", [torchscript.script, torch.compile, torch.func.functionalize])
def test_overloads_in_graphs(transform):
    options = {"fullgraph": True, "dynamic": True} if transform is torch.compile else {}
    transformed = transform(three_overloads, **options)
    for rows in (3, 5):
        eager, graph = values(2, rows, 8).expand(2, -1, -1, -1).clone()
        assert_same_bits(transformed(*graph), three_overloads(*eager))
        assert_same_bits(graph, eager)


def test_every_operator_compiles():
    def everything(x):
        return [result for case in CASES for result in (case(x), in_place(case)(x.clone()))]

    x = values(3, 7).abs()
    for actual, expected in zip(torch.compile(everything, fullgraph=True)(x), everything(x), strict=True):
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("is_tracked", [False, True])
@pytest.mark.parametrize(
    "overwrite", [act.silu_, act.relu_, lambda x: act.swiglu_(x, values(5)), lambda x: act.chain_(x, "exp", [], [])]
)
def test_in_place_bumps_the_version_once(overwrite, is_tracked):
    x = values(5).requires_grad_(is_tracked).clone()
    assert overwrite(x)._version == 1


def test_a_tracked_call_does_not_write_an_inference_tensor():
    with torch.inference_mode():
        x = torch.full((3,), -1.0)
    with pytest.raises(RuntimeError, match="inference tensor"):
        act.prelu_(x, values(1).requires_grad_())
    assert x.tolist() == [-1, -1, -1]


def test_compiled_autograd():
    def gradients(slope):
        torch.manual_seed(0)
        x, weight = values(3, 4).requires_grad_(), values(4).requires_grad_()
        y = act.leaky_relu_(act.prelu(act.silu(x), weight), slope)
        act.glu(act.geglu(act.affine(y, slope), act.tanh(x))).sum().backward()
        return x.grad, weight.grad

    # The second graph differs from the first in a parameter alone.
    for slope in (0.1, 0.7):
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
            actual = gradients(slope)
        torch.testing.assert_close(actual, gradients(slope))
