"""Subclasses made at run time, so that a changed module stays an instance of its own class."""

import inspect
import weakref
from abc import ABCMeta
from typing import Any, ClassVar

import torch
from torch.nn import Module
from torch.utils.weak import WeakIdKeyDictionary

# On each class of ours that stands for another: that class.
BASE = "_torch_act_base"

# The layers that `optimize` has told to train on our backward kernels.
TRAINS_NATIVELY = WeakIdKeyDictionary()


def original_class(cls: type[Any]) -> type[Module]:
    return vars(cls).get(BASE, cls)


class _StandIn(type):
    """Such a class equals its original, for the many tools that look a layer's type up in a table."""

    def __eq__(cls, other: object) -> bool:
        return isinstance(other, type) and original_class(cls) is original_class(other)

    def __hash__(cls) -> int:
        return type.__hash__(original_class(cls))


class _AbstractStandIn(_StandIn, ABCMeta):
    pass


_MIXINS: dict[str, type["Mixin"]] = {}


class Mixin(Module):
    """Comes first among the bases of such a subclass. Pickles hold its marker, so that must never change."""

    _torch_act_marker: ClassVar[str]

    def __init_subclass__(cls, marker: str | None = None, **options: Any) -> None:
        if marker is not None:
            cls._torch_act_marker, _MIXINS[marker] = marker, cls
        # Theirs may keep a registry, in which ours has no place.
        if BASE not in vars(cls):
            super().__init_subclass__(**options)

    def __prepare_scriptable__(self) -> Any:
        """TorchScript takes the attributes' types from the first class that has annotations, which would be ours."""
        if BASE in vars(cls := type(self)):
            cls.__annotations__ = next(filter(None, map(inspect.get_annotations, original_class(cls).__mro__)))
        return getattr(super(), "__prepare_scriptable__", lambda: self)()

    def __reduce_ex__(self, protocol: Any) -> Any:
        if BASE not in vars(type(self)):
            return super().__reduce_ex__(protocol)
        kind = original_class(type(self)), self._torch_act_marker, self in TRAINS_NATIVELY
        return new_optimized_module, kind, self.__getstate__()


# A subclass keeps its base alive, so the base's id is not used again while the entry lasts.
_SUBCLASSES: weakref.WeakValueDictionary[tuple[type, int], type[Module]] = weakref.WeakValueDictionary()


def subclass_of(theirs: type[Module], mixin: type[Mixin]) -> type[Module]:
    """The one class that stands for `theirs`, under its name. Tools find all the layers of a class from the first."""
    if (known := _SUBCLASSES.get((mixin, id(theirs)))) is not None:
        return known
    members = {name: getattr(theirs, name) for name in ("__module__", "__qualname__", "__doc__")}
    metaclass: Any = _AbstractStandIn if isinstance(theirs, ABCMeta) else _StandIn
    made = metaclass(theirs.__name__, (mixin, theirs), members | {BASE: theirs})
    return _SUBCLASSES.setdefault((mixin, id(theirs)), made)


def new_optimized_module(cls: type[Module], marker: str, training: bool) -> Module:
    """What the pickle of an optimized module calls, before it fills in the state. You need never call it yourself."""
    if marker not in _MIXINS:
        raise ValueError(f"a module was stored as {marker!r} by a later release of torch_act; upgrade to open it")
    module = object.__new__(subclass_of(cls, _MIXINS[marker]))
    if training:
        TRAINS_NATIVELY[module] = True
    return module


new_optimized_module.__module__ = "torch_act"


def can_be_subclassed(cls: type[Module]) -> bool:
    """Whether the class is made, called, copied and stored in the ordinary way."""
    ordinary = "__reduce_ex__", "__reduce__", "__getattribute__", "_call_impl", "__basicsize__", "__del__"
    return (
        type(cls) in (type, ABCMeta)
        and all(getattr(cls, name, None) == getattr(Module, name, None) for name in ordinary)
        # Its own class is made at run time, and taken apart again by remove_parametrizations.
        and cls.__module__ != torch.nn.utils.parametrize.__name__
    )


def set_class(module: Module, cls: type[Module]) -> None:
    object.__setattr__(module, "__class__", cls)


def remove_our_classes(module: Module) -> None:
    """Also from under a class that someone has derived from ours since, as `parametrize` does."""
    set_class(module, original_class(type(module)))
    TRAINS_NATIVELY.pop(module, None)
    for cls in type(module).__mro__:
        if BASE not in vars(cls) and any(BASE in vars(base) for base in cls.__bases__):
            cls.__bases__ = tuple(map(original_class, cls.__bases__))
