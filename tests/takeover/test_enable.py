"""Under `enable`, ATen's operators give stock's shapes, strides, dtypes and errors, and values within our bounds."""

import copy
import warnings

import pytest
import torch
import torch.nn.functional as F
import torchscript
from cases import CALLS
from reference import BOUNDS
from support import FLOAT_DTYPES, assert_same_bits, every_dtype, output_of_python, values
from torch import nn
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.checkpoint import checkpoint

import torch_act

aten = torch.ops.aten


@pytest.fixture(autouse=True)
def _warning_always(disabled_afterwards):
    torch.set_warn_always(True)
    yield
    torch.set_warn_always(False)


def stock_and_ours(call, **settings):
    torch_act.disable()
    stock = call()
    torch_act.enable(keep_memory=False, matmul=True, **settings)
    return stock, call()


@pytest.mark.parametrize("case", CALLS, ids=str)
@every_dtype
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_stock_calls_give_our_bits(case, dtype, mode):
    x = torch.cat([values(5000), torch.tensor([-torch.inf, torch.inf, torch.nan])]).to(dtype)
    with mode():
        stock, ours = stock_and_ours(lambda: CALLS[case](x))
        assert_same_bits(ours, case(x))
        assert case.error(x, ours).max() <= BOUNDS[dtype]
        torch_act.disable()
        assert_same_bits(CALLS[case](x), stock)


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "silu", "mish", "gelu", "elu", "softplus", "log_sigmoid"])
def test_in_place_and_out(name):
    x, out = values(50, 60), torch.empty(60, 50).t()
    torch_act.enable(keep_memory=False)
    expected = getattr(torch.ops.act, name.replace("_", ""))(x)
    assert getattr(aten, name).out(x, out=out) is out
    assert_same_bits(out, expected)
    assert out._version == 1
    if hasattr(aten, name + "_"):
        assert_same_bits(getattr(aten, name + "_")(x), expected)
        assert x._version == 1


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "softmin", "rms_norm"])
@every_dtype
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_stock_calls_along_rows_give_our_bits(name, dtype, mode):
    x = values(30, 200, dtype=dtype)
    arguments = ((200,), values(200, dtype=dtype)) if name == "rms_norm" else (0,)
    stock, ours = stock_and_ours(mode()(lambda: getattr(F, name)(x, *arguments)))
    assert_same_bits(ours, getattr(torch.ops.act, name)(x, *arguments))
    assert dtype is not torch.float32 or not torch.equal(stock, ours)


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return call(), [str(warning.message) for warning in caught]
        except Exception as error:
            return None, [type(error), str(error).splitlines()[0]]


def assert_same_outcome(call, tolerance, **settings):
    (stock, stock_remarks), (ours, our_remarks) = stock_and_ours(lambda: outcome(call), **settings)
    assert our_remarks == stock_remarks
    assert_close(ours, stock, rtol=tolerance, atol=tolerance, equal_nan=True, check_stride=True)


def tolerance_of(dtype):
    """Each side may be a few ULP off in float32 and float64. In 16 bits, stock rounds its parameters and some steps."""
    return 8 * torch.finfo(dtype).eps if dtype.itemsize >= 4 else 2 * torch.finfo(dtype).eps


NAMES = {case.name for case in CALLS} | {"prelu", "glu", "softmax", "log_softmax", "softmin", "rms_norm", "batch_norm"}
NAMES |= {"layer_norm", "group_norm", "instance_norm", "max_pool2d", "avg_pool2d", "linear", "addmm", "mm"}
OPERATORS = [
    op for op in op_db if op.name.removeprefix("nn.functional.") in NAMES and op.variant_test_name != "without_cudnn"
]


def test_pytorch_has_samples_of_every_operator():
    assert {op.name.removeprefix("nn.functional.") for op in OPERATORS} == NAMES


