import copy
import math
import operator
import pickle
from functools import partial

import pytest
import torch
import torch.nn.functional as F
import torchscript
from cases import OTHER_PARAMETERS
from codes import CODE_DTYPES, as_quantized, decode, described, encode, every_code, every_code_dtype, random_codes
from expecttest import assert_expected_inline
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import Case, as_float32
from support import (
    COMPILING_LOOKS_LIKE_EXPORT,
    FLOAT_DTYPES,
    LAYER_CASES,
    Subclass,
    act,
    assert_same_bits,
    error_of,
    layer,
    operators_run_by,
    values,
)
from views import shapes, strided_views

from torch_act import nn, post_ops
from torch_act.post_ops import Add, Chain, Div, Gt, Max, Min, Mul, Sub, Sum, Where

BINARIES = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Min": torch.minimum,
    "Max": torch.maximum,
    **{
        name: lambda a, b, name=name: getattr(operator, name.lower())(a, b).float()
        for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")
    },
}
float_dtypes = st.sampled_from(FLOAT_DTYPES)


def draw_operand(data, shape):
    kept = [size if data.draw(st.booleans()) else 1 for size in shape[data.draw(st.integers(0, len(shape))) :]]
    return data.draw(strided_views(data.draw(st.sampled_from([kept, shape])), data.draw(float_dtypes)))[1]


def draw_step(data, r, old):
    """A step, its operands, and the running value after it by PyTorch's float32 arithmetic."""
    kind = data.draw(
        st.sampled_from(["activation", "activation", "operand", "operand", "constant", "where", "prelu", "sum"])
    )
    if kind == "activation":
        case = data.draw(st.sampled_from([*LAYER_CASES, Case("celu", (-0.7,)), Case("softplus", (0.3, 2.0))]))
        return layer(case, inplace=data.draw(st.booleans())), [], case(r)
    if kind in ("operand", "constant"):
        name = data.draw(st.sampled_from(list(BINARIES)))
        b = (
            draw_operand(data, list(r.shape))
            if kind == "operand"
            else torch.tensor(data.draw(st.sampled_from([0, 0.1, -2.5])))
        )
        step, operands = (
            (getattr(post_ops, name)(), [b]) if kind == "operand" else (getattr(post_ops, name)(b.item()), [])
        )
        return step, operands, BINARIES[name](r, b.float().expand_as(r).contiguous())
    if kind == "where":
        condition, b = draw_operand(data, list(r.shape)) > 0, draw_operand(data, list(r.shape))
        return Where(), [condition, b], torch.where(condition, r, b.float())
    if kind == "prelu" and r.numel():
        step = torch.nn.PReLU(r.shape[1] if r.dim() > 1 else 1).requires_grad_(False)
        step.weight.normal_()
        return step, [], step(r)
    return Sum(0.5, 1), [], r + 0.5 * (old - 1)


@settings(max_examples=300)
@given(data=st.data(), shape=shapes, length=st.integers(0, 6), threads=st.integers(1, 2))
def test_equals_its_steps_one_by_one(isa, data, shape, length, threads):
    (_, x), (base, out) = (data.draw(strided_views(shape, data.draw(float_dtypes))) for _ in range(2))
    r, steps, operands = x.float(), [], []
    for _ in range(length):
        step, taken, r = draw_step(data, r, out.float())
        steps.append(step)
        operands += taken

    def assert_matches(actual, expected):
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)

    chain, wanted = Chain(*steps), base.clone()
    wanted.as_strided(out.shape, out.stride(), out.storage_offset()).copy_(r)
    torch.set_num_threads(threads)
    assert chain(x, operands, out) is out
    assert_matches(base, wanted)
    if not any(isinstance(step, Sum) for step in steps):
        assert_matches(chain(x, operands), r.to(x.dtype))
        assert_matches(chain(x, operands, out=x), r.to(x.dtype))


