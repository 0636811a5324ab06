"""Our own backward kernels."""

import copy
import math
import pickle

import pytest
import torch
import torch.nn.functional as F
import torchscript
from hypothesis import given
from hypothesis import strategies as st
from nets import conv_net
from reference import CASES, Case, as_float32, ulp_error
from support import (
    act,
    assert_same_bits,
    domain_values,
    every_16_bit_value,
    every_case,
    every_dtype,
    function,
    in_place,
    our_operators_run_by,
    stock,
    values,
)
from torch.utils.checkpoint import checkpoint
from views import shapes, strided_views

import torch_act
import torch_act.functional as A

OTHER_PARAMETERS = [
    *(Case("leaky_relu", (slope,)) for slope in (0, -2.5)),
    *(Case("swish", (alpha,)) for alpha in (0.1, -7.3)),
    *(Case("softplus", pair) for pair in ((1, 200), (-3.3, 2))),
    *(Case("elu", (alpha,)) for alpha in (0, 7.9, -1.5, 300)),
    *(Case("celu", (alpha,)) for alpha in (0.01, 300)),
    Case("affine", (-1.3, 2)),
    *(Case("pow", (exponent,)) for exponent in (3, 5, -1, -2, 0.5, -0.5, 0.3, -2.7)),
]
GATES = {"swiglu": F.silu, "geglu": F.gelu, "reglu": F.relu}


@pytest.fixture
def _native():
    torch_act.set_native_autograd(True)
    yield
    torch_act.set_native_autograd(False)


def is_native(result):
    return "act::NativeBackward" in result.grad_fn.name()


def slope(call, x, grad=None):
    x = x.detach().requires_grad_()
    result = call(x)
    return torch.autograd.grad(result, x, torch.ones_like(result) if grad is None else grad)[0]


def true_slope(case, x):
    rounded = Case(
        case.name,
        tuple(
            p if isinstance(p, str) else as_float32(p) for p in case.parameters or (0.01,) * (case.name == "leaky_relu")
        ),
    )
    # The other references overflow on the way, long after their slope has settled.
    never_settle = (
        "square",
        "squared_relu",
        "sqrt",
        "rsqrt",
        "pow",
        "exp",
        "log",
        "log1p",
        "log2",
        "log10",
        "sin",
        "cos",
    )
    reach = math.inf if case.name in never_settle else 5000
    x = x.double().clamp(-reach, reach)
    if case.name == "softplus":
        beta, threshold = rounded.parameters or (1, 20)
        return torch.where(x * beta > threshold, 1, torch.sigmoid(x * beta))
    # PyTorch gives pow(-inf, -0.5) a slope, though its value is NaN.
    return slope(stock(rounded), x).masked_fill((case.name == "pow") & stock(rounded)(x).isnan(), math.nan)


@pytest.mark.parametrize("case", CASES + OTHER_PARAMETERS, ids=str)
@pytest.mark.parametrize("inplace", [False, True])
def test_float32_derivative(case, inplace, isa):
    magnitudes = torch.cat(
        [torch.arange(2**23 * 20, 2**31 - 2**23, 100_003).int().view(torch.float32), torch.linspace(0, 24, 48_001)]
    )
    x = torch.cat([magnitudes, -magnitudes, torch.tensor([math.inf, -math.inf])])
    call = (lambda x: in_place(case)(x.clone())) if inplace else case
    assert is_native(call(x[:1].clone().requires_grad_()))
    truth = true_slope(case, x)
    error = (slope(call, x) - truth).abs() / truth.abs().clamp(min=1)
    assert error[truth.float().isfinite()].max() <= 1e-6


@every_case
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_16_bit_derivative(case, dtype, isa):
    x = every_16_bit_value(dtype)
    x = x[(x == 0) | (x.abs() > 1e-30) & x.isfinite()]
    # As in PyTorch, these take the derivative from the rounded output.
    from_output = {
        "sigmoid": lambda y: y - y * y,
        "tanh": lambda y: 1 - y * y,
        "exp": lambda y: y,
        "expm1": lambda y: y + 1,
        "sqrt": lambda y: 0.5 / y,
        "rsqrt": lambda y: -0.5 * y**3,
    }
    truth = from_output[case.name](case(x).double()) if case.name in from_output else true_slope(case, x)
    assert ulp_error(slope(case, x), truth, 1e-6 * truth.abs().clamp(min=1))[truth.isfinite()].max() <= 0.5


