"""Reads the kernels' machine code, and fails if a compiler has made a hot loop work one lane at a time.

python tools/hot_loops.py BUILD_DIRECTORY [OBJDUMP]

Only innermost loops count. In an elementwise kernel, all must be vector code. Elsewhere, one that prefetches is a
main loop, and must be too. The others may be ragged ends; but each function that has loops must have one that is.
A stage of a program counts as a loop, and must end in a jump.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

EXEMPT = (
    "::lookup_each<",  # no register holds these tables
    "::with_tail<",  # it hands the rare huge arguments of a sine to the C library
    "::fused<",  # these three only choose among the loops of map_fused
    "::fused_prelu(",
    "::map_in_best<",
    "::RoutineRun<",  # its loops only call stages
    "::CalloutBody",  # it calls the definition
    "::scratch_bytes(",  # these two compute a size
    "::ring_size(",
    "::short_rows<",  # its loop only calls kernels
    "::run_padded<",  # it copies fewer columns than a register holds, and calls a kernel
    "::TurnedRows::give<",  # it copies out rows that may be shorter than a register
)
# A ragged end within a loop takes a few scalar moves. Two registers taken apart, of the narrowest kind, take this many.
TOO_MANY_SCALARS = 8
# A stage has eight registers, and some work on its numbers. Pooling has as many rows at once, each with its ragged end.
TOO_MANY_FOR_EIGHT = 24


class Dialect(NamedTuple):
    """Patterns for instructions, as objdump prints them."""

    scalar: str
    vector: str
    prefetch: str
    branch: str
    never_falls_through: str
    indirect_call: str


X86 = Dialect(
    scalar=r"v?(pextr|pinsr|extractps|insertps)|(?!v?(broadcast|p))\w+s[sd] |v?cvtt?s[sd]2|mov[zs][bw]\w* \S*\(|call",
    vector=r".*%[yz]mm|vmovdqu %xmm\d+,\S*\(",  # the second stores AVX2's eight float16 values
    prefetch=r"prefetch",
    branch=r"j\w+ ",
    never_falls_through=r"jmp|ret",
    indirect_call=r"call \*",
)
ARM = Dialect(
    scalar=r"(umov|smov|ins|last[ab]|(ld|st)u?rs?[bh]|blr?) |mov .*\[|(ld|st)1 .*}\[|f\w+ [hsw]\d",
    vector=r".*\b[vzq]\d|stp x",  # a plain copy may move its 16 bytes in a pair of integer registers
    prefetch=r"prfm",
    branch=r"(b|b\.\w+|[ct]bn?z) ",
    never_falls_through=r"(b|br) |ret",
    indirect_call=r"blr ",
)

Code = dict[int, str]  # instructions by address
Graph = dict[int, list[int]]


def functions_in(listing: str) -> Iterator[tuple[str, Code]]:
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)+)", listing, re.M):
        lines = re.findall(r"^ *(\w+):\t([^<\n]*)", body, re.M)
        yield name, {int(address, 16): " ".join(text.split()) for address, text in lines}


def control_flow(code: Code, dialect: Dialect) -> Graph:
    graph: Graph = {}
    for (address, text), following in zip(code.items(), [*list(code)[1:], -1], strict=True):
        targets = [] if re.match(dialect.never_falls_through, text) else [following]
        if re.match(dialect.branch, text) and (target := re.search(r" ([0-9a-f]+)$", text)):
            targets.append(int(target[1], 16))
        # Until it is linked, an Arm tail call points at address 0.
        graph[address] = [target for target in targets if target in code and target != 0]
    return graph


def reachable(graph: Graph, start: int, avoiding: int) -> set[int]:
    seen, pending = set(), [start]
    while pending:
        if (address := pending.pop()) not in seen and address != avoiding:
            seen.add(address)
            pending += graph[address]
    return seen


def innermost_loops(graph: Graph) -> list[set[int]]:
    """A loop's head is an instruction that every path from the function's entry to one of its predecessors passes."""
    entry = min(graph)
    live = reachable(graph, entry, avoiding=-1)
    predecessors: Graph = {address: [] for address in live}
    for address in live:
        for target in graph[address]:
            predecessors[target].append(address)
    loops = []
    for head, sources in predecessors.items():
        if len(sources) > 1 and (ends := set(sources) - reachable(graph, entry, avoiding=head)):
            loops.append({head}.union(*(reachable(predecessors, end, avoiding=head) for end in ends)))
    return [loop for loop in loops if not any(other < loop for other in loops)]


def objection(loop: list[str], dialect: Dialect, too_many: int = TOO_MANY_SCALARS) -> str | None:
    scalar = [text for text in loop if re.match(dialect.scalar, text)]
    # On Arm, asking whether any lane is set ends in one scalar move.
    if len(scalar) - sum(text.startswith("umaxv ") for text in loop) >= too_many:
        return f"{len(scalar)} of a loop's {len(loop)} instructions are scalar, such as `{scalar[0]}`"
    return None if any(re.match(dialect.vector, text) for text in loop) else "a loop uses no whole vector"


def hot_loops(name: str, code: Code, dialect: Dialect) -> list[list[str]]:
    loops = [[code[address] for address in sorted(loop)] for loop in innermost_loops(control_flow(code, dialect))]
    if "::stage_of<" in name:
        # It loads its wiring in small integers. Only a decoder has elements of that size.
        loops = [[text for text in code.values() if "Decoder" in name or not re.match(r"movz|ldr[bh] ", text)]]
    if re.search(
        r"\b(Sin|Cos|TensorPower|Remainder)\b", _shortened(name)
    ):  # each register has a rare call of with_tail
        loops = [[text for text in loop if not text.startswith("call")] for loop in loops]
    if "::map<" in name:
        return loops
    main_loops = [loop for loop in loops if any(re.match(dialect.prefetch, text) for text in loop)]
    return main_loops or [loop for loop in loops if objection(loop, dialect) is None] or loops[:1]


def _shortened(name: str) -> str:
    return re.sub(r"List<[^>]*>", "...", re.sub(r"act::(\w+::)?(\(anonymous namespace\)::)?", "", name))


def check(directory: Path, objdump: str = "objdump") -> None:
    count, faults = 0, []
    for path in sorted(directory.glob("**/act_*.dir/units/*.o")):
        if path.parents[1].stem == "act_portable":  # it leaves vectors to the compiler
            continue
        command = [objdump, "--disassemble", "--demangle", "--no-show-raw-insn", str(path)]
        listing = subprocess.check_output(command, text=True)
        dialect = ARM if "aarch64" in listing.partition("Disassembly")[0].rpartition("file format")[2] else X86
        for name, code in functions_in(listing):
            loops = [] if any(part in name for part in EXEMPT) else hot_loops(name, code, dialect)
            count += len(loops)
            too_many = TOO_MANY_FOR_EIGHT if path.name.startswith(("pooling", "stages")) else TOO_MANY_SCALARS
            faults += [
                f"{path.parents[1].stem}/{path.stem}: {fault}, in {_shortened(name)}"
                for loop in loops
                if (fault := objection(loop, dialect, too_many))
            ]
            if "::stage_of<" in name and loops and any(re.match(dialect.indirect_call, text) for text in code.values()):
                faults.append(
                    f"{path.parents[1].stem}/{path.stem}: {_shortened(name)} calls the next stage, and does not jump"
                )
    if faults or count == 0:
        raise SystemExit("\n".join(faults) or f"{directory} holds no compiled kernels")
    print(f"{count} hot loops are all vector code")


if __name__ == "__main__":
    check(Path(sys.argv[1]), *sys.argv[2:])