@pytest.mark.parametrize("shape", [(2, 3, 50, 50), (3, 96, 7, 7), (2, 700, 3, 3), (5, 40, 1, 1)])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_per_channel_operands(shape, memory_format):
    x, (scale, shift) = values(*shape).contiguous(memory_format=memory_format), values(2, shape[1], 1, 1)
    result = Chain(Mul(), Add(), torch.nn.SiLU())(x, [scale, shift])
    assert_same_bits(result, act.silu(x * scale + shift))
    assert result.is_contiguous(memory_format=memory_format)


def test_nan_on_either_side_gives_nan(isa):
    a, b = torch.tensor([[math.nan, 1, math.nan], [1, math.nan, math.nan]])
    assert all(Chain(step())(a, [b]).isnan().all() for step in (Min, Max))


def test_any_nan_survives_rounding_to_bfloat16(isa):
    x = torch.tensor([0x7FFFFFFF, -1, 0x7F800001], dtype=torch.int32).view(torch.float32)
    assert Chain()(x, out=torch.zeros(3, dtype=torch.bfloat16)).isnan().all()


def test_is_one_operator_and_allocates_only_its_result():
    chain, x, bias = Chain(Add(), nn.GELU(), Mul()), values(100, 1000, dtype=torch.bfloat16), values(1000)
    assert operators_run_by(lambda: chain(x, [bias, x])) == ["act::chain"]
    with torch.profiler.profile(profile_memory=True) as profile:
        chain(x, [bias, x])
    assert sum(max(event.self_cpu_memory_usage, 0) for event in profile.events()) == x.nbytes


def block():
    return Chain(Add(), nn.GELU("tanh"), torch.nn.PReLU(3), Min(2), Where(), Sum(0.5))


def block_by_hand(chain, x, operands, old):
    bias, condition, other = operands
    return (
        torch.where(condition, F.prelu(F.gelu(x + bias, approximate="tanh"), chain.steps[2].weight).clamp(max=2), other)
        + old * 0.5
    )


def block_arguments(rows=4):
    return values(rows, 3), [values(3), values(rows, 3) > 0, values(1)], values(rows, 6)[:, :3]


