"""Trains a small network with an activation of its own twice: as written, and with one pass for its gradient."""

import torch
from torch import Tensor, nn
from training import compare


class Snake(nn.Module):
    """With a learned frequency for each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.ones(channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.sin(self.alpha * x) ** 2 / (self.alpha + 1e-9)


if __name__ == "__main__":
    torch.manual_seed(0)
    # Which of four pitches does a noisy tone have?
    pitches = torch.randint(4, (16,))
    tones = torch.sin(torch.arange(2048) * (pitches.view(-1, 1, 1) + 1) / 4) + torch.randn(16, 1, 2048)
    layers = nn.Conv1d(1, 16, 9), Snake(16), nn.Conv1d(16, 16, 3), Snake(16), nn.AdaptiveAvgPool1d(1)
    compare("Snake", nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 4)), tones, pitches, rate=0.05)
