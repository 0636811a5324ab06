"""An MLP in int8: PyTorch's int8 matrix product, and one chain for all that follows each product."""

from functools import partial

import torch
import torch.nn.functional as F
from timing import time_in_turn
from torch import Tensor, nn

from torch_act.post_ops import Add, Chain, Mul


def quantize(x: Tensor, scale: Tensor | float) -> Tensor:
    return (x / scale).round().clamp(-128, 127).to(torch.int8)


def scale_for_each_row(x: Tensor) -> Tensor:
    return x.abs().amax(1, keepdim=True) / 127


class Int8MLP:
    """Weights have a scale for each output, inputs one for each row, and hidden values one that `samples` decide."""

    def __init__(self, up: nn.Linear, down: nn.Linear, samples: Tensor) -> None:
        scales = [scale_for_each_row(layer.weight) for layer in (up, down)]
        self.up, self.down = quantize(up.weight, scales[0]).T, quantize(down.weight, scales[1]).T
        self.up_scale, self.down_scale = scales[0].T, scales[1].T
        self.up_bias, self.down_bias = up.bias, down.bias
        self.hidden_scale = F.gelu(up(samples)).abs().max().item() / 127
        self.after_up, self.after_down = Chain(Mul(), Mul(), Add(), nn.GELU()), Chain(Mul(), Add())

    def fused(self, x: Tensor) -> Tensor:
        row_scale = scale_for_each_row(x)
        codes = self.after_up.quantized(
            torch._int_mm(quantize(x, row_scale), self.up),
            [row_scale, self.up_scale, self.up_bias],
            input_scale=1.0,
            output_scale=self.hidden_scale,
            output_zero_point=0,
            output_dtype=torch.int8,
        )
        sums, operands = torch._int_mm(codes, self.down), [self.down_scale, self.down_bias]
        return self.after_down.quantized(sums, operands, input_scale=self.hidden_scale, output_dtype=torch.float32)

    def eager(self, x: Tensor) -> Tensor:
        row_scale = scale_for_each_row(x)
        hidden = F.gelu(torch._int_mm(quantize(x, row_scale), self.up) * row_scale * self.up_scale + self.up_bias)
        sums = torch._int_mm(quantize(hidden, self.hidden_scale), self.down)
        return sums * self.hidden_scale * self.down_scale + self.down_bias


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        up, down, x = nn.Linear(128, 512), nn.Linear(512, 128), torch.randn(64, 128)
        mlp, truth = Int8MLP(up, down, torch.randn(1024, 128)), down(F.gelu(up(x)))
        times = time_in_turn([partial(mlp.eager, x), partial(mlp.fused, x)])
        for run, seconds in zip((mlp.eager, mlp.fused), times, strict=True):
            error = (run(x) - truth).norm() / truth.norm()
            print(f"{run.__name__}: {seconds * 1e3:.2f} ms, {error:.0%} from the float32 result")
