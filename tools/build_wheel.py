"""Writes one manylinux wheel to dist/, for this Python, with a build for each release of torch that is named."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from torches import FOLDERS_VARIABLE, ROOT, check_supported, releases_for

# They come with the user's torch, and stay out of the wheel.
LIBRARIES = "libc10.so", "libtorch_cpu.so", "libtorch_python.so"
NEEDED = "torch/version.py", "torch/include/", *(f"torch/lib/{name}" for name in LIBRARIES)
HELP = "by default, every supported release that exists for this Python"


def run(module: str, *arguments: str | Path, **variables: str) -> None:
    if subprocess.run([sys.executable, "-m", module, *arguments], env=os.environ | variables).returncode != 0:
        raise SystemExit(f"No wheel was written, since {module} failed.")


def fetch(version: str) -> Path:
    """As much of a torch package as a build needs. It is kept for the next wheel."""
    folder = ROOT / "build/torches" / sysconfig.get_config_var("SOABI") / version
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            run("pip", "download", "--quiet", "--no-deps", "--dest", scratch, f"torch=={version}")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wheel.extractall(scratch, [name for name in wheel.namelist() if name.startswith(NEEDED)])
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(Path(scratch, "torch"), folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=releases_for(sys.version_info[:2]), help=HELP)
    versions = parser.parse_args().versions
    for version in versions:
        check_supported(version)
    folders = os.pathsep.join(str(fetch(version)) for version in versions)
    with tempfile.TemporaryDirectory() as scratch:
        # By way of an sdist, so that nothing of an earlier build gets in.
        run("build", "--outdir", scratch, ROOT, **{FOLDERS_VARIABLE: folders})
        excluded = (f"--exclude={name}" for name in LIBRARIES)
        run("auditwheel", "repair", *excluded, "--wheel-dir", ROOT / "dist", *Path(scratch).glob("*.whl"))


if __name__ == "__main__":
    main()
