"""Proves under qemu and Bochs that each kind of CPU gets the right kernels, and that those give right results."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import bochs
import hot_loops

ROOT = Path(__file__).parents[1]
NATIVE = ROOT / os.environ.get("TORCH_ACT_BUILD_DIR", "build/kernels")
CROSS = ["--toolchain", str(ROOT / "tools/aarch64.cmake")]

ONLY_TABLES = ["--no-functions", "--no-float64", "--no-programs", "--no-rows", "--no-images"]
ONLY_CHOOSE = [*ONLY_TABLES, "--no-tables"]

# An emulated CPU, and the kernel test's arguments on it. The first is the instruction set that it must choose.
ARM_CPUS = {
    "max,sve-default-vector-length=16": ["sve2"],
    "max,sve-default-vector-length=32": ["sve256"],
    "cortex-a53": ["neon", "portable"],
    "neoverse-n1": ["neon", *ONLY_CHOOSE],
    "max,sve-default-vector-length=64": ["neon", *ONLY_CHOOSE],
}
X86_CPUS = {
    "Nehalem": ["portable"],
    "Dhyana": ["avx2", *ONLY_TABLES],  # Hygon's
}
# Bochs is slow, and these two differ only in their tables, so they share the rest.
# Nothing runs avx512_bf16: Bochs 2.7 lacks its one instruction.
BOCHS_CPUS = {
    "corei7_skylake_x": ["avx512", "--no-float64", "--no-rows", "--no-images"],
    "tigerlake": ["avx512_vbmi", "--no-functions", "--no-programs"],
}

ON_HASWELL = """
import torch, torch_act
x = torch.linspace(-1, 5, 1001)
torch.testing.assert_close(torch_act.functional.gelu(x), torch.nn.functional.gelu(x))
print(torch_act.isa())
"""


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(
            f"{' '.join(map(str, command))} ended with {result.returncode}:\n{result.stdout}{result.stderr}"
        )
    return result.stdout


def build(directory: Path, target: str, *options: str) -> Path:
    output_of("cmake", "-S", ROOT, "-B", directory, "-G", "Ninja", "-DACT_WERROR=ON", *options)
    output_of("cmake", "--build", directory, "--target", target)
    return directory


def kernel_test(directory: Path, *options: str) -> Path:
    return build(directory, "kernel_test", *options) / "tests/kernels/kernel_test"


def in_qemu(emulator: str, program: Path, cpu: str, arguments: list[str]) -> str:
    return output_of(emulator, "-cpu", cpu, program, *arguments)


def in_bochs(program: Path, cpu: str, arguments: list[str]) -> str:
    return bochs.output_of(cpu, program.with_name("guest_init"), program, arguments)


def check_cpus(run_on: Callable[[str, list[str]], str], cpus: dict[str, list[str]]) -> None:
    """Each run must also give the bytes that this machine gives for every integer table."""
    native = output_of(kernel_test(NATIVE), "portable", *ONLY_TABLES)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outputs = dict(zip(cpus, pool.map(run_on, cpus, cpus.values()), strict=True))
    for cpu, output in outputs.items():
        print(f"{cpu}: {'; '.join(output.splitlines())}", flush=True)
        if not output.startswith(f"chosen: {cpus[cpu][0]}\n"):
            raise SystemExit(f"{cpu} should have chosen {cpus[cpu][0]}")
    if len(set(re.findall(r"tables (\w+)", native + "".join(outputs.values())))) != 1:
        raise SystemExit("the integer tables differ")


def check_isolation(directory: Path, nm: str, *options: str) -> None:
    """See Note [One binary, many instruction sets]. Optimization would hide a leak by inlining it."""
    objects = sorted(build(directory, "act_kernels", "-DCMAKE_BUILD_TYPE=None", *options).glob("**/units/*.o"))
    leaks = []
    for path in objects:
        isa = path.parents[1].stem.removeprefix("act_")
        # nm leaves the longest names mangled.
        namespace = re.compile(f"act::{isa}::|^_Z+NK?3act{len(isa)}{isa}")
        for line in output_of(nm, "--demangle", "--defined-only", path).splitlines():
            _, kind, name = line.split(maxsplit=2)
            if (kind in "TWi" and not namespace.search(name)) or name.startswith(("_GLOBAL__sub_I", "guard variable")):
                leaks.append(f"{path}: {name}")
    if leaks or not objects:
        raise SystemExit("\n".join(["Shared code or a static initializer in a per-ISA object:", *leaks]))
    print(f"{len(objects)} per-ISA objects share no function and have no static initializer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=["arm", "x86"])
    if parser.parse_args().architecture == "arm":
        check_isolation(ROOT / "build/arm-unoptimized", "aarch64-linux-gnu-nm", *CROSS)
        check_cpus(partial(in_qemu, "qemu-aarch64", kernel_test(ROOT / "build/arm", *CROSS)), ARM_CPUS)
        hot_loops.check(ROOT / "build/arm", "aarch64-linux-gnu-objdump")
        return
    check_isolation(ROOT / "build/unoptimized", "nm")
    program = kernel_test(build(NATIVE, "guest_init"))
    check_cpus(partial(in_qemu, "qemu-x86_64", program), X86_CPUS)
    bochs.fetch_linux()
    check_cpus(partial(in_bochs, program), BOCHS_CPUS)
    chosen = output_of("qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", ON_HASWELL).strip()
    print(f"Haswell, the whole extension: chosen: {chosen}")
    if chosen != "avx2":
        raise SystemExit("Haswell should have chosen avx2")


if __name__ == "__main__":
    main()
