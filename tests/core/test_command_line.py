import os
import re
import signal
import subprocess
import sys

import pytest

import torch_act

PROGRAM = """
import atexit, pickle, sys, sibling, torch_act

class Local: ...

atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Local()))).__name__))
print(__name__, __file__, sys.argv, sys.path[0], __builtins__)
print(torch_act.is_enabled(), file=sys.stderr)
sys.exit(7)
"""


def python(*arguments, folder=None, **variables):
    path = os.pathsep.join(filter(None, [os.path.dirname(torch_act.__path__[0]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path} | variables
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=folder, env=environment)


def test_report():
    assert f"instruction set: {torch_act.isa()}" in python("-m", "torch_act").stdout


@pytest.mark.parametrize("target", [["app/serve.py"], ["-m", "app.serve"], ["app"]], ids=" ".join)
def test_run_is_python_with_enable(tmp_path, target):
    (tmp_path / "app").mkdir()
    for name in ("app/serve.py", "app/__main__.py"):
        (tmp_path / name).write_text(PROGRAM)
    (tmp_path / ("sibling.py" if "-m" in target else "app/sibling.py")).touch()
    stock, ours = (python(*how, *target, "--port", "-m", folder=tmp_path) for how in ([], ["-m", "torch_act", "run"]))
    assert (ours.returncode, ours.stdout) == (7, stock.stdout)
    assert (stock.stderr, ours.stderr) == ("False\n", "True\n")


@pytest.mark.parametrize(("arguments", "words"), [(["run"], "usage:"), (["run", "absent.py"], "no file 'absent.py'")])
def test_misuse(arguments, words):
    result = python("-m", "torch_act", *arguments)
    assert result.returncode == 2
    assert words in result.stderr


WORKERS = """
import multiprocessing, os, signal, sys, torch

def work(name):
    getattr(torch.nn.functional, name)(torch.ones(64))

if __name__ == "__main__":
    work("relu")
    for method, name in {"fork": "mish", "spawn": "silu", "forkserver": "gelu"}.items():
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.map(work, [name] * 3)
    torch.ones(64, requires_grad=True).tanh()
    os.kill(os.getpid(), signal.SIGTERM)
"""


def test_the_report_has_the_counts_of_all_workers_even_after_sigterm(tmp_path):
    (tmp_path / "serve.py").write_text(WORKERS)
    result = python("-m", "torch_act", "run", "--report", "serve.py", folder=tmp_path, TMPDIR=str(tmp_path))
    assert result.returncode == -signal.SIGTERM
    counts = {name: int(count) for name, count in re.findall(r"^  (\w+) +(\d+)", result.stderr, re.MULTILINE)}
    assert counts == {"relu": 1, "mish": 3, "silu": 3, "gelu": 3, "tanh": 1}
    assert "requires grad" in result.stderr
    assert not list(tmp_path.glob("torch_act*"))


SPAWNING = """
import multiprocessing, torch

class Answer: ...

def work(_):
    torch.ones(25 << 20)
    return Answer()

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(type(pool.map_async(work, [0]).get(120)[0]).__name__)
"""


def test_a_spawned_worker_has_the_programs_classes_and_a_line_in_the_report(tmp_path):
    (tmp_path / "serve.py").write_text(SPAWNING)
    result = python("-m", "torch_act", "run", "--report", "serve.py", folder=tmp_path)
    assert result.stdout == "Answer\n"
    assert re.findall(r"process \d+( .main.)?: .* at most (\S+) MB", result.stderr).count(("", "100.0")) == 1
    assert result.stderr.count("(main)") == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_program_that_waits_in_native_code_ends_with_its_report(tmp_path, stop):
    (tmp_path / "serve.py").write_text(
        "import os, threading, torch; torch.ones(64).relu()\n"
        f"threading.Timer(0.2, os.kill, (os.getpid(), {int(stop)})).start(); torch.futures.Future().wait()"
    )
    result = python("-m", "torch_act", "run", "--report", "serve.py", folder=tmp_path)
    assert (result.returncode, bool(re.search("relu +1", result.stderr))) == (-stop, True)


IS_ON = "import sys; print('torch_act' in sys.modules and sys.modules['torch_act'].is_enabled())"


@pytest.mark.parametrize(
    ("variables", "first", "is_on", "warning"),
    [
        ({"TORCH_ACT_ENABLE": "1"}, "torch", True, ""),
        ({"TORCH_ACT_ENABLE": "1"}, "torch_act", True, ""),
        ({"TORCH_ACT_ENABLE": "0"}, "sys, torch; assert 'torch_act' not in sys.modules", False, ""),
        ({"TORCH_ACT_ENABLE": "yes"}, "torch, torch_act", False, "must be 0 or 1, but is 'yes'"),
        ({"TORCH_ACT_ENABLE": "1", "TORCH_ACT_ISA": "none"}, "torch", False, "cannot be loaded"),
    ],
)
def test_the_variable(variables, first, is_on, warning):
    result = python("-W", "error::RuntimeWarning", "-c", f"import {first}; {IS_ON}", **variables)
    assert (result.returncode, result.stdout) == (0, f"{is_on}\n")
    assert warning in result.stderr if warning else not result.stderr
