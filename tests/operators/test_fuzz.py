"""Whatever the arguments, a call either gives the right result or raises and writes nothing."""

import math
import re

import pytest
import torch
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st
from reference import BOUNDS, CASES, DEFINITIONS, Case, as_float32
from support import FLOAT_DTYPES, act, assert_same_bits, values

from torch_act import _C

REFUSALS = (RuntimeError, ValueError)
any_number = st.floats() | st.floats(width=32) | st.floats(-30, 30) | st.sampled_from([0.0, -0.0, 1.0, 1e-45, 1e39])


def parameters_of(name):
    return getattr(act, name).default._schema.arguments[1:]


@settings(max_examples=600)
@given(data=st.data(), case=st.sampled_from([c for c in CASES if c.name != "gelu" and parameters_of(c.name)]))
def test_any_parameters(data, case):
    parameters = tuple(data.draw(any_number) for _ in parameters_of(case.name))
    case, dtype = Case(case.name, parameters), data.draw(st.sampled_from(FLOAT_DTYPES))
    x = torch.cat([values(40), values(40) * 10.0 ** torch.randint(-30, 30, (40,))]).to(dtype)
    x = x[x.isfinite() & (x != 0)]
    written = x.clone()
    try:
        getattr(act, case.name + "_")(written, *parameters)
    except REFUSALS as error:
        assert f"act::{case.name}: " in str(error)  # noqa: PT017 (either outcome is allowed)
        assert_same_bits(written, x)
        return
    # The definitions have no limits in an infinite parameter.
    if all(math.isfinite(as_float32(parameter)) for parameter in parameters):
        assert case.error(x, written).max() <= BOUNDS[dtype]


# Each takes (out, x, y), and is in place if `out` is `x`.
CALLS = {
    "mish": lambda out, x, y: act.mish_(x) if out is x else act.mish.out(x, out=out),
    "swiglu": lambda out, x, y: act.swiglu_(x, y) if out is x else act.swiglu.out(x, y, out=out),
    "chain": lambda out, x, y: act.chain.out(x, "add;tanh;mul", [y, x], [], out.dtype, out=out),
    "accumulate": lambda out, x, y: act.accumulate_(out, x, "mul;sum(0.5,0)", [y], []),
}
CODED_CALLS = {
    "silu": lambda out, x, y: act.silu.quantized_out(x, 0.05, 3, 0.04, 1, None, None, out.dtype, out=out),
    "chain": lambda out, x, y: act.chain.quantized_out(
        x, "add;relu", [y], [], [0.1], [2], 0.05, 3, 0.2, 1, None, None, out.dtype, out=out
    ),
}


@st.composite
def views_of(draw, storage, shape, dtype):
    """Any strides, so that views overlap themselves and each other about as often as not."""
    flat = storage.view(dtype)
    dense = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
    strides = [draw(st.sampled_from([s, s, s, 2 * s, s + 1]) | st.integers(0, 40)) for s in dense]
    room = len(flat) - 1 - sum(max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True))
    assume(room >= 0)
    return flat.as_strided(shape, strides, draw(st.integers(0, min(room, 2)) | st.integers(0, room)))


@settings(max_examples=1000)
@given(data=st.data(), shape=st.lists(st.sampled_from([0, 1, 2, 2, 3, 5, 37]), max_size=3), is_coded=st.booleans())
def test_any_aliasing(data, shape, is_coded):
    calls, dtypes = (CODED_CALLS, [torch.uint8, torch.int8, torch.int16]) if is_coded else (CALLS, FLOAT_DTYPES)
    name = data.draw(st.sampled_from(list(calls)))
    storage = values(2048, dtype=torch.bfloat16).view(torch.uint8)
    dtype = data.draw(st.sampled_from(dtypes))
    mixed = st.sampled_from(dtypes if name in ("chain", "accumulate", "silu") else [dtype])
    x, y, other = (data.draw(views_of(storage, shape, data.draw(mixed))) for _ in range(3))
    out = data.draw(st.sampled_from([other, other, x, y]))

    def dense(tensor):
        return tensor.clone(memory_format=torch.contiguous_format)

    expected, result = storage.clone(), calls[name](dense(out), dense(x), dense(y))
    try:
        calls[name](out, x, y)
    except RuntimeError as error:
        assert re.search("overlaps|must not be the input", str(error))  # noqa: PT017
    else:
        event("written", "nothing" if out.numel() == 0 else "something")
        assert_same_bits(dense(out), result)
        expected.view(out.dtype).as_strided(shape, out.stride(), out.storage_offset()).copy_(out)
    assert torch.equal(storage, expected)


