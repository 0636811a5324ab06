"""Whether a module has hooks, in a form that compilers can follow. `_C.only_runs_forward` is the quick one."""

from typing import Any

import torch

from torch_act._C import HOOKS

GLOBAL_HOOKS = [getattr(torch.nn.modules.module, f"_global{name}") for name in HOOKS]


def hooks_of(module: torch.nn.Module) -> list[Any]:
    return [getattr(module, name) for name in HOOKS]


def has_hooks(module: torch.nn.Module) -> bool:
    return any(hooks_of(module))
