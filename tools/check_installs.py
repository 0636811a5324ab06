"""Installs the committed tree in every way that users do, and runs each result outside the checkout.

Every install runs a whole build of its own. ccache answers for the files that are the same as in an earlier one.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from torches import RELEASES, ROOT

MAIN_JOB = """
import sys, torch, torch_act
from pathlib import Path

package = Path(torch_act.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "share/cmake/torch_act/torch_act-config.cmake").exists()
assert "torch_act" in torch.compiler.list_backends()
model, x = torch.nn.Sequential(torch.nn.Linear(8, 9000), torch.nn.GELU()).requires_grad_(False), torch.randn(9, 8)
expected = model(x)
torch_act.enable()
enabled = model(x)
torch_act.disable()
torch.testing.assert_close(enabled, expected)
assert not torch.equal(enabled, expected), "enable() changed no kernel"
with torch.profiler.profile() as profile:
    torch.testing.assert_close(torch_act.optimize(model)(x), expected)
assert "act::gelu" in [event.name for event in profile.events()]
print(f"runs on torch {torch.__version__} with {torch_act.isa()}")
"""


def run(*command: str | Path, folder: Path, fails: bool = False, **variables: str) -> str:
    result = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if (result.returncode != 0) != fails:
        raise SystemExit(f"{command} ended with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout + result.stderr


def line_with(words: str, log: str) -> str:
    if words not in log:
        raise SystemExit(f"Expected {words!r} in:\n{log}")
    return next(line for line in log.splitlines() if words in line).lstrip(" │|")


class Environment:
    def __init__(self, folder: Path, has_compiler: bool = True) -> None:
        venv.create(folder, with_pip=True)
        (self.site,) = folder.glob("lib/*/site-packages")
        self.folder = folder
        self.path = os.pathsep.join([str(folder / "bin"), *([os.environ["PATH"]] if has_compiler else [])])

    def run(self, *command: str | Path, fails: bool = False, **variables: str) -> str:
        return run(*command, folder=self.folder, fails=fails, PATH=self.path, VIRTUAL_ENV=str(self.folder), **variables)

    def pip(self, *arguments: str | Path, fails: bool = False, **variables: str) -> str:
        return self.run("python", "-m", "pip", *arguments, fails=fails, **variables)

    def uv(self, *arguments: str | Path, fails: bool = False) -> str:
        return self.run(Path(sys.executable).with_name("uv"), "pip", *arguments, fails=fails)

    def follow(self, words: str, log: str) -> str:
        """Runs the command that a message gives."""
        return self.run("sh", "-c", line_with(words, log))

    def distribution(self, name: str) -> metadata.Distribution:
        (found,) = metadata.distributions(name=name, path=[str(self.site)])
        return found

    def torch_files(self) -> list[tuple[Path, int]]:
        return [(path, path.stat().st_mtime_ns) for path in self.site.glob("torch-*/RECORD")]

    def check(self, title: str, install: Callable[[], str]) -> None:
        before = self.torch_files()
        self.uv("uninstall", "torch_act")
        log = install()
        if self.torch_files() != before:
            raise SystemExit(f"{title} replaced torch:\n{log}")
        requirements = map(Requirement, self.distribution("torch_act").requires or [])
        (torch,) = (each for each in requirements if each.name == "torch" and each.specifier)
        served = {folder.name.removeprefix("torch-") for folder in self.site.glob("torch_act/lib/*")}
        if set(torch.specifier.filter(RELEASES)) != served:
            raise SystemExit(f"{title} declares {torch}, but serves {served}")
        examples = self.folder / "readme.py"
        examples.write_text("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)))
        self.run("python", examples)
        print(f"{title}: declares {torch}, {line_with('runs on', self.run('python', '-c', MAIN_JOB))}", flush=True)

    def check_hint(self, title: str) -> None:
        """As after a change of torch: the one build is for another version."""
        (build,) = self.site.glob("torch_act/lib/*")
        other = build.rename(build.with_name("torch-2.1.0"))
        message = self.run("python", "-c", "import torch_act", fails=True)
        other.rename(build)
        self.check(title, lambda: self.follow("pip install", message))


def check_from_source(user: Environment, source: Path, dist: Path) -> None:
    line_with("needs a C++ compiler", user.pip("install", source, fails=True, CXX="no-such-compiler"))
    print("no compiler: a clear message", flush=True)
    user.check("pip, a folder", lambda: user.pip("install", source))
    run(sys.executable, "-m", "build", "--sdist", "--outdir", dist, source, folder=source.parent)
    user.check("pip, an sdist", lambda: user.pip("install", *dist.glob("*.tar.gz")))
    user.pip("wheel", "--no-deps", "--wheel-dir", dist, f"git+{source.as_uri()}")
    user.check("pip, its own wheel of a git URL", lambda: user.pip("install", *dist.glob("*.whl")))

    user.uv("uninstall", "pip")
    user.check("uv, as told", lambda: user.follow("&& uv pip install", user.uv("install", source, fails=True)))
    user.check_hint("uv, after a change of torch")
    (next(user.site.glob("torch_act-*.dist-info")) / "INSTALLER").write_text("another installer")
    user.check_hint("no pip, after a change of torch")


def check_wheel(scratch: Path, source: Path, versions: tuple[str, str]) -> None:
    run("make", "wheel", f"PYTHON={sys.executable}", f"TORCHES={' '.join(versions)}", folder=source)
    (wheel,) = source.glob("dist/*manylinux*.whl")
    print(f"make wheel: {wheel.name}, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)

    first, second = (Environment(scratch / version, has_compiler=False) for version in versions)
    first.pip("install", "--no-compile", f"torch=={versions[0]}")
    first.check("pip, the wheel, no compiler", lambda: first.pip("install", wheel))
    second.uv("install", f"torch=={versions[1]}")
    second.check("uv, the wheel, no compiler", lambda: second.uv("install", wheel))

    second.uv("install", "--reinstall-package", "torch_act", *scratch.glob("dist/*.whl"))
    line_with(f"but torch {versions[1]} is installed", second.run("python", "-c", "import torch_act", fails=True))
    print("a wheel for another torch: that torch stays, and the import says why it fails", flush=True)


def check_built_wheel(scratch: Path, torch: str) -> None:
    (wheel,) = ROOT.glob("dist/*manylinux*.whl")
    user = Environment(scratch / "user", has_compiler=False)
    user.pip("install", "--no-compile", torch)
    user.check(wheel.name, lambda: user.pip("install", wheel))


def check_all(scratch: Path, torch: str, other_version: str) -> None:
    source = scratch / "source"
    run("git", "clone", "--quiet", ROOT, source, folder=scratch)
    user = Environment(scratch / "user")
    line_with("&& pip install --no-build-isolation", user.pip("install", source, fails=True))
    print("no torch: a clear message", flush=True)
    user.pip("install", "--no-compile", torch)
    check_from_source(user, source, scratch / "dist")
    check_wheel(scratch, source, (user.distribution("torch").version.partition("+")[0], other_version))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("torch", help="a requirement, such as torch==2.13.0")
    parser.add_argument(
        "other_version", nargs="?", help="a second release for a wheel; without it, only dist/ is tried"
    )
    arguments = parser.parse_args()
    if arguments.other_version and not shutil.which("ccache"):
        raise SystemExit("This needs ccache (on Debian: apt install ccache).")
    for name in ("TORCH_ACT_BUILD_DIR", "PYTHONPATH", "MAKEFLAGS"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as scratch:
        # Installers copy the source to TMPDIR. Under its base folder ccache compares relative paths, which then agree.
        os.environ.update(TMPDIR=scratch, CCACHE_BASEDIR=scratch, CMAKE_CXX_COMPILER_LAUNCHER="ccache")
        # What it needs to serve precompiled headers and new files. It still compares every file's contents.
        os.environ["CCACHE_SLOPPINESS"] = "pch_defines,time_macros,include_file_mtime,include_file_ctime"
        if arguments.other_version:
            check_all(Path(scratch), arguments.torch, arguments.other_version)
        else:
            check_built_wheel(Path(scratch), arguments.torch)


if __name__ == "__main__":
    main()
