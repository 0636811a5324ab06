"""Fills the tables in docs/ from what the other benchmarks have stored."""

import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import report
import survey
from page_tables import rows_of, with_rows
from peers import OURS

DOCS = Path(__file__).parents[1] / "docs"
PEERS = "eager", "torch.compile", "XNNPACK", "ONNX Runtime", "copy"
MODEL_PEERS = "ONNX Runtime", "freezing", "zentorch"
USUAL, LARGEST = str(1 << 16), str(1 << 25)

Rows = Iterator[list[str]]
Times = dict[str, float]  # by peer


def results(name: str) -> Any:
    return report.load(f"{name}.json")["results"]


def figure(value: float) -> str:
    return f"{value:.2f}" if value < 2 else f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"


def over_ours(times: Times, peer: str) -> str:
    return figure(times[peer] / times[OURS]) if peer in times else ""


def by_function() -> Rows:
    for name, times in results("float32")[USUAL].items():
        yield [name, figure(1e6 * times[OURS]), *(over_ours(times, peer) for peer in PEERS)]


def by_setting() -> Rows:
    runs = [results(name)[USUAL] for name in ("float64", "bfloat16", "float16", "two_threads")]
    for name in runs[0]:
        yield [name, *(over_ours(run[name], "eager") for run in runs)]


def by_size() -> Rows:
    def mean(functions: dict[str, Times], peer: str, ours: str = OURS) -> str:
        return figure(statistics.geometric_mean(t[peer] / t[ours] for t in functions.values() if peer in t))

    sizes = results("float32")
    for size, functions in sizes.items():
        yield [f"{int(size):,}", *(mean(functions, peer) for peer in PEERS)]
    into_buffer = (mean(sizes[LARGEST], peer, f"{OURS}, out=") for peer in PEERS[2:])
    yield [f"{int(LARGEST):,}, ours into a buffer", "", "", *into_buffer]


def by_page_size() -> Rows:
    runs = {"ours alone, as by default": "our_huge_pages", "both": "huge_pages", "neither": "small_pages"}
    for label, run in runs.items():
        yield [label, *(over_ours(results(run)[LARGEST][name], "eager") for name in ("relu", "silu", "gelu"))]


def by_row_shape() -> Rows:
    for label, times in results("rows_float32").items():
        ratios = (over_ours(times, peer) for peer in ("eager", "XNNPACK", "ONNX Runtime"))
        narrow = over_ours(results("rows_bfloat16")[label], "eager")
        yield [*label.split(" ", 1), figure(1e6 * times[OURS]), *ratios, narrow]


def quantized(table: str) -> Rows:
    for isa, tables in results("quantized").items():
        yield [f"`{isa}`", *map(figure, tables[table].values())]


def by_model() -> Rows:
    for name, row in results("models").items():
        gains = row["gains"]
        steps = ("{:.2f} ({:.2f}–{:.2f})".format(*gains[step]) for step in ("memory", "kernels", "optimize", "in all"))
        others = (f"{gains[key][0]:.2f}" if key in gains else "" for key in ("channels_last", *MODEL_PEERS))
        yield [name, figure(1e3 * row["stock_seconds"]), *steps, *others, f"{row['peak_memory']:.2f}"]


def by_fused_case() -> Rows:
    for name, times in results("fused").items():
        yield [
            name,
            figure(1e6 * times[OURS]),
            *(over_ours(times, peer) for peer in ("eager", "alone")),
        ]


def by_formula(*settings: str) -> Rows:
    for name, runs in results("formulas").items():
        cells = (
            [figure(1e6 * runs[each][OURS]), *(over_ours(runs[each], peer) for peer in runs[each] if peer != OURS)]
            for each in settings
        )
        yield [name, *(cell for group in cells for cell in group)]


def by_library() -> Rows:
    for library, rows in results("survey").items():
        counts = Counter(row["fate"] for row in rows.values())
        gains = [row["gain"] for row in rows.values()]
        spread = min(gains), statistics.median(gains), max(gains)
        yield [library, *(str(counts[fate]) for fate in survey.FATES), *map(figure, spread)]


def by_taken_call() -> Rows:
    settings = [*next(iter(results("taken")["images"].values()))]
    for name, gains in results("taken")["images"].items():
        yield [name, *(figure(gains[each]) if each in gains else "" for each in settings)]


def by_product() -> Rows:
    for name, row in results("taken")["products"].items():
        yield [name, figure(row["gain"]), *(f"{row[key] * 1e6:.1f}e-6" for key in ("error", "stock's error"))]


def by_checkpoint() -> Rows:
    """The README's."""
    for name, row in results("models").items():
        gains = (row["gains"].get(key) for key in ("in all", *MODEL_PEERS))
        yield [name, *(f"{gain[0]:.2f}" if gain else "not run" for gain in gains)]


def by_compiled_model() -> Rows:
    for name, (stock, *ours) in results("compiled").items():
        yield [name, figure(1e3 * stock), *(figure(stock / seconds) for seconds in ours)]


def by_kind_of_call() -> Rows:
    for kind, row in results("harmless").items():
        if row["taken"]:
            yield [kind, str(row["taken"]), figure(row["mean"]), figure(row["least"])]


def with_peers_errors(row: list[str]) -> list[str]:
    errors = results("accuracy")["worst"].get(row[0].strip("`"), {})
    theirs = (errors.get(peer) for peer in ("eager", "XNNPACK", "ONNX Runtime"))
    return row[:4] + ["" if e is None else f"{e:.2f}" if e < 100 else f"{e:.0e}".replace("+0", "") for e in theirs]


def rewrite(name: str, tables: dict[str, Rows]) -> None:
    page = (DOCS / name).read_text()
    for header, rows in tables.items():
        page = with_rows(page, header, rows)
    (DOCS / name).write_text(page)


if __name__ == "__main__":
    rewrite(
        "benchmarks.md",
        {
            "| function | ours, µs |": by_function(),
            "| function | float64 |": by_setting(),
            "| values |": by_size(),
            "| huge pages |": by_page_size(),
            "| function | shape |": by_row_shape(),
            "| ours | relu |": quantized("pytorch"),
            "| ours | uint8 relu |": quantized("copy"),
            "| steps and shape |": by_fused_case(),
            "| formula | float32, µs |": by_formula("float32", "float64"),
            "| formula | ours, µs |": by_formula("training"),
            "| library |": by_library(),
            "| call | contiguous |": by_taken_call(),
            "| product |": by_product(),
            "| kind |": by_kind_of_call(),
            "| model | stock, ms |": by_model(),
            "| model | compiled, ms |": by_compiled_model(),
        },
    )
    rewrite("../README.md", {"| public checkpoint |": by_checkpoint()})
    errors = "| function | `avx2` |"
    rewrite("accuracy.md", {errors: map(with_peers_errors, rows_of((DOCS / "accuracy.md").read_text(), errors))})
