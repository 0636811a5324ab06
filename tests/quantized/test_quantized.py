import copy
import inspect
import itertools
import math
import random

import pytest
import torch
import torchscript
from codes import CODE_DTYPES, as_quantized, decode, described, encode, every_code, every_code_dtype, random_codes
from expecttest import assert_expected_inline
from hypothesis import given
from hypothesis import strategies as st
from reference import BOUNDS, Case, ulp_error
from support import FLOAT_DTYPES, act, error_of, every_case, every_dtype, function, our_operators_run_by, values
from views import shapes, strided_views

import torch_act
import torch_act.quantized as Q


def quantized(case):
    """The function of a case, taking the coding arguments by position whatever its own parameters."""
    call = getattr(Q, case.name)
    names = list(inspect.signature(call).parameters)
    names = names[names.index("input_scale") :]
    return lambda x, *coding, **options: call(x, *case.parameters, **dict(zip(names, coding, strict=False)), **options)


def random_coding(rng, dtype, spread):
    info = torch.iinfo(dtype)
    return 16 / (info.max - info.min) * 2 ** rng.uniform(-spread, spread), rng.randint(info.min, info.max)


@every_case
@every_code_dtype
def test_every_code(case, dtype, isa):
    rng, codes = random.Random(f"{case}{dtype}"), every_code(dtype)
    for spread, output_dtype in [(2, dtype), (2, dtype), (20, dtype), (150, dtype), *((3, d) for d in CODE_DTYPES)]:
        source, target = random_coding(rng, dtype, spread), random_coding(rng, output_dtype, spread)
        bounds = sorted(random_coding(rng, output_dtype, 0)[1] for _ in range(2)) if spread == 3 else (None, None)
        expected = encode(case.truth(decode(codes, *source)), *target, output_dtype, *bounds)
        # The first call is too small to earn a table.
        for part in (slice(5, 100), slice(None)):
            assert torch.equal(quantized(case)(codes[part], *source, *target, *bounds, output_dtype), expected[part])


@pytest.mark.parametrize(
    "case", [Case("leaky_relu", (s,)) for s in (0.5, -3.0, 0.1)] + [Case("affine", (0.5, 0.25))], ids=str
)
@every_code_dtype
def test_ties_go_to_even(case, dtype, isa):
    codes = every_code(dtype)
    assert torch.equal(quantized(case)(codes, 0.5, 101), encode(case.truth(decode(codes, 0.5, 101)), 0.5, 101, dtype))


@pytest.mark.parametrize("name", ["silu", "relu6"])
@every_code_dtype
def test_every_length_with_a_table_or_a_clamp(name, dtype, isa):
    call = getattr(Q, name)
    call(every_code(dtype), 0.07, 9)
    codes = random_codes(dtype, 400)
    expected = encode(Case(name).truth(decode(codes, 0.07, 9)), 0.07, 9, dtype)
    for length in range(300):
        part, out, wanted = slice(length % 67, length % 67 + length), codes.clone(), codes.clone()
        call(codes[part], 0.07, 9, out=out[part])
        wanted[part] = expected[part]
        assert torch.equal(out, wanted)


@given(data=st.data(), shape=shapes, dtypes=st.tuples(*[st.sampled_from(CODE_DTYPES)] * 2), threads=st.integers(1, 2))
def test_any_view_into_any_view(data, shape, dtypes, threads):
    (_, x), (base, out) = (data.draw(strided_views(shape, dtype)) for dtype in dtypes)
    expected, wanted = encode(Case("mish").truth(decode(x, 0.03, 5)), 0.02, 7, out.dtype), base.clone()
    wanted.as_strided(out.shape, out.stride(), out.storage_offset()).copy_(expected)
    torch.set_num_threads(threads)
    assert Q.mish(x, 0.03, 5, 0.02, 7, out=out) is out
    assert torch.equal(base, wanted)
    if x.dtype == out.dtype:
        assert Q.mish(x, 0.03, 5, 0.02, 7, inplace=True) is x
        assert torch.equal(x, expected)


