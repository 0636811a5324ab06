"""What `enable` has taken, left and kept."""

from collections import Counter
from dataclasses import dataclass
from typing import TypedDict

from torch_act import _C


class Settings(TypedDict):
    """The arguments of `enable`."""

    kernels: bool
    keep_memory: bool
    training: bool
    max_kept_bytes: int


@dataclass(frozen=True)
class Stats:
    """`taken` counts calls by function. `left` counts those that went to PyTorch, by function and then by reason."""

    settings: Settings
    kept_bytes: int
    taken: Counter[str]
    left: dict[str, Counter[str]]

    @staticmethod
    def of(
        settings: tuple[bool, bool, bool, int], kept_bytes: int, taken: dict[str, int], left: dict[str, dict[str, int]]
    ) -> "Stats":
        kernels, keep_memory, training, budget = settings
        named = Settings(kernels=kernels, keep_memory=keep_memory, training=training, max_kept_bytes=budget)
        return Stats(named, kept_bytes, Counter(taken), {name: Counter(reasons) for name, reasons in left.items()})

    def __str__(self) -> str:
        is_on = self.settings["kernels"] or self.settings["keep_memory"]
        arguments = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        lines = [f"torch_act.enable({arguments})" if is_on else "torch_act is not enabled"]
        lines.append(f"kept memory: {self.kept_bytes / 2**20:,.1f} MB")
        lines.append("taken:" if self.taken else "taken: no call")
        lines += [f"  {name:22} {count:13,}" for name, count in self.taken.most_common()]
        lines.append("left to PyTorch:" if self.left else "left to PyTorch: no call")
        left = Counter({(name, why): count for name, reasons in self.left.items() for why, count in reasons.items()})
        lines += [f"  {name:22} {count:13,}  {why}" for (name, why), count in left.most_common()]
        return "\n".join(lines)


def stats(reset: bool = False) -> Stats:
    """What `enable` has done in this process. Print the result. With `reset`, the counts start again from 0."""
    return Stats.of(*_C.stats(bool(reset)))
