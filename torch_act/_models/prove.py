"""Proves that a layer computes one of our functions or a formula, and says how long that holds."""

import inspect
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from types import FunctionType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from torch_act import _C
from torch_act._C import Reason
from torch_act._core.catalog import ALONG_ROWS, FUNCTIONS, Activation
from torch_act._core.guards import are_untracked
from torch_act._core.proven import PROVEN
from torch_act._core.records import RECORDS, ROWS
from torch_act._core.routing import count_left
from torch_act._formulas.conditions import Conditions
from torch_act._formulas.errors import Unreadable
from torch_act._formulas.runner import Runner
from torch_act._formulas.source import signature_of
from torch_act._formulas.spellings import has_torchs_forward
from torch_act._formulas.values import Effect
from torch_act._layer_catalog import FUNCTION_OF, LAYERS
from torch_act._models import algebra
from torch_act._models.layer_graph import LayerGraph, check_is_one_formula
from torch_act._models.neighbours import Fusable, as_fusable
from torch_act._models.subclasses import original_class


@torch.jit.unused  # or scripting a layer would try to compile it
@dataclass(frozen=True, eq=False)
class Proof:
    activation: Activation
    # In `self`. The proof stands for as long as they hold.
    conditions: Conditions
    # For a function along rows: `run(layer, x)` is our result, or None where the original must run.
    run: Callable[..., Tensor | None] | None = None
    in_place: bool = False
    # If not, our kernel serves only eager calls that autograd does not follow.
    has_our_gradient: bool = False
    holds_in_float64: bool = False
    # It decides for itself which calls it serves.
    formula: Runner | None = None
    # `prove` fills in the rest.
    takes_codes: bool = False
    fusable: Fusable | None = None
    holds: Callable[[Any], bool] = lambda _: False
    count_left: Callable[..., None] = lambda *_: None

    def __reduce__(self) -> tuple[Any, ...]:
        """It lies among attributes that the original layer shares, whose copies must not need torch_act."""
        return type(None), ()


_WEIGHT = "self._parameters['weight']"
_RMS_NORM = _C.counter_for("rms_norm")
NO_PROOF = Proof(Activation("nothing"), Conditions())
_HOLDS = """
def holds(self):
    try:
        return {}
    except Exception:
        return False
"""
# Layers that are alike share one, so that they share a formula's readings and a compiler's guards.
_PROOFS: weakref.WeakValueDictionary[tuple[object, ...], Proof] = weakref.WeakValueDictionary()


def _refute_by_running(theirs: Callable[[Tensor], Tensor], ours: Callable[[Tensor], Any]) -> None:
    """The reader does not know every call that torch refuses, nor every way to change what an operator does."""
    with torch.utils._python_dispatch._disable_current_modes(), torch._C.DisableTorchFunction(), torch.no_grad():
        points = torch.linspace(-7.3, 7.1, 20, dtype=torch.float32, device="cpu")
        if not torch.allclose(theirs(points.clone()), ours(points), 1e-4, 1e-5, equal_nan=True):
            raise Unreadable("its values are not those of its formula; has torch been patched?")


def _prove_activation(layer: nn.Module, theirs: type[nn.Module], reading: LayerGraph) -> Proof:
    formula = algebra.formulas_up_to(reading.result, {reading.source: algebra.X})[reading.result]
    name, parameters = activation = algebra.identify(formula)
    if reading.reads_training and name != "rrelu":
        raise Unreadable("it acts otherwise in training")
    _refute_by_running(partial(theirs.forward, layer), lambda x: getattr(torch.ops.act, name)(x, *parameters))
    is_exact = algebra.holds_in_float64(formula, activation)
    return Proof(activation, reading.conditions, None, reading.is_in_place, reading.has_our_gradient, is_exact)


def _as_rms_norm(reading: LayerGraph) -> Activation:
    has_views = any(step.effect is Effect.NONE for step in reading.steps)
    if reading.is_in_place or has_views or [*reading.inputs] != ["input", _WEIGHT]:
        raise Unreadable("it works in place, or has views or other tensors than one weight")
    variables = {reading.source: algebra.X, reading.variables[reading.inputs[_WEIGHT]]: algebra.WEIGHT}
    formulas = algebra.formulas_up_to(reading.result, variables)
    for node, formula in formulas.items():
        # In 16 bits the squares and their mean overflow, which is more than rounding.
        kinds = [[factor[0] for factor in factors] for factors, _ in formula.terms]
        may_be_narrow = all(names.count("x") == 1 or set(names) <= {"weight"} for names in kinds)
        if node.dtype != torch.float32 and not (node.dtype == reading.dtype and may_be_narrow):
            raise Unreadable("it computes in another precision than float32")
    if reading.result.dtype != reading.dtype:
        raise Unreadable("it changes the dtype")
    return algebra.identify_rms_norm(formulas[reading.result])


def _run_spelled_norm(dtypes: set[torch.dtype], eps: float, offset: float, layer: Any, x: Tensor) -> Tensor | None:
    weight = layer._parameters.get("weight")
    is_proven = are_untracked(weight) and x.dtype is weight.dtype and x.dtype in dtypes and x.is_contiguous()
    if not is_proven:
        _C.count_left(_RMS_NORM, Reason.UNUSUAL_ARGUMENTS, weight)
        return None
    result = _C._spelled_rms_norm(x, weight, eps, offset, False)
    _C.count_taken(_RMS_NORM)
    return result


