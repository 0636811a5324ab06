"""The three evaluators of a program must agree, and its parser must refuse what they could not run."""

import random

import pytest
import torch
from generated.written import tensor_for
from reference import CASES
from support import assert_same_bits
from torch.testing import assert_close

from torch_act import _C
from torch_act._core.catalog import FUNCTIONS

SMOOTH = {1: ["neg", "reciprocal"], 2: ["add", "sub", "mul", "div", "min", "max", "clamp_min", "clamp_max", "prelu"]}
SMOOTH |= {3: ["clamp", "lerp", "add_scaled"], 4: ["addcmul", "addcdiv", "normalize"]}
SMOOTH[2] += ["logaddexp"]
# These take only inputs, since each evaluator rounds in its own way.
JUMPING = ["eq", "ne", "lt", "le", "gt", "ge", "remainder", "power"]


def step_for(case):
    parameters = [*case.parameters, *(each.default for each in FUNCTIONS[case.name][len(case.parameters) :])]
    return case.name + (f"({','.join(map(str, parameters))})" if parameters else "")


def write(rng):
    steps = ["add<t0,t1>", "mul<t2,s0>"]

    def source():
        return rng.choice([f"s{len(steps) - 1}", f"s{rng.randrange(len(steps))}", f"t{rng.randrange(3)}"])

    for _ in range(rng.randint(0, 7)):
        arity, case = rng.choice([1, 2, 2, 3, 4]), rng.choice(CASES)
        on_an_input = _C.jumps(case.name, []) or case.name in ("sin", "cos", "exp", "expm1", "hardshrink")
        choices = [
            f"{rng.choice(SMOOTH[arity])}<{','.join(source() for _ in range(arity))}>",
            f"{rng.choice(['add', 'mul', 'sub', 'clamp_min'])}<{source()},-0.7>",
            f"{step_for(case)}<{'t1' if on_an_input else source()}>",
            f"{rng.choice(JUMPING)}<t{rng.randrange(3)},t0>",
            f"{rng.choice(['float16', 'bfloat16'])}<t2>",
            f"where<s{len(steps) - 1},{source()},{source()}>" if steps[-1][:3] in ("lt<", "ge<") else "neg<s1>",
        ]
        steps.append(rng.choices(choices, [4, 1, 3, 1, 0.3, 1])[0])
    steps.append(f"sum_to<s1,t{rng.randrange(3)}>")
    steps.append(f"mul<s{len(steps) - 1},2>")
    results = [f"s{index}" for index in rng.sample(range(len(steps)), rng.randint(1, 3))]
    return ";".join([*steps, f"return<{','.join(results)}>"]), len(results)


def test_the_three_evaluators_agree(isa):
    for length in range(1, 270):
        rng = random.Random(length)
        text, count = write(rng)
        shape = rng.choice([(length,), (3, length), (2, length, 5)])
        inputs = [tensor_for(rng, shape, torch.float64) for _ in range(3)]
        on_vectors = _C.formula(text, [torch.float64] * count, True, 0)(*inputs)
        for by_stock in (False, True):
            expected = _C.evaluate_otherwise(text, inputs, by_stock)
            # Ours have a limit where stock's functions multiply an infinity by 0.
            actual = [
                ours.where(theirs.isfinite(), theirs) if by_stock else ours
                for ours, theirs in zip(on_vectors, expected, strict=True)
            ]
            assert_close(
                actual, expected, rtol=1e-9, atol=1e-9, equal_nan=True, msg=lambda why, text=text: f"{text}: {why}"
            )


def test_sums_in_any_layouts(isa):
    alone = _C.formula("mul<t0,t1>;sum_to<s0,t2>;return<s1>", [torch.float64], True, 0)
    beside = _C.formula("mul<t0,t1>;sum_to<s0,t2>;add<t1,t0>;return<s1,s2>", [torch.float64] * 2, True, 0)
    for rng in map(random.Random, range(600)):
        torch.set_num_threads(rng.choice([1, 2]))
        shape = rng.choice(
            [(2, rng.randint(0, 300), 5), (9, 5, 70), (3, rng.randint(1, 5000)), (rng.randint(1, 3000), 7)]
        )
        a, b = (tensor_for(rng, shape, torch.float64) for _ in range(2))
        like = tensor_for(rng, (a * b).shape, torch.float64)
        assert_close([each(a, b, like)[0] for each in (alone, beside)], [(a * b).sum_to_size(like.shape)] * 2)


def test_the_gradient_of_several_results():
    formula = _C.formula(
        "mul<t0,t1>;tanh<s0>;add<s1,t1>;gt<t0,0>;return<s0,s2,s3>", [torch.float64] * 2 + [torch.bool], True, 0
    )
    assert torch.autograd.gradcheck(
        lambda *inputs: formula(*inputs)[:2],
        [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((3, 4), (4,))],
    )


def test_a_program_at_its_limits(isa):
    text = "".join(f"add<{f's{step - 1}' if step else 't0'},t{step % 64}>;" for step in range(1024))
    inputs = torch.randint(9, (64, 100)).float()
    results = _C.formula(
        f"{text}return<{','.join(f's{1023 - k}' for k in range(64))}>", [torch.float32] * 64, False, 0
    )(*inputs)
    assert_same_bits(results[0], inputs[0] + 16 * inputs.sum(0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must end with its results"),
        ("relu<t0>", "must end with its results"),
        ("return<t0>;relu<t0>", "follows the results"),
        ("rely<t0>;return<s0>", r"step 0 \(rely<t0>\): there is no such step"),
        ("add<t0>;return<s0>", "takes 2 sources, but has 1"),
        ("relu<s0>;return<s0>", "'s0' is out of range"),
        ("relu<t64>;return<s0>", "'t64' is out of range"),
        ("relu<t0;return<s0>", "lacks a closing"),
        ("add<t0,n256>;return<s0>", "'256' is not a number"),
        ("add<t0,nan>;return<s0>", "is not a number"),
        ("gelu(erf)<t0>;return<s0>", "approximate must be 'none' or 'tanh'"),
        ("softshrink(-1)<t0>;return<s0>", "lambd"),
        ("relu<t0>;" * 1025 + "return<s0>", "at most 1024 steps"),
        ("x" * 70_000, "at most 65536 bytes"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        _C.formula(text, [torch.float32], False, 0)
