"""Elementwise steps whose dtypes are known, as a graph."""

from dataclasses import dataclass

import torch

from torch_act._formulas.values import Known, ancestry


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A tensor: an input, or the result of an operation."""

    # "input", "to", or a step of a program.
    operation: str
    dtype: torch.dtype
    # A tensor without dimensions has less say in the dtype of a result.
    has_dimensions: bool = True
    operands: tuple["Node | Known", ...] = ()
    parameters: tuple[Known, ...] = ()
    # It overwrites its first operand, and so keeps that one's shape and strides.
    is_in_place: bool = False
    # For an input: an expression that gives it.
    path: str = ""

    def sources(self) -> list["Node"]:
        return [each for each in self.operands if isinstance(each, Node)]

    def ancestry(self) -> list["Node"]:
        return ancestry([self], Node.sources)
