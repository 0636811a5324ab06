"""Loads the build for the torch that is installed, as `torch_act._C`, or else says how to get one."""

import importlib.util
import json
import shlex
import sys
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

import torch

_PACKAGE = Path(__file__).parents[1]


def _record(name: str) -> str:
    """A file that the installer wrote about this package."""
    return next(filter(None, (found.read_text(name) for found in metadata.distributions(name="torch_act"))), "")


def _source() -> str:
    """Where this package came from, as an installer takes it. A wheel cannot be built again."""
    origin = json.loads(_record("direct_url.json") or "{}")
    if "url" not in origin or origin["url"].endswith(".whl"):
        return "<the source folder or sdist of torch_act>"
    if vcs := origin.get("vcs_info"):
        return shlex.quote(f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}")
    url = shlex.quote(origin["url"])
    return f"--editable {url}" if origin.get("dir_info", {}).get("editable") else url


def _command_to_build_again() -> str:
    python = shlex.quote(sys.executable)
    if _record("INSTALLER").strip() == "uv":
        uv = f"uv pip install --python {python}"
        tools = "'setuptools>=77' 'cmake>=3.24' ninja"
        return f"{uv} {tools} && {uv} --no-build-isolation --reinstall --no-deps --no-cache {_source()}"
    pip = f"{python} -m pip install --force-reinstall --no-deps --no-cache-dir {_source()}"
    return pip if importlib.util.find_spec("pip") else f"{python} -m ensurepip && {pip}"


def _load() -> None:
    builds = {folder.name.removeprefix("torch-"): folder for folder in sorted(_PACKAGE.glob("lib/torch-*"))}
    installed = torch.__version__.partition("+")[0]
    # Builds from source bear one version for months, while the ABI changes.
    if not installed.replace(".", "").replace("post", "").isdigit():
        installed += f"+{torch.version.git_version[:7]}"
    if builds and installed not in builds:
        raise ImportError(
            f"torch_act was built for torch {', '.join(builds)}, but torch {installed} is installed. Build it again:\n"
            f"    {_command_to_build_again()}"
        )
    spec = PathFinder.find_spec("torch_act._C", [str(builds[installed])]) if builds else None
    if spec is None or spec.loader is None:
        raise ImportError(
            f"torch_act is not built for this Python in {_PACKAGE}. If you have installed it, start Python outside"
            " its source folder. Otherwise run `make build` there."
        )
    extension = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(extension)
    sys.modules[spec.name] = vars(sys.modules["torch_act"])["_C"] = extension


_load()
