"""torch calls `load` as its import ends, and fails if that does. So this is outside the package, and never raises."""

import os
import warnings


def _warn(message: str) -> None:
    # Unlike `warn`, this does not raise under `-W error`.
    warnings.showwarning(RuntimeWarning(f"torch_act stays off: {message}"), RuntimeWarning, __file__, 0)


def load() -> None:
    setting = os.environ.get("TORCH_ACT_ENABLE") or "0"
    if setting == "1":
        try:
            # It enables itself as its import ends, also if that is what has imported torch.
            import torch_act  # noqa: F401
        except Exception as error:
            _warn(f"TORCH_ACT_ENABLE is 1, but it cannot be loaded. {type(error).__name__}: {error}")
    elif setting != "0":
        _warn(f"TORCH_ACT_ENABLE must be 0 or 1, but is {setting!r}")
