import platform
from pathlib import Path

import pytest
import torch
from support import output_of_python, run_python

import torch_act

REPORT = "import torch_act; print(torch_act.isa())"


def sve_bytes():
    setting = Path("/proc/sys/abi/sve_default_vector_length")
    return int(setting.read_text()) if setting.exists() else 0


def test_available_isas_follow_the_cpu():
    needs = {
        "x86_64": {
            "avx512_bf16": "avx512vbmi avx512_bf16",
            "avx512_vbmi": "avx512vbmi",
            "avx512": "avx512f avx512bw avx512dq avx512vl",
            "avx2": "avx2 fma f16c",
        },
        "aarch64": {
            sve: needs for sve, width, needs in (("sve256", 32, "sve"), ("sve2", 16, "sve2")) if sve_bytes() == width
        }
        | {"neon": "asimd"},
    }.get(platform.machine(), {})
    flags = set(Path("/proc/cpuinfo").read_text().split())
    assert torch_act.available_isas() == [*(name for name in needs if flags >= set(needs[name].split())), "portable"]


def test_the_best_is_the_default():
    assert output_of_python(REPORT, TORCH_ACT_ISA="") == torch_act.available_isas()[0]


def test_environment_forces_one():
    assert output_of_python(REPORT, TORCH_ACT_ISA="portable") == "portable"


@pytest.mark.parametrize("name", ["sse9", "neon" if platform.machine() == "x86_64" else "avx2"])
def test_one_that_cannot_run_stops_the_import(name):
    assert f"ImportError: TORCH_ACT_ISA is '{name}', which is not" in run_python(REPORT, TORCH_ACT_ISA=name).stderr


def test_kernel_name(isa):
    assert torch_act.kernel_name("gelu", torch.bfloat16) == f"gelu_bfloat16_{isa.removesuffix('_vbmi')}"
    assert torch_act.kernel_name("silu", torch.int8) == f"silu_int8_{isa.replace('bf16', 'vbmi')}"
    with pytest.raises(ValueError, match="no function named 'gleu'"):
        torch_act.kernel_name("gleu", torch.float32)
    with pytest.raises(ValueError, match=r"no kernel serves torch\.complex64"):
        torch_act.kernel_name("gelu", torch.complex64)


def test_import_warns_of_nothing():
    assert output_of_python("import torch, warnings; warnings.simplefilter('error'); import torch_act") == ""