TRANSFORMS = {
    "script": torchscript.script,
    "compile": lambda chain: torch.compile(chain, fullgraph=True),
    "pickle": lambda chain: pickle.loads(pickle.dumps(chain)),
    "deepcopy": copy.deepcopy,
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@torch.no_grad()
def test_survives_graph_tools(transform):
    torch.compiler.reset()
    accumulating, plain = block(), Chain(Add(), nn.Mish())
    runs_stock = transform == "compile" and COMPILING_LOOKS_LIKE_EXPORT
    assert_same = torch.testing.assert_close if runs_stock else assert_same_bits
    for rows in (4, 7):
        x, operands, out = block_arguments(rows)
        expected = accumulating(x, operands, out.clone())
        torch.testing.assert_close(expected, block_by_hand(accumulating, x, operands, out))
        TRANSFORMS[transform](accumulating)(x, operands, out)
        assert_same(out, expected)
        expected = plain(x, operands[:1])
        for target in (None, out, x):
            assert_same(TRANSFORMS[transform](plain)(x, operands[:1], target), expected)
        assert_same(x, expected)


@pytest.mark.parametrize("transform", [lambda chain: chain, torchscript.script], ids=["eager", "script"])
@pytest.mark.parametrize("tracked", ["input", "operand", "weight", "out"])
def test_training_gives_the_bits_of_stock(transform, tracked):
    chain, (x, operands, old) = block().requires_grad_(False), block_arguments()
    leaf = {"input": x, "operand": operands[0], "weight": chain.steps[2].weight, "out": old}[tracked].requires_grad_()
    actual, expected = transform(chain)(x, operands, old.clone()), block_by_hand(chain, x, operands, old)
    assert_same_bits(actual, expected)
    assert_same_bits(*(torch.autograd.grad(result.sum(), leaf)[0] for result in (actual, expected)))


def test_training_into_out():
    x = values(5).requires_grad_()
    for y, out in (x, torch.empty(5)), [x.clone()] * 2:
        assert Chain(nn.SiLU())(y, out=out) is out
        assert_same_bits(*(torch.autograd.grad(result.sum(), x)[0] for result in (out, F.silu(x))))


@pytest.mark.parametrize("convert", [torch.Tensor.double, lambda x: x.as_subclass(Subclass)])
@torch.no_grad()
def test_what_no_kernel_serves(convert):
    x, operands, out = block_arguments()
    x, out = convert(x), convert(out)
    chain = block().to(x.dtype)
    expected = block_by_hand(chain, x, operands, out)
    assert_same_bits(chain(x, operands, out), expected)


def test_opcheck():
    x, rest = values(4, 3), ([values(3)], [values(3)])
    program, codes = "add;elu(0.5);prelu", {"output_scale": 0.1, "output_zero_point": 2, "output_dtype": torch.int8}
    torch.library.opcheck(act.chain.default, (x.clone().requires_grad_(), program, *rest))
    for name, arguments in ("chain", (program, *rest)), ("accumulate", (x, program + ";sum(2,1)", *rest)):
        packet, packet_, self = getattr(act, name), getattr(act, name + "_"), values(4, 3)
        torch.library.opcheck(packet.default, (self, *arguments))
        torch.library.opcheck(packet_.default, (self, *arguments))
        torch.library.opcheck(packet.out, (self, *arguments), {"out": x.clone()})
        coded, self = codes | ({"input_scale": 0.1} if name == "chain" else {}), self.to(torch.int8)
        torch.library.opcheck(packet.quantized, (self, *arguments), coded)
        torch.library.opcheck(packet_.quantized, (self, *arguments), coded)
        torch.library.opcheck(packet.quantized_out, (self, *arguments), coded | {"out": self.clone()})


def test_prints_readably():
    assert list(block().state_dict()) == ["steps.2.weight"]
    assert_expected_inline(
        repr(block()),
        """\
Chain(
  (steps): ModuleList(
    (0): Add()
    (1): GELU(approximate='tanh')
    (2): PReLU(num_parameters=3)
    (3): Min(2.0)
    (4): Where()
    (5): Sum(scale=0.5, zero_point=0)
  )
)""",
    )


def test_bad_calls():
    x, out = values(2, 3), torch.ones(2, 3)
    messages = [
        error_of(Chain, *[Add(1)] * 33),
        error_of(Chain, Add(), torch.nn.Linear(2, 2)),
        error_of(Chain, Add(math.nan)),
        error_of(Chain, nn.Softplus(beta=0)),
        error_of(Chain(Add(), Mul()), x, [x], out),
        error_of(Chain(Add()), x, [x, x], out),
        error_of(Chain(nn.ReLU(), Gt()), x, [values(2)], out),
        error_of(Chain(Add()), x, [values(4, 2, 3)], out),
        error_of(Chain(Add(1), Mul()), x, [out[0]], out),
        error_of(Chain(Where()), x, [x, x], out),
        error_of(Chain(nn.PReLU(2).requires_grad_(False)), x, None, out),
        error_of(Chain(Sum()), x),
        error_of(Chain(Sum()), out, None, out),
        error_of(Chain(Sum()), out, None, out[:]),
        error_of(Chain(Sum()), x, None, out[0]),
        error_of(Chain(Add()).quantized, x.char(), [x.char()], input_scale=0.1),
        error_of(Chain(Add()).quantized, x.char(), [x.char()], None, [1.0, 2.0], input_scale=0.1),
        *(
            error_of(act.chain_, out, program, [], [])
            for program in ("relu;", "nope", "elu", "elu(1", "elu(x)", "gelu(erf)", "add(1,2)", "sum(1)", "prelu", "é")
        ),
    ]
    assert (out == 1).all()
    assert_expected_inline(
        "\n".join(messages),
        """\
Chain: step 32 (add(1.0)): a chain has at most 32 steps
step 1 (Linear) is neither an activation layer nor a step from torch_act.post_ops
Chain: step 0 (add(nan)): 'nan' is not a number
Chain: step 0 (softplus(0.0,20.0)): beta must not be zero, but got beta=0, threshold=20
act::chain: step 1 (mul): it needs operands[1], but only 1 were given
act::chain: the steps take 1 operands and 0 weights, but got 2 and 0
act::chain: step 1 (gt): operands[0] has shape [2], which does not broadcast to the input's [2, 3]
act::chain: step 0 (add): operands[0] has shape [4, 2, 3], which does not broadcast to the input's [2, 3]
act::chain: out partly overlaps the operand of step 1 (mul) in memory; clone one of them first
act::chain: step 0 (where): its condition must have dtype Bool, but has Float
act::chain: step 0 (prelu): weight must hold one slope, or one for each of 3 channels, but has shape [2]
act::chain: step 0 (sum): it needs an out to add to
act::accumulate: step 0 (sum): out must not be the input
act::accumulate: step 0 (sum): out must not be the input
act::accumulate: step 0 (sum): out must have shape [2, 3], but has [3]
act::chain: step 0 (add): operand_scale is needed, since operand has dtype Char
act::chain: operand_scales must have an entry for each of 1 operands, but has 2
act::chain: step 1 (): there is no such step
act::chain: step 0 (nope): there is no such step
act::chain: step 0 (elu): it takes 1 arguments, but has 0
act::chain: step 0 (elu(1): it lacks a closing parenthesis
act::chain: step 0 (elu(x)): 'x' is not a number
act::chain: step 0 (gelu(erf)): approximate must be 'none' or 'tanh', but is 'erf'
act::chain: step 0 (add(1,2)): it takes 1 arguments, but has 2
act::chain: step 0 (sum(1)): it takes 2 arguments, but has 1
act::chain: step 0 (prelu): it needs weights[0], but only 0 were given
act::chain: step 0 (??): there is no such step""",
    )


@every_code_dtype
def test_quantized_chain_collapses_into_an_exact_table(dtype, isa):
    codes, chain = every_code(dtype), Chain(Mul(0.7), nn.Tanh(), Mul(1.9), Max(-1))
    scale = 5 / torch.iinfo(dtype).max
    truth = ((decode(codes, scale, 9) * as_float32(0.7)).tanh() * as_float32(1.9)).clamp(min=-1)
    for module in torchscript.scripted_too(chain):
        result = module.quantized(
            codes, input_scale=scale, input_zero_point=9, output_scale=scale / 2, output_zero_point=70
        )
        assert torch.equal(result, encode(truth, scale / 2, 70, dtype))


@given(dtypes=st.tuples(*[st.sampled_from(CODE_DTYPES)] * 3), unit=st.sampled_from([1, 1e-3, 1e-30, 1e50]))
def test_quantized_residual_is_within_one_code(isa, dtypes, unit):
    x, residual, out = (random_codes(dtype, 9, 300) for dtype in dtypes)
    scales = [unit * 8 / torch.iinfo(dtype).max for dtype in dtypes]
    truth = (decode(x, scales[0], 3) + decode(residual, scales[1], 50)).relu()
    Chain(Add(), nn.ReLU()).quantized(x, [residual], out, scales[1:2], [50], scales[0], 3, scales[2], 1)
    assert (out.int() - encode(truth, scales[2], 1, out.dtype)).abs().max() <= 1


@pytest.mark.parametrize("transform", ["deepcopy", "compile"])
def test_quantized_sum_reads_codes(transform):
    x, out = random_codes(torch.int8, 2, 500)
    expected = encode(decode(x, 0.25, 0).relu() + decode(out, 0.5, 7), 0.5, 7, torch.int8)

    def accumulate(x, out):
        return chain.quantized(x, out=out, input_scale=0.25, output_scale=0.5, output_zero_point=7)

    chain = Chain(nn.ReLU(), Sum(0.5, 7))
    assert torch.equal(TRANSFORMS[transform](accumulate)(x, out), expected)


def test_quantized_tensors_bring_their_scales():
    a, b = random_codes(torch.uint8, 2, 99)
    result = Chain(Add()).quantized(
        as_quantized(a, 0.25, 9), [as_quantized(b, 0.5, 200)], output_scale=1.0, output_zero_point=99
    )
    assert described(result) == (
        encode(decode(a, 0.25, 9) + decode(b, 0.5, 200), 1.0, 99, torch.uint8).tolist(),
        1,
        99,
        torch.quint8,
    )


@pytest.mark.parametrize(
    ("step", "scales"), [(nn.Round(), (0.1, 0.1, 0.1)), (Gt(0.3), (0.1, 0.1, 0.1)), (nn.ReLU(), (1.1, 1.1000001, 1e-6))]
)
def test_jumps_and_cancellation_do_not_magnify_rounding(step, scales):
    a, b = torch.meshgrid(every_code(torch.int8), every_code(torch.int8), indexing="ij")
    total = decode(a, scales[0], 0) + decode(b, scales[1], 0)
    expected = encode(step(total, as_float32(0.3)) if isinstance(step, Gt) else step(total), scales[2], 0, torch.int8)
    assert torch.equal(
        Chain(Add(), step).quantized(a, (b,), None, [scales[1]], None, scales[0], 0, scales[2], 0), expected
    )


def codes_off(chain, truth, scale, input, operands, **coding):
    codes = chain.quantized(
        input, operands, output_scale=scale, output_zero_point=0, output_dtype=torch.int16, **coding
    )
    return (codes.int() - encode(truth, scale, 0, torch.int16)).abs().max()


# nn.Hardtanh refuses equal bounds.
@pytest.mark.parametrize("case", [c for c in LAYER_CASES + OTHER_PARAMETERS if c != Case("hardtanh", (1, 1))], ids=str)
def test_no_function_magnifies_rounding_beyond_a_code(case):
    """Every difference is nearly 0, where float32 has lost most of its digits."""
    a = every_code(torch.int8)
    difference = decode(a, 0.1, 0) - decode(a, 0.1000001, 0)
    for factor in (1, 1e3, 1e6):
        chain, truth = Chain(Sub(), Mul(factor), layer(case)), case.truth(difference * factor)
        for scale in (1, 1e-2, 1e-4):
            assert codes_off(chain, truth, scale, a, [a], operand_scales=[0.1000001], input_scale=0.1) <= 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("threads", [1, 2])
def test_no_operand_magnifies_rounding_beyond_a_code(isa, dtype, threads):
    torch.set_num_threads(threads)
    sums, factor = torch.randint(1, 100, (70_001,), dtype=torch.int32), torch.tensor(1.1)
    sums[-1] = 3_000_001  # one is enough, wherever it lies
    product = sums.double() * factor
    bias = (-product).to(dtype)
    rest = product + bias
    large = torch.ones_like(bias).index_fill(0, torch.tensor(5), 1e8)
    for steps, operands, truth in [
        ([], [], rest),
        ([Mul()], [large], rest * large),
        ([Div()], [1 / large], rest / (1 / large)),
        ([nn.Sin()], [], rest.sin()),
    ]:
        assert (
            codes_off(Chain(Mul(), Add(), *steps), truth, 0.01, sums, [factor, bias, *operands], input_scale=1.0) <= 1
        )
    floats = sums.float()
    assert codes_off(Chain(Mul(), Add()), rest, 0.01, floats, [factor, bias]) <= 1


def test_floats_are_never_truncated_to_integers():
    for out in (torch.zeros(3, dtype=torch.int8), as_quantized(torch.zeros(3, dtype=torch.uint8), 0.02, 0)):
        assert "out must have dtype Float" in error_of(Chain(nn.Sigmoid()), values(3), out=out)
    assert torch.equal(Chain(nn.Sigmoid())(torch.arange(3)), torch.arange(3).sigmoid())


def test_the_size_of_a_program_is_checked_before_it_is_parsed():
    x, longest = values(3), ";".join([f"threshold({-1.2345678901234567e-308},{-1.2345678901234567e308})"] * 32)
    assert act.chain(x, longest, [], []).shape == x.shape
    assert act.chain(x, "add(" + "0" * 4091 + ")", [], []).equal(x)
    with pytest.raises(RuntimeError, match="at most 4096 bytes, but this one has 4097"):
        act.chain(x, ";" * 4097, [], [])


@pytest.mark.parametrize("alias", [lambda out: out, lambda out: out.view_as(out)], ids=["itself", "a view"])
@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
@pytest.mark.parametrize("has_sum", [False, True])
def test_out_may_be_an_operand_under_grad(has_sum, kind, alias):
    x, y = values(5).requires_grad_(), values(5).requires_grad_()
    out = y.clone().as_subclass(kind)
    Chain(Mul(), *([Sum()] if has_sum else []))(x, [alias(out)], out=out)
    torch.testing.assert_close(out.as_subclass(torch.Tensor), x * y + has_sum * y)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), (x, y)), (y, x + has_sum))


