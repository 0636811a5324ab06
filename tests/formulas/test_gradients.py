"""A formula's gradient under the training switches."""

import math
import os
import random
from contextlib import contextmanager, nullcontext
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from generated.written import load, tensor_for
from support import assert_same_bits, error_of, every_dtype, our_operators_run_by, values
from torch import nn
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils.checkpoint import CheckpointError, checkpoint

import torch_act
from torch_act import elementwise

pytestmark = [pytest.mark.filterwarnings("error:torch_act.elementwise"), pytest.mark.usefixtures("disabled_afterwards")]

COUNT = int(os.environ.get("GENERATED_CASES", "120"))
STEPS = [
    "{a} + {b}",
    "{a} - {b}",
    "{a} * {b}",
    "{a} / ({b} ** 2 + 1)",
    "{a} * 0.7",
    "2 - {a}",
    "3 / ({a}.abs() + 1)",
    "{a}.clone()",
]
STEPS += [
    "torch.where({a} > 0.1, {b}, {c})",
    "{a}.clamp(-0.9, 0.4)",
    "torch.maximum({a}, {b} + 0.3)",
    "{a}.lerp({b}, {c}.tanh())",
]
STEPS += [
    "{a}.addcmul({b}, {c}, value=0.3)",
    "{a}.addcdiv({b}, {c}.cos() + 2)",
    "{a}.add({b}, alpha=-2)",
    "1.3 ** {a}.sin()",
]
STEPS += [
    "({a}.abs() + 1) ** {b}.tanh()",
    "torch.logaddexp({a}, {b})",
    "{a}.masked_fill({b} < 0.2, 3)",
    "{a} % ({b}.abs() + 1.1)",
]
STEPS += ["({a} * 2).add_(1).relu_()", "{a}.sign() * {b}", "({a}.square() + 1).log2()", "{a}.sum(-1, keepdim=True)"]
STEPS += [
    f"F.{name}({{a}})" for name in ("silu", "gelu", "elu", "softplus", "mish", "sigmoid", "leaky_relu", "hardswish")
]


def write(rng):
    names, lines = ["x", "y", "z"], []
    for index in range(rng.randint(1, 7)):
        a, b, c = (rng.choice([*names, names[-1]]) for _ in range(3))
        lines.append(f"v{index} = {rng.choice(STEPS).format(a=a, b=b, c=c)}")
        names.append(f"v{index}")
    return "\n    ".join(["def formula(x, y, z):", *lines, f"return {names[-1]} * x, {rng.choice(names[3:])}\n"])


@pytest.fixture
def native():
    torch_act.set_native_autograd(True)
    yield
    torch_act.set_native_autograd(False)


def is_ours(tensor):
    return "NativeBackward" in tensor.grad_fn.name()


def tracked_inputs(rng, shape, dtype):
    inputs = [tensor_for(rng, shape, dtype).clone() / 2 for _ in range(3)]
    return [each.requires_grad_(index == 0 or rng.random() < 0.8) for index, each in enumerate(inputs)]


@pytest.mark.usefixtures("native")
@pytest.mark.parametrize("first", [0, 1])
def test_generated_formulas_pass_gradcheck(first, tmp_path):
    torch_act.stats(reset=True)
    for seed in range(first, COUNT, 2):
        torch.manual_seed(seed)
        stock, ours = load(source := write(rng := random.Random(seed)), tmp_path / f"formula_{seed}.py", F=F)
        inputs = tracked_inputs(rng, (2, 3, 2), torch.float64)
        assert gradcheck(ours, inputs, check_batched_grad=seed % 8 == 0, raise_exception=False), source
        # That check itself fails where one gradient is a constant, as that of `sign` is.
        passes = partial(gradgradcheck, inputs=inputs, fast_mode=True, raise_exception=False)
        assert passes(ours) or not passes(stock), source
    assert torch_act.stats().taken["formula_backward"] > COUNT


def gradients_of(function, inputs, grads):
    inputs = [each.detach().requires_grad_() for each in inputs]
    pairs = [(y, g.to(y.dtype)) for y, g in zip(function(*inputs), grads, strict=True) if y.requires_grad]
    return grad([y for y, _ in pairs], inputs, [g for _, g in pairs], materialize_grads=True)


