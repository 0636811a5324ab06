"""Fast and accurate CPU activation kernels for PyTorch."""

from torch_act import _batching, functional, nn, post_ops, quantized
from torch_act._isa import available_isas, isa, kernel_name

__all__ = ["available_isas", "functional", "isa", "kernel_name", "nn", "post_ops", "quantized"]

_batching.register()