@every_case
@every_dtype
def test_float_in_integer_out(case, dtype, isa):
    x = torch.cat([values(3000), torch.tensor([math.inf, -math.inf, math.nan, 6e4, -6e4])]).to(dtype)
    truth = case.truth(x)
    for output_dtype, scale in (torch.uint8, 0.05), (torch.int8, 0.031), (torch.int16, 3e-4), (torch.int16, 1e-44):
        result = quantized(case)(x, output_scale=scale, output_zero_point=7, output_max=120, output_dtype=output_dtype)
        slack = (truth.abs() * 6e-7).nan_to_num(0, 0) + case.allowance(x) * (scale > 1e-9)
        low, high = (encode(truth + sign * slack, scale, 7, output_dtype, high=120) for sign in (-1, 1))
        assert ((low <= result) & (result <= high)).all()


def test_float_ties_go_to_even(isa):
    x = torch.tensor([0.25, 0.75, -0.25, -0.75])
    assert Q.identity(x, output_scale=0.5, output_zero_point=3, output_dtype=torch.int8).tolist() == [3, 5, 3, 1]


@every_case
@every_code_dtype
def test_integer_in_float_out(case, dtype):
    codes, scale = every_code(dtype), 20 / torch.iinfo(dtype).max
    for output_dtype in FLOAT_DTYPES:
        result = quantized(case)(codes, scale, 100, output_dtype=output_dtype)
        assert ulp_error(result, case.truth(decode(codes, scale, 100))).max() <= min(BOUNDS[output_dtype], 0.51)


@every_case
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int32], ids=str)
def test_quantized_tensors(case, dtype):
    codes = random_codes(dtype, 2, 3, 8, 9).contiguous(memory_format=torch.channels_last)
    scale = 12 / torch.iinfo(dtype).max
    unit = {torch.uint8: (1 / 256, 0), torch.int8: (1 / 256, -128), torch.int32: (2**-31, 0)}[dtype]
    symmetric = {torch.uint8: (1 / 128, 128), torch.int8: (1 / 128, 0), torch.int32: (2**-31, 0)}[dtype]
    target = ({"sigmoid": unit, "hardsigmoid": unit} | dict.fromkeys(("tanh", "erf", "sin", "cos"), symmetric)).get(
        case.name, (scale, 99)
    )
    expected = encode(case.truth(decode(codes, scale, 99)), *target, dtype)
    for call in (case, function(case), quantized(case), function(case, "_")):
        x = as_quantized(codes, scale, 99)
        result = call(x)
        assert (result.dtype, result.stride(), result.q_scale(), result.q_zero_point()) == (
            x.dtype,
            x.stride(),
            *target,
        )
        assert (result.int_repr().long() - expected).abs().max() <= (dtype == torch.int32)
    assert result is x


@pytest.mark.parametrize("name", ["sigmoid", "hardsigmoid", "tanh"])
def test_int16_default_scale(name):
    codes = every_code(torch.int16)
    assert torch.equal(
        getattr(Q, name)(codes, 1e-3), encode(Case(name).truth(decode(codes, 1e-3, 0)), 2**-15, 0, torch.int16)
    )


def test_between_quantized_and_plain():
    x = values(300)
    coding = {"output_scale": 0.1, "output_zero_point": 3}
    plain, tensor = (Q.silu(x, **coding, output_dtype=dtype) for dtype in (torch.uint8, torch.quint8))
    assert described(tensor) == (plain.tolist(), 0.1, 3, torch.quint8)
    assert torch.equal(Q.mish(tensor, output_dtype=torch.uint8), Q.mish(plain, 0.1, 3))
    out = as_quantized(torch.zeros_like(plain), 1.0, 0)
    assert described(Q.mish(tensor, out=out)) == described(Q.mish(tensor))


@every_code_dtype
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("batch", [0, 1, 3], ids=["empty", "one by one", "by tables"])
def test_prelu(dtype, memory_format, batch, isa):
    codes = every_code(dtype).view(1, 1, 16, -1).expand(batch, 4, -1, -1).contiguous(memory_format=memory_format)
    weight = torch.nn.Parameter(torch.tensor([0.5, 0.1, -1.3, 0]))
    x = decode(codes, 0.1, 77)
    expected = encode(torch.where(x > 0, x, x * weight.detach().double().view(4, 1, 1)), 0.1, 3, dtype)
    assert torch.equal(Q.prelu(codes, weight, 0.1, 77, 0.1, 3), expected)
    assert torch.equal(Q.prelu(codes, weight[1:2], 0.1, 77, 0.1, 3)[:, 1], expected[:, 1])
    assert torch.equal(Q.prelu(codes, weight, 0.1, 77, 0.1, 3, inplace=True), expected)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))), ids=str)