def copy_of(tensor):
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype).copy_(tensor)


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.name)
@pytest.mark.parametrize("dtype", [*FLOAT_DTYPES, torch.float64, torch.int32], ids=str)
def test_samples_of_pytorch(op, dtype):
    kind = dtype if dtype in op.supported_dtypes("cpu") else torch.float32
    samples = [s for sample in op.sample_inputs("cpu", kind) for s in (sample, sample.noncontiguous())]
    samples += [error.sample_input for error in op.error_inputs("cpu")] if op.error_inputs_func else []
    tolerance = tolerance_of(kind) if kind.is_floating_point else 0
    for s in samples:
        if isinstance(s.input, torch.Tensor) and not s.kwargs.get("inplace"):
            assert_same_outcome(lambda s=s: op(s.input, *s.args, **s.kwargs), tolerance)
            for size in (0, 1) if op.supports_out and "out" not in s.kwargs else ():
                assert_same_outcome(
                    lambda s=s, n=size: op(s.input, *s.args, **s.kwargs, out=s.input.new_ones(n)), tolerance
                )
            if op.inplace_variant:
                assert_same_outcome(lambda s=s: op.inplace_variant(copy_of(s.input), *s.args, **s.kwargs), tolerance)


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.name)
def test_gradients_on_samples_of_pytorch(op):
    for s in op.sample_inputs("cpu", torch.float32, requires_grad=True):

        def gradients(s=s):
            y = op(s.input * 1, *s.args, **s.kwargs)
            slopes = torch.linspace(-1, 1, y.numel()).view(y.shape)
            (first,) = torch.autograd.grad(y, s.input, slopes, retain_graph=True)
            (again,) = torch.autograd.grad(y, s.input, slopes, create_graph=True)
            has_second = again.requires_grad and op.supports_gradgrad
            return y, first, again, torch.autograd.grad(again.sum(), s.input) if has_second else ()

        assert_same_outcome(gradients, 0)
        assert_same_outcome(gradients, 1e-5, training=True)


LAYERS = set(torch_act.nn.__all__) | {"GRU", "LSTM", "GRUCell", "RNN", "TransformerEncoderLayer"}
LAYERS |= {f"{kind}Norm{rank}d" for kind in ("Batch", "Instance") for rank in (1, 2, 3)} | {"MaxPool2d", "AvgPool2d"}


@pytest.mark.parametrize("info", [m for m in module_db if m.module_cls.__name__ in LAYERS], ids=lambda m: m.name)
@torch.no_grad()
def test_module_samples_of_pytorch(info):
    for sample in info.module_inputs_func(info, "cpu", torch.float32, requires_grad=False, training=False):
        layer = info.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs).eval()

        def run(layer=layer, given=sample.forward_input):
            arguments, keywords = tree_map_only(torch.Tensor, torch.clone, (given.args, given.kwargs))
            return [leaf for leaf in tree_leaves(layer(*arguments, **keywords)) if leaf is not None]

        assert_same_outcome(run, 1e-4)


ODD_CALLS = {
    "NaN parameter": lambda x: F.leaky_relu(x, torch.nan),
    "crossed bounds": lambda x: aten.hardtanh(x, 1, -1),
    "bound past float16": lambda x: F.hardtanh(x.half(), 0, 1e6),
    "complex parameter": lambda x: aten.elu(x, 1j),
    "zero beta": lambda x: F.softplus(x, 0),
    "unknown form": lambda x: F.gelu(x, approximate="cubic"),
    "other scales": lambda x: aten.elu(x, 1.5, 2.0, 3.0),
    "lambd that 16 bits round": lambda x: F.hardshrink(torch.tensor([0.3]).bfloat16(), 0.3),
    "out of another dtype": lambda x: torch.tanh(x, out=x.double()),
    "out that overlaps": lambda x: torch.tanh(x[1:], out=x[:-1]),
    "in place on an expansion": lambda x: x[:1].expand(3, -1).sigmoid_(),
    "in place on windows": lambda x: x[0].unfold(0, 3, 1).relu_(),
    "dim out of range": lambda x: x.softmax(2),
    "half to float": lambda x: aten._softmax(x.half(), 1, True),
    "negative eps": lambda x: F.rms_norm(x, (6,), eps=-1.0),
    "weight of another dtype": lambda x: F.rms_norm(x, (6,), x[0].half()),
    "rows in any layout": lambda x: [
        x.t().softmax(0),
        F.rms_norm(x.t(), (4,)),
        F.rms_norm(x.view(1, 2, 2, 6).permute(0, 3, 1, 2), (2,)),
    ],
    "negative bit": lambda x: torch.complex(x, x).conj().imag.sigmoid(),
    "sparse": lambda x: x.relu().to_sparse().tanh().to_dense(),
    "prelu under vmap": lambda x: [torch.vmap(F.prelu)(x[0], x[1]), torch.vmap(F.prelu)(x[:, None], x[:, :1])],
    "BatchNorm with a short mean": lambda x: F.batch_norm(x.repeat(200, 1), x[0, :5], x[1].abs()),
    "BatchNorm without statistics": lambda x: F.batch_norm(x.repeat(200, 1), None, None),
    "BatchNorm with another dtype": lambda x: F.batch_norm(x.repeat(200, 1), x[0].half(), x[1].abs().half()),
    "BatchNorm with odd vectors": lambda x: F.batch_norm(
        x.repeat(1, 200).t(), x[:, 0], x[:, 1].abs(), x[:, 2:3], x[:1, 3].expand(4)
    ),
    "LayerNorm with a bias of another dtype": lambda x: F.layer_norm(x.half(), (6,), x[0].half(), x[1]),
    "LayerNorm with a narrow weight": lambda x: F.layer_norm(x, (6,), x[0].half()),
    "groups that do not divide": lambda x: F.group_norm(x.repeat(4, 1).view(1, 6, 16), 4),
    "InstanceNorm with a short weight": lambda x: F.instance_norm(x.repeat(4, 1).view(1, 6, 16), weight=x[0, :5]),
    "a window that does not fit": lambda x: F.max_pool2d(x.expand(40, 4, 6), 5),
    "too much padding": lambda x: F.avg_pool2d(x.expand(40, 4, 6), 2, padding=2),
    "no stride": lambda x: F.max_pool2d(x.expand(40, 4, 6), 2, 0),
    "no divisor": lambda x: F.avg_pool2d(x.expand(40, 4, 6), 2, divisor_override=0),
    "freed storage": lambda x: (x.untyped_storage().resize_(0), x.softmax(1)),
    "size-1 dimensions": lambda x: [f(x[:1].t()) for f in (F.relu, F.relu6, F.gelu, F.logsigmoid, F.hardswish)],
    "channels last": lambda x: [f(x.view(1, 2, 2, 6).permute(0, 3, 1, 2)) for f in CALLS.values()],
    "transposed with gaps": lambda x: [f(x.t()[::2]) for f in CALLS.values()],
    "expanded": lambda x: [f(x[:, None].expand(-1, 3, -1)) for f in CALLS.values()],
}


