"""Trains two small models from one seed, on PyTorch's backward kernels and on ours."""

import copy
import statistics
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import torch_act

STEPS = 30
Task = tuple[nn.Module, Tensor, Tensor]


class GatedMlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.up, self.down = (
            nn.Linear(width, 4 * width),
            nn.Linear(width, 4 * width),
            nn.Linear(4 * width, width),
        )
        self.act = nn.SiLU()

    def forward(self, x: Tensor) -> Tensor:
        return self.down(self.act(self.gate(x)) * self.up(x))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention, self.mlp = nn.MultiheadAttention(width, 2, batch_first=True), GatedMlp(width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(x, x, x, need_weights=False)[0]
        return x + self.mlp(F.layer_norm(x, x.shape[-1:]))


def transformer() -> Task:
    tokens = torch.randint(10, (32, 32))
    model = nn.Sequential(nn.Embedding(10, 48), Block(48), Block(48), nn.Flatten(), nn.Linear(32 * 48, 10))
    return model, tokens, tokens[:, 0]


def conv_net() -> Task:
    images = torch.randn(16, 3, 32, 32)
    layers = nn.Conv2d(3, 16, 3), nn.Mish(), nn.Conv2d(16, 16, 3), nn.BatchNorm2d(16), nn.ELU(inplace=True)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * 28 * 28, 2)), images, (images.mean((1, 2, 3)) > 0).long()


def saved_bytes(forward: Callable[[], Tensor]) -> int:
    storages = {}

    def note(tensor: Tensor) -> Tensor:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        forward()
    return sum(storages.values())


class Training:
    def __init__(self, model: nn.Module, inputs: Tensor, labels: Tensor, rate: float) -> None:
        self.loss = lambda: F.cross_entropy(model(inputs), labels)
        self.optimizer = torch.optim.SGD(model.parameters(), lr=rate)
        self.losses: list[float] = []
        self.seconds: list[float] = []

    def step(self) -> None:
        start = time.perf_counter()
        self.optimizer.zero_grad()
        loss = self.loss()
        loss.backward()
        self.optimizer.step()
        self.seconds.append(time.perf_counter() - start)
        self.losses.append(loss.item())


def compare(name: str, model: nn.Module, inputs: Tensor, labels: Tensor, rate: float = 1e-3) -> None:
    stock = Training(model, inputs, labels, rate)
    native = Training(torch_act.optimize(copy.deepcopy(model), training=True), inputs, labels, rate)
    for _ in range(STEPS):  # in turn, so that both meet the same noise
        stock.step()
        native.step()
    torch.testing.assert_close(native.losses, stock.losses, rtol=1e-4, atol=1e-6)
    gap = max(abs(a - b) for a, b in zip(native.losses, stock.losses, strict=True))
    print(f"{name}: the two loss curves differ by at most {gap:.0e}")
    for label, run in ("stock", stock), ("native", native):
        print(
            f"  {label:7} loss {run.losses[0]:.5f} to {run.losses[-1]:.5f},"
            f" {statistics.median(run.seconds) * 1e3:.1f} ms a step, {saved_bytes(run.loss) / 1e6:.1f} MB saved"
        )


if __name__ == "__main__":
    torch.manual_seed(0)
    for task in (transformer, conv_net):
        compare(task.__name__, *task())
