"""Subclasses made at run time, so that a changed module stays an instance of its own class."""

import weakref
from abc import ABCMeta
from typing import Any

import torch
from torch.nn import Module

# On each class of ours that stands for another: that class.
BASE = "_torch_act_base"
# On those made here: the mixin.
_MIXIN = "_torch_act_mixin"

# A class, or a mixin and a recipe to blend.
Recipe = Any


def original_class(cls: type[Any]) -> type[Module]:
    return original_class(vars(cls)[BASE]) if BASE in vars(cls) else cls


class StandIn(type):
    """Such a class equals its original, for the many tools that look a layer's type up in a table."""

    def __eq__(cls, other: object) -> bool:
        return isinstance(other, type) and original_class(cls) is original_class(other)

    def __hash__(cls) -> int:
        return type.__hash__(original_class(cls))


class _AbstractStandIn(StandIn, ABCMeta):
    pass


def recipe_of(cls: type) -> Recipe:
    return (vars(cls)[_MIXIN], recipe_of(vars(cls)[BASE])) if _MIXIN in vars(cls) else cls


class Mixin(Module):
    """Comes first among a blend's bases."""

    def __init_subclass__(cls, **options: Any) -> None:
        # Theirs may keep a registry, in which a blend has no place.
        if _MIXIN not in vars(cls):
            super().__init_subclass__(**options)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if _MIXIN not in vars(type(self)):
            return super().__reduce_ex__(protocol)
        return new_blend, recipe_of(type(self)), self.__getstate__()


def subclass(mixin: type[Module], theirs: type[Module], **members: object) -> type[Module]:
    """A class that stands for `theirs`, under its name."""
    members |= {name: getattr(theirs, name) for name in ("__module__", "__qualname__", "__doc__")}
    metaclass: Any = _AbstractStandIn if isinstance(theirs, ABCMeta) else StandIn
    return metaclass(theirs.__name__, (mixin, theirs), members | {_MIXIN: mixin, BASE: theirs})


# A blend keeps its base alive, so the base's id is not used again while the entry lasts.
_BLENDS: weakref.WeakValueDictionary[tuple[type, int], type[Module]] = weakref.WeakValueDictionary()


def blend(mixin: type[Module], theirs: type[Module]) -> type[Module]:
    return _BLENDS.get((mixin, id(theirs))) or _BLENDS.setdefault((mixin, id(theirs)), subclass(mixin, theirs))


def _class_from(recipe: Recipe) -> type[Module]:
    return blend(recipe[0], _class_from(recipe[1])) if isinstance(recipe, tuple) else recipe


# Pickles refer to this function, and to the classes in a recipe, by name.
def new_blend(mixin: type[Module], theirs: Recipe) -> Module:
    return object.__new__(_class_from((mixin, theirs)))


def can_be_blended(cls: type[Module]) -> bool:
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
    for cls in type(module).__mro__:
        if BASE not in vars(cls) and any(BASE in vars(base) for base in cls.__bases__):
            cls.__bases__ = tuple(map(original_class, cls.__bases__))