@pytest.mark.parametrize(
    ("case", "x", "expected"),
    [
        (Case("softplus", (1, 200)), 100, 1),
        (Case("gelu", ("tanh",)), 1.9e19, 1),
        (Case("hardswish"), 3, 1),
        (Case("hardswish"), -3, 0),
        (Case("hardtanh"), math.nan, 1),
    ],
    ids=str,
)
def test_values_that_others_miss(case, x, expected, isa):
    assert slope(case, torch.full((67,), float(x))).unique().tolist() == [expected]


@given(data=st.data(), shape=shapes, case=st.sampled_from(CASES), expanded=st.booleans())
def test_any_layout_of_gradient_gives_the_same_bits(isa, data, shape, case, expanded):
    x = data.draw(strided_views(shape, torch.float32))[1]
    grad = data.draw(strided_views(shape[1:] if expanded else shape, torch.float32))[1].expand(shape)
    assert_same_bits(slope(case, x, grad), slope(case, x.flatten().flip(0), grad.flatten().flip(0)).flip(0).view(shape))


def gradients(call, inputs, grad):
    inputs = [x.detach().requires_grad_() for x in inputs]
    return torch.autograd.grad(call(*inputs), inputs, grad)


def assert_gradients_match_float64(ours, theirs, inputs, grad):
    assert is_native(ours(*(x.detach().requires_grad_() for x in inputs)))
    expected = gradients(theirs, [x.double() for x in inputs], grad.double())
    for actual, truth in zip(gradients(ours, inputs, grad), expected, strict=True):
        rounding = max(torch.finfo(actual.dtype).eps, 1e-6)
        torch.testing.assert_close(actual.double(), truth, rtol=rounding, atol=rounding * truth.abs().max().item())


@pytest.mark.parametrize("name", GATES)
@every_dtype
def test_gates(name, dtype, isa):
    gate, up = values(7, 1400, dtype=dtype).chunk(2, 1)
    for inputs in (gate, up), (gate[:1], up), (gate, up[:, :1]):
        assert_gradients_match_float64(
            getattr(act, name), lambda a, b: GATES[name](a) * b, inputs, values(700, 7, dtype=dtype).t()
        )


@every_dtype
def test_glu_and_prelu(dtype, isa):
    x = values(8, 6, 40, 40, dtype=dtype).contiguous(memory_format=torch.channels_last)
    assert_gradients_match_float64(
        lambda x: act.glu(x, 1), lambda x: F.glu(x, 1), [x], values(8, 3, 40, 40, dtype=dtype)
    )
    for weight in values(6, dtype=dtype), values(1, dtype=dtype):
        assert_gradients_match_float64(act.prelu, F.prelu, [x, weight], x.abs() / 64)


def test_prelu_weight_gradient_is_accurate_and_repeatable():
    x, weight, grad = -torch.rand(64, 3, 128, 128), values(3), torch.rand(64, 3, 128, 128)
    torch.set_num_threads(2)
    first, second = (gradients(act.prelu, [x, weight], grad)[1] for _ in range(2))
    assert torch.equal(first, second)
    torch.testing.assert_close(first.double(), (x.double() * grad).sum((0, 2, 3)), rtol=1e-6, atol=0)


def saved_by(call):
    """After the empty token that each of our nodes saves under hooks."""
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor.data_ptr()), lambda _: None):
        result = call()
    assert saved[0] == 0
    return saved[1:], result


@pytest.mark.parametrize(
    "name", ["relu_", "leaky_relu_", "elu_", "selu_", "sigmoid_", "tanh_", "relu", "sigmoid", "tanh", "exp"]
)
def test_saves_only_the_output(name):
    x = values(9).requires_grad_().clone()
    saved, result = saved_by(lambda: getattr(act, name)(x))
    assert saved == [result.data_ptr()]


def test_gates_save_their_inputs_and_no_more():
    gate, up = values(2, 9).requires_grad_()
    assert saved_by(lambda: act.swiglu(gate, up))[0] == [gate.data_ptr(), up.data_ptr()]


@every_case
@pytest.mark.parametrize("inplace", [False, True])
def test_second_derivatives_and_batched_gradients(case, inplace):
    def second(call, x):
        (first,) = torch.autograd.grad(call(x).square().sum(), x, create_graph=True)
        return first, torch.autograd.grad((first * x).sum(), x)[0]

    x = (domain_values(case, 20) / 2).requires_grad_()
    call = (lambda x: in_place(case)(x.clone())) if inplace else case
    jacobians = (torch.autograd.functional.jacobian(f, x, vectorize=True) for f in (call, stock(case)))
    torch.testing.assert_close(*jacobians)
    if case.name != "hardsigmoid":  # PyTorch has no second derivative of it
        torch.testing.assert_close(second(call, x), second(stock(case), x), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["relu", "relu6", "hardtanh", "leaky_relu", "rrelu", "elu", "celu", "selu", "abs"])
