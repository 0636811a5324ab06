"""Which calls were taken and left, and what memory is kept."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypedDict

from torch_act import _C


class Settings(TypedDict):
    """The arguments of `enable`."""

    kernels: bool
    keep_memory: bool
    training: bool
    max_kept_bytes: int
    matmul: bool | None


@dataclass(frozen=True)
class Stats:
    """`taken` counts calls by function. `left` counts those that went to PyTorch, by function and then by reason."""

    settings: Settings
    kept_bytes: int
    taken: Counter[str]
    left: dict[str, Counter[str]]
    most_kept_bytes: int

    @staticmethod
    def of(
        settings: tuple[bool, bool, bool, int, bool | None],
        kept_bytes: int,
        most_kept_bytes: int,
        taken: dict[str, int],
        left: dict[str, dict[str, int]],
    ) -> "Stats":
        kernels, keep_memory, training, budget, matmul = settings
        named = Settings(
            kernels=kernels, keep_memory=keep_memory, training=training, max_kept_bytes=budget, matmul=matmul
        )
        reasons = {name: Counter(each) for name, each in left.items()}
        return Stats(named, kept_bytes, Counter(taken), reasons, most_kept_bytes)

    def _settings_line(self) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        is_on = self.settings["kernels"] or self.settings["keep_memory"] or self.settings["matmul"]
        return f"torch_act.enable({arguments})" if is_on else "torch_act is not enabled for PyTorch's own calls"

    def _memory(self) -> str:
        return f"{self.kept_bytes / 2**20:,.1f} MB, and at most {self.most_kept_bytes / 2**20:,.1f} MB"

    def __str__(self) -> str:
        return "\n".join([self._settings_line(), f"kept memory: {self._memory()}", *_calls_in([self])])


def _calls_in(processes: Collection[Stats]) -> list[str]:
    taken = sum((each.taken for each in processes), Counter[str]())
    left = Counter[tuple[str, str]]()
    for each in processes:
        left.update({(name, why): count for name, reasons in each.left.items() for why, count in reasons.items()})
    lines = ["taken:" if taken else "taken: no call"]
    lines += [f"  {name:22} {count:13,}" for name, count in taken.most_common()]
    lines.append("left to PyTorch:" if left else "left to PyTorch: no call")
    return lines + [f"  {name:22} {count:13,}  {why}" for (name, why), count in left.most_common()]


def report_on(processes: dict[int, Stats], main: int) -> str:
    """The memory of each process, by its id, and the calls of all."""
    memory = [
        f"kept memory of process {id}{' (main)' * (id == main)}: {each._memory()}"
        for id, each in processes.items()
        if id == main or each.most_kept_bytes or each.taken or each.left
    ]
    return "\n".join([processes[main]._settings_line(), *memory, *_calls_in(processes.values())])


def stats(reset: bool = False) -> Stats:
    """Which calls have reached torch_act in this process. Print the result. With `reset`, the counts start again."""
    return Stats.of(*_C.stats(bool(reset)))
