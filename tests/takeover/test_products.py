"""`enable(matmul=...)`."""

import platform

import pytest
import torch
import torch.nn.functional as F
from support import assert_same_bits, output_of_python, values
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import torch_act

pytestmark = pytest.mark.usefixtures("disabled_afterwards")


def taken_in(call):
    torch_act.enable(matmul=True, keep_memory=False)
    torch_act.stats(reset=True)
    return call(), torch_act.stats().taken


def check(function, *tensors, name="matmul"):
    """Within the rounding of the products' sizes."""
    result, taken = taken_in(lambda: function(*tensors))
    assert set(taken) == {name}
    torch_act.disable()
    truth, sizes = (function(*(change(each.double()) for each in tensors)) for change in (torch.clone, torch.abs))
    assert ((result - truth).abs() <= 8 * 2**-24 * sizes).all()
    assert result.stride() == function(*tensors).stride()
    assert not result._is_view() or function(*tensors)._is_view()


@pytest.mark.parametrize("rows", [32, 33, 47, 100, 197, 257, 2049, 4500])
@pytest.mark.parametrize(("terms", "columns"), [(256, 288), (1280, 64)])
def test_every_length(rows, terms, columns):
    x, weight, bias = values(rows, terms), values(columns, terms), values(columns)
    check(F.linear, x, weight, bias)
    check(torch.mm, x, weight.t().contiguous())


CALLS = {
    "a vocabulary": (F.linear, (37, 64), (5001, 64), (5001,)),
    "a batch": (F.linear, (3, 50, 256), (256, 256), (256,)),
    "a length in the columns": (torch.mm, (96, 128), (128, 777)),
    "a matrix to add": (torch.addmm, (70, 256), (70, 256), (256, 256)),
    "a column to add": (torch.addmm, (70, 1), (70, 256), (256, 256)),
    "a number to add": (torch.addmm, (), (70, 256), (256, 256)),
    "a slice of a wider weight": (lambda x, w: F.linear(x, w[:, 3:259]), (64, 256), (256, 512)),
    "rows with gaps": (lambda x, w: F.linear(x[::2], w), (140, 256), (256, 256)),
    "one row many times": (lambda x, w: F.linear(x.expand(64, -1), w), (1, 256), (256, 256)),
    "out": (lambda x, w: torch.mm(x, w, out=x.new_empty(64, 256)), (64, 256), (256, 256)),
    "out that is the addend": (
        lambda y, x, w: torch.addmm(y := y.clone(), x, w, out=y),
        (64, 256),
        (64, 256),
        (256, 256),
    ),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_calls(name, mode):
    function, *shapes = CALLS[name]
    with mode():
        check(function, *(values(*shape) for shape in shapes))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("shape", [(1, 256, 14, 14), (3, 128, 16, 16), (1, 1280, 7, 7)], ids=str)
@torch.no_grad()
def test_convolutions_of_one_pixel(layout, shape):
    x, weight = values(*shape).contiguous(memory_format=layout), values(96, shape[1], 1, 1)
    # Only on x86 does stock give these to its BLAS.
    check(lambda *xs: torch.ops.aten.thnn_conv2d(*xs[:2], [1, 1], *xs[2:]), x, weight, values(96), name="conv2d")
    if platform.machine() == "x86_64":
        check(F.conv2d, x, weight, name="conv2d")


def test_a_value_that_is_not_finite_stays_in_its_row_and_column():
    x, weight = values(37, 64), values(4101, 64)
    x[3, 5], weight[-1, 0] = torch.nan, torch.inf
    stock = F.linear(x, weight)
    assert_close(taken_in(lambda: F.linear(x, weight))[0], stock, equal_nan=True, rtol=1e-4, atol=1e-3)


def test_a_changed_weight_is_seen():
    x, weight = values(64, 256), values(256, 256)
    before, _ = taken_in(lambda: F.linear(x, weight))
    weight.numpy()[:] *= 2
    assert_same_bits(F.linear(x, weight), 2 * before)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, w: torch.mm(x, w[:128]),
        lambda x, w: torch.mm(x, w.double()),
        lambda x, w: torch.addmm(x[:3], x, w),
        lambda x, w: torch.addmm(x[0].half(), x, w),
        lambda x, w: torch.addmm(x[None], x, w),
        lambda x, w: torch.mm(x, w, out=x.int()),
    ],
)
def test_a_call_that_stock_refuses_gets_its_error(call):
    x, weight = values(64, 256), values(256, 256)
    with pytest.raises(RuntimeError) as stock:
        call(x, weight)
    with pytest.raises(RuntimeError) as ours:
        taken_in(lambda: call(x, weight))
    assert str(ours.value).splitlines()[0] == str(stock.value).splitlines()[0]


