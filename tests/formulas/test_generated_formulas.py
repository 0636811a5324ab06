"""Seeded formulas, against the same functions run one by one and against stock's dtype, shape and strides."""

import os
import random

import pytest
import torch
from generated.written import load, tensor_for
from reference import CASES
from support import FLOAT_DTYPES, assert_same_bits, our_operators_run_by
from torch.testing import assert_close

import torch_act

pytestmark = pytest.mark.filterwarnings("error:torch_act.elementwise")

FORMULAS = int(os.environ.get("GENERATED_CASES", "150"))
NUMBERS = ["0.5", "2", "-1.25", "k", "GAIN", "(k * GAIN)"]


def write(rng):
    names = ["x", "y", "z"]

    def operand():
        return rng.choice([*names, names[-1], names[-1]])

    def expression():
        a, b, number, case = (
            operand(),
            rng.choice([operand(), operand(), rng.choice(NUMBERS)]),
            rng.choice(NUMBERS),
            rng.choice(CASES),
        )
        arithmetic = f" {rng.choice('++**-/')} ".join(rng.sample([a, b], 2))
        return rng.choice(
            [
                *[arithmetic] * 5,
                *[f"A.{case.name}({a}, {', '.join(map(repr, case.parameters))})"] * 3,
                f"torch.where({operand()} {rng.choice(['<', '>=', '!='])} {rng.choice([operand(), number])}, {a}, {b})",
                f"torch.{rng.choice(['minimum', 'maximum'])}({a}, {operand()})",
                rng.choice(
                    [f"-{a}", f"{a}.reciprocal()", f"{a}.clamp(min={number})", f"({a} > {number}) * {operand()}"]
                ),
            ]
        )

    lines = []
    for index in range(rng.randint(1, 12)):
        lines.append(f"    v{index} = {expression()}")
        names.append(f"v{index}")
    return "\n".join(["def formula(x, y, z, k):", *lines, f"    return {names[-1]}", ""])


@pytest.mark.parametrize("first", [0, 1])
def test_generated_formulas(first, isa, tmp_path):
    for seed in range(first, FORMULAS, 2):
        rng = random.Random(seed)
        one_by_one, ours = load(source := write(rng), tmp_path / f"formula_{seed}.py", A=torch_act.functional)
        for dtypes in (rng.choices(FLOAT_DTYPES, k=3), [torch.float64] * 3, [torch.float32] * 3):
            shape = rng.choice([(3, 5, 7), (2, 70, 9, 1), (3, 1100), (2, 3, 4, 5), (40, 30, 33)])
            arguments = [*(tensor_for(rng, shape, dtype) for dtype in dtypes), rng.choice([3, 0.75])]
            ours.__globals__["GAIN"] = rng.choice([1.5, -2])
            torch.set_num_threads(rng.choice([1, 2]))
            result, expected = ours(*arguments), one_by_one(*arguments)
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), source
            assert result.squeeze().stride() == expected.squeeze().stride(), source
            if set(dtypes) in ({torch.float32}, {torch.float64}):
                assert ((result == expected) | (result.isnan() & expected.isnan())).all(), source
        assert our_operators_run_by(lambda ours=ours, arguments=arguments: ours(*arguments)) == ["act::_formula"], (
            source
        )


def write_a_branch(rng):
    """Its result shows only which way each element has gone, on comparisons of computed values."""
    names, lines = ["x", "y", "z"], []
    for index in range(rng.randint(1, 5)):
        a, b, number = names[-1], rng.choice(names), rng.choice(["0.1", "-1.3", "3", "k"])
        arithmetic = f" {rng.choice('+*-/')} ".join(rng.sample([a, rng.choice([b, number])], 2))
        others = [f"{a}.clamp(min={number})", f"{a} ** 2", f"torch.maximum({a}, {b})", f"{a}.abs().sqrt()", f"-{a}"]
        others += [f"{a}.float()", f"{a}.bfloat16()", f"torch.where({b} > 0, {a}, {number})", f"{a}.round()"]
        others += [
            f"{a} % 3",
            f"{a}.lerp({a} * 2, 0.3)",
            f"torch.add({a}, {b}, alpha=0.3)",
            f"{a}.flip(0)",
            f"{a}.half() ** 3",
        ]
        lines.append(f"    v{index} = {rng.choice([arithmetic, rng.choice(others)])}")
        names.append(f"v{index}")
    test = f"{names[-1]} {rng.choice(['<', '<=', '==', '>'])} {rng.choice([*names[:-1], '0.1', '-1.3', 'k'])}"
    return "\n".join(["def formula(x, y, z, k):", *lines, f"    return torch.where({test}, x, -x)", ""])


def test_every_dtype_takes_stocks_branch(isa, tmp_path):
    for seed in range(FORMULAS):
        rng = random.Random(seed)
        stock, ours = load(source := write_a_branch(rng), tmp_path / f"branch_{seed}.py")
        for dtypes in [[dtype] * 3 for dtype in FLOAT_DTYPES] + [rng.choices(FLOAT_DTYPES, k=3) for _ in range(3)]:
            arguments = [*(tensor_for(rng, (5, 3, 300), dtype) for dtype in dtypes), rng.choice([0.3, 1.0001])]
            result, expected = ours(*arguments), stock(*arguments)
            assert_close(result, expected, rtol=0, atol=0, equal_nan=True, msg=f"{source} on {dtypes}")
            assert result.squeeze().stride() == expected.squeeze().stride(), source


def test_many_live_values(isa, tmp_path):
    count = 30
    lines = [f"    v{index} = x * {index + 1}" for index in range(count)]
    total = "".join(f"v{index} / (" for index in range(count)) + "x" + ")" * count
    stock, ours = load("\n".join(["def formula(x):", *lines, f"    return {total}", ""]), tmp_path / "wide.py")
    x = torch.randn(5000)
    assert_same_bits(ours(x), stock(x))
