import math

import pytest
import torch
import torch.nn.functional as F
from nets import SpelledOutGelu, conv_net, transformer
from support import COMPILING_LOOKS_LIKE_EXPORT, our_operators_run_by, values, without_codegen
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.nn.attention.flex_attention import flex_attention

import torch_act


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def reused_inside(x, y):
    inner = torch.sigmoid(x)
    return x * inner * y + inner


def mutated_between(x, y):
    x = x.flip(0)
    activated = F.mish(x)
    x.add_(1)
    return activated * y


def written_by_a_raw_operator(x, y):
    x = x.flip(0)
    activated = F.gelu(x)
    torch.ops.aten.mul_.Tensor(x, y)
    return activated + x


FUNCTIONS = {
    "call": (lambda x, y: F.mish(x), ["mish"]),
    "parameters": (lambda x, y: F.softplus(x, 2, threshold=5) - F.elu(y, alpha=0.5), ["softplus", "elu"]),
    "method": (lambda x, y: (2 * x).tanh(), ["tanh"]),
    "in place": (lambda x, y: F.mish(x, inplace=True), ["mish"]),
    "tanh formula": (lambda x, y: SpelledOutGelu()(x), ["gelu"]),
    "erf formula": (lambda x, y: x * 0.5 * (1.0 + torch.erf(x / math.sqrt(2.0))), ["gelu"]),
    "silu formula": (lambda x, y: x * torch.sigmoid(x) * y, ["swiglu"]),
    "gate": (lambda x, y: y * F.silu(x), ["swiglu"]),
    "halves": (lambda x, y: F.gelu(x[:, :4]) * x[:, 4:], ["geglu"]),
    "bias and residual": (lambda x, y: y + F.gelu(y[0] + x), ["chain"]),
    "our layer": (lambda x, y: torch_act.functional.mish(x) * y, ["chain"]),
    "cheap": (lambda x, y: F.silu(x) + torch_act.functional.hardswish(y), []),
    "near miss": (lambda x, y: x * torch.sigmoid(1.001 * x) * y, []),
    "float64": (lambda x, y: F.mish(x.double()), []),
    "widening product": (lambda x, y: F.mish(x) * y.double(), ["mish"]),
    "broadcasting product": (lambda x, y: F.mish(x[:1]) * y, ["mish"]),
    "written by a raw operator": (written_by_a_raw_operator, ["chain"]),
    "out=None": (lambda x, y: torch.tanh(x, out=None), ["tanh"]),
    "epsilon": (lambda x, y: (F.softplus(x - 200) + 1e-8).log(), ["softplus"]),
    "rounding by a large sum": (lambda x, y: ((x + 2**23) - 2**23).sigmoid() * x * y, []),
    "transposed": (lambda x, y: (-F.softplus(-x.t())).t().view(-1), ["softplus"]),
    "logsigmoid": (lambda x, y: F.logsigmoid(x.t()), ["logsigmoid"]),
    "selu and celu": (lambda x, y: (F.selu(x), F.celu(y, 0.7)), ["selu", "celu"]),
    "16-bit gate": (lambda x, y: F.silu(x.bfloat16()) * y.bfloat16(), ["swiglu"]),
    "reused inside": (reused_inside, []),
    "mutated between": (mutated_between, ["chain"]),
    "an input that is overwritten": (lambda x, y: F.mish(x.t()) * x.add_(1).t(), ["mish"]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("rows", [3, 5])
def test_rewrites(name, rows):
    function, expected = FUNCTIONS[name]
    compiled = torch.compile(function, backend=without_codegen, fullgraph=True)
    x, y = values(rows, 8), values(rows, 8)
    if rows == 5:
        for tensor in (x, y):
            torch._dynamo.mark_dynamic(tensor, 0)
    copies = x.clone(), y.clone()
    torch.testing.assert_close((compiled(x, y), x, y), (function(*copies), *copies))
    assert our_operators_run_by(lambda: compiled(x, y)) == [f"act::{operator}" for operator in expected]


def test_training_is_left_to_inductor():
    compiled, x = torch.compile(F.mish, backend=without_codegen), values(9).requires_grad_()
    assert our_operators_run_by(lambda: compiled(x)) == []


def test_no_gradient_passes_through_no_grad():
    def function(x, y):
        with torch.no_grad():
            gate = F.gelu(x)
        return gate * y

    compiled, x = torch.compile(function, backend="torch_act"), values(9).requires_grad_()
    assert not compiled(x, values(9)).requires_grad
    assert our_operators_run_by(lambda: compiled(x, values(9))) == ["act::geglu"]


@pytest.mark.parametrize("backend", ["inductor", "torch_act"])
@torch.no_grad()
def test_a_capped_score_in_flex_attention(backend):
    cap, q = torch_act.optimize(torch.nn.Tanh()), values(1, 1, 16, 16)
    attend = torch.compile(lambda *qkv: flex_attention(*qkv, lambda score, *_: 5 * cap(score / 5)), backend=backend)
    expected = (5 * (q @ q.mT / 20).tanh()).softmax(-1) @ q
    torch.testing.assert_close(attend(q, q.clone(), q.clone()), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("backend", ["inductor", "torch_act"])
@pytest.mark.parametrize("is_gated", [False, True])
def test_an_input_is_read_before_it_is_overwritten(backend, is_gated):
    def function(x, mish):
        before = mish(x)
        x[1:].copy_(mish(x[1:]))
        return before * x if is_gated else mish(before)

    mish = torch_act.functional.mish if backend == "inductor" else F.mish
    x, y = values(3, 8).expand(2, -1, -1).clone()
    torch.testing.assert_close((torch.compile(function, backend=backend)(x, mish), x), (function(y, F.mish), y))


def test_a_users_own_pass_runs_too():
    graphs = []
    options = {"post_grad_custom_pre_pass": graphs.append}
    compiled = torch.compile(lambda x: F.mish(x), backend="torch_act", options=options)
    compiled(values(9))
    assert len(graphs) == 1
    assert our_operators_run_by(lambda: compiled(values(9))) == ["act::mish"]


@pytest.mark.parametrize("backend", ["inductor", "torch_act"])
@torch.no_grad()
def test_whole_model_with_dynamic_shapes(backend):
    model = conv_net()
    inputs = values(2, 3, 5, 6), values(4, 3, 7, 6)
    expected = [model(x) for x in inputs]
    compiled = torch.compile(
        torch_act.optimize(model) if backend == "inductor" else model, backend=backend, fullgraph=True, dynamic=True
    )
    torch.testing.assert_close([compiled(x) for x in inputs], expected, rtol=1e-4, atol=1e-4)
    is_ours = "act::mish" in our_operators_run_by(lambda: compiled(inputs[0]))
    assert is_ours == (backend == "torch_act" or not COMPILING_LOOKS_LIKE_EXPORT)


@pytest.mark.parametrize(("kind", "operator"), [("gpt2", "gelu"), ("llama", "swiglu")])
@torch.no_grad()
def test_transformers_models(kind, operator):
    model, tokens = transformer(kind), torch.randint(50, (2, 7))
    compiled = torch.compile(model, backend=without_codegen)
    torch.testing.assert_close(compiled(tokens).last_hidden_state, model(tokens).last_hidden_state)
    assert our_operators_run_by(lambda: compiled(tokens)).count(f"act::{operator}") == 2


class InferenceAware(CustomGraphPass):
    def __init__(self):
        self.seen = []

    def __call__(self, graph, is_inference):
        self.seen.append(is_inference)

    def uuid(self):
        return "1"


@torch.no_grad()
def test_inductors_cache_is_kept_beside_a_users_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    users, counters = InferenceAware(), torch._dynamo.utils.counters
    counters.clear()
    for _ in range(2):
        torch.compiler.reset()
        compiled = torch.compile(lambda x: F.mish(x), backend="torch_act", options={"post_grad_custom_pre_pass": users})
        assert (
            our_operators_run_by(lambda compiled=compiled: (compiled(values(9)), compiled(values(9))))[-1]
            == "act::mish"
        )
    assert (users.seen, counters["inductor"]["fxgraph_cache_bypass"], counters["inductor"]["fxgraph_cache_hit"]) == (
        [True],
        0,
        1,
    )


def test_options_count_from_the_start_in_either_spelling():
    def function(x):
        return F.dropout(F.mish(x))

    compiled = torch.compile(function, backend="torch_act", options={"fallback_random": True, "epilogue-fusion": True})
    torch.testing.assert_close(*((torch.manual_seed(0), each(torch.ones(64)))[1] for each in (compiled, function)))
