"""Times whole models as users run them: each variant in a new process, with the allocator as it comes.

Each of memory, kernels and optimize is the gain on top of those before it. The other columns are over stock.
"""

import argparse
import importlib.util
import os
import resource
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import onnxruntime
import report
import torch
import torch._inductor.config
from workloads import CHECKPOINTS, WORKLOADS, Decoder, load

import torch_act
from torch_act._profiling.processes import Gain, Timed, forked, time_in_processes

# Each includes those before it.
STEPS = "stock", "memory", "kernels", "optimize", "channels_last"


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def in_pytorch(name: str, last_step: str) -> Timed:
    model, x = load(name)
    steps = STEPS[: STEPS.index(last_step) + 1]
    torch_act.enable(kernels="kernels" in steps, keep_memory="memory" in steps)
    if "optimize" in steps:
        torch_act.optimize(model)
    if "channels_last" in steps:
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        x = x.to(memory_format=torch.channels_last)
    return partial(timed, partial(model, x))


def with_freezing(name: str, backend: str) -> Timed:
    model, x = load(name)
    if backend == "zentorch":
        importlib.import_module(backend)
    torch._inductor.config.freezing = True
    compiled = torch.compile(model, backend=backend)
    return partial(timed, partial(compiled, x))


def export(_: Timed, name: str, path: Path) -> tuple[bool, bool]:
    """Whether the input is an image, and whether the model could be written to `path`."""
    model, x = load(name)
    if not isinstance(model, Decoder):
        torch.onnx.export(model, (x,), path, input_names=["x"], verbose=False)
        torch.save(x, path.with_suffix(".input"))
    return x.dim() == 4, path.exists()


def in_onnx_runtime(path: Path) -> Timed:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    # Its threads would go on spinning through the others' turns.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session, x = onnxruntime.InferenceSession(path, options), torch.load(path.with_suffix(".input"))
    return partial(timed, partial(session.run, None, {"x": x.numpy()}))


def peak_memory(timed: Timed) -> int:
    for _ in range(5):
        timed()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def time_each(set_ups: Mapping[str, Callable[[], Timed]], seconds: float) -> dict[str, list[float]]:
    return dict(zip(set_ups, time_in_processes(list(set_ups.values()), seconds), strict=True))


def measure(name: str, seconds: float) -> dict[str, Any]:
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "model.onnx"
        with forked(lambda: float) as ask:
            is_image, is_exported = ask(export, name, path)
        set_ups = {step: partial(in_pytorch, name, step) for step in (STEPS if is_image else STEPS[:-1])}
        rivals = {
            "stock": set_ups["stock"],
            "ONNX Runtime": partial(in_onnx_runtime, path),
            "freezing": partial(with_freezing, name, "inductor"),
        }
        # Without AVX-512 it changes nothing.
        if importlib.util.find_spec("zentorch") and torch.backends.cpu.get_cpu_capability() == "AVX512":
            rivals["zentorch"] = partial(with_freezing, name, "zentorch")
        times = time_each(set_ups, seconds)
        # Compiling takes so long that they get the fewest processes.
        theirs = time_each(rivals, 0) if is_exported else {}
        stock, ours = (stack.enter_context(forked(set_ups[step])) for step in ("stock", "optimize"))
        memory = ours(peak_memory) / stock(peak_memory)
    gains = {step: Gain.between(times[before], times[step]) for before, step in pairwise(STEPS[:4])}
    gains["in all"] = Gain.between(times["stock"], times["optimize"])
    gains |= {key: Gain.between(times["stock"], times[key]) for key in list(times)[4:]}
    gains |= {key: Gain.between(theirs["stock"], theirs[key]) for key in list(theirs)[1:]}
    return {"stock_seconds": statistics.median(times["stock"]), "gains": gains, "peak_memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"by default the public checkpoints among: {', '.join(WORKLOADS)}")
    parser.add_argument("--seconds", type=float, default=90, help="to time each model for")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    # Compiling comes first in the process that is timed, which may start no pool of workers.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    # Or each process would spend longer on this than on its model.
    importlib.import_module("transformers.modeling_utils")
    results = {}
    for name in options.models or CHECKPOINTS:
        row = results[name] = measure(name, options.seconds)
        print(f"{name}: stock {row['stock_seconds'] * 1e3:.1f} ms, peak memory {row['peak_memory']:.2f}x")
        print(*(f"  {key:14} {gain}" for key, gain in row["gains"].items()), sep="\n", flush=True)
    if not options.models:
        report.save(report.RESULTS / "models.json", results)


if __name__ == "__main__":
    main()
