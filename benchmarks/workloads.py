"""The whole models that are timed. Public checkpoints come first; the others are made up, with random weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn

Workload = tuple[nn.Module, Tensor]


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def darknet(activation: type[nn.Module]) -> Workload:
    """The shape of a small detector's backbone."""

    def unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())

    layers = [unit(3, 16, 3, 2)]
    for width in (32, 64, 128, 256):
        layers += unit(width // 2, width, 3, 2), Residual(unit(width, width // 2, 1), unit(width // 2, width, 3))
    return nn.Sequential(*layers), torch.randn(1, 3, 512, 512)


def narrow_mlp() -> Workload:
    return nn.Sequential(*(m for _ in range(5) for m in (nn.Linear(64, 64), nn.Tanh()))), torch.randn(10_000, 64)


def efficientnet() -> Workload:
    config = transformers.EfficientNetConfig(width_coefficient=1.0, depth_coefficient=1.0, hidden_dim=1280)
    model = transformers.EfficientNetModel(config)
    # As it comes, its values decay to subnormals, which slow PyTorch down on Intel CPUs and so would flatter us.
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_parameters()
    torch.optim.swa_utils.update_bn([torch.randn(8, 3, 224, 224)], model)
    return model, torch.randn(1, 3, 224, 224)


def pretrained(checkpoint: str, make_input: Callable[[], Tensor]) -> Workload:
    model = transformers.AutoModel.from_pretrained(checkpoint, dtype=torch.float32)
    model.config.use_cache = False
    return model, make_input()


def tokens(batch: int) -> Callable[[], Tensor]:
    return partial(torch.randint, 1000, (batch, 128))


class Decoder(nn.Module):
    """Takes one more token after a prompt, and forgets it again."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.cache = model, model(torch.randint(1000, (1, 32)), use_cache=True).past_key_values

    def forward(self, token: Tensor) -> Tensor:
        state = self.model(token, past_key_values=self.cache, use_cache=True).last_hidden_state
        self.cache.crop(-1)
        return state


def decoding(checkpoint: str) -> Workload:
    # On two threads, processes that do the same differ too much to compare.
    torch.set_num_threads(1)
    model, token = pretrained(checkpoint, partial(torch.randint, 1000, (1, 1)))
    return Decoder(torch.ao.quantization.quantize_dynamic(model.eval(), {nn.Linear}, inplace=True)), token


SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHECKPOINTS: dict[str, Callable[[], Workload]] = {
    "ResNet-50": partial(pretrained, "microsoft/resnet-50", partial(torch.randn, 1, 3, 224, 224)),
    "MiniLM": partial(pretrained, "sentence-transformers/all-MiniLM-L6-v2", tokens(8)),
    "distilgpt2": partial(pretrained, "distilbert/distilgpt2", tokens(1)),
    "SmolLM2-prefill": partial(pretrained, SMOL, tokens(1)),
    "SmolLM2-decoding-int8": partial(decoding, SMOL),
}
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **CHECKPOINTS,
    "made-up Darknet-Mish": partial(darknet, nn.Mish),
    "made-up Darknet-SiLU": partial(darknet, nn.SiLU),
    "made-up EfficientNet": efficientnet,
    "made-up MLP-tanh": narrow_mlp,
}


def load(name: str) -> Workload:
    """For two threads, without grad."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(2)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    model, x = WORKLOADS[name]()
    return model.eval(), x
