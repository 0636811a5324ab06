"""Tells what `optimize` did, and why it missed what it missed."""

import inspect
from collections import defaultdict
from itertools import chain
from types import FunctionType

import torch
from torch.nn import Module

from torch_act._C import only_runs_forward
from torch_act._core.catalog import FUNCTIONS, WITH_FLOAT64
from torch_act._formulas.errors import Unreadable
from torch_act._formulas.source import file_of, source_of
from torch_act._formulas.spellings import is_decorated
from torch_act._layer_catalog import FUNCTION_OF
from torch_act._models.activations import computed_by, fusable, is_ours
from torch_act._models.choose import choose
from torch_act._models.find import Obstacles, any_failure_as_a_reason, needs_new_object, slots
from torch_act._models.fused import Fused, obstacle_to_fusion, sites_in
from torch_act._models.migrations import has_origin
from torch_act._models.neighbours import can_be_fused
from torch_act._models.replaced import Replaced
from torch_act._models.rewriting import GATE, Site
from torch_act._models.sites import NORMS
from torch_act._models.subclasses import BASE, TRAINS_NATIVELY, original_class

_ELEMENTWISE = frozenset({*FUNCTIONS, "where", "clamp", "clip", "minimum", "maximum", "prelu", "sign", "floor"})
_USUAL_ENDINGS = "lu", "activation", "act", "swish", "mish", "snake", "sigmoid", "tanh", "softmax", "rmsnorm"


def _looks_like_an_activation(layer: Module) -> bool:
    """That is enough to owe an explanation, though never to replace a layer."""
    name = getattr(layer, "original_name", None) if isinstance(layer, torch.jit.ScriptModule) else type(layer).__name__
    if str(name).lower().endswith(_USUAL_ENDINGS):
        return not any(True for _ in layer.children()) and not type(layer).__module__.startswith("torch_act.")
    if type(layer).__module__.startswith(("torch.", "torch_act.")):
        return type(layer) in FUNCTION_OF
    forward = inspect.unwrap(inspect.getattr_static(type(layer), "forward"))
    if layer._modules or type(forward) is not FunctionType:
        return False
    helpers = (forward.__globals__.get(name, getattr(type(layer), name, None)) for name in forward.__code__.co_names)
    codes = [each.__code__ for each in (forward, *helpers) if type(each) is FunctionType]
    is_a_function_of_one_tensor = forward.__code__.co_argcount - len(forward.__defaults__ or ()) == 2
    return is_a_function_of_one_tensor and any(not _ELEMENTWISE.isdisjoint(code.co_names) for code in codes)


def _without_a_kernel(layer: Module, model: Module) -> str:
    """We see no input, and go by the layer's own tensors, or else the model's."""
    floats = (each.dtype for owner in (layer, model) for each in chain(owner.parameters(), owner.buffers()))
    dtype = next((each for each in floats if each.is_floating_point or each.is_complex), torch.float32)
    if isinstance(layer, Replaced):
        has_float64 = layer._torch_act_proven().holds_in_float64
    else:
        has_float64 = (found := computed_by(layer)) is not None and found[0].name in WITH_FLOAT64
    has_kernel = dtype in (torch.float32, torch.float16, torch.bfloat16) or (dtype is torch.float64 and has_float64)
    return "" if has_kernel else f", but runs PyTorch's operators in {str(dtype).removeprefix('torch.')}"


def _fate(layer: Module, model: Module, obstacles: Obstacles) -> str | None:
    if isinstance(layer, torch.jit.ScriptModule):
        return "left: it is already scripted" if _looks_like_an_activation(layer) else None
    trains = ", trains natively" if layer in TRAINS_NATIVELY else ""
    if is_decorated(inspect.getattr_static(type(layer), "forward")):
        return f"decorated with elementwise{trains}"
    found = computed_by(layer)
    if BASE in vars(type(layer)) or has_origin(layer) or is_ours(layer):
        if isinstance(layer, Fused):
            return None
        if found is None and isinstance(layer, Replaced):
            try:
                choose(layer, False, obstacles, False)
            except Unreadable as error:
                return f"runs its own code, since it has changed and now {error}"
            return "runs its own code, since it has changed; call optimize again"
        is_users = original_class(type(layer)).__module__.startswith("torch_act.") and not has_origin(layer)
        fate = "ours already" if is_users else f"replaced by {found[0] if found else 'a table'}"
        return fate + trains + (_without_a_kernel(layer, model) if found else "")
    try:
        if choose(layer, False, obstacles, needs_new_object(layer, model)):
            return "left: optimize has not seen it"
        reason = "optimize does not replace such layers"
    except Unreadable as error:
        reason = str(error)
    return f"left: {reason}" if _looks_like_an_activation(layer) else None


