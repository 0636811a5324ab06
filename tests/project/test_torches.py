"""Which torch a build takes, and what it declares. `make test-installs` runs the installers themselves."""

import itertools
import os
import subprocess
import sys
import venv
from pathlib import Path

import packaging
import pytest
import torch
import torches
from packaging.requirements import Requirement


def test_a_requirement_admits_the_releases_served_and_no_other():
    for count in (1, 2, 3, len(torches.RELEASES)):
        for served in itertools.combinations(torches.RELEASES, count):
            admits = Requirement(torches.requirement_for(reversed(served))).specifier.contains
            assert tuple(filter(admits, ("2.9.0", *torches.RELEASES, "2.16.1"))) == served
            assert admits(f"{served[-1]}+cpu")


def test_the_releases_are_supported():
    for version in (*torches.RELEASES, torch.__version__):
        torches.check_supported(version)
    with pytest.raises(SystemExit, match=r"cannot be built for torch 2\.9\.0"):
        torches.check_supported("2.9.0")


def test_a_wheel_holds_the_releases_that_its_python_has():
    assert torches.releases_for((3, 10))[-1] == "2.14.1"
    assert torches.releases_for((3, 11)) == [*torches.RELEASES]


def fake_torch(site, version):
    (site / "torch/include/ATen").mkdir(parents=True)
    (site / "torch/__init__.py").touch()
    (site / "torch/version.py").write_text(f"__version__ = '{version}+cpu'\ngit_version = '0123456789abcdef'\n")
    return site / "torch"


@pytest.fixture
def site(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    return next(tmp_path.glob("venv/lib/*/site-packages"))


def found_in_isolation(site, **variables):
    """As under pip, whose sitecustomize takes the user's packages off the path."""
    overlay = site.parents[3] / "overlay"
    overlay.mkdir()
    (overlay / "packaging").symlink_to(Path(packaging.__file__).parent)
    (overlay / "torches.py").symlink_to(torches.__file__)
    (overlay / "sitecustomize.py").write_text(f"import sys; del sys.path[sys.path.index({str(site)!r}):]")
    command = [site.parents[2] / "bin/python", "-c", "import torches; print(*torches.find_torches()[0][:2])"]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(overlay), "PYTHONNOUSERSITE": "1", **variables}
    result = subprocess.run(command, env=environment, cwd=overlay, capture_output=True, text=True)
    return (result.stdout + result.stderr).strip()


def test_an_isolated_build_finds_a_torch_behind_a_pth_file(site, tmp_path):
    folder = fake_torch(tmp_path / "elsewhere", "2.10.0")
    (site / "more.pth").write_text(str(folder.parent))
    assert found_in_isolation(site) == f"{folder} 2.10.0"


def test_conda_forge_keeps_the_headers_in_its_prefix(site):
    folder, prefix = fake_torch(site, "2.10.0"), site.parents[2]
    (folder / "include/ATen").rmdir()
    (folder / "lib").mkdir()
    (folder / "lib/libc10.so").symlink_to(prefix / "lib/libc10.so")
    assert found_in_isolation(site) == f"{prefix} 2.10.0"


@pytest.mark.parametrize(("variables", "installer"), [({}, "pip"), ({"UV": sys.executable}, "uv pip")])
def test_a_build_that_sees_no_torch_stops_with_a_command(site, variables, installer):
    command = f"&& {installer} install --no-build-isolation --no-cache-dir {torches.ROOT}\n"
    assert command in found_in_isolation(site, **variables)
