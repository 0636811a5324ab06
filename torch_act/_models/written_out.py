"""Replacements for torch's layers that are no formula of their input. Each keeps its original's `state_dict`."""

import torch
import torch.ao.nn.quantized as stock_quantized
import torch.nn.functional as F
from torch import Tensor
from torch.jit import is_scripting
from torch.nn import Module

from torch_act import functional, quantized
from torch_act._models.blends import BASE, StandIn


@torch.jit.unused
def _is_patched(layer: Module) -> bool:
    theirs = getattr(layer, BASE)
    return theirs.forward.__module__ != theirs.__module__ or hasattr(theirs.forward, "__wrapped__")


class PReLU(torch.nn.PReLU, metaclass=StandIn):
    _torch_act_base = torch.nn.PReLU

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102 (TorchScript skips only the body of such an if)
            if _is_patched(self) or F.prelu is not torch.prelu:
                return super().forward(input)
        return functional.prelu(input, self.weight)


class QuantizedHardswish(stock_quantized.Hardswish, metaclass=StandIn):
    _torch_act_base = stock_quantized.Hardswish
    scale: Tensor
    zero_point: Tensor

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        return quantized.hardswish(input, None, None, float(self.scale), int(self.zero_point))


class QuantizedELU(stock_quantized.ELU, metaclass=StandIn):
    _torch_act_base = stock_quantized.ELU

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        return quantized.elu(input, float(self.alpha), None, None, float(self.scale), int(self.zero_point))


class QuantizedLeakyReLU(stock_quantized.LeakyReLU, metaclass=StandIn):
    _torch_act_base = stock_quantized.LeakyReLU
    scale: Tensor
    zero_point: Tensor

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        slope = float(self.negative_slope)
        return quantized.leaky_relu(input, slope, None, None, float(self.scale), int(self.zero_point))


class QuantizedSigmoid(stock_quantized.Sigmoid, metaclass=StandIn):
    _torch_act_base = stock_quantized.Sigmoid

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if _is_patched(self):
                return super().forward(input)
        return quantized.sigmoid(input, None, None, float(self.output_scale), int(self.output_zero_point))


WRITTEN_OUT: dict[type, type[Module]] = {
    vars(ours)[BASE]: ours for ours in (PReLU, QuantizedHardswish, QuantizedELU, QuantizedLeakyReLU, QuantizedSigmoid)
}
for _theirs, _ours in WRITTEN_OUT.items():
    _ours.forward.__doc__ = getattr(_theirs, "forward", None).__doc__
