"""Seeded formulas, against the same functions run one by one and against stock's dtype, shape and strides."""

import os
import random

import pytest
import torch
from reference import CASES
from support import assert_same_bits, our_operators_run_by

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


def tensor_for(rng, shape, dtype):
    own = [size if rng.random() < 0.75 else 1 for size in shape][rng.choice([0, 0, 0, 1, len(shape)]) :]
    order = rng.sample(range(len(own)), len(own)) if rng.random() < 0.4 else list(range(len(own)))
    gaps = 2 if rng.random() < 0.15 else 1
    base = (2 * torch.randn([own[dim] for dim in order] + [gaps])).to(dtype)[..., 0]
    return base.permute([order.index(dim) for dim in range(len(own))])


@pytest.mark.parametrize("first", [0, 1])
def test_generated_formulas(first, isa, tmp_path):
    for seed in range(first, FORMULAS, 2):
        rng, path = random.Random(seed), tmp_path / f"formula_{seed}.py"
        path.write_text(source := write(rng))
        names = {"torch": torch, "A": torch_act.functional}
        exec(compile(source, path, "exec"), names)
        one_by_one, ours = names["formula"], torch_act.elementwise(names["formula"])
        for dtypes in (
            [torch.float32] * 3,
            [torch.float32] * 3,
            rng.choices([torch.float32, torch.bfloat16, torch.float16], k=3),
        ):
            shape = rng.choice([(3, 5, 7), (2, 70, 9, 1), (3, 1100), (2, 3, 4, 5), (40, 30, 33)])
            arguments = [*(tensor_for(rng, shape, dtype) for dtype in dtypes), rng.choice([3, 0.75])]
            names["GAIN"] = rng.choice([1.5, -2])
            torch.set_num_threads(rng.choice([1, 2]))
            result, expected = ours(*arguments), one_by_one(*arguments)
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), source
            assert result.squeeze().stride() == expected.squeeze().stride(), source
            if set(dtypes) == {torch.float32}:
                # The sign of a zero from a minimum or a maximum is nobody's promise, and a quotient would show it.
                is_same = (
                    (result == expected) | (result.isnan() & expected.isnan()) | (result.isinf() & expected.isinf())
                )
                assert is_same.all(), source
        assert our_operators_run_by(lambda ours=ours, arguments=arguments: ours(*arguments)) == ["act::_formula"], (
            source
        )


def test_many_live_values(isa, tmp_path):
    count = 30
    lines = [f"    v{index} = x * {index + 1}" for index in range(count)]
    total = "".join(f"v{index} / (" for index in range(count)) + "x" + ")" * count
    (path := tmp_path / "wide.py").write_text("\n".join(["def formula(x):", *lines, f"    return {total}", ""]))
    exec(compile(path.read_text(), path, "exec"), names := {})
    x = torch.randn(5000)
    assert_same_bits(torch_act.elementwise(names["formula"])(x), names["formula"](x))
