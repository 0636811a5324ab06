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
from build_backend import ROOT, find_torch, torch_requirement

PYTHON_INCLUDE = Path(sysconfig.get_path("include"))


def check_tools() -> None:
    compilers = shlex.split(os.environ.get("CXX", ""))[:1] or ["c++", "g++", "clang++"]
    needs = {
        "Linux": sys.platform == "linux",
        f"a C++ compiler, and found no {' or '.join(compilers)}. Install GCC 12 or clang 16 or later"
        " (on Debian: apt install g++), or name yours in CXX": any(map(shutil.which, compilers)),
        "Python's headers (on Debian: apt install python3-dev)": (PYTHON_INCLUDE / "Python.h").exists(),
        "CMake and Ninja: pip install cmake ninja": shutil.which("cmake") and shutil.which("ninja"),
    }
    for need, is_met in needs.items():
        if not is_met:
            raise SystemExit(f"Building torch_act needs {need}.")


class CMakeBuild(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        check_tools()
        if (torch := find_torch()) is None:
            raise SystemExit(f"Without build isolation, install torch first: pip install '{torch_requirement()}'")
        options = [
            f"-DACT_TORCH_ROOT={torch.root}",
            f"-DACT_TORCH_VERSION={torch.version}",
            f"-DACT_PYTHON_INCLUDE={PYTHON_INCLUDE}",
            f"-DACT_PYTHON_SUFFIX={sysconfig.get_config_var('EXT_SUFFIX')}",
            *shlex.split(os.environ.get("CMAKE_ARGS", "")),
        ]
        package = Path(self.get_ext_fullpath("torch_act._C")).parent.resolve()
        # A folder that stayed behind would remember the tools and the torch of an earlier install.
        with tempfile.TemporaryDirectory() as scratch:
            build = os.environ.get("TORCH_ACT_BUILD_DIR") or scratch
            subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options], check=True)
            subprocess.run(["cmake", "--build", build], check=True)
            subprocess.run(["cmake", "--install", build, "--prefix", package], check=True)


setup(ext_modules=[Extension("torch_act._C", sources=[])], cmdclass={"build_ext": CMakeBuild})
