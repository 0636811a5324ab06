"""Seeded calls of the PyTorch functions that `enable` takes, in many shapes, layouts and dtypes."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

DTYPES = torch.float32, torch.float32, torch.float32, torch.bfloat16, torch.float16, torch.float64
_SIZES = 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 10, 14, 16, 17, 24, 31, 32, 33, 49, 64, 100, 128, 384, 1000, 4096, 40000


class StockCall(NamedTuple):
    text: str
    run: Callable[[], Tensor]


def _shape(rng: random.Random, rank: int, most: int) -> list[int]:
    while math.prod(shape := rng.choices(_SIZES, k=rank)) > most:
        pass
    return shape


def _laid_out(rng: random.Random, shape: list[int], dtype: torch.dtype) -> Tensor:
    rank, kind = len(shape), rng.choice(["plain"] * 4 + ["channels last"] * 2 + ["permuted", "sliced", "expanded"])
    order = {"channels last": [0, *range(2, rank), 1][:rank], "permuted": rng.sample(range(rank), rank)}.get(
        kind, [*range(rank)]
    )
    dim, step = rng.randrange(rank), rng.choice([1, 2]) if kind == "sliced" else 1
    sizes = [*shape]
    sizes[dim] = {"sliced": 2 * shape[dim], "expanded": 1}.get(kind, shape[dim])
    x = (2 * torch.randn([sizes[each] for each in order])).to(dtype).permute([*map(order.index, range(rank))])
    return x[(slice(None),) * dim + (slice(0, step * shape[dim], step),)].expand(shape)


def _unary(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    names = "relu relu6 hardtanh leaky_relu hardshrink softshrink hardsigmoid hardswish sigmoid logsigmoid silu"
    function = getattr(F, rng.choice(f"{names} softplus mish tanh gelu elu celu selu".split()))
    return partial(function, x)


def _prelu(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    return partial(F.prelu, x, torch.rand(rng.choice([1, x.size(1)]), dtype=x.dtype))


def _glu(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    even = [dim for dim, size in enumerate(x.shape) if size % 2 == 0]
    return partial(F.glu, x, rng.choice(even)) if even else _unary(rng, x)


def _softmax(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    return partial(rng.choice([F.softmax, F.log_softmax]), x, rng.choice([-1, *range(x.dim())]))


def _rms_norm(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    shape = [*x.shape[-rng.choice([1, 1, 1, 2]) :]]
    return partial(F.rms_norm, x, shape, rng.choice([None, torch.rand(shape, dtype=x.dtype)]), 1e-5)


def _batch_norm(_: random.Random, x: Tensor) -> Callable[[], Tensor]:
    return partial(F.batch_norm, x, *(torch.rand(4, x.size(1), dtype=x.dtype) + 0.5))


def _weight_and_bias(rng: random.Random, shape: list[int], x: Tensor) -> list[Any]:
    dtype = rng.choice([x.dtype, x.dtype, torch.float32]) if x.itemsize == 2 else x.dtype
    return [rng.choice([None, *torch.randn(3, *shape, dtype=dtype)]) for _ in range(2)]


def _layer_norm(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    shape = [*x.shape[-rng.choice([1, 1, 1, 2]) :]]
    return partial(F.layer_norm, x, shape, *_weight_and_bias(rng, shape, x))


def _group_norm(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    groups = rng.choice([count for count in (*range(1, 33), x.size(1)) if x.size(1) % count == 0])
    return partial(torch.group_norm, x, groups, *_weight_and_bias(rng, [x.size(1)], x))


def _instance_norm(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    if math.prod(x.shape[2:]) == 1:
        return _group_norm(rng, x)
    return partial(F.instance_norm, x, None, None, *_weight_and_bias(rng, [x.size(1)], x))


def _pooling(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    window = [min(size, rng.choice([1, 2, 2, 3, 3, 5, 7, 17])) for size in x.shape[-2:]]
    stride = rng.choice([window, [1, 1], [2, 2], [3, 1]])
    padding, rounds_up = [rng.randint(0, size // 2) for size in window], rng.random() < 0.3
    if rng.random() < 0.5:
        return partial(
            F.avg_pool2d, x, window, stride, padding, rounds_up, rng.random() < 0.5, rng.choice([None, None, 3])
        )
    dilation = [
        rng.choice([1, 1, 2]) if 2 * each <= size else 1 for each, size in zip(window, x.shape[-2:], strict=True)
    ]
    return partial(torch.max_pool2d, x, window, stride, padding, dilation, rounds_up)


def _product(rng: random.Random, x: Tensor) -> Callable[[], Tensor]:
    """Its widths are mostly those of models, so of `x` it takes only the dtype."""
    widths = 32, 64, 96, 100, 256, 384, 576, 1280
    terms, columns, length = rng.choice(widths), rng.choice([*widths, 4099]), rng.choice([5, 8, 16, 37, 64, 197, 300])
    dtype = torch.float32 if x.itemsize > 2 else torch.float64
    bias = rng.choice([None, torch.randn(columns, dtype=dtype)])
    weight = _laid_out(rng, [columns, terms], dtype).mul(0.5 / terms**0.5)
    if rng.random() < 0.3:
        image = _laid_out(rng, [rng.choice([1, 2]), terms, rng.choice([1, 3]), length], dtype)
        return partial(F.conv2d, image, weight[:, :, None, None], bias)
    if rng.random() < 0.2:
        weight = torch.cat([weight, weight], 1)[:, :terms]
    return partial(F.linear, _laid_out(rng, [*rng.choice([[], [2]]), length, terms], dtype), weight, bias)


# Each with the numbers of dimensions that it takes.
KINDS = {
    "unary": (_unary, (1, 2, 3, 4, 5)),
    "prelu": (_prelu, (2, 3, 4)),
    "glu": (_glu, (2, 3, 4)),
    "softmax": (_softmax, (1, 2, 3, 4)),
    "rms_norm": (_rms_norm, (2, 3, 4, 5)),
    "batch_norm": (_batch_norm, (2, 3, 4, 4, 5)),
    "layer_norm": (_layer_norm, (2, 3, 4)),
    "group_norm": (_group_norm, (2, 3, 4, 4, 4, 5)),
    "instance_norm": (_instance_norm, (3, 4, 4, 5)),
    "pooling": (_pooling, (3, 4, 4, 4)),
    "product": (_product, (1,)),
}


def _describe(value: object) -> str:
    return f"{tuple(value.shape)}/{value.stride()}" if isinstance(value, Tensor) else repr(value)


def stock_call(kind: str, seed: int, most_elements: int = 1 << 20) -> StockCall:
    rng, (make, ranks) = random.Random(f"{kind} {seed}"), KINDS[kind]
    torch.manual_seed(seed)
    x = _laid_out(rng, _shape(rng, rng.choice(ranks), most_elements), rng.choice(DTYPES))
    call = make(rng, x)
    assert isinstance(call, partial)
    arguments = ", ".join(map(_describe, call.args))
    return StockCall(f"{kind} {seed}: {call.func.__name__}({arguments}) in {x.dtype}", call)
