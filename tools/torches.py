"""Which torch a build is for, and what the result may then declare.

torch is no build requirement: an isolated build would fetch another one, of several gigabytes and
perhaps of another version. The user's own is found, or else the build stops.
"""

import importlib.util
import os
import runpy
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]
SUPPORTED = ">=2.9.1,<2.17"
# Every release in that range.
RELEASES = "2.9.1", "2.10.0", "2.11.0", "2.12.0", "2.12.1", "2.13.0", "2.14.0", "2.14.1", "2.15.0", "2.16.0"
# From each of these releases on, torch has no wheel for an older Python.
_OLDEST_PYTHON = {"2.15.0": (3, 11)}
# Names the folders of the torch packages to build for, in the place of the installed one.
FOLDERS_VARIABLE = "TORCH_ACT_TORCH_FOLDERS"

_BUILD_TOOLS = "'setuptools>=77' 'cmake>=3.24' ninja"
_PRINT_TORCH = "import importlib.util as u; print(getattr(u.find_spec('torch'), 'origin', None) or '')"
_NOT_SEEN = """\
torch_act is compiled against your torch, and this build cannot tell which that is. Run:

    {pip} install torch {tools} && {pip} install --no-build-isolation --no-cache-dir {source}

It installs torch only if you have none. If you gave a git URL or an sdist, name that in the place of the folder."""


class Torch(NamedTuple):
    root: Path  # holds include/ and lib/
    version: str  # without a suffix such as +cpu, which does not change the ABI
    build: str  # names the folder of our build for it, as torch_act/_core/compatibility.py expects


def check_supported(version: str) -> None:
    if not SpecifierSet(SUPPORTED).contains(version, prereleases=True):
        raise SystemExit(f"torch_act needs torch{SUPPORTED}, and cannot be built for torch {version}.")


def releases_for(python: tuple[int, int]) -> list[str]:
    def exists(release: str) -> bool:
        return all(Version(release) < Version(since) or python >= oldest for since, oldest in _OLDEST_PYTHON.items())

    return [*filter(exists, RELEASES)]


def _read(folder: Path) -> Torch:
    names = runpy.run_path(str(folder / "version.py"))
    version = names["__version__"].partition("+")[0]
    check_supported(version)
    build = f"{version}+{names['git_version'][:7]}" if Version(version).is_prerelease else version
    if (folder / "include/ATen").exists():
        return Torch(folder, version, build)
    # conda-forge keeps the headers and libraries in its prefix, and links to the latter.
    return Torch(next(folder.glob("lib/libc10.*")).resolve().parents[1], version, build)


def _installed() -> Path:
    if (spec := importlib.util.find_spec("torch")) is not None and spec.origin is not None:
        return Path(spec.origin).parent
    # pip runs the user's own Python, and hides its packages through variables, which these flags ignore.
    # Whether the user had turned their own site folder off is lost, so it must make no difference.
    commands = ([sys.executable, flag, "-c", _PRINT_TORCH] for flag in ("-E", "-I"))
    found = {subprocess.check_output(command, text=True).strip() for command in commands} - {""}
    if len(found) != 1:
        pip = "uv pip" if "UV" in os.environ else "pip"
        raise SystemExit(_NOT_SEEN.format(pip=pip, tools=_BUILD_TOOLS, source=shlex.quote(str(ROOT))))
    return Path(found.pop()).parent


def find_torches() -> list[Torch]:
    named = os.environ.get(FOLDERS_VARIABLE)
    return [_read(Path(folder).resolve()) for folder in (named.split(os.pathsep) if named else [_installed()])]


def requirement_for(versions: Iterable[str]) -> str:
    """Admits these releases and no other. A requirement has no "or", so it is a range with holes."""
    served = sorted(set(map(Version, versions)))
    first, last = served[0], served[-1]
    if first == last:
        return f"torch=={first}"
    holes = (release for release in map(Version, RELEASES) if first < release < last and release not in served)
    return ",".join([f"torch>={first}", f"<={last}", *(f"!={hole}" for hole in holes)])