@pytest.mark.parametrize("matmul", [1, "auto", 0.0])
def test_a_bad_setting_changes_nothing(matmul):
    with pytest.raises(TypeError, match="matmul must be None, True or False"):
        torch_act.enable(matmul=matmul)
    assert not torch_act.is_enabled()


def test_settings():
    x, weight = values(64, 256), values(256, 256)
    for settings, is_on in [
        ({}, torch_act._C.blas_is_narrow()),
        ({"matmul": False}, False),
        ({"kernels": False}, False),
        ({"kernels": False, "keep_memory": False, "matmul": True}, True),
    ]:
        torch_act.enable(**settings)
        torch_act.stats(reset=True)
        F.linear(x, weight)
        assert torch_act.is_enabled()
        assert torch_act.stats().settings["matmul"] is settings.get("matmul")
        assert (torch_act.stats().taken, torch_act.stats().left) == ({"matmul": 1} if is_on else {}, {})


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("torch.backends.mkldnn.enabled = False", "oneDNN is turned off"),
        ("torch.set_float32_matmul_precision('medium')", "a lower float32 precision has been set"),
        ("torch.backends.fp32_precision = 'tf32'", "a lower float32 precision has been set"),
        ("os.environ['ONEDNN_DEFAULT_FPMATH_MODE'] = 'BF16'", "a lower float32 precision has been set"),
    ],
)
def test_it_steps_aside(setting, reason):
    code = f"""
        import os, torch, torch_act
        {setting}
        torch_act.enable(matmul=True)
        torch.mm(torch.ones(64, 256), torch.ones(256, 256))
        print(*torch_act.stats().taken, *torch_act.stats().left["matmul"])
    """
    assert output_of_python(code) == reason


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("reentrant", [None, False, True])
def test_training_keeps_its_bits(training, reentrant):
    model = nn.Sequential(
        *(nn.Conv2d(128, 128, 1), nn.GroupNorm(8, 128), nn.MaxPool2d(2, 1), nn.AvgPool2d(2, 1), nn.InstanceNorm2d(128)),
        *(nn.Flatten(2), nn.Linear(196, 256), nn.LayerNorm(256), nn.Linear(256, 256)),
    )
    x = values(1, 128, 16, 16).requires_grad_()

    def step():
        model.zero_grad()
        (
            y := model(x) if reentrant is None else checkpoint(model, x, use_reentrant=reentrant)
        ).square().sum().backward()
        return [y, *(each.grad for each in model.parameters())]

    stock = step()
    torch_act.enable(matmul=True, training=training)
    assert_close(step(), stock, rtol=0, atol=0)


def test_new_lengths_stop_costing_memory_and_compiling():
    code = """
        import resource, torch, torch_act
        import torch.nn.functional as F

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        torch_act.enable(matmul=True, keep_memory=False)
        x, weight = torch.randn(1200, 128), torch.randn(128, 128)

        def serve(lengths):
            for n in lengths:
                F.linear(x[:n], weight), x[:n] @ x[:n].t(), F.conv1d(x[:n].t().contiguous()[None], weight[..., None])
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

        serve([1200])
        start, warm = serve([1199]), serve([*range(200, 1200, 8), *range(203, 1200, 8)])
        print("warm", flush=True)
        print(torch_act.stats().taken["matmul"] > 200, warm - start < 100, serve(range(200, 1200)) - warm < 10)
    """
    log = output_of_python(code, ONEDNN_VERBOSE="profile_create")
    assert log.endswith("True True True")
    assert [part.count("cache_miss") > 0 for part in log.split("warm\n")] == [True, False]


def test_threads_and_processes_get_the_same_bits():
    code = """
        import hashlib, os, threading, time, torch, torch_act
        from concurrent.futures import ThreadPoolExecutor

        torch.set_num_threads(1)
        torch.manual_seed(0)
        torch_act.enable(matmul=True)
        x, weight = torch.randn(300, 1280), torch.randn(1280, 96)

        def digest(_=None):
            torch.set_num_threads(1)
            return hashlib.md5(torch.cat([x[:n] @ weight for n in (50, 197, 300)]).numpy()).hexdigest()

        workers = set()
        with ThreadPoolExecutor(4, initializer=lambda: workers.add(str(threading.get_native_id()))) as pool:
            digests = set(pool.map(digest, range(8)))
        # A joined thread still frees its storage, and a child would find AddressSanitizer's allocator locked.
        while workers & set(os.listdir("/proc/self/task")):
            time.sleep(0.01)
        if not os.fork():
            os._exit(digest() not in digests)
        print(os.wait()[1], len(digests), *digests)
    """
    first = output_of_python(code)
    assert first.startswith("0 1 ")
    assert output_of_python(code) == first
