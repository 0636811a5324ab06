"""`python -m torch_act` prints what a bug report needs."""

import importlib.metadata
import platform
import re
from pathlib import Path

import torch

import torch_act


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{found[1]} ({platform.machine()})" if found else platform.machine()


def main() -> None:
    dtypes = torch.float32, torch.bfloat16, torch.float16, torch.int8
    version = importlib.metadata.version("torch_act")
    print(f"torch_act {version}, torch {torch.__version__}, Python {platform.python_version()}")
    print(f"CPU: {cpu_name()}")
    print(f"instruction set: {torch_act.isa()}, of {', '.join(torch_act.available_isas())}")
    print(f"kernels: {', '.join(torch_act.kernel_name('gelu', dtype) for dtype in dtypes)}")
    print(f"threads: {torch.get_num_threads()}")


if __name__ == "__main__":
    main()
