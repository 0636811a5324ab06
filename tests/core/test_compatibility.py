import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
from support import run_python

import torch_act

BUILD = Path(torch_act._C.__file__).parent
PIP = f"{sys.executable} -m pip install --force-reinstall --no-deps --no-cache-dir "
FOLDER = {"url": "file:///src/act", "dir_info": {}}
IMPORT = "import sys; sys.path.insert(0, sys.argv[1]); import torch_act; print(torch_act._C.__file__)"


def copy_package(site, *versions):
    """Its builds for these versions are empty, so that reaching for one would show."""
    shutil.copytree(Path(torch_act.__file__).parent, site / "torch_act", ignore=shutil.ignore_patterns("lib"))
    for version in versions:
        (site / f"torch_act/lib/torch-{version}").mkdir(parents=True)
        (site / f"torch_act/lib/torch-{version}/_C.so").touch()


def hint(site, origin, installer="pip", has_pip=True):
    copy_package(site, "2.1.0", "2.2.0")
    (site / "torch_act-0.dist-info").mkdir()
    (site / "torch_act-0.dist-info/direct_url.json").write_text(json.dumps(origin))
    (site / "torch_act-0.dist-info/INSTALLER").write_text(f"{installer}\n")
    (site / "pip.py").touch()
    message = run_python(IMPORT if has_pip else f"import sys; sys.modules['pip'] = None; {IMPORT}", site).stderr
    assert f"built for torch 2.1.0, 2.2.0, but torch {torch.__version__.partition('+')[0]} is installed" in message
    return message.splitlines()[-1].strip()


def test_the_build_for_this_torch_is_picked(tmp_path):
    copy_package(tmp_path, "2.1.0", "9.0.0")
    build = shutil.copytree(BUILD, tmp_path / "torch_act/lib" / BUILD.name)
    # Where 0.1.0 left its own in a source folder.
    (tmp_path / "torch_act/_C.so").touch()
    assert Path(run_python(IMPORT, tmp_path).stdout.strip()).parent == build


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (FOLDER, "file:///src/act"),
        ({"url": "file:///src/act", "dir_info": {"editable": True}}, "--editable file:///src/act"),
        ({"url": "file:///src/act", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, "git+file:///src/act@abc"),
        ({"url": "file:///act.whl", "archive_info": {}}, "<the source folder or sdist of torch_act>"),
    ],
)
def test_another_torch_is_named_with_the_command_that_mends_it(tmp_path, origin, source):
    assert hint(tmp_path, origin) == PIP + source


def test_the_command_uses_uv_if_the_user_did(tmp_path):
    command = hint(tmp_path, FOLDER, installer="uv", has_pip=False)
    assert command.startswith(f"uv pip install --python {sys.executable} ")
    assert command.endswith("--no-build-isolation --reinstall --no-deps --no-cache file:///src/act")


def test_the_command_gets_pip_if_there_is_none(tmp_path):
    assert hint(tmp_path, FOLDER, has_pip=False) == f"{sys.executable} -m ensurepip && {PIP}file:///src/act"


def test_a_source_folder_says_that_it_is_not_built(tmp_path):
    copy_package(tmp_path)
    assert "ImportError: torch_act is not built" in run_python(IMPORT, tmp_path).stderr
