"""`python -m torch_act` prints what a bug report needs, and with `run` it runs a program under `enable()`."""

import builtins
import os
import pkgutil
import platform
import re
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import torch

import torch_act
from torch_act._core import environment
from torch_act._core.report import report_at_exit

USAGE = """\
usage: python -m torch_act                                          print the set-up
       python -m torch_act run [--report] SCRIPT [ARGUMENT ...]     run a program, and its workers, under enable()
       python -m torch_act run [--report] -m MODULE [ARGUMENT ...]

--report prints torch_act.stats() at exit, with the calls of all workers and the memory of each"""


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{found[1]} ({platform.machine()})" if found else platform.machine()


def print_set_up() -> None:
    dtypes = torch.float32, torch.bfloat16, torch.float16, torch.int8
    print(f"torch_act {torch_act.__version__}, torch {torch.__version__}, Python {platform.python_version()}")
    print(f"CPU: {cpu_name()}")
    print(f"instruction set: {torch_act.isa()}, of {', '.join(torch_act.available_isas())}")
    print(f"kernels: {', '.join(torch_act.kernel_name('gelu', dtype) for dtype in dtypes)}")
    print(f"threads: {torch.get_num_threads()}")


def enable_everywhere(wants_report: bool) -> None:
    if os.environ.get("TORCH_DEVICE_BACKEND_AUTOLOAD", "1") != "1":
        print(
            "torch_act: TORCH_DEVICE_BACKEND_AUTOLOAD is off, so spawned workers must import torch_act", file=sys.stderr
        )
    if wants_report:
        report_at_exit()
    os.environ[environment.ENABLE] = "1"
    environment.follow()


def run(target: str, arguments: list[str], is_module: bool) -> None:
    """As `python` would. runpy's public functions take `__main__` away again before exit handlers and threads end."""
    # multiprocessing, which torch has imported, knows the main module by a second name.
    program = sys.modules["__main__"] = sys.modules["__mp_main__"] = ModuleType("__main__")
    vars(program)["__builtins__"] = builtins
    sys.argv = [target, *arguments]
    if is_module:
        runpy._run_module_as_main(target)  # type: ignore[attr-defined]
        return
    # `python -m` has put the working folder first, unless it was told not to.
    has_first_entry = not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated)
    program.__file__ = path = os.path.abspath(target)
    if pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path[: int(has_first_entry)] = [path]
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
        return
    if has_first_entry:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    program.__loader__ = SourceFileLoader("__main__", path)
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(program))


def main(arguments: list[str]) -> None:
    wants_report = arguments[:2] == ["run", "--report"]
    arguments = ["run", *arguments[2:]] if wants_report else arguments
    match arguments:
        case []:
            print_set_up()
        case ["run", "-m", module, *rest]:
            enable_everywhere(wants_report)
            run(module, rest, is_module=True)
        case ["run", script, *rest] if os.path.exists(script):
            enable_everywhere(wants_report)
            run(script, rest, is_module=False)
        case ["-h" | "--help"] | ["run", "-h" | "--help"]:
            print(USAGE)
        case _:
            is_missing = arguments[0] == "run" and arguments[1:] and not arguments[1].startswith("-")
            print(f"torch_act: there is no file {arguments[1]!r}" if is_missing else USAGE, file=sys.stderr)
            sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
