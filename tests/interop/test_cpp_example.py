import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import torch
import torchscript
from support import assert_same_bits, values

import torch_act
from torch_act import nn
from torch_act.post_ops import Chain, Mul

EXAMPLE = Path(__file__).parents[2] / "examples" / "cpp"
PACKAGE = Path(torch_act.__file__).parent
BUILD = Path(torch_act._C.__file__).parent.relative_to(PACKAGE)
# conda keeps torch's headers and libraries in the environment's own folders.
TORCH = f"{Path(torch.__file__).parent};{sys.prefix}"


def run(*command, **environment):
    # cmake and ninja are installed beside this Python.
    environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=900)


def output_of(*command, **environment):
    result = run(*command, **environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configuration(package, build):
    prefixes = f"-DCMAKE_PREFIX_PATH={TORCH};{package}"
    # Some distributions link with --as-needed by default.
    return "cmake", "-S", EXAMPLE, "-B", build, "-G", "Ninja", prefixes, "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed"


def copy_package(package, *other_versions):
    """With our library, and empty files in the place of those for other versions of torch."""
    for name in ("share", "include", BUILD):
        shutil.copytree(PACKAGE / name, package / name)
    for version in other_versions:
        (package / f"lib/torch-{version}").mkdir()
        (package / f"lib/torch-{version}/libtorch_act.so").touch()


def test_a_program_without_python(tmp_path):
    package, build = tmp_path / "moved package", tmp_path / "build"
    copy_package(package, "2.1.0", "9.0.0")
    output_of(*configuration(package, build))
    output_of("cmake", "--build", build)

    libraries = output_of("ldd", build / "run_model")
    assert str(package / BUILD / "libtorch_act.so") in libraries
    assert "libpython" not in libraries
    assert "libtorch_python" not in libraries
    # Binding at once shows that the OpenMP symbols resolve, which so small an input would not need.
    assert run(build / "run_model", LD_BIND_NOW="1").stderr.startswith("usage:")

    model, x = torch.nn.Sequential(nn.GELU(), Chain(nn.Mish(), Mul(0.5)), nn.GLU(), torch.nn.Tanh()), values(1, 200)
    torchscript.script(model).save(tmp_path / "model.pt")
    result = run(build / "run_model", tmp_path / "model.pt", *map(str, x[0].tolist()))
    assert (result.returncode, result.stderr) == (
        0,
        "".join(f"{name} was taken 1 time(s)\n" for name in ("chain", "gelu", "glu", "tanh")),
    )
    assert_same_bits(torch.tensor([[float(line) for line in result.stdout.split()]]), nn.Tanh()(model[:-1](x)))


def test_find_package_says_when_the_library_is_not_built(tmp_path):
    shutil.copytree(PACKAGE / "share", tmp_path / "share")
    result = run(*configuration(tmp_path, tmp_path / "build"))
    assert result.returncode != 0
    assert "build torch_act first" in " ".join(result.stderr.split())


@pytest.mark.parametrize(
    ("built", "options", "outcome"),
    [
        (["2.1.0"], [], "chose torch-2.1.0"),
        (["2.1.0", "2.1.1"], [], "built for torch 2.1.0, 2.1.1. Name the one that you link"),
        (["2.1.1", "2.1.10"], ["-Dtorch_act_TORCH_VERSION=2.1.1"], "chose torch-2.1.1 "),
        (["2.1.0", "2.2.0.dev1"], ["-DTorch_VERSION=2.2.0"], "chose torch-2.2.0.dev1"),
        (["2.1.0"], [f"-DCMAKE_PREFIX_PATH={TORCH}"], "built for torch 2.1.0, but this project uses torch 2."),
    ],
)
def test_find_package_chooses_a_build(tmp_path, built, options, outcome):
    shutil.copytree(PACKAGE / "share", tmp_path / "share")
    for version in built:
        (tmp_path / f"lib/torch-{version}").mkdir(parents=True)
        (tmp_path / f"lib/torch-{version}/libtorch_act.so").touch()
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.24)
        project(user NONE)
        find_package(torch_act REQUIRED PATHS ${CMAKE_SOURCE_DIR})
        get_target_property(library torch_act::torch_act IMPORTED_LOCATION)
        string(REGEX MATCH "torch-[0-9][^/]*" build ${library})
        message("chose ${build} .")
    """)
    result = run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", *options)
    assert outcome in " ".join(result.stderr.split())