def gradients_for_all(function, inputs, draws):
    return [*map(torch.stack, zip(*(gradients_of(function, inputs, grads) for grads in draws), strict=True))]


@pytest.mark.usefixtures("native")
@every_dtype
def test_gradients_are_no_worse_than_stocks(isa, dtype, tmp_path):
    errors = {"ours": [], "stock": []}
    for seed in range(COUNT // 2):
        torch.manual_seed(seed)
        stock, ours = load(source := write(rng := random.Random(seed)), tmp_path / f"formula_{seed}.py", F=F)
        inputs = tracked_inputs(rng, (9, 5, 70), dtype)
        # Several, since the sum for a single number may cancel by chance.
        draws = [[torch.randn_like(each) for each in stock(*inputs)] for _ in range(4)]
        truths = gradients_for_all(stock, [each.double() for each in inputs], draws)
        for name, function in (("ours", ours), ("stock", stock)):
            results = gradients_for_all(function, inputs, draws)
            assert [each.dtype for each in results] == [dtype] * 3
            pairs = zip(results, truths, strict=True)
            errors[name].append(sum(float((result - truth).norm() / (truth.norm() + 1)) for result, truth in pairs))
        assert errors["ours"][-1] <= 3 * errors["stock"][-1] + 4 * torch.finfo(dtype).eps, source
    assert torch.tensor(errors["ours"]).median() <= torch.tensor(errors["stock"]).median()


AT_KINKS = [
    lambda a, b: torch.maximum(a, b) + 2 * torch.minimum(a, b),
    lambda a, b: a.clamp(-1, 1) + 2 * b.clamp(min=0) + 4 * b.clamp_max(1),
    lambda a, b: a.clamp(min=b) + 2 * a.clamp(max=b),
    lambda a, b: a.clamp(b, torch.ones_like(b)),
    lambda a, b: a.clamp(-b, b * 2),
    lambda a, b: a.clamp(b, b.abs()) + 2 * a.clamp(torch.zeros_like(b), b),
    lambda a, b: a.abs() + F.relu(b) + F.leaky_relu(b) + a.sign() + b.floor(),
    lambda a, b: F.relu(a) ** 2 + b**3,
    lambda a, b: a**0 + b**1,
    lambda a, b: torch.where(a > 0, a.log(), b.sqrt()),
    lambda a, b: a.masked_fill(b > 0, 1.0) * b,
    lambda a, b: a / b,
    lambda a, b: a.reciprocal() + b.rsqrt(),
    lambda a, b: a**b,
    lambda a, b: 2**a + 0**b,
    lambda a, b: torch.logaddexp(a, b),
    lambda a, b: a.lerp(b, 0.25) + a.addcmul(a, b),
]


@pytest.mark.usefixtures("native")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("function", AT_KINKS)
def test_kinks_ties_and_special_values_are_stocks(function, dtype):
    special = torch.tensor([0, 1, -1, 2, -2, 0.5, math.inf, -math.inf, math.nan], dtype=dtype)
    inputs = [each.clone().requires_grad_() for each in torch.cartesian_prod(special, special).T]
    result = elementwise(function, strict=True)(*inputs)
    assert is_ours(result)
    expected = grad(function(*inputs), inputs, ones := torch.ones_like(result))
    for create_graph in (True, False):
        assert_close(grad(result, inputs, ones, create_graph=create_graph), expected, equal_nan=True)


@pytest.mark.usefixtures("native")
@pytest.mark.parametrize("create_graph", [False, True])
def test_a_rounded_bound_is_still_a_number(create_graph):
    function = elementwise(lambda x: (x.clamp(-1, 1) + x.clamp(min=0)).float(), strict=True)
    x = torch.arange(-2, 3, dtype=torch.bfloat16, requires_grad=True)
    result = function(x)
    assert is_ours(result)
    assert_close(grad(result.sum(), x, create_graph=create_graph), grad(function.__wrapped__(x).sum(), x))


@elementwise
def snake(x, alpha):
    return x + torch.sin(alpha * x) ** 2 / (alpha + 1e-9)


def snake_inputs(shape=(4, 6, 50), own=(6, 1), dtype=torch.float32):
    return values(*shape, dtype=dtype).requires_grad_(), (torch.rand(own, dtype=dtype) + 0.5).requires_grad_()


@pytest.mark.usefixtures("native")
@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("kept", range(16))
def test_every_way_to_broadcast(kept, last):
    shape = 5, 24, 9, 70
    x, alpha = snake_inputs(shape, [size if kept >> dim & 1 else 1 for dim, size in enumerate(shape)])
    x = x.contiguous(memory_format=torch.channels_last) if last else x
    truths = grad(snake.__wrapped__(x.double(), alpha.double()), (x, alpha), ones := torch.ones(shape))
    for threads in (1, 3):
        torch.set_num_threads(threads)
        first, second = (grad(snake(x, alpha), (x, alpha), ones) for _ in range(2))
        assert_close(first, truths, rtol=1e-5, atol=1e-5 * (x.numel() / alpha.numel()) ** 0.5)
        assert_close(first, second, rtol=0, atol=0)


@pytest.mark.usefixtures("native")
def test_sums_of_one_pass_that_differ_in_leading_ones():
    function, inputs = (
        lambda x, a, b: (x * a, x * b),
        [values(*shape).requires_grad_() for shape in ((3, 2), (1, 1, 2), (2,))],
    )
    for order in (inputs, inputs[:1] + inputs[:0:-1]):
        grads = [torch.ones_like(each) for each in function(*order)]
        assert_close(*(gradients_of(each, order, grads) for each in (elementwise(function), function)))


@pytest.mark.usefixtures("native")
def test_a_long_sum_loses_nothing():
    x, scale = torch.full((1 << 22,), 0.1), torch.ones((), requires_grad=True)
    assert grad(elementwise(lambda x, scale: x * scale + 1)(x, scale), scale, torch.ones(1).expand_as(x))[0] == x[0] * (
        1 << 22
    )


@pytest.mark.usefixtures("native")
def test_it_saves_its_inputs_and_nothing_between():
    inputs, saved = snake_inputs(), []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor.clone(), lambda x: x):
        result = snake(*inputs)
    assert {id(each) for each in saved if each.numel()} == {*map(id, inputs)}
    assert_close(grad(result.sum(), inputs), grad(snake.__wrapped__(*inputs).sum(), inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.usefixtures("native")
def test_unused_inputs_and_results():
    function = elementwise(lambda x, y, z: (x.sin() * 2, y.cos() * z.detach(), x > z, torch.zeros_like(y) + 1))
    inputs = [values(5).requires_grad_() for _ in range(3)]
    first, second, *constant = function(*inputs)
    assert [each.requires_grad for each in constant] == [False, False]
    assert [each is None for each in grad(first.sum(), inputs, allow_unused=True, retain_graph=True)] == [
        False,
        True,
        True,
    ]
    assert_close(grad(second.sum(), inputs[1])[0], -inputs[1].sin() * inputs[2])


def written_later(x):
    y = x.flip(0)
    z = (y + 1).flip(0)
    y += 1
    return z * y


@pytest.mark.usefixtures("native")
def test_writes_get_stocks_errors_and_gradients():
    x, alpha = snake_inputs()
    assert "a leaf Variable that requires grad" in error_of(elementwise(lambda x: x.mul_(2).add_(1)), x)
    result = snake(y := x * 1, alpha)
    y.add_(1)
    assert "modified by an inplace operation" in error_of(result.sum().backward)
    for function in (written_later, lambda x: x.flip(0).mul_(2).sin()):
        assert_close(grad(elementwise(function)(x).sum(), x), grad(function(x).sum(), x))


@pytest.mark.usefixtures("native")
def test_results_keep_the_edges_between_them():
    def function(x, y):
        shared = x + 1
        first, _unused = shared * 2, shared - y
        return first, first.tanh() * shared, y.sin() * 3

    def gradients(function):
        first, second, third = function(*inputs)
        return grad(third.sum(), inputs[1]), grad((first + second).sum(), (first, inputs[0]))

    inputs = [values(5).requires_grad_() for _ in range(2)]
    assert all(map(is_ours, elementwise(function)(*inputs)))
    assert_close(gradients(elementwise(function)), gradients(function))


@pytest.mark.usefixtures("native")
def test_nothing_is_saved_that_cannot_be_or_that_an_unread_call_changes():
    @torch.no_grad()
    def update(mean, x):
        mean.data.lerp_(x, 0.5)

    def function(x, mean, weight):
        y = (x - mean) * weight
        update(mean, x)
        return y

    x, weight = values(5), torch.ones(5, requires_grad=True)
    assert_close(grad(elementwise(function)(x, torch.zeros(5), weight).sum(), weight)[0], x)
    with torch.inference_mode():
        constant = torch.ones(5)
    assert_close(grad(elementwise(lambda x, y: (x + y) * 2)(weight, constant).sum(), weight)[0], 2 * torch.ones(5))


class Snake(nn.Module):
    def __init__(self):
        super().__init__()
        self.alpha = nn.Parameter(torch.linspace(0.5, 2, 6).view(6, 1))

    def forward(self, x):
        return x + torch.sin(self.alpha * x) ** 2 / (self.alpha + 1e-9)


class DecoratedSnake(Snake):
    forward = elementwise(Snake.forward)


@contextmanager
def switched(name, layer):
    on, off = {
        "enable": (partial(torch_act.enable, training=True), torch_act.disable),
        "native": (partial(torch_act.set_native_autograd, True), partial(torch_act.set_native_autograd, False)),
        "optimize": (partial(torch_act.optimize, layer, training=True), partial(torch_act.restore, layer)),
    }[name]
    on()
    try:
        yield
    finally:
        off()


every_switch = pytest.mark.parametrize("switch", ["enable", "native", "optimize"])
every_layer = pytest.mark.parametrize(
    "make", [lambda: torch_act.optimize(Snake()), DecoratedSnake], ids=["replaced", "decorated"]
)


@every_layer
@every_switch
def test_only_a_switch_changes_the_bits(make, switch):
    layer, stock, x = make(), Snake(), snake_inputs()[0]
    expected = grad(stock(x).sum(), (x, stock.alpha))
    assert_close(grad(layer(x).sum(), (x, layer.alpha)), expected, rtol=0, atol=0)
    with switched(switch, layer):
        assert is_ours(layer(x))
        assert ("trains natively" in torch_act.summary(layer)) == (switch == "optimize")
        with torch.autocast("cpu"):
            assert_close(grad(layer(x).sum(), (x, layer.alpha)), expected, rtol=1e-4, atol=1e-4)


@every_layer
@every_switch
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoints(make, switch, reentrant):
    def gradients(run, between=nullcontext):
        x.grad = layer.alpha.grad = None
        loss = run(x).square().sum()
        with between():
            loss.backward()
        return x.grad, layer.alpha.grad

    layer, x = make(), snake_inputs()[0]
    again = partial(checkpoint, layer, use_reentrant=reentrant)
    stocks = gradients(layer)
    try:
        assert_close(gradients(again, partial(switched, switch, layer)), stocks, rtol=1e-4, atol=1e-3)
    except CheckpointError:
        assert not reentrant
    with switched(switch, layer):
        assert_close(gradients(again), gradients(layer), rtol=0, atol=0)


def with_a_tangent(function, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(x, x))).tangent


@pytest.mark.usefixtures("native")
@pytest.mark.parametrize(
    "use",
    [
        with_a_tangent,
        lambda function, x: torch.func.grad(lambda x: function(x).sum())(x),
        lambda function, x: torch.func.hessian(lambda x: function(x).sum())(x),
        lambda function, x: grad(torch.compile(function, backend="aot_eager", fullgraph=True)(x).sum(), x)[0],
    ],
)
def test_transforms_and_compilers_get_the_function_as_written(use):
    x, results = values(5).requires_grad_(), []
    assert our_operators_run_by(lambda: results.append(use(lambda x: snake(x, 2.0), x))) == []
    assert_same_bits(results[0], use(lambda x: snake.__wrapped__(x, 2.0), x))
