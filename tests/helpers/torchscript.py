"""TorchScript, which torch has until 2.15."""

import pytest
import torch

IS_PRESENT = hasattr(torch.jit, "script")


def require():
    if not IS_PRESENT:
        pytest.skip("torch 2.16 and later have no TorchScript")


def script(code):
    require()
    return torch.jit.script(code)


def trace(code, *inputs):
    require()
    return torch.jit.trace(code, *inputs)


def scripted_too(module):
    """For a test that has more to check than TorchScript: the module, and its script where there can be one."""
    return [module, torch.jit.script(module)] if IS_PRESENT else [module]
