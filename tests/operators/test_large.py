"""More than 2^31 elements. These need 9 GB, so only `make test-large` runs them."""

import re
from pathlib import Path

import pytest
import torch
from support import assert_same_bits

from torch_act import functional, quantized
from torch_act.post_ops import Add, Chain, Mul

pytestmark = pytest.mark.large

PERIOD = 251  # odd, so that an index that wrapped around at a power of two would show
ROWS = 2**31 // PERIOD + 1000

# Each gives a view with rows of PERIOD elements, and what else its storage holds.
LAYOUTS = {
    "contiguous": lambda new: (new(ROWS, PERIOD), new(0)),
    "padded rows": lambda new: new(ROWS, PERIOD + 2).split(PERIOD, 1),
    "stepped": lambda new: new(ROWS, PERIOD, 2).unbind(2),
}
CALLS = {
    "gelu": (torch.bfloat16, functional.gelu_),
    "gate": (torch.float16, lambda x: torch.ops.act.swiglu_(x, x[:1].clone())),
    "chain": (torch.bfloat16, lambda x: Chain(Mul(2), Add())(x, [x], out=x)),
    "table": (torch.uint8, lambda x: quantized.silu(x, 0.05, 128, inplace=True)),
}


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def one_row(dtype):
    return torch.linspace(-4, 4, PERIOD).to(dtype) if dtype.is_floating_point else torch.arange(PERIOD, dtype=dtype)


def assert_rows_equal(x, row):
    assert x.numel() > 2**31
    assert all(torch.equal(part, row.expand_as(part)) for part in x.split(1 << 16))


@pytest.mark.parametrize(
    ("layout", "name"), [("contiguous", "gelu"), ("contiguous", "chain"), ("padded rows", "gate"), ("stepped", "table")]
)
def test_in_place_with_no_memory_that_grows(layout, name):
    dtype, call = CALLS[name]
    torch.set_num_threads(2)
    x, rest = LAYOUTS[layout](lambda *shape: torch.ones(shape, dtype=dtype))
    x.copy_(one_row(dtype))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_megabytes()
    call(x)
    assert peak_megabytes() - before < 64
    assert_rows_equal(x, call(one_row(dtype)[None]))
    assert rest.numel() == 0 or (rest[-1000:] == 1).all()


def test_a_new_result_on_one_thread():
    x = one_row(torch.bfloat16).repeat(ROWS, 1)
    result = functional.hardswish(x)
    assert_rows_equal(result, functional.hardswish(x[:1]))
    assert_same_bits(x[-1], one_row(torch.bfloat16))
