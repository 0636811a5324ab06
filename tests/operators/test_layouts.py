"""Same value, same bits: in any position, layout and overload, and on any number of threads."""

import os
import threading

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import CASES, Case
from support import (
    FLOAT_DTYPES,
    act,
    assert_same_bits,
    every_16_bit_value,
    every_case,
    every_dtype,
    in_place,
    into,
    stock,
    values,
)
from views import LAYOUTS, shapes, strided_views

SENTINEL = 77.0


@every_case
@every_dtype
def test_every_length_and_alignment(case, dtype, isa):
    x = values(200, dtype=dtype)
    expected = case(x)
    spans = [(length % 32, length) for length in range(163)] + [(start, 70) for start in range(33)]
    outputs, wanted = torch.full((2, len(spans), 240), SENTINEL, dtype=dtype)
    for row, (start, length) in enumerate(spans):
        target = slice(1 + start * 7 % 32, 1 + start * 7 % 32 + length)
        into(case)(x[start : start + length], outputs[row, target])
        wanted[row, target] = expected[start : start + length]
    assert_same_bits(outputs, wanted)


@every_case
@every_dtype
def test_overloads_agree(case, dtype, isa):
    x = values(131, dtype=dtype)
    expected, out = case(x), torch.empty_like(x)
    assert into(case)(x, out) is out
    assert in_place(case)(x) is x
    assert_same_bits(out, expected)
    assert_same_bits(x, expected)


@every_case
@pytest.mark.parametrize("layout", LAYOUTS)
def test_strides_are_those_of_stock(case, layout):
    x = LAYOUTS[layout](torch.float32)
    result = case(x)
    assert result.stride() == stock(case)(x).stride()
    assert_same_bits(result, case(x.contiguous()))


@pytest.mark.parametrize("layout", LAYOUTS)
@every_dtype
def test_layouts(layout, dtype, isa):
    x = LAYOUTS[layout](dtype)
    expected = act.mish(x.contiguous())
    assert_same_bits(act.mish(x), expected)
    if layout != "expanded":
        assert_same_bits(act.mish.out(x.contiguous(), out=LAYOUTS[layout](dtype)), expected)
        assert_same_bits(act.mish_(x), expected)


@given(data=st.data(), shape=shapes, dtype=st.sampled_from(FLOAT_DTYPES), threads=st.integers(1, 3))
def test_any_view_into_any_view(data, shape, dtype, threads):
    case = data.draw(st.sampled_from([*CASES, Case("celu", (-2.0,))]))
    (_, x), (base, out) = (data.draw(strided_views(shape, dtype)) for _ in range(2))
    expected = base.clone()
    expected.as_strided(out.shape, out.stride(), out.storage_offset()).copy_(case(x.contiguous()))
    torch.set_num_threads(threads)
    into(case)(x, out)
    assert_same_bits(base, expected)


@given(data=st.data(), shape=shapes, dtype=st.sampled_from(FLOAT_DTYPES), shared=st.booleans())
def test_prelu_on_any_view(data, shape, dtype, shared):
    _, x = data.draw(strided_views(shape, dtype))
    _, weight = data.draw(strided_views([1 if shared or len(shape) < 2 else shape[1]], dtype))
    expected = torch.prelu(x, weight)
    assert act.prelu(x, weight).stride() == expected.stride() or x.numel() == 0
    assert torch.equal(act.prelu(x, weight), expected)
    assert torch.equal(act.prelu_(x, weight), expected)


def test_transposed_out_is_written():
    out = act.gelu.out(torch.ones(2, 3), out=torch.zeros(3, 2).t())
    torch.testing.assert_close(out, torch.full((2, 3), 0.841345))


def test_empty_out_is_resized():
    x = LAYOUTS["channels_last"](torch.float32)
    out = act.silu.out(x, out=torch.empty(0))
    assert out.stride() == x.stride()
    assert_same_bits(out, act.silu(x))


def test_copy_on_write_input_is_not_copied():
    x = torch._lazy_clone(values(100))
    act.silu(x)
    assert torch._C._is_cow_tensor(x)


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("size", [8192, 16385, 100_003])
def test_thread_count_changes_nothing(threads, size, isa):
    x = values(size)
    expected = act.mish(x)
    torch.set_num_threads(threads)
    assert_same_bits(act.mish(x), expected)
    assert torch.get_num_threads() == threads


def page_faults_by_thread():
    def faults(thread):
        with open(f"/proc/self/task/{thread}/stat") as stat:
            return int(stat.read().rpartition(")")[2].split()[7])

    return {int(thread): faults(thread) for thread in os.listdir("/proc/self/task")}


def test_two_threads_share_a_large_tensor():
    """The thread that first writes a page takes its fault, which shows who did the work without a clock."""
    x = torch.ones(1 << 24)
    out = torch.empty_like(x)
    torch.set_num_threads(2)
    before = page_faults_by_thread()
    act.mish.out(x, out=out)
    taken = {thread: count - before.get(thread, 0) for thread, count in page_faults_by_thread().items()}
    own = taken.pop(threading.get_native_id())
    assert min(own, max(taken.values())) >= 15  # each has 32 MB, which is 16 even of huge pages


@every_case
def test_large_bfloat16_tensors_get_the_bits_of_small_ones(case, isa):
    """A large one may be looked up in a table."""
    x = every_16_bit_value(torch.bfloat16)
    expected = torch.cat([case(part) for part in x.split(1024)])
    assert_same_bits(case(x), expected)
    assert_same_bits(in_place(case)(x.repeat(2).view(256, -1)[:, 3:]), expected.repeat(2).view(256, -1)[:, 3:])


@pytest.mark.parametrize("size", [1, 15, 16, 64, 8192, 8193])
def test_a_result_has_memory_like_any_other(size):
    x = values(size)
    with torch.profiler.profile(profile_memory=True) as profile:
        results = [act.abs(x) for _ in range(9)]
    assert [event.cpu_memory_usage for event in profile.events() if event.name == "act::abs"] == [4 * size] * 9
    assert {result.data_ptr() % 64 for result in results} == {0}
    lazy = results[0]._lazy_clone()
    results[0].zero_()
    for other in lazy, results[1].resize_(10**6)[:size], results[2].share_memory_(), *results[3:]:
        assert torch.equal(other, x.abs())
    results[3].untyped_storage().resize_(0)
