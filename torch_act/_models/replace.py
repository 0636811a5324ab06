"""The classes that replace activation layers."""

import linecache
import re
import weakref
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any, ClassVar

import torch
from torch.compiler import is_dynamo_compiling
from torch.nn import Module

from torch_act import _C, functional, nn
from torch_act._C import are_untracked, only_runs_forward
from torch_act._core.catalog import Activation
from torch_act._core.records import RECORDS
from torch_act._core.routing import served
from torch_act._formulas.nodes import Unreadable
from torch_act._layer_catalog import FUNCTION_OF, LAYERS, activation_of
from torch_act._models.blends import Mixin, blend, can_be_blended, original_class, set_class, subclass
from torch_act._models.find import Obstacles, any_failure_as_a_reason
from torch_act._models.neighbours import Fusable, as_fusable
from torch_act._models.prove import ROW_LAYERS, Proof, prove, stock_conditions
from torch_act._models.written_out import WRITTEN_OUT, PReLU

# Source, since `forward` must keep its parameters' names, and TorchScript and Dynamo must be able to read both.
_MEMBERS = """
def forward(self, {declarations}) -> torch.Tensor:
    if not is_scripting():
        return self._run_in_python({arguments})
    {in_script}
    return self._original_forward({arguments})

def _proof_holds(self):
    try:
        return {conditions}
    except Exception:
        return False
"""
_GLOBALS = {"torch": torch, "is_scripting": torch.jit.is_scripting, "served": served}
_IN_SCRIPT = """\
if self._is_for_graphs and {attributes_hold} and served({name!r}, {x}) and ({takes_codes} or not {x}.is_quantized):
        if {holds_in_float64} or {x}.dtype != torch.float64:
            return torch.ops.act.{operator}({x}, {parameters})"""


class _Constant:
    """TorchScript reads this once, as it compiles. A property it would try to compile."""

    def __get__(self, layer: "Replaced | None", _: type) -> bool:
        return layer is not None and layer._proof_holds()


class Replaced(Mixin):
    """Runs our kernel while the proof holds and nothing tracks the input, and else the original `forward`."""

    _proof: ClassVar[Proof]
    _takes_codes: ClassVar[bool]
    _fusable: ClassVar[Fusable | None] = None
    _theirs: ClassVar[type[Module]]
    _our_forward: ClassVar[Any] = None
    _is_for_graphs = _Constant()

    def _proof_holds(self) -> bool:
        return False

    def _run_in_python(self, x: Any, *numbers: Any) -> Any:
        (name, parameters), _, run, in_place, has_our_gradient, holds_in_float64 = self._proof
        # The usual call comes first, since each question costs it a microsecond or two with cold caches.
        is_usual = not is_dynamo_compiling() and are_untracked(x)
        if not is_usual and (is_dynamo_compiling() or torch.jit.is_tracing()):
            is_served = has_our_gradient and served(name, x) and not x.is_quantized
            if is_served and (holds_in_float64 or x.dtype != torch.float64) and self._proof_holds():
                return getattr(functional, name)(x, *parameters, inplace=in_place)
        elif self._proof_holds() and (
            is_usual
            or (trains_natively(self) and _C.all_suit_our_autograd(x))
            or (
                holds_in_float64
                and (_C.all_suit_our_autograd_float64 if trains_natively(self) else _C.are_untracked_float64)(x)
            )
            or (self._takes_codes and _C.are_unwatched(x) and x.is_quantized and served(name, x))
        ):
            # A refused call has written nothing, so the original can give its own result or error.
            try:
                if run is None:
                    return getattr(_C, name)(x, *parameters, in_place)
                if (result := run(self, x, *numbers)) is not None:
                    return result
            except (RuntimeError, IndexError, TypeError):
                pass
        return self._theirs.forward(self, x, *numbers)

    def __getstate__(self) -> Any:
        def rebound(value: object) -> object:
            is_own_method = type(value) is MethodType and getattr(value.__self__, "__dict__", None) is vars(self)
            return MethodType(value.__func__, self) if is_own_method else value  # type: ignore[attr-defined]

        state = super().__getstate__()
        return {name: rebound(value) for name, value in state.items()} if type(state) is dict else state

    def __setstate__(self, state: Any) -> None:
        """Proves it again, since the class may have changed since it was stored."""
        super().__setstate__(state)
        with suppress(Unreadable), any_failure_as_a_reason():
            set_class(self, _class_for(self, training=False) or type(self))


_CLASSES: weakref.WeakValueDictionary[tuple[object, ...], type[Module]] = weakref.WeakValueDictionary()


def _renamed(forward: Any) -> FunctionType:
    """TorchScript knows a method by its function's name."""
    renamed = FunctionType(forward.__code__, forward.__globals__, "_original_forward", None, forward.__closure__)
    renamed.__annotations__ = forward.__annotations__
    return renamed


