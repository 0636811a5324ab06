import re
from pathlib import Path

import pytest
from support import output_of_python

import torch_act

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPECTED = {
    "demo.py": f"Instruction set: {torch_act.isa()}",
    "quantized_conv_net.py": "QuantizedSiLU",
    "fused_blocks.py": "conv, norm, SiLU, residual",
    "int8_mlp.py": "ms, 2% from the float32 result",
    "int8_pt2e.py": "from the float model, with act::mish onednn::qconv",
    "own_activation.py": "Snake: the two loss curves",
    "own_formula.py": "decorated: act::_formula\n",
    "physics_informed.py": "GELU: the two loss curves",
    "training.py": "transformer",
    "distilgpt2.py": "Same text from stock and from gelu_float32_",
}


@pytest.mark.parametrize("name", sorted({path.name for path in EXAMPLES.glob("*.py")} - {"timing.py"}))
def test_example_runs(name):
    code = "import runpy, sys; sys.path.append(sys.argv.pop()); runpy.run_path(sys.argv.pop(), run_name='__main__')"
    # Its idle threads would spin on the core that another test needs.
    assert EXPECTED[name] in output_of_python(code, EXAMPLES / name, EXAMPLES, OMP_WAIT_POLICY="PASSIVE")


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_example_uses_public_names_only(path):
    assert re.findall(r"torch_act[\w.]*(?:\.| import (?:.*, )?)_\w+", path.read_text()) == []
