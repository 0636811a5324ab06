"""Finds the places in a `forward` that can be fused, and puts a call of `sites` in each. Nothing else changes."""

import ast
import functools
from collections import Counter
from types import CodeType
from typing import NamedTuple, TypeGuard

from torch_act._formulas.source import Source, source_of

# What a child is to a site. Only speed depends on it, since the sites look again.
ACTIVATION, NORM, IDENTITY, PROJECTION = "activation", "norm", "identity", "projection"
Roles = tuple[tuple[str, str], ...]
# What an activation is fused with.
BATCH_NORM, SUM, BATCH_NORM_AND_SUM, GATE = "BatchNorm", "a sum", "BatchNorm and a sum", "its gate"
# How many statements a deferred value may wait.
_LONGEST_WAIT = 8


class Site(NamedTuple):
    activation: str
    partner: str
    # The other children that it takes in.
    children: tuple[str, ...] = ()


# What a deferred value may be: for each, the partner and the children that it takes in.
Partners = list[tuple[str, tuple[str, ...]]]


def _mentions(tree: ast.AST, name: str) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name]


def _assigns(statement: ast.stmt, name: str) -> TypeGuard[ast.Assign]:
    return isinstance(statement, ast.Assign) and [getattr(each, "id", None) for each in statement.targets] == [name]


def _has_a_number(node: ast.BinOp) -> bool:
    return isinstance(node.left, ast.Constant) or isinstance(node.right, ast.Constant)


def _only_looks(test: ast.expr, name: str) -> bool:
    """Whether a condition calls nothing, and does not read the variable."""
    quiet = ast.Name, ast.Attribute, ast.Constant, ast.Compare, ast.Is, ast.IsNot, ast.UnaryOp, ast.Not, ast.BoolOp
    return all(isinstance(node, (*quiet, ast.boolop, ast.Load)) for node in ast.walk(test)) and not _mentions(
        test, name
    )


