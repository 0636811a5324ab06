"""Mixins for the layers that need no proof: ours, and those of torch's that own a weight or a scale."""

from typing import Any

import torch
import torch.ao.nn.quantized as stock_quantized
import torch.nn.functional as F
from torch import Tensor
from torch.jit import is_scripting

from torch_act import functional, quantized
from torch_act._core.routing import natively
from torch_act._formulas.spellings import has_torchs_forward
from torch_act._models.subclasses import TRAINS_NATIVELY, Mixin


class Native(Mixin, marker="native"):
    """Trains on our backward kernels if `optimize` has said so, whatever `set_native_autograd` says."""

    def _call_impl(self, /, *arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling() or self not in TRAINS_NATIVELY:
            return super()._call_impl(*arguments, **keywords)
        return natively(super()._call_impl, *arguments, **keywords)


@torch.jit.unused
def _is_patched(layer: Any) -> bool:
    return not has_torchs_forward(layer._torch_act_base)


class PReLU(Native, torch.nn.PReLU, marker="prelu"):
    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102 (TorchScript skips only the body of such an if)
            if _is_patched(self) or F.prelu is not torch.prelu:
                return super().forward(input)
        return functional.prelu(input, self.weight)


class QuantizedHardswish(Mixin, stock_quantized.Hardswish, marker="quantized hardswish"):
    scale: Tensor
    zero_point: Tensor

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        return quantized.hardswish(input, None, None, float(self.scale), int(self.zero_point))


class QuantizedELU(Mixin, stock_quantized.ELU, marker="quantized elu"):
    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        return quantized.elu(input, float(self.alpha), None, None, float(self.scale), int(self.zero_point))


class QuantizedLeakyReLU(Mixin, stock_quantized.LeakyReLU, marker="quantized leaky_relu"):
    scale: Tensor
    zero_point: Tensor

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        slope = float(self.negative_slope)
        return quantized.leaky_relu(input, slope, None, None, float(self.scale), int(self.zero_point))


class QuantizedSigmoid(Mixin, stock_quantized.Sigmoid, marker="quantized sigmoid"):
    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        return quantized.sigmoid(input, None, None, float(self.output_scale), int(self.output_zero_point))


WITH_STATE: dict[Any, Any] = {
    torch.nn.PReLU: PReLU,
    stock_quantized.Hardswish: QuantizedHardswish,
    stock_quantized.ELU: QuantizedELU,
    stock_quantized.LeakyReLU: QuantizedLeakyReLU,
    stock_quantized.Sigmoid: QuantizedSigmoid,
}
for _theirs, _ours in WITH_STATE.items():
    _ours.forward.__doc__ = _theirs.forward.__doc__