def test_fx_traces_a_bare_chain():
    x, bias, other, total = values(4, 5)
    for chain, operands in ((Chain(nn.GELU(), Mul(2)), None), (Chain(Add(), Where()), [bias, x > 0, other])):
        traced, out = torch.fx.symbolic_trace(chain), torch.empty(5, dtype=torch.float16)
        torch.testing.assert_close(traced(x, operands), chain(x, operands))
        assert traced(x, operands, out) is out
        torch.testing.assert_close(out, chain(x, operands).half())
    torch.testing.assert_close(torch.fx.symbolic_trace(Chain(Sum()))(x, out=total.clone()), x + total)


@pytest.mark.parametrize("transform", [lambda chain: chain, copy.deepcopy, partial(torch.compile, backend="aot_eager")])
@torch.no_grad()
def test_a_later_change_to_the_steps_counts(transform):
    torch.compiler.reset()
    chain, x = transform(Chain(Mul(2), nn.LeakyReLU(0.5))), -torch.ones(9)
    changes = [
        (lambda steps: None, -1),
        (lambda steps: setattr(steps[0], "constant", 4.0), -2),
        (lambda steps: setattr(steps[1], "negative_slope", 0.25), -1),
        (lambda steps: steps.append(Add(3)), 2),
        (lambda steps: steps.__setitem__(1, nn.ReLU()), 3),
    ]
    for change, expected in changes:
        change(chain.steps)
        assert chain(x, []).tolist() == [expected] * 9


