"""Small models in the shapes that real ones have."""

import math

import torch
import torch.nn.functional as F
from torch import nn


class SpelledOutGelu(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * torch.pow(x, 3.0))))


class NormAct(nn.BatchNorm2d):
    """A BatchNorm that owns its activation, as timm's does."""

    def __init__(self, channels):
        super().__init__(channels)
        self.drop, self.act = nn.Identity(), nn.SiLU(inplace=True)

    def forward(self, x):
        x = F.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, self.training, 0.1, self.eps)
        return self.act(self.drop(x))


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv, self.act = nn.Conv2d(channels, channels, 1), nn.ReLU(inplace=True)
        self.has_skip = True

    def forward(self, x):
        y = self.conv(x)
        if self.has_skip:
            y += x
        return self.act(y)


class GatedMlp(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate, self.up, self.act = nn.Linear(width, width), nn.Linear(width, width), nn.SiLU()

    def forward(self, x):
        return self.act(self.gate(x)) * self.up(x)


def conv_net():
    """For inputs of shape (N, 3, H, 6)."""
    model = nn.Sequential(
        nn.Conv2d(3, 4, 1),
        nn.BatchNorm2d(4),
        nn.Mish(inplace=True),
        NormAct(4),
        Residual(4),
        GatedMlp(6),
        nn.Dropout(0.0),
        SpelledOutGelu(),
    )
    with torch.no_grad():
        for tensor in model.state_dict().values():
            if tensor.is_floating_point() and tensor.dim() == 1:
                tensor.uniform_(0.5, 1.5)
    return model.eval()


def transformer(kind):
    import transformers  # here, since the emulated Arm run has none

    sizes = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "pad_token_id": 0}
    sizes |= {"bos_token_id": 1, "eos_token_id": 2} | ({} if kind == "gpt2" else {"intermediate_size": 48})
    sizes |= {"num_key_value_heads": 2} if kind in ("llama", "gemma", "phi3") else {}
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).eval()