@pytest.mark.parametrize("inplace", [False, True])
def test_second_derivative_where_it_is_zero_and_at_a_kink(name, inplace):
    def second(call):
        x = torch.tensor([-2.0, 0, 0.5, 7], requires_grad=True)
        (first,) = torch.autograd.grad(call(x * 1).sum(), x, create_graph=True)
        return torch.autograd.grad(first.sum(), x)[0]

    case = Case(name)
    torch.testing.assert_close(second(in_place(case) if inplace else case), second(stock(case)))


@pytest.mark.parametrize("name", ["swish", "affine", "pow"])
def test_a_learned_parameter_gets_its_gradient(name):
    x, parameter = values(9).abs(), torch.tensor(1.5, requires_grad=True)
    results = getattr(A, name)(x, parameter), Case(name, (parameter,)).stock()(x)
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), parameter) for result in results))


def test_second_derivative_of_a_gate_on_dependent_inputs():
    def second(gate):
        (first,) = torch.autograd.grad(gate(x, x * 2).sum(), x, create_graph=True)
        return torch.autograd.grad(first.sum(), x)

    x = values(9).requires_grad_()
    torch.testing.assert_close(second(act.swiglu), second(lambda a, b: F.silu(a) * b))


def test_in_place_on_a_view_and_on_a_leaf():
    def partly(silu):
        return lambda x: silu((y := x.clone())[1:]).sum() + y

    x = values(5)
    torch.testing.assert_close(slope(partly(act.silu_), x), slope(partly(lambda y: F.silu(y, inplace=True)), x))
    before = x.clone()
    with pytest.raises(RuntimeError, match="leaf Variable"):
        act.silu_(x.requires_grad_())
    assert torch.equal(x, before)


@every_case
@pytest.mark.usefixtures("_native")
def test_the_switch_reaches_every_function(case):
    assert is_native(function(case)(values(3).requires_grad_()))


@pytest.mark.usefixtures("_native")
def test_the_switch_does_not_reach_scripted_code():
    assert not is_native(torchscript.script(A.mish)(values(4, 6).requires_grad_()))


@pytest.mark.usefixtures("_native")
def test_the_switch_and_other_tools():
    x = values(4, 6).requires_grad_()
    expected = slope(F.mish, x)
    with torch.device("cpu"):
        assert is_native(A.mish(x))
    for reentrant in (False, True):
        x.grad = None
        checkpoint(A.mish, x, use_reentrant=reentrant).sum().backward()
        torch.testing.assert_close(x.grad, expected)
    torch.testing.assert_close(slope(torch.compile(A.mish, fullgraph=True, backend="aot_eager"), x), expected)
    torch.testing.assert_close(torch.vmap(torch.func.grad(lambda row: A.mish(row).sum()))(x), expected)
    torch.testing.assert_close(torch.func.jvp(A.mish, (x,), (torch.ones_like(x),))[1], expected)
    layer = torch_act.nn.PReLU(6)
    with torch.autocast("cpu"):
        results = layer(x), F.prelu(x, layer.weight)
    assert is_native(results[0])
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), x, retain_graph=True) for result in results))


def test_optimize_marks_one_model():
    plain, x = conv_net().train(), values(2, 3, 5, 6)
    marked = pickle.loads(pickle.dumps(torch_act.optimize(copy.deepcopy(plain), training=True)))
    other = torch_act.optimize(copy.deepcopy(plain))
    assert our_operators_run_by(lambda: marked(x)) == [
        "act::mish_",
        "act::silu_",
        "act::relu_",
        "act::swiglu",
        "act::gelu",
    ]
    assert our_operators_run_by(lambda: other(x)) == []
    for variant in torchscript.scripted_too(marked):
        torch.testing.assert_close(variant(x), plain(x))
    results = checkpoint(marked, x, use_reentrant=False), plain(x)
    grads = (torch.autograd.grad(r.sum(), m[0].weight) for r, m in zip(results, (marked, plain), strict=True))
    torch.testing.assert_close(*grads, rtol=1e-3, atol=1e-3)
    assert [type(module) for module in torch_act.restore(marked).modules()] == [
        type(module) for module in plain.modules()
    ]