def test_steps_that_cannot_be_one_call_run_one_by_one():
    x, learned = -torch.ones(99), Chain(nn.Swish(torch.nn.Parameter(torch.ones(()))))
    assert learned(x).requires_grad
    assert Chain(nn.RReLU())(x).unique().numel() > 9
    assert Chain(nn.RReLU()).eval()(x).unique().numel() == 1
    hooked = Chain(Add(3), nn.ReLU())
    hooked.steps[1].register_forward_hook(lambda _, inputs, output: output * 5)
    assert (hooked(x, []) == 10).all()
    assert "cannot be quantized" in error_of(learned.quantized, x.char(), input_scale=0.1)


def test_one_tensor_is_not_a_list_of_operands():
    x = values(2, 4)
    for call in (Chain(Add(), Mul()), Chain(Add(), Mul()).quantized):
        assert "put it in a list" in error_of(call, x, x)
    assert "operands[0] is on device meta" in error_of(Chain(Add()), x, [x.to("meta")])


@pytest.mark.parametrize("name", ["silu", "gelu", "sigmoid", "tanh", "elu", "softplus", "exp", "hardswish"])
@pytest.mark.parametrize("in_place", [False, True])
def test_subnormals_beside_a_function_keep_their_bits(isa, name, in_place):
    sizes = torch.tensor([1e-42, 1e-38, 1e-20, 1, 1, 1, 40, 1e20, 1e38])
    x, *operands = values(6, 3000) / 3 * sizes[torch.randint(len(sizes), (6, 3000))]
    for ordinary in (0, 2500):
        for tensor in (x, *operands):
            tensor[:ordinary] = values(ordinary)
        scale, shift, residual, gate, addend = operands
        expected, y = Case(name)(x * scale + shift + residual) * gate + addend, x.clone()
        chain = Chain(Mul(), Add(), Add(), layer(Case(name)), Mul(), Add())
        assert_same_bits(chain(y, operands, y if in_place else None), expected)