@pytest.mark.parametrize("step", [1, 2], ids=["dense", "strided"])
def test_prelu_by_tables_in_any_layout(order, step):
    codes = torch.randint(256, (3, 19, 49, 51 * step), dtype=torch.uint8)
    codes = torch.empty_permuted(codes.shape, order, dtype=codes.dtype).copy_(codes)[..., ::step]
    weight = torch.linspace(-1, 2, 19)
    x = decode(codes, 0.1, 77)
    expected = encode(torch.where(x > 0, x, x * weight.double().view(19, 1, 1)), 0.1, 3, torch.uint8)
    assert torch.equal(Q.prelu(codes, weight, 0.1, 77, 0.1, 3), expected)
    assert torch.equal(Q.prelu(codes, weight, 0.1, 77, 0.1, 3, inplace=True), expected)


def test_without_any_coding_it_is_the_plain_operator():
    x = values(9)
    assert torch.equal(act.silu.quantized(x), act.silu(x))
    assert torch.equal(Q.relu(x.long()), x.long().relu())


def test_cases_that_stock_gets_wrong():
    same = as_quantized(torch.full((131,), 101, dtype=torch.uint8), 0.06177333, 126)
    assert act.leaky_relu(same, 0.1).int_repr().unique().tolist() == [123]
    six = torch.quantize_per_tensor(torch.tensor([6.0]), 1e-3, 0, torch.qint32)
    assert act.sigmoid(six).dequantize().item() == pytest.approx(0.997527, abs=1e-6)
    assert act.hardswish(as_quantized(torch.empty(0, 3, dtype=torch.uint8), 0.1, 0)).shape == (0, 3)


@pytest.mark.parametrize("view", [lambda x: x[:2], lambda x: x.detach(), lambda x: x[:2].detach()])
@pytest.mark.parametrize("inference", [False, True])
def test_rescaling_shared_storage_in_place_is_refused(view, inference):
    with torch.inference_mode(inference):
        base = as_quantized(random_codes(torch.uint8, 4, 3), 0.1, 128)
        before = described(base)
        with pytest.raises(RuntimeError, match="shares its storage"):
            act.hardsigmoid_(view(base))
        assert described(base) == before
        act.relu_(view(base))


def test_having_been_copied_or_inspected_is_not_sharing():
    x = as_quantized(random_codes(torch.uint8, 4, 3), 0.1, 128)
    x.untyped_storage().data_ptr()
    for tensor in (copy.deepcopy(x), x):
        assert act.sigmoid_(tensor).q_scale() == 1 / 256


def test_bad_arguments():
    codes = random_codes(torch.uint8, 2, 3)
    before, tensor = codes.clone(), as_quantized(codes, 0.1, 0)
    per_channel = torch.quantize_per_channel(values(2, 3), torch.ones(2), torch.zeros(2).long(), 0, torch.qint8)
    messages = [
        *(error_of(Q.silu, codes, scale, inplace=True) for scale in (0.0, -1.0, math.inf, math.nan)),
        error_of(Q.silu, codes, 0.1, 256, inplace=True),
        error_of(Q.silu, codes, 0.1, 1.5, inplace=True),
        error_of(Q.silu, codes, None, 3, inplace=True),
        error_of(Q.silu, codes, 0.1, 0, 0.1, inplace=True),
        error_of(Q.silu, codes, 0.1, 0, 0.0, 0, inplace=True),
        error_of(Q.silu, codes, 0.1, 0, 0.1, -1, inplace=True),
        error_of(Q.silu, codes, 0.1, output_max=300, inplace=True),
        error_of(Q.silu, codes, 0.1, output_min=9, output_max=8, inplace=True),
        error_of(Q.silu, codes, 0.1, output_dtype=torch.int8),
        error_of(Q.silu, codes, 0.1, 0, 0.1, 0, output_dtype=torch.int8, inplace=True),
        error_of(Q.silu, codes, 0.1, 0, 0.1, 0, output_dtype=torch.float32),
        error_of(Q.silu, codes, 0.1, 0, 0.1, 0, output_dtype=torch.int64),
        error_of(Q.silu, codes, 0.1, inplace=True, out=codes),
        error_of(Q.silu, codes.long(), 0.1),
        error_of(Q.silu, codes.float(), 0.1),
        error_of(Q.silu, codes.float(), out=codes),
        error_of(Q.silu, tensor, 0.1),
        error_of(Q.silu, per_channel),
        error_of(Q.elu, codes, math.nan, 0.1, inplace=True),
    ]
    assert torch.equal(codes, before)
    assert_expected_inline(
        "\n".join(messages),
        """\
act::silu: input_scale must be finite and positive, but is 0
act::silu: input_scale must be finite and positive, but is -1
act::silu: input_scale must be finite and positive, but is inf
act::silu: input_scale must be finite and positive, but is nan
act::silu: input_zero_point must be in [0, 255], but is 256
act::silu: input_zero_point must be a 64-bit integer, but is float
act::silu: input_scale is needed, since input has dtype Byte
act::silu: output_scale and output_zero_point must be given together
act::silu: output_scale must be finite and positive, but is 0
act::silu: output_zero_point must be in [0, 255], but is -1
act::silu: output_max must be in [0, 255], but is 300
act::silu: output_min must not exceed output_max, but got output_min=9, output_max=8
act::silu: output_scale and output_zero_point are needed to change the dtype to Char
act::silu: self must have dtype Char, but has Byte
act::silu: output_scale, output_zero_point, output_min and output_max need an integer output_dtype, but the output's is Float
act::silu: the output has dtype Long, which is neither a float nor a quantized dtype
inplace and out exclude each other
act::silu: input has dtype Long, which is neither a float nor a quantized dtype
act::silu: input_scale and input_zero_point are for plain integers, but input has dtype Float
act::silu: output_scale and output_zero_point are needed to change the dtype to Byte
act::silu: input_scale and input_zero_point are for plain integers, but input has dtype QUInt8
act::silu: input must be quantized per tensor, not per channel
act::elu: alpha must be a number, but is nan""",
    )