def test_an_empty_out_that_would_overlap_stays_empty():
    x = values(10)
    out = x[1:1]
    with pytest.raises(RuntimeError, match="partly overlaps"):
        act.silu.out(x[:8], out=out)
    assert out.shape == (0,)


BINARIES = ["add", "sub", "mul", "div", "min", "max", "eq", "ne", "lt", "le", "gt", "ge", "prelu"]
NUMBER = r"-?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
SCRAPS = [*"();,.-+e 0\0\n\\é", "nan", "inf", "1e999", "0x10", "tanh", "none", "9" * 400, "()", ";;"]


def arity(name):
    return len(parameters_of(name)) if name in DEFINITIONS else {"where": 0, "sum": 2}.get(name)


@st.composite
def programs(draw):
    """A sound program, with a few characters cut or put in."""
    steps = []
    for name in draw(st.lists(st.sampled_from([*DEFINITIONS, *BINARIES, "where", "sum"]), max_size=6)):
        count = draw(st.integers(0, 1)) if name in BINARIES else arity(name)
        words = ["tanh"] if name == "gelu" else [repr(draw(st.floats(-3, 3) | any_number)) for _ in range(count)]
        steps.append(f"{name}({','.join(words)})" if words else name)
    text = ";".join(steps * draw(st.sampled_from([1, 1, 1, 9])))
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(["", *SCRAPS])) + text[at + draw(st.integers(0, 2)) :]
    return text


def parse(program):
    """The documented grammar, apart from the library's parser. None if the text breaks it."""
    steps = []
    for step in program.split(";") if program else []:
        if not (found := re.fullmatch(r"(\w+)(?:\((.*)\))?", step, re.ASCII)):
            return None
        name, words = found[1], found[2].split(",") if found[2] else []
        form = "none|tanh" if name == "gelu" else NUMBER
        has_its_count = len(words) <= 1 if name in BINARIES else len(words) == arity(name)
        if not has_its_count or not all(re.fullmatch(form, word, re.ASCII) for word in words):
            return None
        steps.append((name, [word if name == "gelu" else float(word) for word in words]))
    return steps if len(steps) <= 32 else None


@settings(max_examples=2000)
@given(program=programs() | st.text(max_size=30))
def test_any_chain_program(program):
    steps, x = parse(program), values(37)
    try:
        _C.check_chain(program)
    except RuntimeError as error:
        # A sound text can still have a bad value in it.
        assert re.match(r"Chain: step \d+ " + ("" if steps is None else ".*(must|not a number)"), str(error))  # noqa: PT017
        return
    event("accepted")
    assert steps is not None
    expected, total, operands, weights = x, values(37), [], []
    for name, arguments in steps:
        mine, slopes = [], []
        if name == "where":
            mine = [values(37) > 0, values(37)]
        elif name == "prelu" and not arguments:
            slopes = [values(1)]
        elif name in BINARIES and not arguments:
            mine = [values(37)]
        operands, weights = operands + mine, weights + slopes
        text = f"{name}({','.join(map(str, arguments))})"
        expected = act.accumulate(total, expected, text, mine, slopes)
        if name in DEFINITIONS:
            assert_same_bits(act.chain(x, text, [], []), getattr(act, name)(x, *arguments))
    assert_same_bits(act.accumulate(total, x, program, operands, weights), expected)


@settings(max_examples=300)
@given(program=st.binary(max_size=20))
def test_bytes_that_are_not_text_give_a_readable_error(program):
    with pytest.raises(RuntimeError, match=r"Chain: step 0 \(\?"):
        _C.check_chain(b"\xff" + program)
