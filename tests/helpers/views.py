"""Tensors in many layouts."""

import math

import torch
from hypothesis import strategies as st
from support import values

LAYOUTS = {
    "scalar": lambda dtype: values(dtype=dtype),
    "empty": lambda dtype: values(0, 3, dtype=dtype).t(),
    "transposed": lambda dtype: values(70, 90, dtype=dtype).t(),
    "channels_last": lambda dtype: values(2, 5, 7, 3, dtype=dtype).permute(0, 3, 1, 2),
    "channels_last_3d": lambda dtype: values(2, 3, 4, 5, 6, dtype=dtype).permute(0, 4, 1, 2, 3),
    "size_one": lambda dtype: values(4, 1, 3, dtype=dtype).permute(1, 0, 2),
    "chunk": lambda dtype: values(3, 5, 600, dtype=dtype).chunk(2, -1)[1],
    "short_rows": lambda dtype: values(900, 8, dtype=dtype)[:, 1:6],
    "stepped": lambda dtype: values(9000, dtype=dtype)[1::3],
    "sliced_transpose": lambda dtype: values(60, 80, dtype=dtype).t()[::2],
    "expanded": lambda dtype: values(5, 1, 9, dtype=dtype).expand(2, 5, 40, 9),
    "negative_bit": lambda dtype: values(9, 11, dtype=dtype)._neg_view(),
}

shapes = st.lists(st.sampled_from([0, 1, 1, 2, 3, 3, 7, 7, 33, 33, 96, 700, 2100]), max_size=4).filter(
    lambda shape: math.prod(size or 1 for size in shape) <= 70_000
)


@st.composite
def strided_views(draw, shape, dtype):
    """A flat tensor, and a view of it with any order of dimensions, steps, padding and offset."""
    strides, extent = [0] * len(shape), 1
    for dim in draw(st.permutations(range(len(shape))[::-1])):
        strides[dim] = extent * draw(st.sampled_from([1, 1, 1, 2]))
        extent = strides[dim] * max(shape[dim], 1) + draw(st.sampled_from([0, 0, 3]))
    offset = draw(st.integers(0, 5))
    if dtype.is_floating_point:
        base = values(offset + extent, dtype=dtype)
    else:
        base = torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1, (offset + extent,), dtype=dtype)
    return base, base.as_strided(shape, strides, offset)
