"""Where a call goes. A function takes the first of three routes that is open:

1. `direct`: an ordinary eager call enters the dispatcher from C++, which saves a microsecond.
2. `served`: TorchScript, tracers, compilers and function modes need to see a `torch.ops` call.
3. Anything else goes to PyTorch's own operators.
"""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from torch_act._C import is_plain

FLOAT_DTYPES = (torch.float32, torch.float16, torch.bfloat16)


@torch.jit.unused
def direct(input: Tensor) -> bool:
    return not is_dynamo_compiling() and is_plain(input)


@torch.jit.unused
def wants_stock_operators(input: Tensor) -> bool:
    """Subclasses and fx proxies know stock operators alone, and exported files should need no others."""
    if type(input) is not Tensor and type(input) is not torch.nn.Parameter:
        return True
    return torch.compiler.is_exporting() or (torch.jit.is_tracing() and torch.onnx.is_in_onnx_export())


def served(input: Tensor) -> bool:
    if not torch.jit.is_scripting() and wants_stock_operators(input):
        return False
    # A trace must not depend on the grad mode that it was made in. The operator that it records
    # gives right gradients by itself.
    if input.requires_grad and torch.is_grad_enabled() and not torch.jit.is_tracing():
        return False
    is_dense = input.layout == torch.strided and not input.is_nested
    return is_dense and input.is_cpu and input.dtype in (torch.float32, torch.float16, torch.bfloat16)


def source(input: Tensor, inplace: bool) -> Tensor:
    """What an out-of-place stock operator should read, if its result is to replace `input`."""
    return input.clone() if inplace else input


def deliver(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    """`result`, or `input` overwritten with it."""
    if not inplace:
        return result
    # Unlike copy_, this refuses to store a float result in an integer tensor.
    torch._assert(result.dtype == input.dtype, "the result's dtype differs from the input's, so it cannot be in place")
    return input.copy_(result)
