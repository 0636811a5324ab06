"""Hands the build to CMake, which holds its one description."""

import importlib.util
import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()


def torch_root() -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise SystemExit("torch_act builds against the installed torch, and found none.")
    return Path(spec.origin).parent


class CMakeBuild(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        package = Path(self.get_ext_fullpath("torch_act._C")).parent.resolve()
        build = os.environ.get("TORCH_ACT_BUILD_DIR") or self.build_temp
        options = [
            f"-DACT_TORCH_ROOT={torch_root()}",
            f"-DACT_PYTHON_INCLUDE={sysconfig.get_path('include')}",
            f"-DACT_PYTHON_SUFFIX={sysconfig.get_config_var('EXT_SUFFIX')}",
            *shlex.split(os.environ.get("CMAKE_ARGS", "")),
        ]
        subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options], check=True)
        subprocess.run(["cmake", "--build", build], check=True)
        subprocess.run(["cmake", "--install", build, "--prefix", package], check=True)


setup(ext_modules=[Extension("torch_act._C", sources=[])], cmdclass={"build_ext": CMakeBuild})