@pytest.mark.parametrize("rows", [1, 70])
@pytest.mark.parametrize("largest", [20_000, 2**31 - 1])
@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int16], ids=str)
def test_int32_sums_are_requantized_within_one_code(isa, rows, largest, dtype):
    sums = torch.randint(-largest, largest, (rows, 1100), dtype=torch.int32)
    by_row, by_column, bias = torch.rand(rows, 1) * 200 / largest, torch.rand(1100) / 50, values(1100)
    truth = Case("gelu").truth(sums.double() * by_row * by_column + bias)
    codes = Chain(Mul(), Mul(), Add(), nn.GELU()).quantized(
        sums, [by_row, by_column, bias], input_scale=1.0, output_scale=0.05, output_zero_point=3, output_dtype=dtype
    )
    assert (codes.int() - encode(truth, 0.05, 3, dtype)).abs().max() <= 1


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int16, *FLOAT_DTYPES], ids=str)
def test_int32_sums_of_any_shape_and_layout_in_one_loop(isa, dtype, threads):
    torch.set_num_threads(threads)
    chain = Chain(Mul(), Mul(), Add(), nn.SiLU(), Add())
    coding = {} if dtype.is_floating_point else {"output_scale": 0.05, "output_zero_point": 3}
    around_vectors = [(3, columns) for columns in range(1, 131)]
    for rows, columns in [*around_vectors, (5000, 1), (700, 24), (170, 100), (9, 2049), (5, 4096), (3, 8193)]:
        sums = torch.randint(-3000, 3000, (rows, columns), dtype=torch.int32)
        operands = torch.rand(columns), torch.rand(rows, 1), values(columns), values(rows, columns).bfloat16()
        by_column, by_row, bias, residual = operands
        truth = Case("silu").truth((sums.double() + 7) * 0.003 * by_column * by_row + bias) + residual
        run = partial(chain.quantized, operands=list(operands), input_scale=0.003, input_zero_point=-7, **coding)
        result = run(sums, output_dtype=dtype)
        if dtype.is_floating_point:
            # The terms are below 16, and take six roundings in float32.
            torch.testing.assert_close(result.double(), truth, rtol=torch.finfo(dtype).eps, atol=6 * 16 * 2**-24)
        else:
            assert (result.int() - encode(truth, 0.05, 3, dtype)).abs().max() <= 1
        wider = torch.full((rows, columns + 1), 99, dtype=dtype)
        run(sums.T.contiguous().T, out=wider[:, 1:])
        assert torch.equal(wider[:, 1:], result)
        assert (wider[:, 0] == 99).all()


