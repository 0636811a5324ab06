"""The variables by which `enable` reaches a program's other processes."""

import mmap
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from torch_act import _C
from torch_act._core.enable import enable

ENABLE = "TORCH_ACT_ENABLE"
# Names the folder in which each process under `run --report` keeps its ledger.
LEDGERS = "_TORCH_ACT_LEDGERS"


def _keep_ledger_in_a_file() -> None:
    """Many workers are killed, or end without running exit handlers."""
    # A worker may outlive the folder, or run as another user.
    with suppress(KeyError, OSError):
        descriptor, _ = tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=os.environ[LEDGERS])
        with open(descriptor, "r+b") as file:
            file.truncate(_C.ledger_size())
            _C.move_ledger(mmap.mmap(descriptor, 0))


def leave_the_report() -> None:
    """For a process that we have started for ourselves."""
    if folder := os.environ.pop(LEDGERS, None):
        for ledger in Path(folder).glob(f"{os.getpid()}-*"):
            ledger.unlink()


def follow() -> None:
    if os.environ.get(ENABLE) != "1":
        return
    enable()
    if LEDGERS in os.environ:
        _keep_ledger_in_a_file()
        os.register_at_fork(after_in_child=_keep_ledger_in_a_file)
