"""A layer that runs our kernel for as long as its proof holds."""

from contextlib import suppress
from types import MethodType
from typing import Any, ClassVar

import torch
from torch.compiler import is_dynamo_compiling

from torch_act import _C, functional
from torch_act._C import Reason
from torch_act._core.guards import CAN_STAND_IN, are_untracked, are_unwatched
from torch_act._core.routing import can_be_served, natively
from torch_act._formulas.errors import Unreadable
from torch_act._models.find import any_failure_as_a_reason
from torch_act._models.forwards import add_case_for, write_forward
from torch_act._models.prove import NO_PROOF, Proof, prove
from torch_act._models.subclasses import BASE, TRAINS_NATIVELY, Mixin

PROOF = "_torch_act_proof"


class Replaced(Mixin, marker="replaced"):
    """Where the proof fails or something tracks the input, the original `forward` runs."""

    _torch_act_base: ClassVar[Any]
    _our_forward: ClassVar[Any] = None
    _written_for: ClassVar[tuple[Any, tuple[str, ...]]] = None, ()
    # A copy has None until it is proven again, since the class may have changed since it was stored.
    _torch_act_proof: Proof | None = None

    def _torch_act_adopt(self, proof: Proof) -> Proof:
        if proof is not NO_PROOF:
            write_forward(next(cls for cls in type(self).__mro__ if BASE in vars(cls)))
        vars(self)[PROOF] = proof
        return proof

    def _torch_act_prove(self) -> Proof | None:
        with suppress(Unreadable), any_failure_as_a_reason():
            return self._torch_act_adopt(prove(self, self._torch_act_base))
        return None

    def _torch_act_proven(self) -> Proof:
        return self._torch_act_proof or self._torch_act_prove() or self._torch_act_adopt(NO_PROOF)

    def _run_in_python(self, x: Any, *numbers: Any) -> Any:
        # The usual call comes first, since each question costs it a microsecond or two with cold caches.
        is_usual = not is_dynamo_compiling() and are_untracked(x)
        if not is_usual and (is_dynamo_compiling() or torch.jit.is_tracing()):
            return self._run_in_a_graph(x, *numbers)
        proof = self._torch_act_proof or self._torch_act_proven()
        if not proof.holds(self):
            proof.count_left(Reason.CHANGED)
        elif proof.formula is not None:
            with_switch = not is_usual and self in TRAINS_NATIVELY
            if (
                results := natively(proof.formula.run, self, x, *numbers)
                if with_switch
                else proof.formula.run(self, x, *numbers)
            ):
                return results[0]
        elif is_usual or self._is_served(proof, x):
            # A refused call has written nothing, so the original can give its own result or error.
            try:
                if proof.run is None:
                    return getattr(_C, proof.activation.name)(x, *proof.activation.parameters, proof.in_place)
                if (result := proof.run(self, x)) is not None:
                    return result
            except (RuntimeError, IndexError, TypeError):
                proof.count_left(Reason.UNUSUAL_ARGUMENTS)
        else:
            proof.count_left(Reason.UNUSUAL_ARGUMENTS, x)
        return self._torch_act_base.forward(self, x, *numbers)

    def _is_served(self, proof: Proof, x: Any) -> bool:
        trains = proof.has_our_gradient and (_C.is_autograd_native() or self in TRAINS_NATIVELY)
        return CAN_STAND_IN[trains][proof.holds_in_float64](x) or (
            proof.takes_codes and are_unwatched(x) and x.is_quantized and can_be_served("identity", x)
        )

    def _run_in_a_graph(self, x: Any, *numbers: Any) -> Any:
        proof = self._torch_act_proof
        if proof is not None and proof.has_our_gradient:
            name, parameters = proof.activation
            suits = can_be_served(name, x) and not x.is_quantized
            if suits and (proof.holds_in_float64 or x.dtype != torch.float64) and proof.holds(self):
                return getattr(functional, name)(x, *parameters, inplace=proof.in_place)
        return self._torch_act_base.forward(self, x, *numbers)

    def __prepare_scriptable__(self) -> Any:
        self._torch_act_proven()
        add_case_for(self)
        return super().__prepare_scriptable__()

    def __getstate__(self) -> Any:
        def rebound(value: object) -> object:
            is_own_method = type(value) is MethodType and getattr(value.__self__, "__dict__", None) is vars(self)
            return MethodType(value.__func__, self) if is_own_method else value  # type: ignore[attr-defined]

        state = super().__getstate__()
        if type(state) is not dict:
            return state
        return {name: rebound(value) for name, value in state.items() if name != PROOF}

    def __setstate__(self, state: Any) -> None:
        """In a cycle of references this proof may come too early, and the first call then tries again."""
        super().__setstate__(state)
        self._torch_act_prove()
