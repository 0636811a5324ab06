import json
import math

import onnx
import onnxruntime
import pytest
import torch
import torchscript
from support import LAYER_CASES, act, assert_same_bits, layer, our_operators_run_by, output_of_python, values

from torch_act import functional, nn, quantized
from torch_act.post_ops import Add, Chain, Mul, Sum


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Sequential(torch.nn.Linear(8, 16), nn.GELU(), nn.PReLU(16), nn.Mish(inplace=True))
        self.gate = nn.SwiGLU()
        self.chain = Chain(Add(), nn.Softplus(2.0), Mul(0.5))
        self.residual = Chain(nn.Tanh(), Sum(0.25))

    def forward(self, x):
        gate, up = self.first(x).chunk(2, -1)
        return self.residual(self.chain(self.gate(gate, up), [x]), None, x.clone())


class EveryLayer(torch.nn.Module):
    def __init__(self, but=()):
        super().__init__()
        self.model = Model()
        self.layers = torch.nn.ModuleList(layer(case) for case in LAYER_CASES if case.name not in but)
        self.gates = torch.nn.ModuleList([nn.GEGLU(), nn.GEGLU("tanh"), nn.ReGLU()])
        self.glu = nn.GLU()

    def forward(self, x):
        needs_positive = nn.Sqrt, nn.Rsqrt, nn.Pow, nn.Log, nn.Log1p, nn.Log2, nn.Log10
        results = [each(x.abs() + 0.1 if isinstance(each, needs_positive) else x) for each in self.layers]
        return torch.cat([self.model(x), self.glu(x), *results, *(gate(x, x + 1) for gate in self.gates)], -1)


class RawOperators(torch.nn.Module):
    def forward(self, x):
        gated = act.swiglu(act.gelu(x, "tanh"), act.leaky_relu_(x + 1, 0.25))
        # AOTInductor hands an operator None for an empty list.
        return act.chain(gated, "add;mish", [x], [])


MODEL_OPERATORS = {"act::gelu", "act::prelu", "act::mish_", "act::swiglu", "act::chain", "act::accumulate_"}
RAW_OPERATORS = {"act::gelu", "act::leaky_relu", "act::swiglu", "act::chain"}
BATCH = ({0: torch.export.Dim("batch")},)
both_strictnesses = pytest.mark.parametrize("strict", [True, False], ids=["strict", "non_strict"])


# Otherwise the layers would choose stock operators for the gradient's sake alone.
@pytest.fixture(autouse=True)
def _no_grad():
    with torch.no_grad():
        yield


def operators_in(program):
    return {node.target.name() for node in program.graph.nodes if isinstance(node.target, torch._ops.OpOverload)}


def test_torchscript_runs_our_operators_in_a_new_process(tmp_path):
    model, x = Model().eval(), values(5, 8)
    modules = {"script": torchscript.script(model), "trace": torchscript.trace(model, values(3, 8))}
    modules |= {f"frozen_{name}": torch.jit.freeze(module) for name, module in modules.items()}
    for name, module in modules.items():
        module.save(tmp_path / f"{name}.pt")
    torch.save(x, tmp_path / "input")
    code = """
        import json, pathlib, sys, torch, torch_act
        folder, operators = pathlib.Path(sys.argv[1]), {}
        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        x = torch.load(folder / "input")
        for path in folder.glob("*.pt"):
            module = torch.jit.load(path)
            # The executor optimizes the graph after its first runs.
            for _ in range(3):
                module(x)
            with torch.profiler.profile() as profile:
                torch.save(module(x), path.with_suffix(".output"))
            operators[path.stem] = [event.name for event in profile.events() if event.name.startswith("act::")]
        print(json.dumps(operators))
    """
    operators = json.loads(output_of_python(code, tmp_path))
    for name in modules:
        assert set(operators[name]) == MODEL_OPERATORS, name
        assert_same_bits(torch.load(tmp_path / f"{name}.output"), model(x))


@both_strictnesses
def test_layers_export_as_stock_operators(strict):
    model, x = EveryLayer().eval(), values(5, 8)
    program = torch.export.export(model, (values(3, 8),), dynamic_shapes=BATCH, strict=strict)
    assert {name.split("::")[0] for name in operators_in(program)} == {"aten"}
    torch.testing.assert_close(program.module()(x), model(x))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "torchscript"])
def test_layers_export_to_standard_onnx(dynamo, tmp_path):
    # The older exporter refuses torch.expm1 too, and torch.nn.Threshold unless both parameters are zero.
    model = EveryLayer(but=() if dynamo else ("expm1", "threshold")).eval()
    x, path = values(5, 8), str(tmp_path / "model.onnx")
    batch = {"dynamic_shapes": BATCH} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(model, (values(3, 8),), path, input_names=["x"], dynamo=dynamo, **batch)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    (result,) = session.run(None, {"x": x.numpy()})
    torch.testing.assert_close(torch.from_numpy(result), model(x), rtol=1e-5, atol=1e-5)


@both_strictnesses
def test_raw_operators_export_as_themselves(strict, tmp_path):
    model, x = RawOperators(), values(5, 8)
    torch.export.save(
        torch.export.export(model, (values(3, 8),), dynamic_shapes=BATCH, strict=strict), tmp_path / "a.pt2"
    )
    program = torch.export.load(tmp_path / "a.pt2").run_decompositions()
    assert {name for name in operators_in(program) if not name.startswith("aten::")} == RAW_OPERATORS
    assert_same_bits(program.module()(x), model(x))


def test_raw_operators_run_in_aot_inductor(tmp_path):
    model, x = RawOperators(), values(5, 8)
    program = torch.export.export(model, (values(3, 8),), dynamic_shapes=BATCH)
    package = torch._inductor.aoti_compile_and_package(program, package_path=str(tmp_path / "model.pt2"))
    compiled = torch._inductor.aoti_load_package(package)
    assert set(our_operators_run_by(lambda: compiled(x))) == RAW_OPERATORS
    assert_same_bits(compiled(x), model(x))


def test_infinite_parameters_run_in_aot_inductor(tmp_path):
    class Unbounded(torch.nn.Module):
        def forward(self, x, codes):
            return functional.softplus(x, 1.0, math.inf), quantized.hardtanh(codes, 0.0, math.inf, 0.1)

    x, codes = values(9), torch.arange(-4, 5, dtype=torch.int8)
    program = torch.export.export(Unbounded(), (x, codes))
    package = torch._inductor.aoti_compile_and_package(program, package_path=str(tmp_path / "model.pt2"))
    results = torch._inductor.aoti_load_package(package)(x, codes)
    torch.testing.assert_close(list(results), [torch.nn.functional.softplus(x), codes.relu()])
