"""The switch for a whole process."""

import operator
import sys

from torch_act import _C


def enable(
    kernels: bool = True,
    keep_memory: bool = True,
    training: bool = False,
    max_kept_bytes: int = 512 << 20,
    matmul: bool | None = None,
) -> None:
    """Speeds up every PyTorch call in this process, with no change to any model. A later call replaces the settings.

    With `kernels`, PyTorch's own CPU activations, norms and pooling run our kernels wherever those are faster.
    With `keep_memory`, up to `max_kept_bytes` of freed tensor memory stay, so that the next call takes no page faults.
    With `training`, the kernels also serve calls with grad, and their backward passes.
    With `matmul`, float32 matrix products run on the oneDNN inside torch. None means: with `kernels`, on the CPUs where
    that wins.
    """
    if matmul is not None and not isinstance(matmul, bool):
        raise TypeError(f"enable: matmul must be None, True or False, but is {matmul!r}")
    for name, value in {"kernels": kernels, "keep_memory": keep_memory, "training": training}.items():
        if not isinstance(value, int):
            raise TypeError(f"enable: {name} must be True or False, but is a {type(value).__name__}")
    if isinstance(max_kept_bytes, bool) or not hasattr(max_kept_bytes, "__index__"):
        raise TypeError(f"enable: max_kept_bytes must be an integer, but is {max_kept_bytes!r}")
    if (budget := operator.index(max_kept_bytes)) < 0:
        raise ValueError(f"enable: max_kept_bytes must not be negative, but is {budget}")
    _C.enable(bool(kernels), bool(keep_memory), bool(training), min(budget, sys.maxsize), matmul)


def disable() -> None:
    """Undoes `enable`: results have PyTorch's own bits again, and kept memory goes back to the system."""
    _C.disable()


def is_enabled() -> bool:
    """Whether `enable` has turned on the kernels, the products or the keeping of memory."""
    return _C.is_enabled()


def empty_cache() -> None:
    """Gives kept memory back to the system, and stays enabled."""
    _C.empty_cache()