@pytest.mark.parametrize("name", ODD_CALLS)
def test_odd_calls(name):
    x = values(4, 6)
    assert_same_outcome(lambda: ODD_CALLS[name](x.clone()), tolerance_of(torch.float32))


def loss_and_gradients(model, x):
    loss = F.binary_cross_entropy_with_logits(model(x), torch.full_like(x, 0.3))
    return loss, torch.autograd.grad(loss, x)


def reentrant(model, x):
    x = x.detach().requires_grad_()
    (y := checkpoint(model, x, use_reentrant=True)).sum().backward()
    return y, x.grad


TRAINING = {
    "backward": loss_and_gradients,
    "a reentrant checkpoint": reentrant,
    "grad": lambda model, x: torch.func.grad_and_value(lambda x: model(x).square().sum())(x.detach()),
    "jvp": lambda model, x: torch.func.jvp(model, (x.detach(),), (x.detach(),))[1],
    "compiled": lambda model, x: loss_and_gradients(torch.compile(model, backend="aot_eager"), x),
}


@pytest.mark.parametrize("way", TRAINING)
def test_training_keeps_its_bits_unless_asked(way):
    model = nn.Sequential(
        nn.Linear(64, 64), nn.Mish(), nn.LogSigmoid(), nn.GELU(), nn.Tanh(), nn.SiLU(), nn.RMSNorm(64), nn.LogSoftmax(1)
    )
    x = values(9, 64).requires_grad_()
    stock, ours = stock_and_ours(lambda: TRAINING[way](model, x))
    assert_close(ours, stock, rtol=0, atol=0)
    assert_close(*stock_and_ours(lambda: TRAINING[way](model, x), training=True))


@pytest.mark.parametrize("case", CALLS, ids=str)
def test_training_runs_our_backward_kernels(case):
    x, grad = values(3000).requires_grad_(), values(3000)
    torch_act.enable(keep_memory=False, training=True)
    assert_same_bits(*(torch.autograd.grad(call(x), x, grad)[0] for call in (CALLS[case], case)))


def test_code_that_no_layer_swap_could_reach():
    x = values(3, 5, 16)
    encoder = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True).eval()
    gru, exported = nn.GRU(16, 16), torch.export.export(nn.Mish(), (x,)).module()
    for model in (encoder, lambda x: gru(x)[0], *torchscript.scripted_too(nn.Mish()), exported, torch.vmap(F.mish)):
        with torch.no_grad():
            stock, ours = stock_and_ours(lambda model=model: model(x))
        assert_close(ours, stock)
        assert not torch.equal(ours, stock)


TOOLS = {
    "optimize": lambda model, x: torch_act.optimize(copy.deepcopy(model))(x),
    "trace": lambda model, x: torchscript.trace(model, x)(x),
    "fx": lambda model, x: torch.fx.symbolic_trace(model)(x),
    "export": lambda model, x: torch.export.export(model, (x,)).run_decompositions().module()(x),
    "compile": lambda model, x: torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)(x),
    "functionalize": lambda model, x: torch.func.functionalize(model)(x),
    "autocast": lambda model, x: torch.autocast("cpu")(model)(x),
    "meta": lambda model, x: copy.deepcopy(model).to("meta")(x.to("meta")).shape,
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_with_other_tools(tool, mode):
    model, x = (
        nn.Sequential(
            nn.Linear(8, 8), nn.PReLU(), nn.Mish(inplace=True), nn.LogSigmoid(), nn.RMSNorm(8), nn.Softmax(1)
        ),
        values(4, 8),
    )
    with mode():
        assert_close(*stock_and_ours(lambda: (torch.compiler.reset(), TOOLS[tool](model, x))))


