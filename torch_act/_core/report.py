"""`run --report`: the ledgers of all of a program's processes, printed as it ends."""

import mmap
import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from multiprocessing.util import Finalize
from pathlib import Path

from torch_act import _C
from torch_act._core import environment
from torch_act._core.stats import Stats, report_on


def _print(folder: Path, main: int) -> None:
    processes = {}
    for path in sorted(folder.glob("*")):
        # Its process may be just starting, or have another build.
        with suppress(OSError, ValueError), path.open("rb") as file:
            ledger = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            processes[int(path.name.partition("-")[0])] = Stats.of(*_C.stats_in(ledger))
    shutil.rmtree(folder, ignore_errors=True)
    if main in processes:
        print(report_on(processes, main), file=sys.stderr, flush=True)


def _print_once_it_has_died(folder: Path, main: int) -> None:
    """From a process of its own. A signal handler would not run while the program waits in native code."""
    watched, held = os.pipe()
    if child := os.fork():
        os.waitpid(child, 0)
        os.close(watched)
        only_here = [held]
        os.register_at_fork(after_in_child=lambda: os.close(only_here.pop()) if only_here else None)
        return
    try:
        # So it is no child of the program, which may wait for all of its children.
        if os.fork() == 0:
            for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
                signal.signal(stop, signal.SIG_IGN)
            for descriptor in (0, 1, held):
                with suppress(OSError):
                    os.close(descriptor)
            os.read(watched, 1)
            _print(folder, main)
    finally:
        os._exit(0)


def report_at_exit() -> None:
    folder = Path(tempfile.mkdtemp(prefix="torch_act-"))
    os.environ[environment.LEDGERS] = str(folder)
    _print_once_it_has_died(folder, os.getpid())
    # Unlike an exit handler, it runs after multiprocessing has waited for its workers, and in this process alone.
    Finalize(None, _print, (folder, os.getpid()), exitpriority=-1)
