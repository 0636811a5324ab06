"""The module that turns a list of steps into one operator call."""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling
from torch.fx import Proxy
from torch.jit import is_scripting

from torch_act import _C
from torch_act._core.guards import are_unwatched
from torch_act._core.hooks import GLOBAL_HOOKS
from torch_act._core.routing import (
    copy_into,
    count_left,
    output_dtype_for,
    scalar_scales,
    source,
    wants_stock_operators,
)
from torch_act.post_ops._reading import program_of, run_step, watched_in
from torch_act.post_ops._steps import Binary, Sum, Where

_act = torch.ops.act


def _tracks_grad(tensors: list[Tensor]) -> bool:
    return torch.is_grad_enabled() and any([tensor.requires_grad for tensor in tensors])  # noqa: C419 (for TorchScript)


def _as_list(operands: Any) -> Any:
    if isinstance(operands, Tensor):
        raise TypeError("a chain's operands must be a list of tensors, but are one tensor: put it in a list")
    return operands


def _deliver(value: Tensor, out: Tensor | None, dtype: torch.dtype) -> Tensor:
    if out is None:
        return value.to(dtype)
    return copy_into(out, value.to(out.dtype) if out.is_floating_point() else value)


# fx cannot tell whether a traced `out` will be None.
torch.fx.wrap("_deliver")


