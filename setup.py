"""Hands the build to CMake, which holds its one description."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent / "tools"))
from torches import ROOT, SUPPORTED, Torch, find_torches, requirement_for

PYTHON_INCLUDE = Path(sysconfig.get_path("include"))
# An sdist is for any torch, and so needs none. Nor does egg_info, by which installers ask for the build's requirements.
TORCHES = [] if {"sdist", "egg_info"} & {*sys.argv} else find_torches()
# Where pip put CMake and Ninja, if the environment has not been activated.
os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")


def check_tools() -> None:
    compilers = shlex.split(os.environ.get("CXX", ""))[:1] or ["c++", "g++", "clang++"]
    needs = {
        "Linux or macOS": sys.platform in ("linux", "darwin"),
        f"a C++ compiler, and found no {' or '.join(compilers)}. Install GCC 12 or clang 16 or later"
        " (on Debian: apt install g++), or name yours in CXX": any(map(shutil.which, compilers)),
        "Python's headers (on Debian: apt install python3-dev)": (PYTHON_INCLUDE / "Python.h").exists(),
        "CMake and Ninja: pip install cmake ninja": shutil.which("cmake") and shutil.which("ninja"),
    }
    for need, is_met in needs.items():
        if not is_met:
            raise SystemExit(f"Building torch_act needs {need}.")


def build_for(torch: Torch, build: str, package: Path) -> None:
    options = [
        f"-DACT_TORCH_ROOT={torch.root}",
        f"-DACT_TORCH_VERSION={torch.build}",
        f"-DACT_PYTHON_INCLUDE={PYTHON_INCLUDE}",
        f"-DACT_PYTHON_SUFFIX={sysconfig.get_config_var('EXT_SUFFIX')}",
        *shlex.split(os.environ.get("CMAKE_ARGS", "")),
    ]
    subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    subprocess.run(["cmake", "--install", build, "--prefix", package], check=True)


class CMakeBuild(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        check_tools()
        package = Path(self.get_ext_fullpath("torch_act._C")).parent.resolve()
        # An earlier build for another torch is of older code, and is not declared.
        for stale in {*package.glob("lib/torch-*")} - {package / f"lib/torch-{torch.build}" for torch in TORCHES}:
            shutil.rmtree(stale)
        (ROOT / "build").mkdir(exist_ok=True)
        # A folder that stayed behind would remember the tools of an earlier install.
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as scratch:
            # All share it, so that the kernels, which know nothing of torch, are compiled once.
            for torch in TORCHES:
                build_for(torch, os.environ.get("TORCH_ACT_BUILD_DIR") or scratch, package)
        # `import torch` fails without this module, so it must not go when the source folder does.
        if self.editable_mode:
            shutil.copy(ROOT / "_torch_act_autoload.py", self.get_finalized_command("install_lib").install_dir)


MATCHING_TORCH = requirement_for(torch.version for torch in TORCHES) if TORCHES else f"torch{SUPPORTED}"

setup(
    # Installers replace a torch that is outside a required range without asking, so the range is an extra.
    install_requires=["torch", f'{MATCHING_TORCH}; extra == "matching-torch"'],
    ext_modules=[Extension("torch_act._C", sources=[])],
    cmdclass={"build_ext": CMakeBuild},
)
