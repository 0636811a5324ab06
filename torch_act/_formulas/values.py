"""What a variable can hold while a function is being read, besides a known Python object."""

import ast
from collections import ChainMap
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

from torch_act._formulas.nodes import Node


@dataclass(eq=False)
class Value:
    """A tensor. Its aliases share this, and so see a write."""

    node: Node


class Size(NamedTuple):
    """A shape or a part of one. It differs from call to call, so all that it can do is to reshape a tensor."""

    path: str
    is_empty: bool = False


class Reshaped(NamedTuple):
    """A computed tensor with a call such as `.reshape(x.shape)` on it. All that it can do is to be returned."""

    value: Value
    call: str


class Scope(NamedTuple):
    function: FunctionType
    path: str
    variables: ChainMap[str, Any]


class Inner(NamedTuple):
    """A function that is defined inside the one being read."""

    definition: ast.FunctionDef | ast.Lambda
    scope: Scope