class _Rewriter(ast.NodeTransformer):
    """A deferred value may pass through a variable only if nothing but the next site can read it there.

    So `try` and `with` blocks are left alone, where an exception could carry it elsewhere.
    """

    def __init__(self, source: Source, roles: Roles) -> None:
        self.function, self.roles, self.self_name = source.function, dict(roles), source.code.co_varnames[0]
        # These would hand the variables to other code.
        shows_variables = {"locals", "vars", "eval", "exec"} & set(source.code.co_names)
        self.variables = set() if shows_variables else set(source.code.co_varnames) - set(source.code.co_cellvars)
        self.sites: list[Site] = []
        names = [node for node in ast.walk(self.function) if isinstance(node, ast.Name)]
        self.mentions = Counter(node.id for node in names)
        # From which line on each variable is sure to have a value.
        self.bound_after = dict.fromkeys(source.code.co_varnames[: source.code.co_argcount], 0)
        for statement in self.function.body if isinstance(self.function.body, list) else ():
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                self.bound_after.setdefault(statement.targets[0].id, statement.end_lineno or 0)
        if any(isinstance(node, ast.Del | ast.ExceptHandler) for node in ast.walk(self.function)):
            self.bound_after.clear()
        # For each branch of an `if`, by its id: the statement, and the block and index where that stands.
        self.around: dict[int, tuple[ast.If, list[ast.stmt], int]] = {}

    def rewrite_block(self, block: list[ast.stmt]) -> None:
        for index, statement in enumerate(block):
            if isinstance(statement, ast.If):
                self.around[id(statement.body)] = statement, block, index
            if isinstance(statement, ast.If | ast.For | ast.While):
                self.rewrite_block(statement.body)
                self.rewrite_block(statement.orelse)
            elif isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr) and statement.value:
                self.block, self.index = block, index
                statement.value = self.visit(statement.value)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        has_own_scope = isinstance(node, ast.Lambda) or hasattr(node, "generators")
        return node if has_own_scope else super().generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if self.role_of(node) == ACTIVATION:
            is_first = self.is_evaluated_first(node)
            node.args[0], partners = self.defer(node.args[0], self.block if is_first else [], self.index)
            self.sites += [Site(self.child_of(node), partner, children) for partner, children in partners]
            if partners:
                node = self.site("activate", node, node.func, node.args[0])
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, ast.Mult) or _has_a_number(node):
            return self.generic_visit(node)
        if self.role_of(node.right) == ACTIVATION:
            node.right = self.gate(node.right, [])
        elif self.role_of(node.left) == ACTIVATION and self.is_harmless(node.right):
            node.left = self.gate(node.left, [node.right])
        elif not (self.defer_gate(node, node.left) or self.defer_gate(node, node.right)):
            return self.generic_visit(node)
        return self.generic_visit(self.site("multiply", node, node.left, node.right))

    def child_of(self, node: ast.expr) -> str:
        """NAME, if the node is `self.NAME(argument)`."""
        match node:
            case ast.Call(ast.Attribute(ast.Name(self.self_name), name), [argument], []):
                return "" if isinstance(argument, ast.Starred) else name
        return ""

    def role_of(self, node: ast.expr) -> str | None:
        return self.roles.get(self.child_of(node))

    def site(self, name: str, original: ast.AST, *arguments: ast.expr) -> ast.Call:
        sites = ast.Attribute(ast.Name(self.self_name, ast.Load()), "_torch_act_sites", ast.Load())
        return ast.copy_location(ast.Call(ast.Attribute(sites, name, ast.Load()), list(arguments), []), original)

    def is_harmless(self, node: ast.expr) -> bool:
        """Whether it is a variable, or a projection of one."""
        return isinstance(
            node.args[0] if isinstance(node, ast.Call) and self.role_of(node) == PROJECTION else node, ast.Name
        )

    def gate(self, call: ast.expr, meanwhile: list[ast.expr]) -> ast.Call:
        assert isinstance(call, ast.Call)
        projections = [each for each in meanwhile if isinstance(each, ast.Call)]
        self.sites.append(Site(self.child_of(call), GATE, tuple(map(self.child_of, projections))))
        return self.site("gate", call, call.func, call.args[0], *(each.func for each in projections))

    def is_evaluated_first(self, node: ast.expr) -> bool:
        """Whether the statement is `node`, or children called on it."""
        statement = self.block[self.index]
        value = statement.value if isinstance(statement, ast.Assign | ast.Return) else None
        while value is not node and isinstance(value, ast.Call) and self.child_of(value):
            value = value.args[0]
        return value is node

    def is_last_use(self, name: str, statement: ast.stmt, is_always_assigned: bool) -> bool:
        if name not in self.variables or isinstance(statement, ast.AugAssign):
            return False
        uses = len(_mentions(statement, name))
        if isinstance(statement, ast.Return) or _assigns(statement, name):
            return uses == (1 if isinstance(statement, ast.Return) else 2)
        # The value stays in the variable, where the next turn of a loop must not find it.
        return is_always_assigned and self.mentions[name] == 2

    def defer_gate(self, product: ast.BinOp, operand: ast.expr) -> bool:
        """For `h = self.act(A)`, other assignments, and then a product with h."""
        if not (isinstance(operand, ast.Name) and self.is_last_use(operand.id, self.block[self.index], True)):
            return False
        meanwhile = [product.left, product.right]
        for earlier in reversed(self.block[max(0, self.index - _LONGEST_WAIT) : self.index]):
            if not (self.is_evaluated_first(product) and all(map(self.is_harmless, meanwhile))):
                break
            if _assigns(earlier, operand.id) and self.role_of(earlier.value) == ACTIVATION:
                earlier.value = self.gate(earlier.value, meanwhile)
                return True
            if not (isinstance(earlier, ast.Assign) and _assigns(earlier, getattr(earlier.targets[0], "id", ""))):
                break
            if _mentions(earlier, operand.id):
                break
            meanwhile.append(earlier.value)
        return False

    def defer(
        self, node: ast.expr, block: list[ast.stmt], index: int, may_add: bool = True
    ) -> tuple[ast.expr, Partners]:
        """Makes an activation's argument deferred, if it can be. `block[index]` evaluates it before all else."""
        match node:
            case ast.BinOp(left, ast.Add(), right) if may_add and not _has_a_number(node):
                right, norms = self.defer(right, block if isinstance(left, ast.Name) else [], index, may_add=False)
                if not norms and isinstance(right, ast.Name):
                    left, norms = self.defer(left, block, index, may_add=False)
                return self.site("add", node, left, right), self.with_sum(norms)
            case ast.Call(function, [argument]) if self.role_of(node) == NORM:
                return self.site("call", node, function, argument), [(BATCH_NORM, (self.child_of(node),))]
            case ast.Call(function, [argument]) if self.role_of(node) == IDENTITY:
                argument, partners = self.defer(argument, block, index, may_add)
                partners = [(partner, (*children, self.child_of(node))) for partner, children in partners]
                return self.site("call", node, function, argument) if partners else node, partners
            case ast.Call(ast.Attribute(attr="batch_norm") as function, arguments, keywords) if not self.child_of(node):
                call = self.site("batch_norm", node, function, *arguments)
                call.keywords = keywords
                return call, [(BATCH_NORM, ())]
            case ast.Name(name) if block and self.is_last_use(
                name, block[index], bool(index) and _assigns(block[index - 1], name)
            ):
                return node, self.defer_before(name, block, index, may_add)
        return node, []

    def with_sum(self, norms: Partners) -> Partners:
        return [(BATCH_NORM_AND_SUM, children) for _, children in norms] or [(SUM, ())]

    def defer_before(self, name: str, block: list[ast.stmt], index: int, may_add: bool, wait: int = 0) -> Partners:
        """Lets the variable hold a deferred value as `block[index]` begins."""
        if index == 0 and id(block) in self.around and self.may_wait(name, self.around[id(block)][0], wait):
            branching, outer, place = self.around[id(block)]
            partners = self.defer_before(name, outer, place, may_add, wait + 1)
            self.resolve_in([branching.orelse] if partners else [], name, branching)
            return partners
        return self.defer_statement(name, block, index - 1, may_add, wait) if index else []

    def defer_statement(self, name: str, block: list[ast.stmt], index: int, may_add: bool, wait: int) -> Partners:
        match statement := block[index]:
            case ast.Assign() if _assigns(statement, name):
                statement.value, partners = self.defer(statement.value, block, index, may_add)
                return partners
            case ast.AugAssign(ast.Name(target), ast.Add(), value) if may_add and target == name:
                is_quiet = isinstance(value, ast.Name) and value.id != name
                norms = self.defer_before(name, block, index, False, wait + 1) if is_quiet else []
                added = self.site("add_in_place", statement, ast.Name(name, ast.Load()), value)
                block[index] = ast.copy_location(ast.Assign([statement.target], added), statement)
                return self.with_sum(norms)
            case ast.If(_, body, otherwise):
                self.around.pop(id(body), None)
                ends = [
                    self.defer_statement(name, each, len(each) - 1, may_add, wait) for each in (body, otherwise) if each
                ]
                may_pass = not otherwise and self.may_wait(name, statement, wait)
                earlier = self.defer_before(name, block, index, may_add, wait + 1) if may_pass else []
                self.resolve_in([body] if earlier else [], name, statement)
                return [each for partners in (*ends, earlier) for each in partners]
        return []

    def may_wait(self, name: str, branching: ast.If, wait: int) -> bool:
        is_bound = self.bound_after.get(name, branching.lineno) < branching.lineno
        return is_bound and wait < _LONGEST_WAIT and _only_looks(branching.test, name)

    def resolve_in(self, branches: list[list[ast.stmt]], name: str, branching: ast.If) -> None:
        """Their code must not meet a deferred value."""
        for branch in branches:
            resolved = self.site("resolve", branching, ast.Name(name, ast.Load()))
            branch.insert(0, ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], resolved), branching))


@functools.lru_cache(1024)
def rewrite(code: CodeType, filename: str, roles: Roles) -> tuple[CodeType, tuple[Site, ...]]:
    """The code with its sites, or as it is."""
    source = source_of(code, filename)
    if source is None or code.co_argcount == 0:
        return code, ()
    try:
        source = source.copy()
        rewriter = _Rewriter(source, roles)
        rebinds_self = any(
            not isinstance(each.ctx, ast.Load) for each in _mentions(source.function, rewriter.self_name)
        )
        if isinstance(source.function, ast.FunctionDef) and not rebinds_self:
            rewriter.rewrite_block(source.function.body)
        return (source.compile() if rewriter.sites else code), tuple(rewriter.sites)
    except RecursionError:
        return code, ()