def _source_of_members(forward: Any, proof: Proof, takes_codes: bool) -> str:
    (name, parameters), (x, *more) = proof.activation, forward.__code__.co_varnames[1 : forward.__code__.co_argcount]
    # A scripted layer's attributes can still be set.
    attributes = filter(re.compile(r"self\.\w+ == (?!\(None)").match, proof.conditions.expressions)
    in_script = _IN_SCRIPT.format(
        x=x,
        name=name,
        operator=name + "_" if proof.in_place else name,
        parameters=", ".join(map(repr, parameters)),
        takes_codes=takes_codes,
        holds_in_float64=proof.holds_in_float64,
        attributes_hold=" and ".join(["True", *attributes]).replace("_float(", "float("),
    )
    return _MEMBERS.format(
        declarations=", ".join([f"{x}: torch.Tensor", *(f"{each}: float = 0.0" for each in more)]),
        arguments=", ".join([x, *more]),
        in_script=in_script if proof.has_our_gradient else "",
        conditions=proof.conditions,
    )


def _replacing(theirs: type[Module], proof: Proof) -> type[Module]:
    key = theirs, proof.activation, str(proof.conditions), *map(id, proof.conditions.constants.values())
    if (known := _CLASSES.get(key)) is not None:
        return known
    takes_codes = theirs in FUNCTION_OF and proof.run is None and RECORDS[proof.activation.name].takes_codes
    source = _source_of_members(theirs.forward, proof, takes_codes)
    filename = f"<torch_act {proof.activation} {hash(source):x}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    members: dict[str, Any] = {}
    exec(compile(source, filename, "exec"), _GLOBALS | proof.conditions.constants, members)
    for name in ("__doc__", "__qualname__", "__annotations__", "__defaults__"):
        setattr(members["forward"], name, getattr(theirs.forward, name))
    members.update(
        _proof=proof,
        _takes_codes=takes_codes,
        _fusable=as_fusable(proof.activation, proof.in_place),
        _theirs=theirs,
        _our_forward=members["forward"],
        _original_forward=_renamed(theirs.forward),
        __constants__=[*getattr(theirs, "__constants__", ()), "_is_for_graphs"],
    )
    return _CLASSES.setdefault(key, subclass(Replaced, theirs, **members))


class Native(Mixin):
    """Marks a layer that trains on our backward kernels, whatever `set_native_autograd` says."""

    def _call_impl(self, /, *arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling():
            return super()._call_impl(*arguments, **keywords)
        before = _C.exchange_native_in_this_layer(True)
        try:
            return super()._call_impl(*arguments, **keywords)
        finally:
            _C.exchange_native_in_this_layer(before)


_OURS = tuple(getattr(nn, name) for name in nn.__all__)
_OUR_FORWARDS = {ours.forward: name for name, ours in LAYERS.items()} | {PReLU.forward: "prelu"}


def _class_for(layer: Module, training: bool) -> type[Module] | None:
    theirs = original_class(type(layer))
    training |= isinstance(layer, Native)
    if theirs in _OURS:
        return blend(Native, theirs) if training else None
    if ours := WRITTEN_OUT.get(theirs):
        stock_conditions(theirs, "prelu" if ours is PReLU else None)
        return blend(Native, ours) if training and ours is PReLU else ours
    is_ours_or_torchs = theirs.__module__.startswith(("torch.", "torch_act."))
    is_another_layer = is_ours_or_torchs and theirs not in FUNCTION_OF and theirs not in ROW_LAYERS
    if is_another_layer or layer._modules or issubclass(theirs, (Mixin, *_OURS)):
        return None
    if not can_be_blended(theirs):
        raise Unreadable("its class has a metaclass, slots or a way of being copied of its own")
    proof = prove(layer, theirs)
    return blend(Native, _replacing(theirs, proof)) if training and proof.run is None else _replacing(theirs, proof)


def new_class_for(layer: Module, training: bool, obstacles: Obstacles, needs_new_object: bool) -> type[Module] | None:
    """The class that `optimize` gives a module. None, or `Unreadable` with a reason, if it is to stay."""
    with any_failure_as_a_reason():
        if (cls := _class_for(layer, training)) is None or cls is type(layer):
            return None
        obstacles.check(layer, needs_new_object)
        return cls


def is_ours(module: Any) -> bool:
    """Whether it is one of our float activation layers, or a replacement."""
    cls = type(module)
    return isinstance(module, Replaced) or (isinstance(module, (*_OURS, PReLU)) and cls.forward in _OUR_FORWARDS)


def computed_by(layer: Any) -> tuple[Activation, bool] | None:
    """What the `forward` of such a layer computes at present, and whether it is in place."""
    cls = type(layer)
    if issubclass(cls, Replaced):
        proof = cls._proof if layer._proof_holds() and cls.forward is cls._our_forward else None
        return proof and (proof.activation, proof.in_place)
    activation = activation_of(layer, _OUR_FORWARDS[cls.forward]) if is_ours(layer) else None
    return activation and (activation, getattr(layer, "inplace", False))


def fusable(layer: Any) -> Fusable | None:
    """What a call of the layer would compute, if that call may be left out."""
    cls = type(layer)
    if not only_runs_forward(layer) or cls.__call__ is not Module.__call__:
        return None
    if issubclass(cls, Replaced):
        return cls._fusable if cls.forward is cls._our_forward and layer._proof_holds() else None
    return as_fusable(*found) if (found := computed_by(layer)) else None


def trains_natively(layer: Module) -> bool:
    has_our_gradient = not isinstance(layer, Replaced) or layer._proof.has_our_gradient
    return has_our_gradient and (isinstance(layer, Native) or _C.is_autograd_native())
