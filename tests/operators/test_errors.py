"""Bad arguments get a clear message, and nothing is written."""

import math

import pytest
import torch
from expecttest import assert_expected_inline
from hypothesis import given, settings
from hypothesis import strategies as st
from support import act, assert_same_bits, error_of, values

import torch_act.functional as A


def refusal(operator, *parameters, other_dtype=torch.float64):
    """The message for bad parameters, which every overload, dtype and device must give."""
    x = values(2, 3)
    before = x.clone()
    messages = {
        error_of(getattr(act, operator), x, *parameters),
        error_of(getattr(act, operator), x.to(other_dtype), *parameters),
        error_of(getattr(act, operator), x.to("meta"), *parameters),
        error_of(getattr(act, operator), x.clone().requires_grad_(), *parameters),
        error_of(getattr(act, operator + "_"), x, *parameters),
        error_of(getattr(act, operator).out, before, *parameters, out=x),
        error_of(getattr(A, operator), x, *parameters, inplace=True),
    }
    assert torch.equal(x, before)
    assert x._version == 0
    (message,) = messages
    return message


def test_bad_parameters():
    messages = [
        refusal("elu", math.nan),
        refusal("threshold", 1, math.nan),
        refusal("hardtanh", 2, 1),
        refusal("softplus", 0),
        refusal("softplus", 1e-60, other_dtype=torch.float16),
        refusal("celu", 0),
        refusal("softshrink", -1),
        refusal("gelu", "erf"),
        refusal("prelu", torch.ones(2)),
        refusal("prelu", torch.ones(1, 3)),
    ]
    assert_expected_inline(
        "\n".join(messages),
        """\
act::elu: alpha must be a number, but is nan
act::threshold: value must be a number, but is nan
act::hardtanh: min_val must not exceed max_val, but got min_val=2, max_val=1
act::softplus: beta must not be zero, but got beta=0, threshold=20
act::softplus: beta must not be zero, but got beta=1e-60, threshold=20
act::celu: alpha must not be zero, but got alpha=0
act::softshrink: lambd must be finite and not negative, but got lambd=-1
act::gelu: approximate must be 'none' or 'tanh', but is 'erf'
act::prelu: weight must hold one slope, or one for each of 3 channels, but has shape [2]
act::prelu: weight must hold one slope, or one for each of 3 channels, but has shape [1, 3]""",
    )


def test_bad_types():
    messages = [error_of(A.elu, values(3), "1"), error_of(A.gelu, values(3), 1)]
    assert_expected_inline(
        "\n".join(messages),
        """\
act::elu: alpha must be a number, but is str
act::gelu: approximate must be a string, but is int""",
    )


def test_bad_outputs():
    x = torch.ones(6)
    with torch.inference_mode():
        inference = torch.ones(6)
    messages = [
        error_of(act.silu.out, x, out=torch.ones(6).half()),
        error_of(act.silu.out, x, out=torch.ones(6, device="meta")),
        error_of(act.silu.out, x, out=torch.ones(2, 3)),
        error_of(act.silu.out, x[:4], out=x[1:5]),
        error_of(act.silu.out, x[:1].expand(6), out=x),
        error_of(act.silu.out, torch.ones(6, requires_grad=True), out=x),
        error_of(act.silu_, x[:1].expand(3)),
        error_of(act.silu_, x[:5].unfold(0, 3, 1)),
        error_of(act.silu_, x.double()[:5].unfold(0, 3, 1)),
        error_of(act.silu_, inference),
        error_of(act.sigmoid_, x.int()),
        error_of(act.prelu_, x.view(2, 3), x[:3]),
    ]
    assert (x == 1).all()
    assert (inference == 1).all()
    assert_expected_inline(
        "\n".join(messages),
        """\
act::silu: out must have dtype Float, but has Half
act::silu: out must be on device cpu, but is on meta
act::silu: out must have shape [6], but has [2, 3]
act::silu: out partly overlaps an input in memory; clone one of them first
act::silu: out partly overlaps an input in memory; clone one of them first
act::silu: functions with out=... arguments don't support automatic differentiation, but one of the arguments requires grad
act::silu: self overlaps itself in memory, with shape [3] and strides [0]; clone it first
act::silu: self overlaps itself in memory, with shape [3, 3] and strides [1, 1]; clone it first
act::silu: self overlaps itself in memory, with shape [3, 3] and strides [1, 1]; clone it first
act::silu: self is an inference tensor, which cannot be written outside inference mode
act::sigmoid: self must have dtype Float, but has Int
act::prelu: self partly overlaps an input in memory; clone one of them first""",
    )


def test_views_that_only_interleave_are_accepted():
    x = values(50, 64)
    for source, target in (x.chunk(2, 1), (x[:, ::2], x[:, 1::2]), (x[::2], x[1::2])):
        expected = act.tanh(source)
        assert_same_bits(act.tanh.out(source, out=target), expected)


@settings(max_examples=600)
@given(data=st.data(), shape=st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_overlap_is_judged_exactly(data, shape):
    def view_of(base, strides, offset):
        return base.as_strided(shape, strides, offset)

    layouts = st.tuples(st.tuples(*[st.integers(0, 12)] * len(shape)), st.integers(0, 12))
    source, target = data.draw(layouts), data.draw(layouts)
    read, written = (view_of(torch.arange(128), *layout).flatten().tolist() for layout in (source, target))
    is_safe = len(set(written)) == len(written) and (read == written or set(read).isdisjoint(written))
    base = values(128)
    x, out = view_of(base, *source), view_of(base, *target)
    if is_safe:
        expected = x.abs()
        assert torch.equal(act.abs.out(x, out=out), expected)
    else:
        with pytest.raises(RuntimeError, match="overlaps"):
            act.abs.out(x, out=out)
