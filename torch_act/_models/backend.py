"""`torch.compile(backend="torch_act")`: Inductor, with our operators put into its functionalized ATen graph.

No node there writes to a tensor, and each has known strides. So what a node computes is all that counts.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import getitem
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, fx
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.decomposition import select_decomp_table
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.utils._pytree import tree_leaves

from torch_act._core.catalog import Activation
from torch_act._core.routing import beats_inductor
from torch_act._formulas.errors import Unreadable
from torch_act._formulas.nodes import Node
from torch_act._formulas.operations import OPERATIONS
from torch_act._formulas.values import Known, literal
from torch_act._models import algebra
from torch_act._models.neighbours import can_be_fused, fused_call

act, aten = torch.ops.act, torch.ops.aten

_CONVERT = torch.ops.prims.convert_element_type.default
_NEIGHBOURS: dict[object, str] = {aten.add.Tensor: "add", aten.mul.Tensor: "mul"}
_LONGEST_FORMULA = 16
# Inductor would turn these into selections, which the algebra does not know.
_KEPT_WHOLE = {
    **{getattr(aten, name).default: name for name in ("softplus", "mish", "elu", "celu", "selu")},
    aten.log_sigmoid_forward.default: "logsigmoid",
}


def _is_served(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_cpu and value.layout == torch.strided and not value.is_nested


def _node_for(name: str, arguments: Any, keywords: Any) -> Node:
    def operand(value: object) -> Node | Known:
        return value if isinstance(value, Node) else literal(value)

    try:
        # ATen spells SELU as an ELU with a scale.
        if name == "elu" and len(arguments) == 3:
            return _node_for("mul", (_node_for(name, arguments[:2], keywords), arguments[2]), {})
        return OPERATIONS[name](*map(operand, arguments), **{key: operand(value) for key, value in keywords.items()})
    except TypeError as error:
        raise Unreadable from error


def _identify(source: Node, result: Node) -> Activation:
    return algebra.identify(algebra.formulas_up_to(result, {source: algebra.X})[result])


def _keep_whole(name: str, decompose: Callable[..., Any], x: Tensor, *arguments: Any, **keywords: Any) -> Any:
    with suppress(Unreadable):
        if _is_served(x) and beats_inductor(name, x.dtype) and _are_constants(arguments, keywords):
            source = Node("input", torch.float32)
            activation = _identify(source, _node_for(name, (source, *arguments), keywords))
            result = getattr(act, activation.name)(x, *activation.parameters)
            # The second result is for backward alone.
            return (result, decompose(x)[1]) if name == "logsigmoid" else result
    return decompose(x, *arguments, **keywords)


def _are_constants(*values: object) -> bool:
    return all(type(value) in (int, float, str) for value in tree_leaves(values))


class _Decompositions(dict[Any, Callable[..., Any]]):
    def __reduce__(self) -> tuple[Any, ...]:
        """Inductor pickles the table into its cache's key, and cannot pickle an operator."""
        return decompositions, ()


def decompositions() -> _Decompositions:
    table = select_decomp_table()
    return _Decompositions(
        table | {op: partial(_keep_whole, name, table[op]) for op, name in _KEPT_WHOLE.items() if op in table}
    )


def _value(node: object) -> Any:
    return node.meta.get("val") if isinstance(node, fx.Node) else None


def _operation(node: fx.Node) -> str | None:
    if node.target is _CONVERT:
        return "convert"
    is_known = isinstance(node.target, torch._ops.OpOverload) and node.target.namespace in ("aten", "act")
    name = node.target.overloadpacket.__name__ if is_known else None  # type: ignore[union-attr]
    return name if name in OPERATIONS else None


def _prove(source: fx.Node, nodes: list[fx.Node]) -> Activation:
    """Of nodes that depend on `source` alone. They may widen 16 bits to float32, as our kernels do."""
    read: dict[fx.Node, Any] = {source: Node("input", torch.float32)}
    if not _is_served(_value(source)):
        raise Unreadable
    for node in sorted(nodes):
        if getattr(_value(node), "dtype", None) not in (_value(source).dtype, torch.float32):
            raise Unreadable
        arguments, keywords = fx.map_arg(node.args, read.__getitem__), fx.map_arg(node.kwargs, read.__getitem__)
        name = str(_operation(node))
        read[node] = arguments[0] if name == "convert" else _node_for(name, arguments, keywords)
    return _identify(read[source], read[max(nodes)])


def _find_activation(end: fx.Node) -> tuple[fx.Node, list[fx.Node], Activation] | None:
    """The longest run of nodes up to `end` that has one source and no other user, and is an activation."""
    nodes: list[fx.Node] = []
    found, frontier = None, {end}
    while frontier and len(nodes) < _LONGEST_FORMULA:
        node = max(frontier)
        if _operation(node) is None or not (node is end or all(user in nodes for user in node.users)):
            break
        nodes.append(node)
        frontier = (frontier - {node}) | set(node.all_input_nodes)
        if len(frontier) == 1 and getattr(_value(source := max(frontier)), "dtype", None) == _value(end).dtype:
            with suppress(Unreadable):
                found = source, [*nodes], _prove(source, nodes)
    return found


def _other_operand(node: fx.Node, known: fx.Node) -> fx.Node | None:
    """If `node` is a plain sum or product of `known` and a tensor that broadcasts to it, that tensor."""
    if node.target not in _NEIGHBOURS or node.kwargs or len(node.args) != 2 or len(node.all_input_nodes) != 2:
        return None
    (other,) = set(node.all_input_nodes) - {known}
    fits = _is_served(_value(other)) and _value(other).dtype == _value(known).dtype
    return other if fits and _are_alike(_value(known), _value(node), dense=True) else None


