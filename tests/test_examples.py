from pathlib import Path

import pytest
from support import output_of_python

import torch_act

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "demo.py": f"Instruction set: {torch_act.isa()}",
    "quantized_conv_net.py": "QuantizedSiLU",
    "fused_blocks.py": "conv, norm, SiLU, residual",
    "training.py": "transformer",
    "distilgpt2.py": "Same text from stock and from gelu_float32_",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example_runs(name):
    assert EXPECTED[name] in output_of_python(
        "import runpy, sys; runpy.run_path(sys.argv.pop(), run_name='__main__')", EXAMPLES / name
    )
