"""What `enable` gains on PyTorch's pooling, norms and matrix products, and the products' errors."""

from collections.abc import Iterator
from functools import partial

import report
import torch
import torch.nn.functional as F
from harmless import gain_of_enable, pin_heap
from turns import Call

import torch_act


def on_images(dtype: torch.dtype, layout: torch.memory_format) -> dict[str, Call]:
    x = torch.randn(1, 64, 56, 56, dtype=dtype).contiguous(memory_format=layout)
    vectors = torch.rand(4, 64, dtype=dtype) + 0.5
    calls: dict[str, Call] = {
        "max pooling, 3 by 3, stride 2": partial(F.max_pool2d, x, 3, 2, 1),
        "average pooling, 2 by 2": partial(F.avg_pool2d, x, 2),
        "BatchNorm": partial(F.batch_norm, x, *vectors),
        "GroupNorm, 8 groups": partial(F.group_norm, x, 8, *vectors[:2]),
        "InstanceNorm": partial(F.instance_norm, x),
    }
    if layout is torch.contiguous_format:
        rows, others = torch.randn(128, 768, dtype=dtype), torch.randn(2, 768, dtype=dtype)
        calls["LayerNorm, (128, 768)"] = partial(F.layer_norm, rows, [768], *others)
    return calls


def products() -> Iterator[tuple[str, dict[str, float]]]:
    for rows, terms, columns in (16, 768, 768), (197, 256, 1024), (197, 768, 3072), (197, 3072, 768):
        x, weight = torch.randn(rows, terms), torch.randn(columns, terms)
        call, truth = partial(F.linear, x, weight), F.linear(x.double(), weight.double())
        stock = call()
        torch_act.enable(matmul=True)
        errors = {"error": call() - truth, "stock's error": stock - truth}
        torch_act.disable()
        row = {name: float(error.abs().max()) / terms**0.5 for name, error in errors.items()}
        yield f"({rows}, {terms}) by ({terms}, {columns})", row | {"gain": gain_of_enable(call, 15, matmul=True)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    pin_heap()
    gains: dict[str, dict[str, float]] = {}
    for dtype in (torch.float32, torch.bfloat16):
        for layout in (torch.contiguous_format, torch.channels_last):
            for name, call in on_images(dtype, layout).items():
                gains.setdefault(name, {})[f"{dtype} {layout}"] = gain_of_enable(call, 15)
    results = {"images": gains, "products": dict(products())}
    print(results)
    report.save(report.RESULTS / "taken.json", results)
