"""Which kernels this process runs."""

import torch

from torch_act import _C
from torch_act._core.catalog import ALONG_ROWS, WITH_FLOAT64
from torch_act._core.records import RECORDS


def isa() -> str:
    """The instruction set in use: the best available, unless `TORCH_ACT_ISA` names another."""
    return _C.isa()


def available_isas() -> list[str]:
    """The instruction sets that this CPU can run, best first."""
    return _C.available_isas()


def kernel_name(function: str, dtype: torch.dtype) -> str:
    """The kernel that computes `function` on `dtype`, such as `gelu_float32_avx2`."""
    if function not in RECORDS:
        raise ValueError(f"torch_act has no function named {function!r}")
    may_serve = dtype != torch.float64 or function in WITH_FLOAT64
    source = _C.kernel_isa(function, dtype, function in ALONG_ROWS) if may_serve else None
    if source is None:
        raise ValueError(f"no kernel serves {dtype}: {function} runs on PyTorch's operators there")
    return f"{function}_{str(dtype).removeprefix('torch.')}_{source}"