def _are_alike(a: Tensor, b: Tensor, dense: bool = False) -> bool:
    """In dtype, shape and strides. With `dense`, it is a's order of dimensions that counts."""
    if dense:
        with a.fake_mode:  # type: ignore[attr-defined]
            a = torch.empty_like(a)
    if a.dtype != b.dtype or a.dim() != b.dim() or not statically_known_true(sym_eq(a.shape, b.shape)):
        return False
    strides = zip(a.stride(), b.stride(), a.shape, strict=True)
    return all(statically_known_true(x == y) or statically_known_true(size == 1) for x, y, size in strides)


def _is_overwritten(operand: fx.Node, end: fx.Node) -> bool:
    """Whether it views an input that gets a value other than `end`. See Note [Inputs written early]."""
    while operand.target is getitem or getattr(operand.target, "is_view", False):
        operand = operand.all_input_nodes[0]
    writes = (user.args for user in operand.users if user.target is aten.copy_.default)
    return any(target is operand and value is not end for target, value, *_ in writes)


def _replace(graph: fx.Graph, source: fx.Node, nodes: list[fx.Node], activation: Activation) -> None:
    """Takes in a sum before the activation, and a sum or product after it, if the result beats Inductor."""
    end, operands, before, after = max(nodes), [], "", ""
    if can_be_fused(activation):
        # Behind another pointwise step, as in a BatchNorm, the sum costs Inductor nothing.
        is_free = any(torch.Tag.pointwise in getattr(node.target, "tags", ()) for node in source.all_input_nodes)
        if source.target is aten.add.Tensor and not is_free and all(user in nodes for user in source.users):
            for value in filter(lambda node: _is_served(_value(node)), source.all_input_nodes):
                if bias := _other_operand(source, value):
                    nodes, source, operands, before = [*nodes, source], value, [bias], "add"
                    break
        user = next(iter(end.users), end)
        if len(end.users) == 1 and (other := _other_operand(user, end)):
            nodes, end, operands, after = [*nodes, user], user, [*operands, other], _NEIGHBOURS[user.target]
    name, arguments = activation.name, (source, *activation.parameters)
    if operands:
        name, arguments = fused_call(activation, source, operands, before, after)
    if not beats_inductor(activation.name if name == "chain" else name, _value(end).dtype):
        return
    if any(_is_overwritten(operand, end) for operand in (source, *operands)):
        return
    operator = getattr(act, name).default
    with _value(end).fake_mode:
        result = operator(*fx.map_arg(arguments, _value))
    if _are_alike(result, _value(end)):
        with graph.inserting_before(end):
            replacement = graph.call_function(operator, arguments)
        replacement.meta["val"] = result
        end.replace_all_uses_with(replacement)
        for node in sorted(nodes, reverse=True):
            graph.erase_node(node)


def rewrite(graph: fx.Graph) -> None:
    # From the end, so that a formula is met before the tanh or sigmoid inside it.
    for node in reversed(list(graph.nodes)):
        if not node._erased and _is_served(_value(node)) and (found := _find_activation(node)):
            _replace(graph, *found)


class _Pass(CustomGraphPass):
    """Ours, after any of the user's. Not every supported torch takes a list of passes."""

    def __init__(self, users_passes: list[Any]) -> None:
        self.users_passes = users_passes

    def __call__(self, graph: fx.Graph) -> None:
        for each in self.users_passes:
            # A graph that needs grad never comes here.
            each(graph, **({"is_inference": True} if "is_inference" in inspect.signature(each).parameters else {}))
        rewrite(graph)

    def uuid(self) -> tuple[object, ...] | None:
        """For Inductor's caches. None turns them off, as a user's pass without one would."""
        theirs = [each.uuid() if isinstance(each, CustomGraphPass) else None for each in self.users_passes]
        sources = sorted(map(str, Path(__file__).parents[1].rglob("*.py")))
        return (get_hash_for_files(tuple(sources)), *theirs) if all(theirs) else None


def is_left_to_inductor(module: fx.GraphModule) -> bool:
    """With grad, results keep stock's bits. And a subgraph, such as flex_attention's, may allow no operator of ours."""
    values = tree_leaves([node.meta.get("example_value") for node in module.graph.nodes if node.op.startswith("call")])
    has_subgraphs = any(isinstance(child, fx.GraphModule) for child in module.children())
    return has_subgraphs or any(isinstance(value, Tensor) and value.grad_fn is not None for value in values)


def compile(
    module: fx.GraphModule, inputs: list[Any], mode: str | None = None, options: dict[str, Any] | None = None
) -> Any:
    settings = (list_mode_options(mode) if mode else {}) | {
        key.replace("-", "_"): value for key, value in (options or {}).items()
    }
    if is_left_to_inductor(module):
        return compile_fx(module, inputs, config_patches=settings)
    # Note [Inputs written early]
    # Before 2.12, Inductor writes a slice of an input where the graph computes it, even if an operator further down
    # has yet to read the old values. So no operator may move down: neither by Inductor's reordering, nor by our fusion.
    if torch.__version__ < "2.12":
        settings["reorder_for_locality"] = False
    theirs = tree_leaves(settings.get("post_grad_custom_pre_pass", config.post_grad_custom_pre_pass) or [])
    settings["post_grad_custom_pre_pass"] = _Pass(theirs)
    # The table depends on the settings.
    with config.patch(settings):
        table = decompositions()
    return compile_fx(module, inputs, config_patches=settings, decompositions=table)
