"""Another library's kernel wins over ours, whenever it comes and goes."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from support import assert_same_bits, output_of_python, values

import torch_act

pytestmark = [pytest.mark.usefixtures("disabled_afterwards"), pytest.mark.filterwarnings("ignore:Warning only once")]

CALLS = {
    "tanh": ("tanh", torch.tanh),
    "silu": ("silu", F.silu),
    "_softmax": ("softmax", lambda x: x.softmax(1)),
    "log_sigmoid": ("logsigmoid", F.logsigmoid),
    "rms_norm": ("rms_norm", lambda x: F.rms_norm(x, [64])),
}


@contextlib.contextmanager
def overridden(name, key):
    library = torch.library.Library("aten", "IMPL")
    library.impl(name, lambda x, *_, **__: torch.full_like(x, 7), key)
    try:
        yield
    finally:
        library._destroy()


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("key", ["CPU", "AutogradCPU"])
@pytest.mark.parametrize("is_first", [True, False], ids=["before enable", "after enable"])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
def test_it_wins_and_may_go(name, key, is_first, mode):
    (ours, call), x = CALLS[name], values(9, 64)
    with mode():
        stock = call(x)
        torch_act.enable(kernels=not is_first)
        with overridden(name, key):
            torch_act.enable()
            assert (call(x) == 7).all()
            assert any("another library's kernel" in why and __file__ in why for why in torch_act.stats().left[ours])
            torch_act.disable()
            assert (call(x) == 7).all()
        assert_same_bits(call(x), stock)
        torch_act.enable()
        torch_act.stats(reset=True)
        call(x)
        assert torch_act.stats().taken == {ours: 1}


def test_one_that_is_older_than_the_first_enable():
    code = """
        import torch, warnings

        warnings.simplefilter("ignore")
        library = torch.library.Library("aten", "IMPL")
        for name, key in ("mish", "CPU"), ("silu", "AutogradCPU"), ("gelu", "BackendSelect"), ("log_sigmoid", "CPU"):
            library.impl(name, lambda x, **_: torch.full_like(x, 7), key)
        import torch_act

        F = torch.nn.functional
        results = lambda: [round(f(torch.zeros(9))[0].item(), 2) for f in (F.mish, F.silu, F.gelu, F.logsigmoid)]
        torch_act.enable()
        print(*results())
        library._destroy()
        print(*results())
    """
    assert output_of_python(code) == "7.0 7.0 7.0 7.0\n0.0 0.0 0.0 -0.69"


def test_our_hooks_hide_no_kernel_of_the_python_dispatcher():
    """It prefers a C++ kernel for AutogradCPU to a Python one for an alias of that key."""
    import torch._decomp.decompositions
    import torch._inductor.decomposition

    torch_act.enable(training=True)
    aliases = {torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeImplicitAutograd}
    packets = [getattr(torch.ops.aten, name.removeprefix("aten::")) for name in torch_act._C.aten_names()]
    overloads = [getattr(packet, overload) for packet in packets for overload in packet.overloads()]
    hooked = [op for op in overloads if "AutogradCPU: registered at torch_act" in torch._C._dispatch_dump(op.name())]
    assert len(hooked) > 40
    assert [op for op in hooked if aliases & op.py_kernels.keys()] == []
