"""What several test files need."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch
from reference import CASES

import torch_act
from torch_act._layer_catalog import LAYERS

act = torch.ops.act

# Under a sanitizer it is not, and the allocator is then left alone.
MALLOC_IS_GLIBCS = "libasan" not in os.environ.get("LD_PRELOAD", "")
# Dynamo then answers torch.compiler.is_exporting() with True, so our layers give it stock operators.
COMPILING_LOOKS_LIKE_EXPORT = torch.__version__ < (2, 12)
DEVICES = ["meta", "cuda"] if torch.cuda.is_available() else ["meta"]
FLOAT_DTYPES = [torch.float32, torch.float16, torch.bfloat16]
every_case = pytest.mark.parametrize("case", CASES, ids=str)
every_dtype = pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)


class Subclass(torch.Tensor):
    pass


def stock(case):
    function = case.stock()
    # In Python, so that tracers and compilers can take it.
    return lambda x: function(x)


def function(case, suffix=""):
    return lambda x, **options: getattr(torch_act.functional, case.name + suffix)(x, *case.parameters, **options)


def in_place(case):
    return lambda x: getattr(act, case.name + "_")(x, *case.parameters)


def into(case):
    return lambda x, out: getattr(act, case.name).out(x, *case.parameters, out=out)


def layer(case, **options):
    return LAYERS[case.name](*case.parameters, **options).train(case.name != "rrelu")


LAYER_CASES = [case for case in CASES if case.name != "identity"]
every_layer = pytest.mark.parametrize("case", LAYER_CASES, ids=str)


def values(*shape, dtype=torch.float32):
    return (3 * torch.randn(shape)).to(dtype)


def domain_values(case, *shape, dtype=torch.float32):
    x = values(*shape, dtype=dtype)
    return x.abs() + 0.1 if case.name in ("sqrt", "rsqrt", "pow", "log", "log1p", "log2", "log10") else x


def every_16_bit_value(dtype):
    return torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)


def assert_same_bits(actual, expected):
    """Equal in every bit, the sign of zero too. Any NaN matches any other."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    same = (actual == expected) & (actual.signbit() == expected.signbit()) | (actual.isnan() & expected.isnan())
    assert same.all(), f"{actual[~same][:4]} != {expected[~same][:4]} at {(~same).nonzero()[:4].tolist()}"


def operators_run_by(call):
    with torch.profiler.profile() as profile:
        call()
    return [event.name for event in profile.events() if "::" in event.name]


def our_operators_run_by(call):
    return [name for name in operators_run_by(call) if name.startswith("act::")]


def error_of(call, *arguments, **options):
    with pytest.raises((RuntimeError, ValueError, TypeError, IndexError)) as caught:
        call(*arguments, **options)
    return str(caught.value).splitlines()[0]


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=900)


def output_of_python(code, *arguments, **environment):
    result = run_python(code, *arguments, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def decomposed(module, inputs, decompositions, rewrite):
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import make_boxed_func

    from torch_act._models import backend

    def rewritten(graph_module, _inputs):
        rewrite(graph_module.graph)
        graph_module.recompile()
        return make_boxed_func(graph_module.forward)

    if backend.is_left_to_inductor(module):
        return module
    options = {"decompositions": decompositions, "keep_inference_input_mutations": True}
    return aot_autograd(fw_compiler=rewritten, **options)(module, inputs)


def without_codegen(module, inputs):
    """Our compile backend, but for Inductor's code generation, which takes seconds a graph."""
    from torch_act._models import backend

    return decomposed(module, inputs, backend.decompositions(), backend.rewrite)


def inductor_without_codegen(module, inputs):
    from torch._inductor.decomposition import select_decomp_table

    return decomposed(module, inputs, select_decomp_table(), lambda _graph: None)
