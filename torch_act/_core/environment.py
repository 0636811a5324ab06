"""The variables by which `enable` reaches a program's other processes."""

import mmap
import os
from contextlib import suppress

from torch_act import _C
from torch_act._core.enable import enable

ENABLE = "TORCH_ACT_ENABLE"
# Names the file in which all processes under `run --report` add up their counts.
COUNTS = "_TORCH_ACT_COUNTS"


def follow() -> None:
    if os.environ.get(ENABLE) != "1":
        return
    enable()
    # A worker may outlive the file, or run as another user.
    with suppress(KeyError, OSError, ValueError), open(os.environ[COUNTS], "r+b") as file:
        _C.share_counts(mmap.mmap(file.fileno(), _C.shared_counts_size()))