def _obstacle_at(site: Site, parent: Module) -> str | None:
    if not all(only_runs_forward(parent.get_submodule(name)) for name in (site.activation, *site.children)):
        return "hooks, or a forward set on an instance, apply to it or its neighbour"
    if not only_runs_forward(parent):
        return "its parent has hooks, or a forward set on the instance"
    if (found := fusable(parent._modules[site.activation])) is None:
        return "its class has a __call__ of its own"
    for norm in (parent, *map(parent.get_submodule, site.children)):
        if isinstance(norm, tuple(NORMS)) and (norm.training or norm.running_mean is None or norm.weight is None):
            return (
                "the BatchNorm is in training mode; call eval()"
                if norm.training
                else "the BatchNorm lacks statistics or weights"
            )
    return "the activation is in place; give it inplace=False" if site.partner == GATE and found[1] else None


def _fusions_in(parent: Module, obstacles: Obstacles) -> dict[str, set[str]]:
    """For each activation among the children, what became of its sites."""
    found = {name: computed_by(child) for name, child in parent._modules.items() if is_ours(child)}
    layers = {name for name, each in found.items() if each and can_be_fused(each[0])}
    forwards = [vars(cls)["forward"] for cls in type(parent).__mro__ if "forward" in vars(cls) and cls is not Module]
    if not layers or not forwards:
        return {}
    sites, reason = sites_in(parent, forwards[0]), obstacle_to_fusion(parent, obstacles)
    undecorated = inspect.unwrap(forwards[0])
    code = getattr(undecorated, "__code__", None)
    if not sites and code is not None and source_of(code, file_of(undecorated)) is None:
        return {
            name: {"not fused, since the source of its parent's forward is missing or has changed"} for name in layers
        }
    if not sites and (sites := sites_in(parent, undecorated)):
        reason = "its parent's forward has a decorator"
    if not sites and forwards[1:] and code is not None and "super" in code.co_names:
        sites, reason = sites_in(parent, forwards[1]), "its parent reaches that forward through super()"
    outcomes = defaultdict(set)
    for site in (site for site in sites if site.activation in layers):
        if why := reason or _obstacle_at(site, parent):
            outcomes[site.activation].add(f"not fused with {site.partner}, since {why}")
        elif isinstance(parent, Fused):
            outcomes[site.activation].add(f"fused with {site.partner}")
    return outcomes


def summary(model: Module) -> str:
    """What `optimize` replaced, fused and left in `model`, and why."""
    obstacles = Obstacles(model)
    fusions: dict[int, dict[str, set[str]]] = {}
    groups: dict[str, list[str]] = {}
    for path, parent, name, layer in [("the model", None, "", model), *slots(model)]:
        try:
            with any_failure_as_a_reason():
                fate = _fate(layer, model, obstacles)
                if parent is not None and id(parent) not in fusions:
                    fusions[id(parent)] = _fusions_in(parent, obstacles)
        except Unreadable as error:
            fate = f"left: {error}"
        if fate is not None:
            text = ", ".join([fate, *sorted(fusions.get(id(parent), {}).get(name, ()))])
            groups.setdefault(f"{type(layer).__name__}: {text}", []).append(path)
    lines = [
        f"{len(paths)} x {text}\n    {', '.join(paths[:3])}{', ...' if len(paths) > 3 else ''}"
        for text, paths in groups.items()
    ]
    return (
        "\n".join(lines)
        or 'No activation layers. torch.compile(model, backend="torch_act") also reaches function calls.'
    )
