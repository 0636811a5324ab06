"""Runs a static x86-64 program under Linux in Bochs, which emulates AVX-512 as qemu does not.

CONTRIBUTING.md lists the Debian packages that it needs. Linux itself is downloaded once, and not installed.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

LINUX = Path(__file__).parents[1] / "build/bochs/vmlinuz"
BOOT_LOADER = ["/usr/lib/ISOLINUX/isolinux.bin", "/usr/lib/syslinux/modules/bios/ldlinux.c32"]
TIMEOUT_SECONDS = 1500

LINUX_OPTIONS = [
    "console=ttyS0,115200",
    # A reboot or a panic then makes a triple fault, at which Bochs stops.
    "reboot=triple panic=-1",
    # These shorten the boot.
    "quiet acpi=off mitigations=off cryptomgr.notests",
    # Bochs misreports some of these. Linux turns AVX off if it sees its sizes for compacted XSAVE areas.
    "clearcpuid=xsavec,xsaves,pku,amx_tile,fsrm,aperfmperf",
]

MACHINE = """
cpu: model={cpu}, ips=50000000, reset_on_triple_fault=0
clock: sync=none
megs: 256
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.txt
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
log: bochs.log
"""


def fetch_linux() -> None:
    if LINUX.exists():
        return
    description = subprocess.check_output(["apt-cache", "depends", "linux-image-cloud-amd64"], text=True)
    package = re.findall(r"linux-image-\d\S+", description)[0]
    LINUX.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=LINUX.parent) as name:
        folder = Path(name)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder], check=True)
        next(folder.glob("boot/vmlinuz-*")).rename(LINUX)


def _make_disc(folder: Path, init: Path, program: Path, arguments: list[str]) -> None:
    disc = folder / "disc"
    disc.mkdir()
    for file in (str(LINUX), *map(str, BOOT_LOADER)):
        shutil.copy(file, disc)
    shutil.copy(init, folder / "init")
    shutil.copy(program, folder / "program")
    archive = ["cpio", "--create", "--format=newc", "--quiet", "--file=disc/initrd"]
    subprocess.run(archive, input="init\nprogram\n", text=True, cwd=folder, check=True)
    # Linux hands what follows the dashes to its first process.
    (disc / "isolinux.cfg").write_text(
        " ".join(["default vmlinuz initrd=initrd", *LINUX_OPTIONS, "--", *arguments]) + "\n"
    )
    bootable = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    subprocess.run(["xorrisofs", *bootable, "-o", "disc.iso", "disc"], cwd=folder, capture_output=True, check=True)


def output_of(cpu: str, init: Path, program: Path, arguments: list[str]) -> str:
    """`init` is built from tests/kernels/guest_init.cpp. Call `fetch_linux` first."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _make_disc(folder, init, program, arguments)
        (folder / "machine.txt").write_text(MACHINE.format(cpu=cpu))
        # Debian's Bochs starts in its debugger. Its exit status says nothing.
        (folder / "debugger.txt").write_text("continue\nquit\n")
        bochs = subprocess.run(
            ["bochs-bin", "-q", "-f", "machine.txt", "-rc", "debugger.txt"],
            cwd=folder,
            env=os.environ | {"TERM": "dumb"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        log = folder / "console.txt"
        console = log.read_text(errors="replace") if log.exists() else bochs.stderr.decode(errors="replace")
    if (found := re.search(r"<program>\n(.*)</program> succeeded", console, re.S)) is None:
        raise SystemExit(f"{program.name} failed in Bochs as {cpu}:\n{console}")
    return found[1]