class Chain(torch.nn.Module):
    """Applies up to 32 steps to a running value, in one operator call and one pass over memory.

    A step is an activation layer, ours or `torch.nn`'s, or a class of `torch_act.post_ops`. A later change to the
    steps counts from the next call on.
    """

    def __init__(self, *steps: torch.nn.Module) -> None:
        super().__init__()
        self.steps = torch.nn.ModuleList(steps)
        self._read_steps()

    def _read_steps(self) -> None:
        program = program_of(self.steps)
        _C.check_chain(program or "")
        # If not, the steps run one by one.
        self._is_one_call, self._program = program is not None, program or ""
        self._has_sum = any(isinstance(step, Sum) for step in self.steps)
        self._has_weights = any(isinstance(step, torch.nn.PReLU) for step in self.steps)
        self._watched = watched_in(self, None if self._has_weights else program)

    def _follow_steps(self) -> None:
        if not is_dynamo_compiling():
            if self._watched.has_changed():
                self._read_steps()
        elif program_of(self.steps) != (self._program if self._is_one_call else None):
            self._read_steps()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_watched"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._read_steps()

    def __prepare_scriptable__(self) -> "Chain":
        self._read_steps()
        self._require_one_call("scripted")
        return self

    def _require_one_call(self, use: str) -> None:
        if not self._is_one_call:
            raise ValueError(f"a chain cannot be {use} while a step has hooks, is random or has a tensor for a number")

    def forward(self, input: Tensor, operands: list[Tensor] | None = None, out: Tensor | None = None) -> Tensor:
        """The steps take their tensors from `operands`, in order. `out` may be the input, unless there is a `Sum`."""
        if not is_scripting():
            # The usual call comes first, since a chain in the cache takes only a few microseconds.
            is_usual = out is None and type(operands) is list and not is_dynamo_compiling()
            usual = self._watched.usual if is_usual and not any(GLOBAL_HOOKS) else None
            if usual is not None and not self._watched.has_changed() and are_unwatched(input, *operands):  # type: ignore[misc]
                return _C.chain(input, usual, operands, (), None, False)  # type: ignore[arg-type]
            self._follow_steps()
            if isinstance(_as_list(operands), Proxy):
                operands = [operands[index] for index in range(self._operand_count())]  # type: ignore[index]
        tensors: list[Tensor] = [] if operands is None else list(operands)
        program, weights = self._program, self._weights()
        read = [input] + tensors + weights  # noqa: RUF005 (TorchScript cannot unpack a list)
        if not is_scripting():
            touched = read if out is None else [out, *read]
            if not self._is_one_call or any(GLOBAL_HOOKS) or any(map(wants_stock_operators, touched)):
                if not is_compiling() and isinstance(input, Tensor):
                    count_left("chain", _C.Reason.STEP_BY_STEP, *touched)
                return self._eager(input, tensors, out)
            if not is_dynamo_compiling() and are_unwatched(*touched) and (out is None or not _tracks_grad(touched)):
                if out is not None and self._has_sum:
                    return _C.accumulate(out, input, program, tensors, weights, True)
                return _C.chain(input, program, tensors, weights, None if out is None else out.dtype, False, out)
        if out is not None and self._has_sum:
            return _act.accumulate_(out, input, program, tensors, weights)
        if out is None:
            return _act.chain(input, program, tensors, weights)
        tracked = _tracks_grad(read) or _tracks_grad([out])
        if not tracked and not is_compiling() and not torch.jit.is_tracing():
            return _act.chain(input, program, tensors, weights, out.dtype, out=out)
        # Backward needs what the copy overwrites, and any of these may be a view of `out`.
        keeps = tracked or torch.jit.is_tracing()
        kept = [source(tensor, keeps) for tensor in tensors]
        return copy_into(out, _act.chain(source(input, keeps), program, kept, weights, out.dtype))

    @torch.jit.export
    def quantized(
        self,
        input: Tensor,
        operands: list[Tensor] | None = None,
        out: Tensor | None = None,
        operand_scales: list[float] | None = None,
        operand_zero_points: list[int] | None = None,
        input_scale: float | None = None,
        input_zero_point: int | None = None,
        output_scale: float | None = None,
        output_zero_point: int | None = None,
        output_min: int | None = None,
        output_max: int | None = None,
        output_dtype: torch.dtype | None = None,
    ) -> Tensor:
        """The chain on quantized values, with the arguments of `torch_act.quantized`.

        The two lists have an entry for each operand, which counts only if that is a plain integer tensor.
        """
        dtype = output_dtype_for(output_dtype, False, out)
        coding = input_scale, input_zero_point, output_scale, output_zero_point, output_min, output_max, dtype
        if not is_scripting():
            usual = (
                self._watched.usual if out is None and type(operands) is list and not is_dynamo_compiling() else None
            )
            if usual is not None and not self._watched.has_changed() and are_unwatched(input, *operands):  # type: ignore[misc]
                call = (input, usual, operands, (), operand_scales, operand_zero_points) + coding  # noqa: RUF005
                return _C.chain_quantized(*call, False)  # type: ignore[arg-type]
            self._follow_steps()
            self._require_one_call("quantized")
            _as_list(operands)
        tensors: list[Tensor] = [] if operands is None else list(operands)
        chain = self._program, tensors, self._weights(), operand_scales, operand_zero_points
        if not is_scripting():  # noqa: SIM102 (TorchScript skips only the body of such an if)
            if not self._has_sum and not is_dynamo_compiling() and are_unwatched(input, *tensors):
                return _C.chain_quantized(input, *(chain + coding), False, out)
        coding = scalar_scales(coding)
        if out is not None and self._has_sum:
            return _act.accumulate_(out, input, *chain, *coding)
        if out is not None and not is_compiling():
            return _act.chain(input, *chain, *coding, out=out)
        return copy_into(out, _act.chain(input, *chain, *coding))

    def _weights(self) -> list[Tensor]:
        weights: list[Tensor] = []
        if self._has_weights:
            for step in self.steps:
                if hasattr(step, "weight"):
                    weights.append(step.weight)  # type: ignore[arg-type]
        return weights

    def _operand_count(self) -> int:
        binaries = sum(isinstance(step, Binary) and step.constant is None for step in self.steps)
        return binaries + 2 * sum(isinstance(step, Where) for step in self.steps)

    def _eager(self, input: Tensor, operands: list[Tensor], out: Tensor | None) -> Tensor:
        """Step by step. The operator has its own fallback for gradients, and for dtypes and devices that it lacks."""
        keeps = out is not None and torch.is_grad_enabled()
        value, remaining = source(input, keeps), [source(operand, keeps) for operand in operands]

        def take(index: int) -> Tensor:
            if not remaining:
                raise RuntimeError(f"step {index} of the chain needs more than the {len(operands)} operands given")
            return remaining.pop(0)

        for index, step in enumerate(self.steps):
            if isinstance(step, Binary):
                constant = step.constant
                value = step(value, take(index) if constant is None else torch.as_tensor(constant, dtype=torch.float64))
            elif isinstance(step, Where):
                value = step(value, take(index), take(index))
            elif isinstance(step, Sum):
                if out is None or out is input:
                    raise RuntimeError(f"step {index} of the chain needs an out to add to, other than the input")
                value = step(value, out)
            else:
                value = run_step(index, step, value)
        if remaining:
            raise RuntimeError(f"the chain takes {len(operands) - len(remaining)} operands, but got {len(operands)}")
        torch._assert(value.shape == input.shape, "the chain's operands must broadcast to the input's shape")
        value = value if len(self.steps) else value.clone()
        return value.to(input.dtype) if out is None else _deliver(value, out, input.dtype)
