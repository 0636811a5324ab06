"""Sharding rules, so that raw operators run on each rank's part of a DTensor.

DTensor is slow to import and has no hook for late rules, so they are added when someone else imports it.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import torch

from torch_act._core.catalog import ALONG_ROWS, ELEMENTWISE, SOFTMAXES

if TYPE_CHECKING:
    from torch.distributed.tensor._dtensor_spec import DTensorSpec
    from torch.distributed.tensor._op_schema import OpSchema, OpStrategy

_DTENSOR = "torch.distributed.tensor"


def _shared_dims(name: str, inputs: list[DTensorSpec], arguments: Sequence[Any]) -> list[dict[int, int]]:
    """For each input, the result's dimensions along which it can be split, and its own number for each."""
    first = inputs[0]
    if name == "glu" or name in SOFTMAXES:
        whole = arguments[1] if len(arguments) > 1 else -1
        return [{dim: dim for dim in range(first.ndim) if dim != whole % first.ndim}]
    if name in ALONG_ROWS:
        outside_rows = 1 if name == "group_norm" else first.ndim - len(arguments[1])
        return [{dim: dim for dim in range(outside_rows)}, *({} for _ in inputs[1:])]
    if name == "prelu":
        has_channels = inputs[1].ndim == 1 and inputs[1].shape[0] != 1
        return [{dim: dim for dim in range(first.ndim)}, {1: 0} if has_channels else {}]
    shape = torch.broadcast_shapes(*(spec.shape for spec in inputs))
    aligned = (enumerate(range(len(shape) - spec.ndim, len(shape))) for spec in inputs)
    return [
        {dim: own for own, dim in pairs if spec.shape[own] == shape[dim]}
        for spec, pairs in zip(inputs, aligned, strict=True)
    ]


def _strategy(schema: OpSchema) -> OpStrategy:
    """Everything follows the input that is written, or else the most finely sharded one."""
    from torch.distributed.tensor import Replicate, Shard
    from torch.distributed.tensor._dtensor_spec import DTensorSpec
    from torch.distributed.tensor._op_schema import OpSpec, OpStrategy

    name = schema.op.overloadpacket.__name__
    inputs = [argument.strategies[0].output_spec for argument in schema.args_strategy]
    mesh = inputs[0].mesh
    if any(spec.mesh != mesh for spec in inputs):
        raise ValueError(f"act::{name}: the arguments must be on one device mesh")
    dims = _shared_dims(name.removesuffix("_"), inputs, schema.args_schema)
    leader = 0 if schema.is_inplace_op() else max(range(len(inputs)), key=lambda index: inputs[index].num_shards)
    lead = inputs[leader]

    # An activation of a sum is not the sum of the activations, so Partial is always reduced first.
    is_partial = any(placement.is_partial() for placement in lead.placements)
    if not is_partial and all(len(shared) == spec.ndim == lead.ndim for shared, spec in zip(dims, inputs, strict=True)):
        # Any way of splitting will do, strided shards too.
        result = dataclasses.replace(lead, tensor_meta=None)
        wanted = [dataclasses.replace(lead, tensor_meta=spec.tensor_meta) for spec in inputs]
    else:
        result_dim = {own: dim for dim, own in dims[leader].items()}
        split = [result_dim.get(placement.dim) if type(placement) is Shard else None for placement in lead.placements]
        result = DTensorSpec(mesh, tuple(Replicate() if dim is None else Shard(dim) for dim in split))
        wanted = [
            DTensorSpec(
                mesh, tuple(Shard(shared[dim]) if dim in shared else Replicate() for dim in split), spec.tensor_meta
            )
            for shared, spec in zip(dims, inputs, strict=True)
        ]
    # DTensor would write to a redistributed copy, and leave the argument as it was.
    if schema.is_inplace_op() and wanted[0] != lead:
        raise ValueError(f"act::{name}: self is placed as {lead.placements}, so it cannot be written in place")
    return OpStrategy([OpSpec(result, wanted, [[0.0] for _ in inputs])])


def _add_rules() -> None:
    # Not the experimental register_sharding: it imports much of torch, parts of which may be half imported now.
    from torch.distributed.tensor import DTensor
    from torch.distributed.tensor._op_schema import RuntimeSchemaInfo

    keeping_shape = *ELEMENTWISE, *ALONG_ROWS
    for name in (*keeping_shape, *(f"{name}_" for name in keeping_shape), "glu"):
        DTensor._op_dispatcher.sharding_propagator.register_op_strategy(
            getattr(torch.ops.act, name).default, _strategy, RuntimeSchemaInfo(static_argnum=1)
        )


class _RuleAddingLoader(Loader):
    def __init__(self, spec: ModuleSpec, loader: Loader) -> None:
        self._spec, self._loader = spec, loader

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _add_rules()


class _ImportWatcher:
    """Leaves the finding to the other finders, and every import but DTensor's alone."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _DTENSOR:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None and spec.loader is not None:
                spec.loader = _RuleAddingLoader(spec, spec.loader)
                return spec
        return None


def register() -> None:
    if _DTENSOR in sys.modules:
        _add_rules()
    elif torch.distributed.is_available():
        sys.meta_path.insert(0, _ImportWatcher())
