"""Draws the plots in docs/ from what functions.py, accuracy.py and models.py have stored."""

from pathlib import Path
from typing import Any

import report
from matplotlib import pyplot, ticker
from peers import OURS

DOCS = Path(__file__).parents[1] / "docs"
STYLES: dict[str, dict[str, Any]] = {
    OURS: {"color": "#0072b2", "linewidth": 2.6, "zorder": 3},
    f"{OURS}, out=": {"color": "#0072b2", "linestyle": "--"},
    "eager": {"color": "#d55e00"},
    "torch.compile": {"color": "#e69f00"},
    "XNNPACK": {"color": "#009e73", "linestyle": "--"},
    "ONNX Runtime": {"color": "#cc79a7", "linestyle": "--"},
    "copy": {"color": "#999999", "linestyle": "--"},
}


def draw(file: str, title: str, labels: tuple[str, str], panels: dict[str, Any], x: list[float], log_x: bool) -> None:
    figure, row = pyplot.subplots(1, len(panels), figsize=(12, 3.9), sharey=True, layout="constrained")
    lines = {}
    for axes, (name, series) in zip(row, panels.items(), strict=True):
        for peer, y in series.items():
            (lines[peer],) = axes.plot(x, y, **STYLES[peer])
        axes.set(title=name, xlabel=labels[0], yscale="log", xscale="log" if log_x else "linear")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(labels[1])
    row[0].yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False)
    figure.suptitle(title, fontsize="medium")
    figure.savefig(DOCS / file, dpi=100)


def draw_throughput() -> None:
    run = report.load("float32.json")
    by_size = {int(size): rows for size, rows in run["results"].items()}
    panels = {
        name: {peer: [size / rows[name][peer] / 1e9 for size, rows in by_size.items()] for peer in peers}
        for name in ("sigmoid", "tanh", "gelu", "mish")
        for peers in [by_size[min(by_size)][name]]
    }
    title = (
        f"float32 on {run['threads']} thread, {run['cpu']}, {run['isa']}."
        " Solid lines make a new tensor; dashed ones write into a buffer."
    )
    draw("throughput.png", title, ("values", "billion values a second"), panels, list(by_size), log_x=True)


def draw_errors() -> None:
    run = report.load("accuracy.json")
    panels = {
        name: {peer: [max(error, 0.1) for error in curve] for peer, curve in run["results"]["curves"][name].items()}
        for name in ("sigmoid", "tanh", "gelu", "hardswish")
    }
    title = (
        f"Worst float32 error near each x, {run['isa']}."
        " GELU is allowed 2e-8 below x = -1. Errors under 0.1 are drawn at 0.1."
    )
    draw("error.png", title, ("x", "ULP"), panels, run["results"]["x"], log_x=False)


def draw_models() -> None:
    run = report.load("models.json")
    rows = dict(reversed(run["results"].items()))
    figure, axes = pyplot.subplots(figsize=(9, 4.2), layout="constrained")
    rivals = {
        "in all": ("enable() and optimize(model)", STYLES[OURS]),
        "ONNX Runtime": ("ONNX Runtime", STYLES["ONNX Runtime"]),
        "freezing": ("torch.compile with freezing", STYLES["torch.compile"]),
    }
    for level, (key, (label, style)) in enumerate(rivals.items()):
        gains = {index: row["gains"][key] for index, row in enumerate(rows.values()) if key in row["gains"]}
        places = [index + 0.27 * (1 - level) for index in gains]
        lengths = [ratio - 1 for ratio, _, _ in gains.values()]
        errors = list(zip(*((ratio - low, high - ratio) for ratio, low, high in gains.values()), strict=True))
        axes.barh(places, lengths, 0.25, left=1, xerr=errors, color=style["color"], label=label)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xlabel("speed over stock PyTorch; a line holds the true ratio about 99 times in 100")
    figure.suptitle(f"Two threads (decoding: one), {run['cpu']}, {run['isa']}", fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(DOCS / "models.png", dpi=100)


if __name__ == "__main__":
    draw_throughput()
    draw_errors()
    draw_models()
