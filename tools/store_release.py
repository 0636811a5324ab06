"""Stores the files that users keep, and the public surface, in tests/stored/VERSION. Later releases honour them."""

import inspect
import io
import zipfile
from pathlib import Path

import surface
import torch
from torch import Tensor, nn

import torch_act
from torch_act import post_ops, quantized

STORED = Path(__file__).parents[1] / "tests/stored"


# The pickles name the classes and functions of this module, so those may never change.
class HandWrittenSilu(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(x)


class HandWrittenNorm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.rand(6))

    def forward(self, x: Tensor) -> Tensor:
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))


class GatedBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.gate, self.up, self.act = HandWrittenNorm(), nn.Linear(6, 6), nn.Linear(6, 6), nn.SiLU()
        self.rest = nn.Sequential(nn.RMSNorm(6), nn.RReLU(), nn.LogSoftmax(1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        return self.rest(self.act(self.gate(x)) * self.up(x))


class Snake(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.rand(4, 1) + 0.5)

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.sin(self.alpha * x) ** 2 / self.alpha


class ResidualBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.act, self.snake = nn.BatchNorm1d(4), nn.SiLU(), Snake()

    def forward(self, x: Tensor) -> Tensor:
        return self.snake(self.act(self.norm(x) + x))


class RawOperators(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        act = torch.ops.act
        return act.chain(act.geglu(act.softplus(x, 2.0), x, "tanh"), "add;elu(0.5)", [x], [])


class LaterOperators(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        act = torch.ops.act
        rows = act.log_softmax(act.softmin(act.rms_norm(x, [6], None, 1e-5), 1), 2)
        return act.chain(act.rrelu(rows) + act.pow(act.softmax(x, 0), 0.7), "abs;rsqrt;pow(1.5)", [], [])


class NormOperators(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        act = torch.ops.act
        normed = act.group_norm(act.layer_norm(x, [6], x[0, 0], x[0, 1]), 2, x[0, :, 0], None, 1e-3)
        return act.chain(normed, "abs;log2;floor;mul;ceil", [act.sign(x)], []) + act.log10(x.abs())


class EveryStep(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        names = "Add", "Sub", "Mul", "Div", "Min", "Max", "Eq", "Ne", "Lt", "Le", "Gt", "Ge"
        # A chain each, since in one chain a later step could hide what an earlier one did.
        self.binaries = nn.ModuleList(
            post_ops.Chain(torch_act.nn.Round(), getattr(post_ops, name)(2)) for name in names
        )
        steps = post_ops.Mul(), nn.GELU("tanh"), nn.PReLU(4), post_ops.Where(), nn.Softplus(2), post_ops.Sum(0.5)
        self.chain = post_ops.Chain(*steps)

    def forward(self, x: Tensor) -> Tensor:
        results = [self.chain(x, [x - 1, x < 1, -x], x + 1)]
        for chain in self.binaries:
            results.append(chain(x))
        return torch.stack(results)


class WithCodes(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.steps, self.silu = EveryStep(), quantized.SiLU(0.05, 6)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.steps(x), self.silu((x * 8).to(torch.int8), 0.125, 0)


def layers_with_state() -> nn.ModuleList:
    return nn.ModuleList([torch_act.nn.PReLU(4), post_ops.Chain(nn.PReLU(4), nn.Tanh()), quantized.ELU(1.0, 0)])


def every_layer() -> nn.ModuleList:
    required: dict[str, tuple[float, ...]] = {"Threshold": (0.5, -2.0), "Pow": (3.0,), "RMSNorm": (6,)}
    required |= {"LayerNorm": (6,), "GroupNorm": (2, 4)}
    required |= dict.fromkeys(("Softmax", "LogSoftmax", "Softmin"), (1,))
    floats = [getattr(torch_act.nn, name)(*required.get(name, ())) for name in torch_act.nn.__all__]
    irregular: dict[str, tuple[float, ...]] = {"ReLU6": (), "Softmax": (1,)}
    coded = [
        getattr(quantized, name)(*irregular.get(name, (0.05, 20, *required.get(name, ()))))
        for name in quantized.__all__
        if name[0].isupper()
    ]
    stock = [getattr(torch.ao.nn.quantized, name)(0.05, 20) for name in ("Hardswish", "ELU", "LeakyReLU", "Sigmoid")]
    return nn.ModuleList([*floats, *coded, *stock]).eval()


def run_each(layers: nn.ModuleList, x: Tensor) -> list[Tensor]:
    def run(layer: nn.Module) -> Tensor:
        if "Quantized" in layer._get_name() or isinstance(layer, torch.ao.nn.quantized.Sigmoid):
            return layer(torch.quantize_per_tensor(x, 0.04, 128, torch.quint8)).int_repr()
        return layer(x, x) if "up" in inspect.signature(layer.forward).parameters else layer(x)

    return [run(layer) for layer in layers]


def save_without_source_paths(module: torch.jit.ScriptModule, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(module.save_to_buffer())) as whole, zipfile.ZipFile(path, "w") as kept:
        for entry in whole.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                kept.writestr(entry, whole.read(entry))


def export_without_source_paths(module: nn.Module, x: Tensor, path: Path) -> None:
    exported = torch.export.export(module, (x,))
    for node in exported.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(exported, path)


@torch.no_grad()
def store(folder: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "surface.txt").write_text("".join(f"{line}\n" for line in surface.current()))
    torch.manual_seed(0)
    x = 2 * torch.randn(2, 4, 6)

    stateful = layers_with_state()
    for parameter in stateful.parameters():
        parameter.uniform_(-1, 1)
    stateful[2] = quantized.ELU(0.05, 20)
    torch.save(stateful.state_dict(), folder / "state_dict.pt")

    layers = torch_act.optimize(every_layer())
    torch.save(layers, folder / "layers.pt")

    model = nn.Sequential(nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4), nn.Mish(), HandWrittenSilu(), nn.GELU()).eval()
    stock_output = model(x)
    torch_act.optimize(model, training=True)(x)
    torch.save(model, folder / "optimized.pt")

    steps = WithCodes()
    save_without_source_paths(torch.jit.script(steps), folder / "scripted.pt")
    torch.save(steps, folder / "chain.pt")

    export_without_source_paths(RawOperators(), x, folder / "exported.pt2")

    # These are not in 0.1.0.
    block = GatedBlock().eval()
    later = {"block": block(x), "later_operators": LaterOperators()(x)}
    torch.save(torch_act.optimize(block), folder / "block.pt")
    export_without_source_paths(LaterOperators(), x, folder / "later_operators.pt2")

    # Nor is this in 0.2.0.
    residual = ResidualBlock().eval()
    later["residual"] = residual(x)
    torch.save(torch_act.optimize(residual), folder / "residual.pt")

    # Nor this in 0.3.0.
    later["norm_operators"] = NormOperators()(x)
    export_without_source_paths(NormOperators(), x, folder / "norm_operators.pt2")

    outputs = {"state_dict": run_each(stateful, x), "layers": run_each(layers, x), "optimized": stock_output}
    torch.save(outputs | later | {"x": x, "chain": steps(x), "exported": RawOperators()(x)}, folder / "expected.pt")


if __name__ == "__main__":
    # Through an import, so that the pickles do not name __main__.
    import store_release

    store_release.store(STORED / torch_act.__version__)