def _prove_spelled_norm(layer: nn.Module, theirs: type[nn.Module], reading: LayerGraph) -> Proof:
    activation, dtypes = _as_rms_norm(reading), {torch.float32}
    for dtype in (torch.float16, torch.bfloat16):
        with suppress(Unreadable):
            if _as_rms_norm(narrow := LayerGraph(layer, theirs, dtype)) == activation:
                dtypes.add(dtype)
                reading.conditions.include(narrow.conditions)
    eps, offset = map(float, activation.parameters)
    run = partial(_run_spelled_norm, dtypes, eps, offset)

    def with_weight(weight: Tensor) -> nn.Module:
        probe = object.__new__(theirs)
        vars(probe).update(vars(layer), _parameters={"weight": weight.cos()})
        return probe

    _refute_by_running(lambda x: theirs.forward(with_weight(x), x), lambda x: run(with_weight(x), x))
    return Proof(activation, reading.conditions, run)


def _prove_formula(theirs: type[nn.Module], reading: LayerGraph) -> Proof:
    check_is_one_formula(reading, reading.returned)
    if (steps := reading.steps_on_the_input()) < 2:
        raise Unreadable("it is not one of our functions, and as a formula it has one step")
    conditions = Conditions()
    conditions.keep_object(theirs.forward, f"{conditions.name_of(theirs)}.forward")
    runner = Runner(theirs.forward, theirs.__name__, vet=check_is_one_formula)  # type: ignore[arg-type]
    return Proof(Activation(f"a formula of {steps} steps"), conditions, holds_in_float64=True, formula=runner)


def _run_row_layer(name: str, layer: Any, x: Tensor) -> Tensor | None:
    arguments = [getattr(layer, argument.name, None) for argument in ALONG_ROWS[name]]
    is_served = all(are_untracked(each) and each.dtype is x.dtype for each in arguments if isinstance(each, Tensor))
    if not is_served:
        count_left(name, Reason.UNUSUAL_ARGUMENTS, *arguments)
        return None
    return getattr(_C, name)(x, *arguments, False)


def _run_softmax_2d(_layer: Any, x: Tensor) -> Tensor | None:
    return _C.softmax(x, -3, None, False) if x.dim() in (3, 4) else None


# torch's own layers along rows, each of which is one call of the function named.
ROW_LAYERS: dict[type, tuple[str, Callable[..., Tensor | None]]] = {
    **{getattr(nn, str(row.layer)): (row.name, partial(_run_row_layer, row.name)) for row in ROWS if row.namesake},
    nn.Softmax2d: ("softmax", _run_softmax_2d),
}


def stock_conditions(theirs: type[nn.Module], function: str | None) -> Conditions:
    """That one of torch's own layers, and the function that it calls, are as torch wrote them."""
    conditions = Conditions()
    if not has_torchs_forward(theirs):
        raise Unreadable("torch's code for it has been patched")
    conditions.keep_object(theirs.forward, f"{conditions.name_of(theirs)}.forward")
    if function is not None:
        conditions.keep_torchs(F, function)
        conditions.keep_what_it_calls(getattr(F, function), function)
    return conditions


def _prove(layer: nn.Module, theirs: type[nn.Module]) -> Proof:
    if theirs in ROW_LAYERS:
        name, run = ROW_LAYERS[theirs]
        return Proof(Activation(name), stock_conditions(theirs, name), run)
    forward = inspect.getattr_static(theirs, "forward")
    if type(forward) is not FunctionType or hasattr(forward, "__wrapped__"):
        raise Unreadable("its forward has a decorator")
    code, defaults = forward.__code__, forward.__defaults__ or ()
    takes_only_input_and_numbers = code.co_argcount == 2 + len(defaults) == len(signature_of(forward).parameters)
    if (
        not takes_only_input_and_numbers
        or code.co_posonlyargcount
        or any(type(value) not in (int, float) for value in defaults)
    ):
        raise Unreadable("its forward takes more than the input, and numbers that have defaults")
    reading = LayerGraph(layer, theirs)
    if not defaults and reading.has_a_mean:
        return _prove_spelled_norm(layer, theirs, reading)
    if reading.is_general and len(reading.inputs) == 1 and not defaults:
        try:
            return _prove_activation(layer, theirs, reading)
        except Unreadable:
            if len(reading.steps) < 2:
                raise
    return _prove_formula(theirs, reading)


def _activation_of(layer: nn.Module) -> Activation:
    try:
        return prove(layer, original_class(type(layer))).activation
    except Unreadable as error:
        raise ValueError(f"this {type(layer).__name__} is not one of our functions: {error}") from None


def prove(layer: nn.Module, theirs: type[nn.Module]) -> Proof:
    """What the `forward` of class `theirs` computes on this layer. Raises `Unreadable` unless we can run that."""
    proof = _C.uncounted(partial(_prove, layer, theirs))
    name, conditions = proof.activation.name, proof.conditions
    key = id(theirs), proof.activation, str(conditions)
    if (known := _PROOFS.get(key)) is not None:
        return known
    exec(_HOLDS.format(conditions), names := dict[str, Any](conditions.constants))
    is_torchs = theirs in FUNCTION_OF or theirs in ROW_LAYERS
    if name in LAYERS and not is_torchs:
        PROVEN[theirs] = _activation_of
    counter = _C.counter_for(name if name in RECORDS else theirs.__name__)
    whole = replace(
        proof,
        takes_codes=is_torchs and name in FUNCTIONS and RECORDS[name].takes_codes,
        fusable=as_fusable(proof.activation, proof.in_place),
        holds=names["holds"],
        count_left=partial(count_left, name) if is_torchs else partial(_C.count_left, counter),
    )
    return _PROOFS.setdefault(key, whole)
