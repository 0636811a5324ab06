"""`run --report`: the counts of all of a program's processes, printed as it ends."""

import os
import signal
import sys
import tempfile
from multiprocessing.util import Finalize
from pathlib import Path

from torch_act import _C
from torch_act._core import environment
from torch_act._core.stats import Stats


def _print(counts: Path) -> None:
    counts.unlink(missing_ok=True)
    print(Stats.of(*_C.shared_stats()), file=sys.stderr, flush=True)


def report_at_exit() -> None:
    """Workers count into shared memory, since many are killed, or end without running exit handlers."""
    descriptor, path = tempfile.mkstemp(prefix="torch_act-counts-")
    os.ftruncate(descriptor, _C.shared_counts_size())
    os.close(descriptor)
    os.environ[environment.COUNTS] = path
    # Unlike an exit handler, it runs after multiprocessing has waited for its workers, and in this process alone.
    report = Finalize(None, _print, (Path(path),), exitpriority=-1)

    def end_by_default() -> None:
        if signal.getsignal(signal.SIGTERM) is report_and_end:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def report_and_end(*_: object) -> None:
        report()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    # That is how a server is stopped.
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, report_and_end)
        os.register_at_fork(after_in_child=end_by_default)