def test_settings_replace_each_other():
    x = values(3000)
    stock, ours = stock_and_ours(lambda: F.mish(x))
    assert torch_act.is_enabled()
    assert not torch.equal(stock, ours)
    torch_act.enable(kernels=False)
    assert torch_act.is_enabled()
    assert_same_bits(F.mish(x), stock)
    torch_act.disable()
    assert not torch_act.is_enabled()
    with pytest.raises(TypeError, match="kernels must be True or False, but is a Mish"):
        torch_act.enable(nn.Mish())
    assert not torch_act.is_enabled()


def test_switching_while_other_threads_compute():
    """In a new process, so that the first switch, which registers the kernels, is among them."""
    code = """
        import threading, warnings, torch, torch_act
        import torch.nn.functional as F

        warnings.simplefilter("error")
        x, wrong, started, done = torch.randn(400_000), [], threading.Barrier(5), threading.Event()
        functions = F.mish, F.logsigmoid, F.relu, torch.tanh

        def work(function, size):
            truth = function(x[:size].double()).float()
            started.wait()
            while not done.is_set():
                if not torch.allclose(function(x[:size]), truth, atol=1e-6):
                    wrong.append(function)

        threads = [threading.Thread(target=work, args=pair) for pair in zip(functions, (400_000, 9, 300_000, 9))]
        for thread in threads:
            thread.start()
        started.wait()
        for turn in range(100):
            torch_act.enable(training=turn % 3 == 0) if turn % 2 == 0 else torch_act.disable()
            F.mish(x)
        done.set()
        for thread in threads:
            thread.join()
        print(wrong)
    """
    assert output_of_python(code) == "[]"


def test_graph_tools_capture_what_they_did():
    code = """
        import torch, torch_act
        from torch import nn
        from torch._dynamo.backends.common import aot_autograd
        from torch.fx.experimental.proxy_tensor import make_fx

        names = "LogSigmoid ReLU ReLU6 PReLU Hardswish Sigmoid SiLU Softplus Mish Tanh GELU ELU Softshrink"
        layers = [getattr(nn, name)() for name in names.split()]
        model, x = nn.Sequential(nn.RMSNorm(6), *layers, nn.Softmax(1), nn.LogSoftmax(1), nn.GLU()), torch.randn(3, 6)

        def graphs():
            exported = torch.export.export(model, (x,))
            found = [exported.run_decompositions(table).graph_module for table in (None, {})]
            backend = aot_autograd(fw_compiler=lambda graph, _: found.append(graph) or graph)
            for mode in (torch.enable_grad, torch.no_grad, torch.inference_mode):
                torch.compiler.reset()
                with mode():
                    found.append(make_fx(model)(x))
                    torch.compile(model, backend=backend)(x)
            return [[str(node.target) for node in each.graph.nodes] for each in found]

        before = graphs()
        torch_act.enable(training=True)
        print(len(before), graphs() == before)
    """
    assert output_of_python(code) == "8 True"


def test_a_process_that_never_enables_is_untouched():
    code = """
        import torch

        def tables():
            return [torch._C._dispatch_dump(f"aten::{name}") for name in ("mish", "relu_", "log_sigmoid", "tanh.out")]

        before = tables()
        import torch_act

        torch_act.disable()
        torch_act.optimize(torch.nn.Mish())(torch.ones(3))
        print(tables() == before, end=" ")
        torch_act.enable()
        print(tables() == before)
    """
    assert output_of_python(code) == "True False"


def test_we_start_threads_only_where_stock_does():
    """A child hangs if it asks for threads that its parent has started."""
    code = """
        import os, torch, torch_act
        import torch.nn.functional as F

        torch.set_num_threads(2)
        calls = [F.relu, F.mish, F.gelu, F.silu, torch.tanh, F.softplus, F.logsigmoid, F.glu]
        calls += [lambda x: x.softmax(0), lambda x: x.log_softmax(1), lambda x: F.rms_norm(x, x.shape[1:])]

        def starts_threads(call, shape, switch):
            if not os.fork():
                switch()
                before = len(os.listdir("/proc/self/task"))
                call(torch.empty(shape))
                os._exit(len(os.listdir("/proc/self/task")) > before)
            return os.wait()[1] != 0

        cases = [(call, shape) for call in calls for shape in [(2, 1024), (16, 2048), (1, 40_000), (400, 1000)]]
        ours = [case for case in cases if starts_threads(*case, torch_act.enable)]
        print(len(ours) >= len(calls), [case for case in ours if not starts_threads(*case, torch_act.disable)])
    """
    assert output_of_python(code) == "True []"
