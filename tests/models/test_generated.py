"""Generated programs must do the same with `optimize` or the backend as without.

GENERATED_CASES=N runs N layers and N parents, and the slower families in proportion.
GENERATED_SEED=S starts from that seed, so with GENERATED_CASES=1 it repeats one failure.
"""

import math
import os
import random
import traceback
from collections.abc import Callable
from typing import NamedTuple

import pytest
import torch
from generated import formulas, functions, parents
from generated.comparison import compare_formulas, compare_programs
from generated.watching import record
from support import inductor_without_codegen, without_codegen
from torch.utils._pytree import tree_map_only

import torch_act

CASES = int(os.environ.get("GENERATED_CASES", "150"))
FIRST_SEED = int(os.environ.get("GENERATED_SEED", "0"))

GATES = {"act::swiglu", "act::geglu", "act::reglu"}
CHAINS = {"act::chain", "act::chain_", "act::_chain", "act::_chain_"}
NORMS = {"act::_batch_norm_then"}
FUSED = GATES | CHAINS | NORMS
WITHOUT_CODEGEN = without_codegen, inductor_without_codegen


class Family(NamedTuple):
    write: Callable
    compare: Callable
    share_of_cases: float
    # The least shares of cases that must run any of our operators, and a fused one.
    ours: float
    fused: float
    # Our backend, and PyTorch's nearest one. None for `optimize`.
    backends: tuple | None = None


FAMILIES = {
    "layers": Family(formulas.layer_program, compare_formulas, 1, 0.2, 0),
    "parents": Family(parents.parent_program, compare_programs, 1, 0.65, 0.3),
    "formulas": Family(functions.formula_program, compare_formulas, 0.2, 0.3, 0.1, WITHOUT_CODEGEN),
    "functions": Family(functions.function_program, compare_programs, 0.2, 0.3, 0.1, WITHOUT_CODEGEN),
    "inductor": Family(functions.function_program, compare_programs, 0.01, 0.3, 0, ("torch_act", "inductor")),
}


def optimize(model):
    torch_act.summary(torch_act.optimize(model))
    return model


def compiler(backend):
    torch.compiler.reset()
    return lambda function: torch.compile(function, backend=backend)


def trial(family, path):
    """What differed, if anything, and which of our operators ran."""
    expected = record(path)
    apply = compiler(family.backends[0]) if family.backends else optimize
    try:
        actual = record(path, apply, torch_act.restore, count_operators=True)
    except Exception:
        return traceback.format_exc(), set()
    difference = family.compare(path, expected, actual)
    # PyTorch's own compiler departs from eager in places, such as the errors it raises. We may follow it.
    if difference and family.backends:
        compiled = record(path, compiler(family.backends[1]))
        difference = family.compare(path, compiled, actual) and difference
    return difference, actual.operators


@pytest.mark.parametrize("name", FAMILIES)
def test_nothing_changes(name, tmp_path, capfd):
    family = FAMILIES[name]
    seeds = range(FIRST_SEED, FIRST_SEED + math.ceil(CASES * family.share_of_cases))
    failures, operators = {}, []
    for seed in seeds:
        path = tmp_path / f"{name}_{seed}.py"
        path.write_text(family.write(random.Random(f"{name} {seed}")))
        difference, ran = trial(family, path)
        operators.append(ran)
        if difference:
            lines = [f"{number:3} {line}" for number, line in enumerate(path.read_text().splitlines(), 1)]
            failures[seed] = "\n".join([f"Seed {seed}, {path}", difference, *lines])
    # The profiler's log would bury the report.
    capfd.readouterr()
    if failures:
        headline = f"{len(failures)} of {len(seeds)} differ, with the seeds {list(failures)}"
        pytest.fail("\n\n".join([headline, *list(failures.values())[:5]]), pytrace=False)

    def share_that_ran(wanted):
        return sum(bool(ran & wanted) for ran in operators) / len(seeds)

    # Leaving every program alone would pass too. Shares of a handful of cases mean little, though.
    if len(seeds) >= 25:
        assert share_that_ran(set().union(*operators)) >= family.ours
        assert share_that_ran(FUSED) >= family.fused
    if name == "parents" and len(seeds) >= 100:
        assert min(map(share_that_ran, (GATES, CHAINS, NORMS))) >= 0.03


def scale_slightly(model, inputs, result):
    return tree_map_only(torch.Tensor, lambda y: y * 1.0001 if y.is_floating_point() else y, result)


def optimize_slightly_wrongly(model):
    model.register_forward_hook(scale_slightly)
    return optimize(model)


@pytest.mark.parametrize(("name", "seed"), [("layers", 1709), ("layers", 2265), ("parents", 4064)])
def test_a_second_reference_lets_no_error_through(name, seed, tmp_path):
    """On these, stock's result is too inexact to judge by."""
    family, path = FAMILIES[name], tmp_path / "program.py"
    path.write_text(family.write(random.Random(f"{name} {seed}")))
    assert trial(family, path)[0] is None
    wrong = record(path, optimize_slightly_wrongly, torch_act.restore)
    assert " values at " in family.compare(path, record(path), wrong)
