"""Installs the committed tree in every way that users do, and runs each result outside the checkout."""

import argparse
import os
import re
import subprocess
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1].resolve()
BUILD_TOOLS = "setuptools>=77", "cmake>=3.24", "ninja"

MAIN_JOB = """
import sys, torch, torch_act
from pathlib import Path

package = Path(torch_act.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "share/cmake/torch_act/torch_act-config.cmake").exists()
assert "torch_act" in torch.compiler.list_backends()
model, x = torch.nn.Sequential(torch.nn.Linear(8, 9000), torch.nn.GELU()).requires_grad_(False), torch.randn(9, 8)
expected = model(x)
with torch.profiler.profile() as profile:
    torch.testing.assert_close(torch_act.optimize(model)(x), expected)
assert "act::gelu" in [event.name for event in profile.events()]
print(f"runs on torch {torch.__version__} with {torch_act.isa()}")
"""


class Environment:
    def __init__(self, folder: Path) -> None:
        venv.create(folder, with_pip=True)
        self.folder = folder

    def run(self, *arguments: str | Path, fails: bool = False, **variables: str) -> str:
        kept = {name: value for name, value in os.environ.items() if name not in ("TORCH_ACT_BUILD_DIR", "PYTHONPATH")}
        kept["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{kept['PATH']}"
        command = [self.folder / "bin/python", *arguments]
        result = subprocess.run(command, cwd=self.folder, env=kept | variables, capture_output=True, text=True)
        if (result.returncode != 0) != fails:
            raise SystemExit(f"{command} ended with {result.returncode}:\n{result.stdout}{result.stderr}")
        return result.stdout + result.stderr

    def pip(self, *arguments: str | Path, fails: bool = False, **variables: str) -> str:
        return self.run("-m", "pip", *arguments, fails=fails, **variables)

    def torch_files(self) -> list[tuple[Path, int]]:
        return [(path, path.stat().st_mtime_ns) for path in self.folder.glob("lib/*/site-packages/torch-*/RECORD")]

    def check(self, title: str, install: Callable[[], str]) -> None:
        before = self.torch_files()
        log = install()
        # The log of a verbose install covers its build environment too.
        fetched = re.search(r"Installing collected packages:.* torch(,|$)", log, re.MULTILINE) is not None
        if fetched == bool(before) or (before and self.torch_files() != before):
            raise SystemExit(f"{title} must install torch only if there is none:\n{log}")
        outcome = next(line for line in self.run("-c", MAIN_JOB).splitlines() if line.startswith("runs on"))
        print(f"{title}: {outcome}", flush=True)
        self.pip("uninstall", "--yes", "torch_act")


def check_all(scratch: Path, torch: str) -> None:
    source, wheels, dist = scratch / "source", scratch / "wheels", scratch / "dist"
    subprocess.run(["git", "clone", "--quiet", ROOT, source], check=True)
    user = Environment(scratch / "user")
    user.pip("download", "--dest", wheels, torch, *BUILD_TOOLS)
    offline = "--no-index", "--find-links", wheels
    user.pip("install", "--no-compile", *offline, torch)

    if "needs a C++ compiler" not in (log := user.pip("install", source, fails=True, CXX="no-such-compiler")):
        raise SystemExit(f"A missing compiler gets no clear message:\n{log}")
    print("no compiler: a clear message", flush=True)
    user.check("a folder, isolated", lambda: user.pip("install", "--verbose", source))

    user.pip("install", *BUILD_TOOLS, "build")
    user.check("git, not isolated", lambda: user.pip("install", "--no-build-isolation", f"git+{source.as_uri()}"))
    # This makes the sdist, and the wheel from that.
    user.run("-m", "build", "--no-isolation", "--outdir", dist, source)
    user.check("a wheel", lambda: user.pip("install", *dist.glob("*.whl")))

    # Offline, so that the torch which pip picks is the small one.
    bare = Environment(scratch / "bare")
    bare.check("an sdist, with no torch installed", lambda: bare.pip("install", *offline, *dist.glob("*.tar.gz")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("torch", help="a requirement, such as torch==2.13.0")
    with tempfile.TemporaryDirectory() as scratch:
        check_all(Path(scratch), parser.parse_args().torch)


if __name__ == "__main__":
    main()