def test_tables_are_built_once_and_only_when_they_pay():
    def builds():
        return torch_act._C.table_cache_stats()[1]

    start, codes = builds(), every_code(torch.int16)
    Q.selu(codes[:100], 0.000123)
    assert builds() == start
    for _ in range(700):
        Q.selu(codes[:100], 0.000123)
    Q.selu(codes, 0.000123)
    assert builds() == start + 1


def test_cache_is_bounded():
    codes = every_code(torch.int16)
    for step in range(150):
        Q.abs(codes, 1 + step / 1024, output_dtype=torch.float32)
    assert 8 << 20 < torch_act._C.table_cache_stats()[0] <= 16 << 20


@every_case
def test_opcheck(case):
    codes, rest = random_codes(torch.int8, 4, 5).t(), {"input_scale": 0.1, "input_zero_point": 3}
    operator, operator_ = getattr(act, case.name), getattr(act, case.name + "_")
    torch.library.opcheck(operator.quantized, (codes, *case.parameters), rest)
    torch.library.opcheck(operator_.quantized, (codes, *case.parameters), rest)
    torch.library.opcheck(operator.quantized_out, (codes, *case.parameters), rest | {"out": codes.clone()})


def pipeline(x, buffer):
    codes = Q.gelu(x, "tanh", output_scale=0.05, output_zero_point=4, output_dtype=torch.uint8)
    Q.leaky_relu(codes, 0.1, 0.05, 4, inplace=True)
    Q.prelu(codes, torch.ones(1) / 3, 0.05, 40, 0.001, 0, out=buffer[:, :5])
    return Q.tanh(codes, 0.05, 4, output_dtype=torch.float32)


@pytest.mark.parametrize(
    "transform", [torchscript.script, lambda f: torch.compile(f, fullgraph=True)], ids=["script", "compile"]
)
def test_in_graphs(transform):
    for rows in (3, 6):
        x, (eager, graph) = values(rows, 5), torch.zeros(2, rows, 8, dtype=torch.int16)
        assert torch.equal(transform(pipeline)(x, graph), pipeline(x, eager))
        assert torch.equal(graph, eager)


def test_what_no_kernel_serves_follows_the_same_rule():
    x = values(4, 50, dtype=torch.float64)
    expected = encode(Case("silu").truth(x), 0.05, 4, torch.int8)
    assert torch.equal(Q.silu(x, output_scale=0.05, output_zero_point=4, output_dtype=torch.int8), expected)
    assert torch.equal(torch.vmap(lambda codes: Q.mish(codes, 0.1, 3))(expected), Q.mish(expected, 0.1, 3))
    assert our_operators_run_by(lambda: Q.mish(expected, 0.1, 3)) == ["act::mish"]
