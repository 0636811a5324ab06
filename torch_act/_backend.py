"""`torch.compile(backend="torch_act")`: puts our operators into Dynamo's graph, and hands it on to Inductor.

It works before Inductor's decompositions, while GELU and SiLU are still single calls or short formulas.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_act import _C
from torch_act._catalog import Activation, parameter_names
from torch_act._recognition import recognize
from torch_act._routing import beats_inductor

_ACTIVATIONS = frozenset(_C.function_names())
_ELEMENTWISE = _ACTIVATIONS | {"add", "sub", "mul", "div", "truediv", "neg", "pow", "erf", "log1p", "log_sigmoid"}
_IN_PLACE_OPERATORS = {
    "iadd",
    "isub",
    "imul",
    "itruediv",
    "ifloordiv",
    "imod",
    "ipow",
    "iand",
    "ior",
    "ixor",
    "setitem",
}
_LONGEST_FORMULA = 12
# ReLU's gate is left to Inductor, as ReLU is.
_GATES = {"silu": "swiglu", "gelu": "geglu"}


def _name(node: fx.Node) -> str:
    """The name of the torch function, method or Python operator that a node calls, or ''."""
    if node.op == "call_method":
        return str(node.target)
    module = getattr(node.target, "__module__", None) or ""
    is_known = node.op == "call_function" and module.partition(".")[0] in ("torch", "_operator")
    return getattr(node.target, "__name__", "") if is_known else ""


def _may_mutate(node: fx.Node) -> bool:
    name = _name(node)
    if not name:
        return node.op in ("call_function", "call_module")
    in_place = name in _ACTIVATIONS and any(argument is True for argument in (*node.args, node.kwargs.get("inplace")))
    return (
        in_place
        or name.endswith("_")
        or name in _IN_PLACE_OPERATORS
        or "out" in node.kwargs
        or bool(node.kwargs.get("inplace"))
    )


def _mutation_between(nodes: Sequence[fx.Node]) -> bool:
    node, last = min(nodes), max(nodes)
    while node is not last and not _may_mutate(node):
        node = node.next
    return node is not last


def _value(node: object) -> Tensor | None:
    """The example that a node gives, if our kernels can serve it."""
    value = node.meta.get("example_value") if isinstance(node, fx.Node) else None
    if (
        not isinstance(value, torch._subclasses.FakeTensor)
        or value.device.type != "cpu"
        or value.layout != torch.strided
    ):
        return None
    return None if value.requires_grad and not value.is_leaf else value


def _laid_out_alike(a: Tensor | None, b: Tensor | None) -> bool:
    if a is None or b is None or a.dtype != b.dtype or a.dim() != b.dim():
        return False
    if not all(statically_known_true(x == y) for x, y in zip(a.shape, b.shape, strict=True)):
        return False
    # A fresh result is dense, so what counts is the order of the dimensions.
    with a.fake_mode:  # type: ignore[attr-defined]
        dense = torch.empty_like(a)
    return all(
        statically_known_true(x == y) or statically_known_true(n == 1)
        for x, y, n in zip(dense.stride(), b.stride(), a.shape, strict=True)
    )


def _evaluate(source: fx.Node, formula: list[fx.Node], x: Tensor) -> object:
    values: dict[fx.Node, Any] = {source: x}
    for node in sorted(formula):
        arguments, keywords = fx.map_arg(node.args, values.__getitem__), fx.map_arg(node.kwargs, values.__getitem__)
        function = getattr(Tensor, node.target) if isinstance(node.target, str) else node.target
        values[node] = function(*arguments, **keywords)
    return values[max(formula)]


def _hints(node: fx.Node) -> dict[str, object]:
    names = parameter_names(_name(node)) if _name(node) in _ACTIVATIONS else []
    return {**dict(zip(names, node.args[1:], strict=False)), **node.kwargs}


def _find_activation(end: fx.Node) -> tuple[fx.Node, list[fx.Node], Activation] | None:
    """The longest run of elementwise nodes up to `end` that has one source and computes an activation."""
    formula: list[fx.Node] = []
    found, frontier = None, {end}
    while frontier and len(formula) < _LONGEST_FORMULA:
        node = max(frontier)
        is_private = node is end or all(user in formula for user in node.users)
        if _name(node) not in _ELEMENTWISE or not is_private or (_may_mutate(node) and node is not end):
            break
        formula.append(node)
        frontier = (frontier - {node}) | set(node.all_input_nodes)
        source = max(frontier, default=end)
        if len(frontier) == 1 and _laid_out_alike(_value(source), _value(end)) and not _mutation_between(formula):
            activation = recognize(partial(_evaluate, source, formula), _hints(end))
            found = (source, [*formula], activation) if activation else found
        if _may_mutate(end):
            break
    return found


def _other_operand(node: fx.Node, names: tuple[str, ...], known: object) -> fx.Node | None:
    """If `node` is a sum or product that is laid out like its operand `known`, the other operand."""
    if _name(node) not in names or node.kwargs or len(node.args) != 2 or len(node.all_input_nodes) != 2:
        return None
    (other,) = set(node.all_input_nodes) - {known}
    value, result = _value(other), _value(node)
    fits = (
        value is not None
        and result is not None
        and value.dtype == result.dtype
        and _laid_out_alike(_value(known), result)
    )
    return other if fits else None


def _rewrite(graph: fx.Graph, source: fx.Node, formula: list[fx.Node], activation: Activation) -> None:
    """Takes in a sum before the activation, and a sum or product after it, if the result beats Inductor."""
    act, end = torch.ops.act, max(formula)
    steps, operands = [str(activation)], []
    arguments: tuple[Any, ...]
    target, arguments = getattr(act, activation.name + "_" * _may_mutate(end)).default, (source, *activation.parameters)
    if not _may_mutate(end):
        if all(user in formula for user in source.users) and not _mutation_between([source, end]):
            for value in source.all_input_nodes:
                if (bias := _other_operand(source, ("add",), value)) is not None:
                    formula, source, steps, operands = [*formula, source], value, ["add", *steps], [bias]
                    break
        user = next(iter(end.users), end)
        if (
            len(end.users) == 1
            and (other := _other_operand(user, ("add", "mul"), end))
            and not _mutation_between([end, user])
        ):
            formula, end, steps, operands = [*formula, user], user, [*steps, _name(user)], [*operands, other]
    is_gate = steps[1:] == ["mul"] and activation.name in _GATES
    if not beats_inductor(_GATES[activation.name] if is_gate else activation.name, end.meta["example_value"].dtype):
        return
    if is_gate:
        target, arguments = getattr(act, _GATES[activation.name]).default, (source, *operands, *activation.parameters)
    elif operands:
        target, arguments = act.chain.default, (source, ";".join(steps), operands, [])

    with graph.inserting_before(end):
        replacement = graph.call_function(target, arguments)
    replacement.meta.update(end.meta)
    end.replace_all_uses_with(replacement)
    for node in sorted(formula, reverse=True):
        graph.erase_node(node)


def rewrite(module: fx.GraphModule) -> fx.GraphModule:
    # From the end, so that a formula is met before the tanh or sigmoid inside it.
    for node in reversed(list(module.graph.nodes)):
        if not node._erased and _value(node) is not None and (found := _find_activation(node)):
            _rewrite(module.graph, *found)
    module.recompile()
    return module


def compile(
    module: fx.GraphModule, inputs: list[Any], mode: str | None = None, options: dict[str, Any] | None = None
) -> Callable[..., Any]:
    from torch._inductor import list_mode_options
    from torch._inductor.compile_fx import compile_fx

    settings = (list_mode_options(mode) if mode else {}) | (options or {})
    return compile_fx(rewrite(module), inputs, config_patches=settings)  # type: ignore[return-value]
