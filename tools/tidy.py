"""Runs clang-tidy on everything that a build directory compiles, each instruction set included."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r"-fschedule-insns|\S*sched-pressure\S*|-Winvalid-pch|-include \S+cmake_pch\S+| -o \S+ -c \S+")


def check(entry: dict[str, str]) -> bool:
    # Clang's own omp.h may be missing, and only ATen's inline code needs it.
    flags = shlex.split(GCC_ONLY.sub("", entry["command"]).replace("-fopenmp", "-D_OPENMP"))
    gcc_headers = subprocess.check_output([flags[0], "-print-file-name=include"], text=True).strip()
    command = [
        "clang-tidy",
        "--quiet",
        entry["file"],
        "--",
        *flags[1:],
        "-idirafter",
        gcc_headers,
        "-D__malloc__(...)=",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, (entry for entry in entries if "cmake_pch" not in entry["file"])))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} units are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
