"""Whatever a seeded function does as written, it must do decorated: its results, writes, aliasing and errors."""

import os
import random

import pytest
import torch
from generated import written
from torch.testing import assert_close
from torch.utils._pytree import tree_flatten

import torch_act

pytestmark = pytest.mark.filterwarnings("ignore:torch_act.elementwise", "ignore:An output with one or more elements")

COUNT = int(os.environ.get("GENERATED_CASES", "600"))
FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


def watch(function, seed, dtypes):
    """What can be seen afterwards, and apart from that the tensors."""
    names = function.__globals__
    names["GAIN"], names["LOG"] = 1.5, []
    arguments = written.arguments_for(random.Random(seed), dtypes)
    try:
        results, error = function(*arguments), None
    except Exception as caught:
        results, error = None, (type(caught), str(caught))
    leaves, structure = tree_flatten([results, arguments, names["LOG"]])
    tensors = [each for each in leaves if torch.is_tensor(each)]
    facts = {"error": error, "structure": structure, "others": [each for each in leaves if not torch.is_tensor(each)]}
    facts["types"] = [(each.dtype, each.shape) for each in tensors]
    facts["strides"] = [each.squeeze().stride() for each in tensors if each.numel()]
    facts["versions"] = [each._version for each in tensors]
    facts["aliases"] = [(a is b, torch._C._is_alias_of(a, b)) for a in tensors for b in tensors]
    return facts, tensors


@pytest.mark.parametrize("first", range(4))
def test_generated_functions(first, tmp_path):
    torch_act.stats(reset=True)
    for seed in range(first, COUNT, 4):
        rng = random.Random(seed)
        stock, ours = written.load(source := written.write(rng), tmp_path / f"function_{seed}.py")
        mixed = rng.choices([*FLOATS, *FLOATS, torch.int32, torch.bool], k=3)
        for turn, dtypes in enumerate([*([dtype] * 3 for dtype in FLOATS), mixed, FLOATS[:1] * 3]):
            (wanted, expected), (got, actual) = (watch(each, 6 * seed + turn, dtypes) for each in (stock, ours))
            context = f"seed {seed}, turn {turn}, {dtypes}:\n{source.removeprefix(written.HEADER)}"
            assert got == wanted, context
            # A 16-bit value is rounded once, where stock rounds it at each step.
            epsilon = max([0, *(torch.finfo(each.dtype).eps for each in expected if each.is_floating_point())])
            sizes = [each.double().nan_to_num(0, 0, 0).abs().max() for each in expected if each.numel()]
            tolerance = {"rtol": 0, "atol": 2 * epsilon * float(max(sizes))}
            assert_close(actual, expected, equal_nan=True, msg=lambda why, context=context: why + context, **tolerance)
    assert torch_act.stats().taken["formula"] > COUNT // 2
