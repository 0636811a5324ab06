"""Rewrites the graph of one module, so that an activation and its neighbour become one call."""

import inspect
import operator
from typing import Any

import torch.nn.functional as F
from torch import fx, nn

from torch_act._models import sites
from torch_act._models.layers import computed_by

_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
# They change no tensor, and give one that nobody else holds.
_PURE_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.LayerNorm, nn.GroupNorm, *_NORMS)
_PURE_FUNCTIONS = (operator.add, operator.sub, operator.mul, operator.truediv, F.batch_norm, F.linear)
_STATISTICS = ("running_mean", "running_var", "weight", "bias")


class Fuser:
    def __init__(self, module: nn.Module, graph: fx.Graph) -> None:
        self.module, self.graph = module, graph
        # For each fusion, the activation's name and what was done.
        self.fusions: list[tuple[str, str]] = []
        # Children that the new graph no longer calls, or whose settings it has taken for granted.
        self.absorbed: list[nn.Module] = []
        for node in list(graph.nodes):
            child = self._child(node)
            if type(child) is nn.Identity and "forward" not in vars(child) and len(node.args) == 1:
                self._absorb(node, node.args[0])
        for node in list(graph.nodes):
            self._fuse_around(node)

    def _child(self, node: object) -> Any:
        is_call = isinstance(node, fx.Node) and node.op == "call_module" and not node.kwargs
        return self.module._modules[node.target] if is_call else None  # type: ignore[attr-defined]

    def _is_pure(self, node: object) -> bool:
        return type(self._child(node)) in _PURE_LAYERS or (isinstance(node, fx.Node) and node.target in _PURE_FUNCTIONS)

    def _can_delay(self, first: fx.Node, last: fx.Node) -> bool:
        """Whether nothing between two nodes could change what the first has read."""
        node = first.next
        while node is not last and (node.op == "get_attr" or node.target is operator.getitem or self._is_pure(node)):
            node = node.next
        return node is last

    def _absorb(self, node: fx.Node, replacement: Any = None) -> None:
        if self._child(node) is not None:
            self.absorbed.append(self._child(node))
        node.replace_all_uses_with(replacement)
        self.graph.erase_node(node)

    def _replace(
        self, first: fx.Node, last: fx.Node, activation: fx.Node, what: str, site: Any, *arguments: Any
    ) -> None:
        step = str(computed_by(self._child(activation)))
        self.fusions.append((str(activation.target), what))
        with self.graph.inserting_before(last):
            layer = self.graph.create_node("get_attr", str(activation.target))
            self._absorb(last, self.graph.call_function(site, (layer, step, *arguments)))
        self._absorb(first)

    def _fuse_around(self, node: fx.Node) -> None:
        layer = self._child(node)
        activation = None if layer is None else computed_by(layer)
        # PReLU has a tensor for a parameter, and logsigmoid a layout of its own.
        if activation is None or activation.name in ("prelu", "logsigmoid") or len(node.args) != 1:
            return
        source: Any = node.args[0]
        is_private = isinstance(source, fx.Node) and len(source.users) == 1 and self._can_delay(source, node)
        user: Any = next(iter(node.users)) if len(node.users) == 1 else None
        is_gate = user is not None and user.target is operator.mul and len(user.all_input_nodes) == 2
        if is_private and (statistics := self._statistics(source)) is not None:
            self._replace(source, node, node, "BatchNorm", sites.normalize_then_activate, *statistics)
        elif is_private and self._is_plain_sum(source):
            in_place = source.target is operator.iadd
            self._replace(source, node, node, "a sum", sites.add_then_activate, *source.args, in_place)
        elif is_gate and not layer.inplace and self._can_delay(node, user):
            up_is_first = user.args[1] is node
            self._replace(node, user, node, "its gate", sites.gate, source, user.args[not up_is_first], up_is_first)

    def _is_plain_sum(self, node: fx.Node) -> bool:
        """An in-place sum counts only if no one could miss its effect on the left operand."""
        if node.target not in (operator.add, operator.iadd) or len(node.all_input_nodes) != 2:
            return False
        left = node.all_input_nodes[0]
        return node.target is operator.add or (self._is_pure(left) and len(left.users) == 1)

    def _statistics(self, node: fx.Node) -> tuple[Any, ...] | None:
        """The input, statistics, weights and epsilon of an eval-mode BatchNorm."""
        norm = self._child(node)
        if type(norm) in _NORMS and not norm.training and "forward" not in vars(norm):
            with self.graph.inserting_before(node):
                tensors = [self.graph.create_node("get_attr", f"{node.target}.{name}") for name in _STATISTICS]
            return None if norm.running_mean is None else (node.args[0], *tensors, norm.eps)
        if node.target is not F.batch_norm:
            return None
        call = inspect.signature(F.batch_norm).bind(*node.args, **node.kwargs)
        call.apply_defaults()
        return (
            tuple(call.arguments[name] for name in ("input", *_STATISTICS, "eps"))
            if call.arguments["training"] is False
            else None
        )
