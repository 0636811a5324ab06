import json
import shutil
from pathlib import Path

import pytest
import torch
from support import run_python

import torch_act

PIP = "-m pip install --force-reinstall --no-deps --no-cache-dir "


def import_error(site, **files):
    """Of a copy of the package that lacks its extension, so that reaching for that would show."""
    shutil.copytree(Path(torch_act.__file__).parent, site / "torch_act", ignore=shutil.ignore_patterns("*.so", "*.txt"))
    for name, text in files.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text)
    return run_python("import sys; sys.path.insert(0, sys.argv[1]); import torch_act", site).stderr.strip()


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"url": "file:///src/act", "dir_info": {}}, "file:///src/act"),
        ({"url": "file:///src/act", "dir_info": {"editable": True}}, "--editable file:///src/act"),
        ({"url": "file:///src/act", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, "git+file:///src/act@abc"),
        ({"url": "file:///act.whl", "archive_info": {}}, "<the source folder or sdist of torch_act>"),
    ],
)
def test_another_torch_is_named_with_the_command_that_mends_it(tmp_path, origin, source):
    files = {"torch_act/torch_version.txt": "2.1.0\n", "torch_act-0.dist-info/direct_url.json": json.dumps(origin)}
    message = import_error(tmp_path, **files)
    assert f"built for torch 2.1.0, but torch {torch.__version__.partition('+')[0]} is installed" in message
    assert message.endswith(PIP + source)


def test_a_source_folder_says_that_it_is_not_built(tmp_path):
    assert "ImportError: torch_act is not built" in import_error(tmp_path)
