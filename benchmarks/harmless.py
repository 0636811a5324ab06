"""Searches for calls that are slower for being taken: it times seeded stock calls with and without `enable`."""

import argparse
import ctypes
import statistics
import sys
import time

import report
import torch
from stock_calls import KINDS, stock_call
from turns import Call

import torch_act

# A call that is left pays about this much for the question.
LEAST_RATIO = 0.9


def pin_heap() -> None:
    """Both sides get a heap that glibc does not trim, since page faults would hide the kernels."""
    trim_threshold, mmap_threshold = -1, -3
    for setting in (trim_threshold, 1 << 30), (mmap_threshold, 32 << 20):
        ctypes.CDLL(None).mallopt(*setting)


def gain_of_enable(call: Call, rounds: int, matmul: bool | None = None) -> float:
    def seconds(repeats: int) -> float:
        call()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    repeats, ratios = max(1, round(0.0005 / seconds(1))), []
    for _ in range(rounds):
        stock = seconds(repeats)
        torch_act.enable(keep_memory=False, matmul=matmul)
        ratios.append(stock / seconds(repeats))
        torch_act.disable()
    return statistics.median(ratios)


def is_taken(call: Call) -> bool:
    torch_act.enable(keep_memory=False)
    torch_act.stats(reset=True)
    call()
    torch_act.disable()
    return bool(torch_act.stats().taken)


def search(kind: str, seeds: range) -> dict[str, float]:
    gains = {}
    for text, call in (stock_call(kind, seed) for seed in seeds):
        if is_taken(call):
            # A near miss is timed again, and for longer.
            gains[text] = gain if (gain := gain_of_enable(call, 3)) > 1.1 else gain_of_enable(call, 15)
    for text, gain in sorted(gains.items(), key=lambda item: item[1]):
        if gain < LEAST_RATIO:
            print(f"  {gain:.2f} {text}")
    values = [*gains.values()] or [1.0]
    row = {"taken": len(gains), "mean": statistics.geometric_mean(values), "least": min(values)}
    print(f"{kind}: {len(gains)} of {len(seeds)} taken, mean {row['mean']:.2f}, least {row['least']:.2f}", flush=True)
    return row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"by default all of: {', '.join(KINDS)}")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--count", type=int, default=500, help="of calls of each kind")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    pin_heap()
    seeds = range(options.first, options.first + options.count)
    results = {kind: search(kind, seeds) for kind in options.kinds or KINDS}
    if not options.kinds:
        report.save(report.RESULTS / "harmless.json", results)
    return int(any(row["least"] < LEAST_RATIO for row in results.values()))


if __name__ == "__main__":
    sys.exit(main())
