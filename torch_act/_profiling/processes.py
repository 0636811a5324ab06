"""Times variants of a workload, each in a process of its own.

Page faults depend on the history of the heap. In one process, each would be timed on what the others had left.
And two processes that do the same differ by more than either differs from itself, so each variant gets several.
"""

import ctypes
import math
import multiprocessing
import os
import pickle
import statistics
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import torch

from torch_act._core.environment import leave_the_report

# Does the work once, and returns the seconds that it took.
Timed = Callable[[], float]
# Gives `function(timed, *arguments)`, computed in the other process.
Ask = Callable[..., Any]

_LEAST_GENERATIONS, _MOST_GENERATIONS = 5, 16
_MOST_ROUNDS = 3
_TURN_SECONDS = 0.02
# Until the last process's threads have stopped spinning.
_PAUSE_SECONDS = 0.02
# Forks of one process share its layout in memory, and so a little of its luck, however many there are.
_SHARED_NOISE = 0.01
_STALL_SECONDS = 10


class _Failure:
    def __init__(self, error: BaseException) -> None:
        self.trace = "".join(traceback.format_exception(error))
        try:
            self.error = pickle.loads(pickle.dumps(error))
            is_whole = str(self.error) == str(error)
        except Exception:
            is_whole = False
        if not is_whole:
            self.error = RuntimeError(f"{type(error).__name__}: {error}")


def _watch(connection: Connection, is_working: threading.Event) -> None:
    """Ends this process when its parent ends, or when it waits for a thread that a fork does not have."""
    parent, used = multiprocessing.parent_process(), time.process_time()
    assert parent is not None
    while parent.is_alive():
        was_working = is_working.is_set()
        parent.join(_STALL_SECONDS)
        used, before = time.process_time(), used
        if was_working and is_working.is_set() and used - before < 1e-3 * _STALL_SECONDS and parent.is_alive():
            reason = "it runs in a forked process, which has none of your threads. Pass what those threads would call"
            connection.send(
                _Failure(RuntimeError(f"profile: the call has done nothing for {_STALL_SECONDS} seconds: {reason}"))
            )
            break
    os._exit(1)


def _serve(connection: Connection, set_up: Callable[[], Timed]) -> None:
    leave_the_report()
    is_working, timed = threading.Event(), None
    threading.Thread(target=_watch, args=(connection, is_working), daemon=True).start()
    try:
        while True:
            function, *arguments = connection.recv()
            is_working.set()
            timed = timed or set_up()
            answer = function(timed, *arguments)
            is_working.clear()
            connection.send(answer)
    except BaseException as error:
        connection.send(_Failure(error))


def _end_openmp_threads() -> None:
    """A child would wait for them for ever. They start again when next needed."""
    soft_pause = 1
    if torch.get_num_threads() > 1:
        ctypes.CDLL(torch._C.__file__).omp_pause_resource_all(soft_pause)


@contextmanager
def forked(set_up: Callable[[], Timed]) -> Iterator[Ask]:
    """A copy of this process that has run `set_up`. Whatever it does to tensors or settings stays there."""
    _end_openmp_threads()
    near, far = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(far, set_up))
    process.start()
    far.close()

    def ask(function: Callable[..., Any], *arguments: object) -> Any:
        near.send((function, *arguments))
        try:
            answer = near.recv()
        except EOFError:
            raise RuntimeError("the process that was being timed has died, perhaps for lack of memory") from None
        if isinstance(answer, _Failure):
            raise answer.error from RuntimeError(answer.trace)
        return answer

    try:
        yield ask
    finally:
        process.kill()
        process.join()
        near.close()


def _typical_seconds(timed: Timed, repeats: int) -> float:
    return statistics.median(timed() for _ in range(repeats))


def _time_in_rounds(variants: Sequence[Ask]) -> list[float]:
    """They take turns, so that all meet the same noise."""
    for _ in range(2):
        once = [ask(_typical_seconds, 1) for ask in variants]
    is_short = once[0] < 10 * _TURN_SECONDS
    # The first call of a short turn meets cold caches, and a median of three leaves it out.
    repeats = max(math.ceil(_TURN_SECONDS / max(once[0], 1e-5)), 3) if once[0] < _TURN_SECONDS else 1

    def turn(ask: Ask) -> float:
        time.sleep(_PAUSE_SECONDS)
        return ask(_typical_seconds, repeats)

    rounds = [[*map(turn, variants)] for _ in range(_MOST_ROUNDS if is_short else 1)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def time_in_processes(set_ups: Sequence[Callable[[], Timed]], budget_seconds: float) -> list[list[float]]:
    """For each variant, the seconds per call in each of its processes. Those of one index have run side by side."""
    generations: list[list[float]] = []
    deadline = time.monotonic() + budget_seconds
    while len(generations) < (_MOST_GENERATIONS if time.monotonic() < deadline else _LEAST_GENERATIONS):
        with ExitStack() as stack:
            generations.append(_time_in_rounds([stack.enter_context(forked(set_up)) for set_up in set_ups]))
    return [list(times) for times in zip(*generations, strict=True)]


def _students_t(degrees: int) -> float:
    """The size that it exceeds once in a hundred times, by its series in 1 / degrees."""
    z = statistics.NormalDist().inv_cdf(0.995)
    return z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)


class Gain(NamedTuple):
    """The mean ratio of two times, and an interval that holds the true one about 99 times in 100."""

    ratio: float
    low: float
    high: float

    @staticmethod
    def between(before: Sequence[float], after: Sequence[float]) -> "Gain":
        logs = [math.log(a / b) for a, b in zip(before, after, strict=True)]
        error = _students_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
        mean, margin = statistics.fmean(logs), math.hypot(error, _SHARED_NOISE)
        return Gain(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))

    @property
    def is_noise(self) -> bool:
        return self.low <= 1 <= self.high

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x ({self.low:.2f} to {self.high:.2f})"
