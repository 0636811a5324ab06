"""Runs a module's own `forward`, with a call of `sites` wherever an activation and its neighbour can be one."""

import inspect
from types import FunctionType
from typing import Any, ClassVar

import torch
from torch._C._dynamo.eval_frame import get_eval_frame_callback
from torch.compiler import is_dynamo_compiling
from torch.nn import Identity, Module, Sequential
from torch.utils.weak import WeakIdKeyDictionary

from torch_act._C import only_runs_forward
from torch_act._formulas.source import file_of
from torch_act._models import sites
from torch_act._models.activations import computed_by
from torch_act._models.find import Obstacles
from torch_act._models.neighbours import can_be_fused
from torch_act._models.rewriting import ACTIVATION, BATCH_NORM, IDENTITY, NORM, PROJECTION, Roles, Site, rewrite
from torch_act._models.subclasses import Mixin, can_be_subclassed

_SEQUENTIAL_FORWARD, _SEQUENTIAL_ITER = Sequential.forward, Sequential.__iter__
_ROLES: dict[type, str] = {
    **dict.fromkeys(sites.NORMS, NORM),
    **dict.fromkeys(sites.PROJECTIONS, PROJECTION),
    Identity: IDENTITY,
}


# Fused modules whose roles have yet to be added to their class.
_UNSEEN = WeakIdKeyDictionary()


def _roles_in(module: Module) -> Roles:
    def role_of(child: Module | None) -> str | None:
        return ACTIVATION if (found := computed_by(child)) and can_be_fused(found[0]) else _ROLES.get(type(child))

    return tuple((name, role) for name, child in module._modules.items() if (role := role_of(child)))


def _is_sequence(cls: Any) -> bool:
    return cls.forward is _SEQUENTIAL_FORWARD and cls.__iter__ is _SEQUENTIAL_ITER


def sites_in(module: Module, forward: object) -> tuple[Site, ...]:
    roles = dict(_roles_in(module))
    if ACTIVATION not in roles.values() or not isinstance(forward, FunctionType):
        return ()
    if not _is_sequence(type(module)):
        return rewrite(forward.__code__, file_of(forward), tuple(roles.items()))[1]
    found: list[Site] = []
    before: list[str] = []
    for name in module._modules:
        if roles.get(name) == ACTIVATION and before:
            found.append(Site(name, BATCH_NORM, tuple(before)))
        before = (
            [name] if roles.get(name) == NORM else [*before, name] if before and roles.get(name) == IDENTITY else []
        )
    return tuple(found)


def _fused(forward: FunctionType, roles: dict[str, str]) -> FunctionType:
    code, _ = rewrite(forward.__code__, file_of(forward), tuple(roles.items()))
    fused = FunctionType(code, forward.__globals__, None, forward.__defaults__, forward.__closure__)
    fused.__kwdefaults__ = forward.__kwdefaults__
    return fused


class Fused(Mixin, marker="fused"):
    """Takes over eager calls. `forward` is untouched, so graph tools and hooks get the module as it was written."""

    _torch_act_sites = sites
    # Those of all its optimized instances, so that one `forward` serves them all.
    _torch_act_roles: ClassVar[dict[str, str]] = {}
    # Of each class: its `forward`, that function's code, and the same with sites.
    _torch_act_forwards: ClassVar[tuple[Any, Any, Any]] = None, None, None

    def _torch_act_add_roles(self) -> None:
        cls = type(self)
        # An identity may stand where other instances have a layer.
        roles = {name: role for name, role in _roles_in(self) if cls._torch_act_roles.get(name, IDENTITY) == IDENTITY}
        if roles.items() - cls._torch_act_roles.items():
            cls._torch_act_roles = cls._torch_act_roles | roles
            cls._torch_act_forwards = None, None, None

    def __setstate__(self, state: Any) -> None:
        """Its children may still lack their own state, so their roles wait for the next call."""
        super().__setstate__(state)
        _UNSEEN[self] = True
        type(self)._torch_act_forwards = None, None, None

    def _call_impl(self, /, *arguments: Any, **keywords: Any) -> Any:
        if (
            is_dynamo_compiling()
            or get_eval_frame_callback()  # Dynamo, between two graphs
            or Module.__call__ is not Module._wrapped_call_impl  # fx and export
            or torch._C._get_tracing_state()
            or not only_runs_forward(self)
        ):
            return super()._call_impl(*arguments, **keywords)
        if _is_sequence(cls := type(self)):
            if len(arguments) != 1 or keywords:
                return self.forward(*arguments, **keywords)
            (value,) = arguments
            for child in self._modules.values():
                value = sites.call(child, value)
            return sites.resolve(value)
        forward, code, fused = cls._torch_act_forwards
        if (
            cls.forward is not forward
            or forward.__code__ is not code
            or forward.__defaults__ is not fused.__defaults__
            or forward.__kwdefaults__ is not fused.__kwdefaults__
        ):
            if type(forward := inspect.getattr_static(cls, "forward")) is not FunctionType:
                return self.forward(*arguments, **keywords)
            for module in list(_UNSEEN):
                if _UNSEEN.pop(module, False) and isinstance(module, Fused):
                    module._torch_act_add_roles()
            fused = _fused(forward, cls._torch_act_roles)
            cls._torch_act_forwards = forward, forward.__code__, fused
        return fused(self, *arguments, **keywords)


def obstacle_to_fusion(parent: Module, obstacles: Obstacles) -> str | None:
    if not (isinstance(parent, Fused) or can_be_subclassed(type(parent))):
        return "its parent's class has a metaclass, parametrizations or a way of being copied of its own"
    return obstacles.to_new_class.get(id(parent))
