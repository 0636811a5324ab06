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
    _, *flags = shlex.split(GCC_ONLY.sub("", entry["command"]).replace("-fopenmp", "-fopenmp-simd"))
    command = ["clang-tidy", "--quiet", entry["file"], "--", *flags]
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