def test_int32_sums_survive_a_subnormal_and_being_overwritten(isa):
    sums, scale = torch.randint(-50, 50, (9, 1000), dtype=torch.int32), torch.rand(1000)
    scale[-1] = 1e-42
    chain, floats = Chain(Mul(), nn.SiLU()), Case("silu")(sums * scale)
    codes = chain.quantized(
        sums, [scale], input_scale=1.0, output_scale=0.5, output_zero_point=0, output_dtype=torch.int8
    )
    assert torch.equal(codes.int(), encode(floats.double(), 0.5, 0, torch.int8).int())
    assert_same_bits(chain.quantized(sums, [scale], input_scale=1.0, output_dtype=torch.float32), floats)
    assert_same_bits(chain.quantized(sums, [scale], sums.view(torch.float32), input_scale=1.0), floats)


def test_int32_sums_that_float32_cannot_count_do_not_cancel():
    sums = 2**30 + torch.arange(100, dtype=torch.int32)
    codes = Chain(Add(-(2**30))).quantized(
        sums, input_scale=1.0, output_scale=1.0, output_zero_point=0, output_dtype=torch.int8
    )
    assert codes.tolist() == list(range(100))
    floats = Chain(nn.ReLU()).quantized(sums, input_scale=1.0, input_zero_point=2**30, output_dtype=torch.float32)
    assert floats.tolist() == list(range(100))


def test_every_kind_of_hook_reaches_the_steps():
    seen, x = [], values(9).requires_grad_()
    chain = Chain(torch.nn.Tanh(), torch.nn.SiLU())
    chain(x, [])
    with torch.nn.modules.module.register_module_forward_hook(lambda layer, *_: seen.append(type(layer).__name__)):
        chain(x, [])
    chain.steps[0].register_full_backward_hook(lambda *_: seen.append("backward"))
    chain(x, []).sum().backward()
    assert seen == ["Tanh", "SiLU", "Chain", "backward"]
