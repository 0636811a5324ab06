"""The `forward` of a replaced layer's class.

It is written as source, since it must keep its parameters' names, and TorchScript and Dynamo must be able to read it.
"""

import functools
import linecache
import re
from types import FunctionType
from typing import Any

import torch

from torch_act._core.routing import served
from torch_act._models.prove import Proof
from torch_act._models.subclasses import original_class

_FORWARD = """
def forward(self, {declarations}) -> torch.Tensor:
    if not is_scripting():
        return self._run_in_python({arguments})
{cases}
    return self._original_forward({arguments})
"""
# TorchScript compiles only the case whose constant is true for the layer.
_CASE = """\
        if {attributes_hold} and served({name!r}, {x}) and ({takes_codes} or not {x}.is_quantized):
            if {holds_in_float64} or {x}.dtype != torch.float64:
                return torch.ops.act.{operator}({x}, {parameters})"""
_GLOBALS = {"torch": torch, "is_scripting": torch.jit.is_scripting, "served": served}


def _names_in(forward: Any) -> tuple[str, ...]:
    return forward.__code__.co_varnames[1 : forward.__code__.co_argcount]


def _case_for(layer: Any) -> str | None:
    proof: Proof | None = layer._torch_act_proof
    if proof is None or not (proof.has_our_gradient and proof.holds(layer)):
        return None
    # A scripted layer's attributes can still be set.
    attributes = filter(re.compile(r"self\.\w+ == (\((?!None)|_float)").match, proof.conditions.expressions)
    name, parameters = proof.activation
    return _CASE.format(
        x=_names_in(layer._original_forward)[0],
        name=name,
        operator=name + "_" if proof.in_place else name,
        parameters=", ".join(map(repr, parameters)),
        takes_codes=proof.takes_codes,
        holds_in_float64=proof.holds_in_float64,
        attributes_hold=" and ".join(["True", *attributes]).replace("_float(", "float("),
    )


class _IsCase:
    """TorchScript reads this once, as it compiles. A property it would try to compile."""

    def __init__(self, case: str) -> None:
        self.case = case

    def __get__(self, layer: Any, _: type) -> bool:
        return layer is not None and _case_for(layer) == self.case


def _write(cls: Any, cases: tuple[str, ...]) -> None:
    theirs: Any = original_class(cls).forward
    x, *more = _names_in(theirs)
    constants = {f"_torch_act_is_case_{number}": case for number, case in enumerate(cases)}
    source = _FORWARD.format(
        declarations=", ".join([f"{x}: torch.Tensor", *(f"{each}: float = 0.0" for each in more)]),
        arguments=", ".join([x, *more]),
        cases="\n".join(f"    if self.{name}:\n{case}" for name, case in constants.items()),
    )
    filename = f"<torch_act {hash(source):x}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    members: dict[str, Any] = {}
    exec(compile(source, filename, "exec"), dict(_GLOBALS), members)
    # TorchScript knows a method by its function's name.
    original = FunctionType(theirs.__code__, theirs.__globals__, "_original_forward", None, theirs.__closure__)
    for name in {"__annotations__", "__annotate__"}.intersection(functools.WRAPPER_ASSIGNMENTS):
        setattr(original, name, getattr(theirs, name))
        setattr(members["forward"], name, getattr(theirs, name))
    for name in ("__doc__", "__qualname__", "__defaults__"):
        setattr(members["forward"], name, getattr(theirs, name))
    members |= {name: _IsCase(case) for name, case in constants.items()}
    members["__constants__"] = [*getattr(original_class(cls), "__constants__", ()), *constants]
    members |= {"_our_forward": members["forward"], "_original_forward": original, "_written_for": (theirs, cases)}
    for name, member in members.items():
        setattr(cls, name, member)


def write_forward(cls: Any) -> None:
    """For a class of which a layer has been proven."""
    if cls._written_for[0] is not original_class(cls).forward:
        _write(cls, ())


def add_case_for(layer: Any) -> None:
    """So that the layer runs our operator once it is scripted."""
    cls, case = type(layer), _case_for(layer)
    if case and case not in cls._written_for[1] and vars(cls).get("forward") is cls._our_forward:
        _write(cls, (*cls._written_for[1], case))
